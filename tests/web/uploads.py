"""The bundled samples as uploads."""

from nasion.demo import SAMPLES

CAMERA = SAMPLES / "intrinsic.json"
AWKWARD_NAMES = ["<img src=x onerror=alert(1)>", 'O\'Neil "Jo"', "a/b/../c?d#e%2F&f+g", "..", "=1+1", "Zoë 李"]
PEOPLE = ["ada", "ben", "cleo", "dev", "eli", "fay"]


def sample(name):
    return SAMPLES / f"{name}.png"


def files(*names, field="scan"):
    scans = [(field, (sample(name).name, sample(name).read_bytes())) for name in names]
    return [*scans, ("intrinsics", (CAMERA.name, CAMERA.read_bytes()))]
