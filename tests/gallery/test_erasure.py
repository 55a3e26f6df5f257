"""A removed person's name also leaves the model that a gallery carries, and does not come back."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from gallery import toy

from nasion.errors import ModelError
from nasion.gallery import Gallery, NotEnrolledError
from nasion.model import Model
from nasion.preparation import REVISIONS
from nasion.runtime import archive

# Enough to run over from the row's own page into overflow pages.
OTHERS = tuple(f"other {number}" for number in range(2000))
TRAINED_ON = ("Zoë Lovelace", *OTHERS, "Zoe\u0308  Lovelace\u200c")


def holds(path, text):
    """Whether the file has the text, as SQLite or as JSON would write it."""
    return any(form in path.read_bytes() for form in (text.encode(), json.dumps(text)[1:-1].encode()))


@pytest.fixture
def own(path):
    """A model's file, and beside it a gallery that carries that model."""
    file = path.with_name("own.model")
    replace(toy.model(-1), trained_on=TRAINED_ON).save(file)
    gallery = Gallery(path, model=file)
    gallery.enrol("Zoë Lovelace", toy.scan(0), toy.scan(0, 1))
    gallery.enrol("ben", toy.scan(1))
    return file


def test_the_name_goes_with_the_last_scan_and_nothing_else_changes(own, path):
    gallery, running = Gallery(path), Gallery(path, model=own)
    before = gallery.verify("ben", toy.scan(1, 1))
    gallery.remove("Zoë Lovelace", scan_id=1)
    assert Gallery(path).model.trained_on == TRAINED_ON and holds(path, "Lovelace")
    gallery.remove("Zoë Lovelace", scan_id=2)
    assert gallery.model.trained_on == Gallery(path).model.trained_on == OTHERS
    for handle in gallery, running, Gallery(path), Gallery(path, model=own):
        assert handle.verify("ben", toy.scan(1, 1)) == before
    assert not holds(path, "Lovelace")
    assert Model.load(own).trained_on == TRAINED_ON


def test_calibration_still_leaves_out_everyone_else_however_they_are_spelt(own, path):
    Gallery(path).remove("Zoë Lovelace")
    names = ["other 0", "other\u034f 1", "new 2", "new 3", "new 3\u200c"]
    report = Gallery(path).calibrate((name, toy.scan(person)) for person, name in enumerate(names))
    assert (report.n_subjects, report.n_scans) == (2, 3)


def test_a_name_that_only_the_model_holds_can_be_erased_once(own, path):
    gallery = Gallery(path)
    with pytest.raises(NotEnrolledError):
        gallery.remove("other 1999", scan_id=1)
    assert holds(path, "other 1999")
    assert gallery.remove("other 1999") == [] and not holds(path, "other 1999")
    with pytest.raises(NotEnrolledError):
        gallery.remove("other 1999")
    assert len(gallery.scans()) == 3


def test_encoding_again_with_the_same_model_does_not_bring_the_name_back(own, path):
    Gallery(path).remove("Zoë Lovelace")
    Gallery(path).reencode(model=own)
    assert not holds(path, "Lovelace") and Gallery(path).model.trained_on == OTHERS


def test_an_upgrade_does_not_bring_the_name_back_with_a_method_of_the_users_own(path, monkeypatch):
    def none_shipped(*names):
        raise ModelError("there is no such method", "Choose another.")

    monkeypatch.setattr(Model, "shipped", none_shipped)
    monkeypatch.setattr("nasion.methods.is_built_in", lambda name: False)
    gallery = Gallery(path, model=replace(toy.model(), trained_on=TRAINED_ON))
    gallery.enrol_all([("Zoë Lovelace", toy.scan(0)), ("ben", toy.scan(1))])
    gallery.remove("Zoë Lovelace")
    monkeypatch.setitem(REVISIONS, "default", REVISIONS["default"] + 1)
    assert Gallery(path, model=replace(toy.model(), trained_on=TRAINED_ON)).verify("ben", toy.scan(1, 1))
    assert not holds(path, "Lovelace") and holds(path, "other 1999")


def test_a_gallery_of_format_1_loses_the_name_and_nothing_else(tmp_path):
    stored = Path(__file__).parents[1] / "stored"
    path = Path(shutil.copy(stored / "gallery-1-own.db", tmp_path))
    header, arrays = archive.unpack((stored / "model-1.npz").read_bytes())
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("UPDATE model SET data = ?", [archive.pack(header | {"trained_on": ["Bén O'Neil", "dev"]}, arrays)])
        Gallery(path).remove("Bén O'Neil")
        assert db.execute("SELECT data FROM model").fetchall() == [
            (archive.pack(header | {"trained_on": ["dev"]}, arrays),)
        ]
        assert db.execute("PRAGMA user_version").fetchall() == [(1,)]
    assert not holds(path, "O'Neil")
