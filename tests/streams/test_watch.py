"""Visits in a stream: who gets a name, when, and for how long."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from streams import door

import nasion
from nasion.demo import DOOR, SAMPLES
from nasion.gallery import BusyError
from nasion.gallery.roll import Roll
from nasion.gallery.sequential import share_of_look
from nasion.simulation import SENSORS, Take, capture, population
from nasion.simulation.recordings import Walk, record


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    gallery = nasion.Gallery(tmp_path_factory.mktemp("watch") / "people.db")
    gallery.enrol_all((name, SAMPLES / name / "neutral.png") for name in ("ada", "ben", "cleo"))
    return gallery


@pytest.fixture
def gallery(enrolled, tmp_path):
    enrolled.backup(tmp_path / "people.db")
    return nasion.Gallery(tmp_path / "people.db")


def watched(watch, frames):
    """Every report, in order."""
    return [*(visit for frame in frames for visit in watch.update(frame)), *watch.finish()]


def outcomes(reports):
    return [visit.subject or visit.verdict for visit in sorted(reports, key=lambda visit: visit.id) if visit.ended]


def test_each_person_who_walks_up_is_one_visit_with_one_decision(gallery):
    reports = watched(gallery.watch(), nasion.frames(DOOR))
    assert outcomes(reports) == ["ada", "stranger", "ben"]
    assert [visit.first_frame for visit in reports if visit.ended] == [0, 36, 76]
    for number, name in enumerate(door.WALKING, start=1):
        *open_, last = (visit for visit in reports if visit.id == number)
        assert {visit.frame for visit in open_} <= {*door.WALKING[name], *door.STANDING[name]}
        decided = [visit for visit in open_ if visit.verdict != "undecided"]
        assert decided == open_[-len(decided) :]
        assert {(visit.verdict, visit.subject) for visit in decided} == {(last.verdict, last.subject)}
        assert 480 < last.nose_tip_mm[2] < 530
    for visit in reports:
        assert (visit.subject is not None) == (visit.verdict == "named") == (visit.score >= visit.threshold)
        assert bool(visit.advice) == (visit.verdict == "undecided")


def test_nobody_is_called_a_stranger_while_they_are_still_walking_up(gallery):
    watch = gallery.watch()
    reports = [visit for frame in door.walking("stranger") for visit in watch.update(frame)]
    assert {visit.verdict for visit in reports} == {"undecided"}
    assert [line.code for line in reports[0].advice] == ["closer"]


@pytest.mark.parametrize("n_empty", [0, 2])
@pytest.mark.parametrize("n_before", [1, 6])
def test_a_name_never_passes_to_someone_who_steps_into_its_place(gallery, n_before, n_empty):
    frames = door.standing("ada", n_before) + door.empty(n_empty) + door.standing("stranger", 6)
    reports = watched(gallery.watch(), frames)
    assert outcomes(reports) == ["ada", "stranger"]
    assert max(visit.frame for visit in reports if visit.subject and not visit.ended) == n_before - 1
    assert reports[-1].first_frame == n_before + n_empty


def test_nor_to_a_lookalike_in_the_very_same_pose(facekit, tmp_path):
    people, take = population(2, seed=77, group_size=2), Take(sensor=replace(SENSORS["camera"], view_mm=(230, 280)))
    gallery = nasion.Gallery(tmp_path / "people.db")
    gallery.enrol("first", capture(facekit, people[0], Take()).scan)
    frames = [frame for person in people for frame in record(facekit, person, take, Walk(6, turn_deg=0))]
    reports = watched(gallery.watch(), frames)
    assert outcomes(reports)[0] == "first" and len(outcomes(reports)) == 2
    assert not [visit for visit in reports if visit.subject and visit.frame >= 6 and not visit.ended]


def test_a_visit_outlasts_empty_frames_and_a_stray_one_of_someone_else(gallery):
    ada = door.standing("ada")
    reports = watched(gallery.watch(), [*ada[:3], *door.empty(3), *ada[3:5], door.standing("ben")[0], *ada[5:]])
    assert outcomes(reports) == ["ada"]
    assert [visit.frame for visit in reports if not visit.ended] == [0, 1, 2, 6, 7, 9, 10, 11]


def test_a_lower_rate_also_makes_it_harder_to_take_over_a_visit(gallery):
    first, second = door.standing("stranger", 2)
    for fpir, is_fused in (0.01, True), (1e-30, False):
        before, *_, after = watched(gallery.watch(fpir=fpir), [first, *door.empty(1), second])
        assert (after.score != before.score) == is_fused


def test_two_people_in_view_are_each_decided_where_they_stand(gallery):
    frames = map(door.side_by_side, door.standing("stranger", 6), door.standing("ben"))
    left, right = sorted(watched(gallery.watch(), frames)[-2:], key=lambda visit: visit.nose_tip_mm[0])
    assert (left.subject, right.subject, {left.id, right.id}) == (None, "ben", {1, 2})


def test_a_face_that_cannot_be_used_is_undecided_with_advice(gallery):
    reports = watched(gallery.watch(), [door.without_nose_and_mouth(door.standing("ada")[0])] * 6)
    assert outcomes(reports) == ["undecided"]
    assert {(visit.score, visit.advice[0].code) for visit in reports} == {(None, "covered")}


def test_enrolling_and_removing_take_effect_in_the_next_frame(gallery, tmp_path):
    watch, elsewhere = gallery.watch(), nasion.Gallery(tmp_path / "people.db")
    *first, last = door.standing("stranger")

    def now():
        [visit] = watch.update(last)
        assert visit.id == 1
        return visit.subject or visit.verdict

    for frame in first:
        watch.update(frame)
    assert now() == "stranger"
    elsewhere.enrol("dev", SAMPLES / "dev" / "neutral.png")
    assert now() == "stranger"
    elsewhere.enrol("gus", SAMPLES / "stranger" / "neutral.png")
    assert now() == "gus"
    elsewhere.remove("dev")
    assert now() == "gus"
    elsewhere.remove("gus")
    assert now() == "stranger"


def test_a_watch_follows_the_gallery_to_another_method(gallery):
    watch, frames = gallery.watch(), door.standing("ada")
    [before] = watch.update(frames[0])
    gallery.reencode(method="lin")
    [after] = watch.update(frames[1])
    assert before.subject == "ada" and after.id == before.id
    assert after.threshold == gallery.model.calibration.search_threshold(3, 0.01 * share_of_look(2))


def test_nobody_is_named_while_the_gallery_cannot_be_read(gallery, monkeypatch):
    watch, frames = gallery.watch(), door.standing("ada")
    assert watch.update(frames[0])[0].subject == "ada"

    def busy(*_):
        raise BusyError("busy", "Wait.")

    with monkeypatch.context() as patch:
        patch.setattr(gallery, "_roll", busy)
        assert watch.update(frames[1]) == []
    assert [(visit.id, visit.subject) for visit in watch.update(frames[2])] == [(1, "ada")]


def test_staying_for_ever_adds_little_to_a_strangers_chances():
    shares = np.array([share_of_look(number) for number in range(1, 100_000)])
    assert shares.max() <= 0.5
    assert shares[30:].sum() < 0.15


def test_every_look_is_held_to_its_share_of_the_rate_that_was_asked_for(gallery, monkeypatch):
    found, identify = [], Roll.identify
    monkeypatch.setattr(
        Roll, "identify", lambda *given, **options: found.append(identify(*given, **options)) or found[-1]
    )
    watched(gallery.watch(fpir=1e-4), door.standing("stranger", 8))
    calibration = gallery.model.calibration
    assert 3 <= len(found) < 8
    assert [one.threshold for one in found] == [
        calibration.search_threshold(3, 1e-4 * share_of_look(n + 1)) for n in range(len(found))
    ]


def test_memory_does_not_grow_with_frames_or_with_visits(gallery):
    watch = gallery.watch()

    def held_after(n_visits):
        for frame in (door.standing("ada", 5) + door.empty(16)) * n_visits + door.standing("ada", 5 * n_visits):
            watch.update(frame)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(2)
    tracemalloc.start()
    try:
        assert -held_after(1) + held_after(4) < 100_000
    finally:
        tracemalloc.stop()


def test_a_missing_gallery_or_a_bad_rate_is_refused_before_any_frame(gallery, tmp_path):
    with pytest.raises(nasion.NasionError, match="no gallery"):
        nasion.Gallery(tmp_path / "none.db").watch()
    with pytest.raises(nasion.NasionError, match="not an error rate"):
        gallery.watch(fpir=5)


@pytest.mark.parametrize("is_enrolled", [True, False])
def test_the_real_mannequin_turns_from_profile_to_profile_in_one_visit(shared, gallery, is_enrolled):
    if is_enrolled:
        gallery.enrol("mannequin", shared / "real/mannequin/fused.ply")
    reports = watched(gallery.watch(), nasion.frames(shared / "real/mannequin"))
    assert outcomes(reports) == ["mannequin" if is_enrolled else "stranger"]
    assert is_enrolled or not any(visit.subject for visit in reports)
