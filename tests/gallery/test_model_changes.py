import numpy as np
import pytest
from gallery import toy

from nasion.errors import GalleryError, NoFaceError
from nasion.gallery import BusyError, Gallery, Subject
from nasion.model import Model
from nasion.preparation import REVISIONS


def ship(monkeypatch, model):
    monkeypatch.setattr(Model, "shipped", lambda *names: model)


def fail_on(monkeypatch, subject, error):
    """Preparation raises `error` for the stored faces of `subject`."""

    def prepare(scan, preparation):
        if scan.source.endswith(f" of {subject}"):
            raise error
        return toy.prepare(scan, preparation)

    monkeypatch.setattr("nasion.model.prepare", prepare)


def test_a_new_shipped_model_re_encodes_the_gallery_once(people, path, monkeypatch, caplog):
    before = people.identify(toy.scan(6, 1))
    ship(monkeypatch, toy.model(-1))
    for _ in range(2):
        after = Gallery(path).identify(toy.scan(6, 1))
        assert (after.subject, after.score) == ("p6", pytest.approx(before.score, abs=1e-3))
    assert caplog.text.count("the model has changed") == 1


def test_an_interrupted_re_encoding_changes_nothing(people, path, monkeypatch):
    before = path.read_bytes()
    ship(monkeypatch, toy.model(-1))
    fail_on(monkeypatch, "p8", KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        Gallery(path).identify(toy.scan(0, 1))
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "cure", [lambda gallery: gallery.reencode(method="regions"), lambda gallery: gallery.enrol("p8", toy.scan(8))]
)
def test_a_face_that_no_longer_prepares_is_kept_and_reported(people, path, monkeypatch, caplog, cure):
    ship(monkeypatch, toy.model(-1))
    fail_on(monkeypatch, "p8", NoFaceError("no face found", "Scan a face."))
    gallery = Gallery(path)
    assert not gallery.identify(toy.scan(8, 1)) and gallery.identify(toy.scan(9, 1)).subject == "p9"
    assert "kept but not used" in caplog.text
    assert Subject("p8", 1, 1) in gallery.subjects()
    with pytest.raises(GalleryError, match="no scan of 'p8' works"):
        gallery.verify("p8", toy.scan(8, 1))

    monkeypatch.setattr("nasion.model.prepare", toy.prepare)
    cure(gallery)
    assert Subject("p8", 1, 0) in gallery.subjects()
    assert gallery.verify("p8", toy.scan(8, 1))


def test_a_gallery_carries_its_users_model_through_a_new_release(path, monkeypatch, caplog):
    file = path.with_name("own.npz")
    toy.model(-1).save(file)
    Gallery(path, model=file).enrol("ada", toy.scan(0))
    file.unlink()
    monkeypatch.setitem(REVISIONS, "default", REVISIONS["default"] + 1)
    gallery = Gallery(path)
    assert gallery.verify("ada", toy.scan(0, 1))
    assert gallery.model.method.sign == -1
    assert "the model has changed" in caplog.text


@pytest.mark.parametrize("asked", [{"method": "lei"}, {"preparation": "paper"}, {"model": toy.model(-1)}])
def test_asking_for_another_model_does_not_swap_it(people, path, asked):
    before = path.read_bytes()
    with pytest.raises(GalleryError, match="nasion reencode"):
        Gallery(path, **asked)
    assert path.read_bytes() == before


def test_an_open_gallery_follows_a_deliberate_change_of_model(people, path):
    assert people.identify(toy.scan(2, 1))
    Gallery(path).reencode(model=toy.model(-1))
    assert people.identify(toy.scan(2, 1)).subject == "p2"
    assert people.model.method.sign == -1


def test_an_old_release_left_running_does_not_undo_a_new_ones_work(people, path, monkeypatch):
    with monkeypatch.context() as newer:
        ship(newer, toy.model(-1))
        Gallery(path).identify(toy.scan(0, 1))
    with pytest.raises(GalleryError, match="another release"):
        people.identify(toy.scan(0, 1))


def test_a_template_is_not_stored_if_the_model_changed_while_it_was_made(people, path, monkeypatch):
    def surface_after_a_change(scan, face):
        Gallery(path).reencode(model=toy.model(-1))
        return scan

    monkeypatch.setattr("nasion.gallery.enrolment.measured_surface", surface_after_a_change)
    with pytest.raises(BusyError):
        people.enrol("new", toy.scan(20))
    assert len(people.subjects()) == 10


def test_a_stored_face_can_be_had_again(people):
    [second] = people.enrol("p3", toy.scan(3, 1))
    for take, face in enumerate([people.face("p3"), people.face("p3", scan_id=second.scan_id)]):
        np.testing.assert_allclose(face.depth, toy.scan(3, take).points[:, 2], atol=0.0101)
