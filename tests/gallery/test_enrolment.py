import numpy as np
import pytest
from gallery import toy

from nasion.errors import GalleryError, NoFaceError, ScanError
from nasion.gallery import ConflictError, Enrolment, Gallery, Subject
from nasion.gallery.surface import StoredSurface, pack_surface
from nasion.runtime import archive
from nasion.scan import Scan


def test_the_same_scan_again_changes_nothing(people, path):
    people.identify(toy.scan(0))
    before = path.read_bytes()
    for force in False, True:
        assert people.enrol("p2", toy.scan(2, source="copy.ply"), force=force) == [
            Enrolment("p2", "copy.ply", 3, False)
        ]
    assert path.read_bytes() == before


def test_the_same_scan_twice_in_one_call_is_stored_once(path):
    assert [one.added for one in Gallery(path).enrol("ada", toy.scan(0), toy.scan(0))] == [True, False]


@pytest.mark.parametrize(
    ("subject", "scan", "cause"),
    [
        ("new", toy.scan(2), "this very scan is already enrolled as 'p2'"),
        ("new", toy.scan(2, 1), "matches 'p2'"),
        ("p7", toy.scan(2, 1), "matches 'p2'"),
        ("p7", toy.scan(99), "unlike the other scans of 'p7'"),
    ],
)
def test_someone_elses_scan_is_refused_unless_forced(people, subject, scan, cause):
    with pytest.raises(ConflictError, match=cause):
        people.enrol(subject, scan)
    assert len(people.scans()) == 10
    assert people.enrol(subject, scan, force=True)[0].added


def test_a_twin_who_was_forced_in_can_add_scans(path):
    gallery = Gallery(path)
    gallery.enrol("ada", toy.scan(0, shared=0.7))
    gallery.enrol("twin", toy.scan(1, shared=0.7), force=True)
    assert gallery.enrol("twin", toy.scan(1, 1, shared=0.7))[0].added


@pytest.mark.parametrize(
    ("second", "error"),
    [(toy.scan(1), ConflictError), (toy.scan(0, 1, source="wall"), NoFaceError), ("missing.ply", ScanError)],
)
def test_a_failed_first_enrolment_leaves_no_file(path, second, error):
    with pytest.raises(error):
        Gallery(path).enrol("ada", toy.scan(0), second)
    assert not any(path.parent.iterdir())


def test_one_call_enrols_all_its_scans_or_none(people):
    with pytest.raises(ConflictError):
        people.enrol("new", toy.scan(20), toy.scan(3, 1))
    assert len(people.subjects()) == 10
    assert not people.identify(toy.scan(20))


def test_a_scan_of_several_faces_is_not_enrolled_even_by_force(path):
    with pytest.raises(ScanError, match="shows 2 faces"):
        Gallery(path).enrol("ada", toy.scan(0, source="crowd"), force=True)


@pytest.mark.parametrize("batch_size", [1, 2, 256])
def test_a_batch_reports_each_fault_and_goes_on(path, monkeypatch, batch_size):
    monkeypatch.setattr("nasion.gallery.gallery._BATCH_SIZE", batch_size)
    entries = [
        ("ada", toy.scan(0)),
        ("ben", toy.scan(1, source="wall")),
        ("alias", toy.scan(0, 1)),
        ("ada", toy.scan(2)),
        ("ada", toy.scan(0, 2)),
        ("cleo", toy.scan(2)),
    ]
    gallery = Gallery(path)
    kinds = [type(outcome) for outcome in gallery.enrol_all(entries)]
    assert kinds == [Enrolment, NoFaceError, ConflictError, ConflictError, Enrolment, Enrolment]
    assert gallery.subjects() == [Subject("ada", 2, 0), Subject("cleo", 1, 0)]


def test_a_methods_limit_is_enforced_before_any_scan_is_read(people, monkeypatch):
    monkeypatch.setattr(toy.Toy, "max_scans", 11)
    with pytest.raises(GalleryError, match="11 scans at most, and this would make 12"):
        people.enrol_all([("a", "missing.ply"), ("b", "missing.ply")])
    assert people.enrol("a", toy.scan(20))[0].added
    with pytest.raises(GalleryError, match="11 scans at most"):
        people.enrol("a", toy.scan(20, 1))


def test_a_batch_can_be_run_again_near_a_methods_limit(people, monkeypatch):
    monkeypatch.setattr(toy.Toy, "max_scans", 11)
    again = people.enrol_all((f"p{person}", toy.scan(person)) for person in range(11))
    assert [outcome.added for outcome in again] == [False] * 10 + [True]


def test_enrolling_a_prepared_face_asks_for_its_scan(people):
    with pytest.raises(ScanError, match="the scan that it came from"):
        people.enrol("a", people.model.prepare(toy.scan(20)))


@pytest.mark.parametrize("typed", ["Zoë Li", "Zoe\u0308 Li", " Zoë  Li\n", "Zoë\u00a0Li"])
def test_a_name_is_the_same_however_it_was_typed(path, typed):
    gallery = Gallery(path)
    assert gallery.enrol(typed, toy.scan(0))[0].subject == "Zoë Li"
    assert gallery.verify("Zoe\u0308 Li ", toy.scan(0, 1))
    assert gallery.remove(typed)


@pytest.mark.parametrize(
    "name", ["007", "=1+1", '<b>/"x"', "'); DROP TABLE scans; --", "%", "علی\u200cپور", "李" * 200]
)
def test_an_unusual_name_stays_text(people, name):
    people.enrol(name, toy.scan(20, source="caf\udce9.ply"))
    assert people.identify(toy.scan(20, 1)).subject == name
    assert [scan.subject for scan in people.remove(name)] == [name]
    assert len(people.subjects()) == 10


@pytest.mark.parametrize("name", ["", " ", "\u200d", "a\nb", "a\0", "\x1b[2J", "a\u202eb", "a\udce9", "x" * 201, 7])
def test_a_name_that_cannot_be_shown_is_refused(path, name):
    with pytest.raises(GalleryError, match="name"):
        Gallery(path).enrol(name, toy.scan(0))


def test_a_stored_surface_is_small_and_within_a_hundredth_of_a_millimetre():
    x, y = np.random.default_rng(0).uniform(-100, 100, (2, 20_000))
    surface = Scan(np.column_stack([x, y, -(x**2 + y**2) / 150]), units="mm", sensor=(1, 2, 900))
    data = pack_surface(surface)
    restored = StoredSurface(*archive.unpack(data), source="").scan()
    assert len(data) < 3.5 * len(surface.points)
    assert restored.scale_known and restored.sensor.tolist() == [1, 2, 900]
    assert np.abs(np.sort(restored.points, axis=0) - np.sort(surface.points, axis=0)).max() < 0.0101
    x, y, z = restored.points.T
    assert np.abs(z + (x**2 + y**2) / 150).max() < 0.04
