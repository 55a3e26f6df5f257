"""Make the stored files of a new format: `python tests/stored/make.py`. Those of older formats are never replaced."""

import os
from pathlib import Path

import numpy as np
from meshes import coarse_mesh

import nasion
from nasion import methods
from nasion.demo import SAMPLES
from nasion.gallery.tables import FORMAT as GALLERY_FORMAT
from nasion.model.file import FORMAT as MODEL_FORMAT
from nasion.runtime import archive

HERE = Path(__file__).resolve().parent
PEOPLE = ("dev", "eli", "fay")


def main():
    os.chdir(SAMPLES)  # So that no path of this machine is stored.
    model = HERE / f"model-{MODEL_FORMAT}.npz"
    if not model.exists():
        faces = [nasion.prepare(f"{name}/{take}.png") for name in PEOPLE for take in ("neutral", "happy")]
        shipped = nasion.Model.shipped()
        adapted = shipped.method.train(faces, np.repeat(np.arange(len(PEOPLE)), 2))
        nasion.Model(adapted, shipped.calibration, trained_on=PEOPLE).save(model)
    for name, options in {"shipped": {}, "own": {"model": nasion.Model.shipped("icp")}}.items():
        if not (path := HERE / f"gallery-{GALLERY_FORMAT}-{name}.db").exists():
            gallery = nasion.Gallery(path, **options)
            gallery.enrol("ada", "ada/neutral.png", "ada/happy.png")
            gallery.enrol("Bén O'Neil", "ben/neutral.png")
    if not (path := HERE / f"gallery-{GALLERY_FORMAT}-coarse.db").exists():
        gallery = nasion.Gallery(path)
        gallery.enrol("ada", coarse_mesh("ada/neutral", 7))
        gallery.enrol("ben", "ben/neutral.png")
        # So that it holds a calibration too.
        gallery.calibrate([("dev", "dev/neutral.png"), ("twin", "dev/happy.png")])

    # Today's templates, which change only together with a fingerprint.
    face = nasion.prepare("ada/neutral.png")
    models = {name: nasion.Model.shipped(name) for name in methods.NAMES}
    arrays = {name: model.encode(face) for name, model in models.items()}
    arrays["face"] = np.frombuffer(face.to_bytes(), np.uint8)
    fingerprints = {name: model.fingerprint for name, model in models.items()}
    (HERE / "templates.npz").write_bytes(archive.pack(fingerprints, arrays, compress=True))


if __name__ == "__main__":
    main()
