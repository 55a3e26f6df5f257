"""What a release stored, every later one opens. `make.py` adds the files of a new format."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gallery.toy import make_read_only
from stored.meshes import coarse_mesh

import nasion
from nasion import methods
from nasion.demo import SAMPLES
from nasion.gallery.tables import FORMAT
from nasion.model.file import SavedModel, format_1_baseline
from nasion.runtime import archive

HERE = Path(__file__).parent
FINGERPRINTS, STORED = archive.unpack((HERE / "templates.npz").read_bytes())
STORED_FACE = nasion.Face.from_bytes(STORED["face"].tobytes())


def stored(pattern):
    return sorted(path.name for path in HERE.glob(pattern))


def format_of(path):
    with closing(sqlite3.connect(str(path))) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture(params=["today", "next release"])
def release(request, next_release):
    if request.param != "today":
        next_release()


@pytest.mark.parametrize("name", stored("gallery-*-shipped.db") + stored("gallery-*-own.db"))
def test_stored_gallery_opens_whole(name, tmp_path, release):
    gallery = nasion.Gallery(shutil.copy(HERE / name, tmp_path))
    assert {(one.subject, one.n_scans) for one in gallery.subjects()} == {("ada", 2), ("Bén O'Neil", 1)}
    assert gallery.identify(SAMPLES / "ben" / "neutral.png").subject == "Bén O'Neil"
    assert gallery.identify(SAMPLES / "stranger" / "neutral.png").subject is None
    assert format_of(tmp_path / name) == FORMAT
    gallery.reencode(method="regions")
    assert gallery.identify(SAMPLES / "ada" / "surprise.png").subject == "ada"


@pytest.mark.parametrize("name", stored("gallery-*-shipped.db") + stored("gallery-*-own.db"))
def test_stored_gallery_answers_when_read_only(name, tmp_path, monkeypatch, release):
    make_read_only(monkeypatch)
    gallery = nasion.Gallery(shutil.copy(HERE / name, tmp_path))
    assert len(gallery.subjects()) == 2
    assert gallery.identify(SAMPLES / "ben" / "neutral.png").subject == "Bén O'Neil"
    assert gallery.verify("ada", SAMPLES / "ada" / "neutral.png")
    assert not gallery.verify("ada", SAMPLES / "ben" / "neutral.png")
    assert (tmp_path / name).read_bytes() == (HERE / name).read_bytes()


def test_an_interrupted_migration_leaves_format_1_as_it_was(tmp_path, monkeypatch):
    def interrupt(method, face):
        raise KeyboardInterrupt

    path = Path(shutil.copy(HERE / "gallery-1-strict.db", tmp_path))
    monkeypatch.setattr(type(nasion.Model.shipped().method), "encode", interrupt)
    with pytest.raises(KeyboardInterrupt):
        nasion.Gallery(path).reencode(method="regions")
    assert path.read_bytes() == (HERE / path.name).read_bytes()


@pytest.mark.parametrize("name", stored("gallery-*-coarse.db"))
def test_a_stored_coarse_mesh_counts_for_no_more_than_a_new_one(name, tmp_path):
    gallery, probe = nasion.Gallery(shutil.copy(HERE / name, tmp_path)), SAMPLES / "ada" / "happy.png"
    mesh = nasion.prepare(coarse_mesh("ada/neutral", 7))
    assert gallery.face("ada").quality.spacing_mm == pytest.approx(mesh.quality.spacing_mm, rel=0.15)
    assert gallery.face("ben").quality.spacing_mm < 1.5
    assert gallery.verify("ada", probe).score == pytest.approx(nasion.compare(mesh, probe).score, rel=0.2)


@pytest.mark.parametrize("method", [None, "regions", "lin+icp"])
def test_a_stricter_calibration_of_format_1_is_carried_over(method, tmp_path, release):
    gallery = nasion.Gallery(shutil.copy(HERE / "gallery-1-strict.db", tmp_path))
    if method:
        gallery.reencode(method=method)
    rate = format_1_baseline("regions", "default").calibration.rate(16.76)
    threshold = gallery.verify("ada", SAMPLES / "ada" / "happy.png").threshold
    assert rate < 1e-4 and gallery.model.calibration.rate(threshold) == pytest.approx(rate, rel=0.01)


def test_a_copy_of_a_shipped_model_of_format_1_is_known_for_one():
    with closing(sqlite3.connect(f"{(HERE / 'gallery-1-own.db').as_uri()}?mode=ro", uri=True)) as db:
        copy = SavedModel.from_bytes(db.execute("SELECT data FROM model").fetchone()[0])
    adapted = SavedModel.from_bytes((HERE / "model-1.npz").read_bytes())
    assert (copy.fingerprint, copy.calibration) == (copy.baseline.fingerprint, copy.baseline.calibration)
    assert adapted.fingerprint != adapted.baseline.fingerprint


@pytest.mark.parametrize("name", stored("model-*.npz"))
def test_stored_model_opens_and_decides(name, release):
    model = nasion.Model.load(HERE / name)
    assert model.calibration.threshold() >= nasion.Model.shipped().calibration.threshold()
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
