"""Make, with release 0.1.0 on the path, the files that only it can make.

git archive 8b5a1ae src | tar -x -C RELEASE
PYTHONPATH=RELEASE/src:tests python tests/stored/make_format_1.py
"""

import os
from dataclasses import asdict
from itertools import permutations
from pathlib import Path

from stored.meshes import coarse_mesh

import nasion
from nasion import methods
from nasion.demo import SAMPLES
from nasion.gallery.file import FORMAT
from nasion.preparation import REVISIONS
from nasion.runtime import archive

HERE = Path(__file__).resolve().parent
BASELINES = HERE.parents[1] / "src" / "nasion" / "data" / "baselines-1.npz"


def write_baselines():
    """The calibration and the fingerprint of every shipped model. A fusion's parts may come in any order."""
    table = {preparation: {} for preparation in REVISIONS}
    for preparation, entries in table.items():
        for parts in (parts for n in range(len(methods.NAMES)) for parts in permutations(methods.NAMES, n + 1)):
            model = nasion.Model.shipped("+".join(parts), preparation)
            entries[model.method.name] = {"calibration": asdict(model.calibration), "fingerprint": model.fingerprint}
    BASELINES.write_bytes(archive.pack(table, {}, compress=True))


def write_coarse_gallery(path):
    gallery = nasion.Gallery(path)
    gallery.enrol("ada", coarse_mesh("ada/neutral", 7))
    gallery.enrol("ben", "ben/neutral.png")


def write_strict_gallery(path):
    """Calibrated on one face under two names, which the shipped thresholds would let through."""
    gallery = nasion.Gallery(path)
    gallery.enrol("ada", "ada/neutral.png")
    twins = [("ben", coarse_mesh("ben/neutral", 6)), ("twin", "ben/surprise.png")]
    print(f"The strict gallery's threshold is {gallery.calibrate(twins).threshold:.2f}.")


def main():
    assert FORMAT == 1, "this is not release 0.1.0"
    os.chdir(SAMPLES)  # So that no path of this machine is stored.
    write_baselines()
    for name, write in {"coarse": write_coarse_gallery, "strict": write_strict_gallery}.items():
        if not (path := HERE / f"gallery-1-{name}.db").exists():
            write(path)


if __name__ == "__main__":
    main()
