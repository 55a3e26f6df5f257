"""What a release stored, every later one opens. `make.py` adds the files of a new format."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import nasion
from nasion import archive, methods
from nasion.demo import SAMPLES

HERE = Path(__file__).parent
FINGERPRINTS, STORED = archive.unpack((HERE / "templates.npz").read_bytes())
STORED_FACE = nasion.Face.from_bytes(STORED["face"].tobytes())


@pytest.mark.parametrize("name", ["gallery-1-shipped.db", "gallery-1-own.db"])
def test_stored_gallery_opens_whole(name, tmp_path):
    gallery = nasion.Gallery(shutil.copy(HERE / name, tmp_path))
    assert {(one.subject, one.n_scans) for one in gallery.subjects()} == {("ada", 2), ("Bén O'Neil", 1)}
    assert gallery.identify(SAMPLES / "ben" / "neutral.png").subject == "Bén O'Neil"
    assert gallery.identify(SAMPLES / "stranger" / "neutral.png").subject is None
    gallery.reencode(method="regions")
    assert gallery.identify(SAMPLES / "ada" / "surprise.png").subject == "ada"


def test_stored_model_opens_and_decides():
    model = nasion.Model.load(HERE / "model-1.npz")
    assert model.trained_on == ("dev", "eli", "fay")
    assert nasion.compare(SAMPLES / "ada" / "neutral.png", SAMPLES / "ada" / "happy.png", model=model).match
    assert not nasion.compare(SAMPLES / "ada" / "neutral.png", SAMPLES / "ben" / "happy.png", model=model).match


@pytest.mark.parametrize("name", methods.NAMES)
def test_templates_change_only_with_the_fingerprint(name):
    model = nasion.Model.shipped(name)
    assert model.fingerprint == FINGERPRINTS[name], "the model has changed: run tests/stored/make.py"
    # Another processor may round a few elements the other way.
    changes = np.abs(model.encode(STORED_FACE).astype(float) - STORED[name])
    assert np.mean(changes > 1) < 0.01, "raise the method's revision"


def test_faces_change_only_with_the_preparations_revision():
    face = nasion.prepare(SAMPLES / "ada" / "neutral.png")
    assert np.nanmean(np.abs(face.measured_depth - STORED_FACE.measured_depth)) < 0.05, "raise its revision"
