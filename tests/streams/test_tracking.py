"""Following faces through simulated frames of a furnished room, where the truth about everyone is known."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import nasion
from nasion.simulation import Take, population
from nasion.simulation.rooms import WIDE_CAMERA, bust, furnished_room, photograph, placed
from nasion.streams import tracking
from nasion.streams.tracking import Tracker

CAMERA = replace(WIDE_CAMERA, pixel_mm=1.8, view_mm=(900, 400))
BLANK = nasion.Scan.from_depth(np.zeros(CAMERA.shape, np.uint16), (CAMERA.focal_px, CAMERA.focal_px, *CAMERA.centre_px))


@pytest.fixture(scope="module")
def shoot(facekit):
    """A frame in which each person named is at a nose position, which may be followed by a yaw."""
    busts = {name: bust(facekit, one, Take(one.seed)) for name, one in zip("ab", population(2, seed=14), strict=True)}
    room = furnished_room(np.random.default_rng(14))

    def frame(number=0, **places):
        people = [placed(busts[name], at[:3], (sum(at[3:]), 0, 0)) for name, at in places.items()]
        return photograph([room, *people], np.random.default_rng(number), CAMERA)

    return frame


def follow(shoot, script):
    """For each track, a letter a frame: whose face it had, `.` for none, and `!` at its end. None is a blank frame."""
    tracker, stories = Tracker(), defaultdict(str)
    for number, places in enumerate(script):
        for sighting in tracker.update(BLANK if places is None else shoot(number, **places)):
            letter = "!" if sighting.ended else "."
            if sighting.face:
                letter = min(places, key=lambda name: np.linalg.norm(sighting.nose_tip_mm - places[name][:3]))
            stories[sighting.track] += letter
    return list(stories.values())


def test_someone_who_walks_up_and_leaves_is_one_track_that_soon_ends(shoot):
    walk = [{"a": (150 - 20 * n, 0, 850 - 45 * n)} for n in range(9)]
    assert follow(shoot, [{}, *walk, {}, {}, {}, {}]) == ["a" * 9 + "..!"]


def test_a_tracked_face_is_the_one_that_prepare_gives(shoot):
    tracker, frame = Tracker(), shoot(1, a=(10, 5, 590, 4))
    tracker.update(shoot(0, a=(0, 0, 600)))
    (sighting,), face = tracker.update(frame), nasion.prepare(frame)
    assert np.linalg.norm(sighting.nose_tip_mm - face.nose_tip_mm) < 1
    assert np.nanmedian(np.abs(sighting.face.measured_depth - face.measured_depth)) < 0.3


def test_a_track_outlasts_blank_frames_and_a_jump_but_not_for_ever(shoot):
    here, there = {"a": (0, 0, 600)}, {"a": (110, 0, 600)}
    assert follow(shoot, [here, *[None] * 8, here, there, there, *[None] * 20]) == [f"a{'.' * 8}aaa{'.' * 14}!"]


def test_a_track_stays_with_a_head_that_turns_away_and_moves(shoot):
    yaws = [0, 25, 50, 90, 130, *[170] * 14, 130, 90, 50, 25, 0]
    (story,) = follow(shoot, [{"a": (-150 + 12 * n, 0, 650, yaw)} for n, yaw in enumerate(yaws)])
    assert story.startswith("aa") and story.endswith("aa")
    assert story[4:20] == "." * 16


def test_people_who_cross_keep_their_tracks(shoot):
    stories = follow(shoot, [{"a": (x, 0, 550), "b": (-x, 0, 820)} for x in range(-240, 241, 30)])
    assert [set(story) - {"."} for story in stories] == [{"a"}, {"b"}]
    assert "." not in stories[0] and "." in stories[1] and stories[1].endswith("b")


def test_heads_that_touch_keep_their_tracks(shoot):
    sway = [{"a": (x - 82, 0, 620), "b": (x + 82, 0, 620)} for x in (0, 15, 35, 35, 10, -10)]
    assert sorted(follow(shoot, sway)) == ["a" * 6, "b" * 6]


def test_someone_who_steps_into_anothers_place_does_not_inherit_their_track(shoot):
    both = [{"a": (0, 0, 600), "b": (280, 0, 600)}] * 2
    stories = follow(shoot, [*both, None, *({"b": (x, 0, 600)} for x in (210, 140, 70, 0, 0))])
    assert sorted(stories)[0] in ("aa..!", "aa...!")
    assert sorted(stories)[1:] == ["bb.bbbbb"]


def test_a_newcomer_is_noticed_beside_someone_who_is_followed(shoot):
    first, second = follow(shoot, [{"a": (-150, 0, 600)}] * 4 + [{"a": (-150, 0, 600), "b": (170, 0, 700)}] * 5)
    assert first == "a" * 9 and second in ("bbb", "bbbb", "bbbbb")


def test_furniture_is_no_track_and_is_searched_ever_more_rarely(shoot, monkeypatch):
    searches, search_at = [], tracking.search_at
    monkeypatch.setattr(tracking, "search_at", lambda *given: searches.append(number) or search_at(*given))
    tracker, frame = Tracker(), shoot()
    for number in range(60):  # noqa: B007
        assert tracker.update(frame) == []
    assert searches[0] == 0 and np.bincount(searches).max() <= 2
    assert 0 < np.count_nonzero(np.array(searches) >= 36) <= min(2 * len(tracking.head_places(frame)), 13)
    assert tracker.update(shoot(a=(0, 0, 700)))


@pytest.mark.parametrize("mm_per_unit", [10, 1000])
def test_point_clouds_of_an_unstated_unit_are_tracked(shoot, mm_per_unit):
    tracker = Tracker()
    for number in range(3):
        sightings = tracker.update(nasion.Scan(shoot(number, a=(0, 0, 600)).points / mm_per_unit))
    (sighting,) = sightings
    assert sighting.track == 1 and np.linalg.norm(sighting.face.nose_tip_mm - [0, 0, 600]) < 6
    assert [(last.track, last.ended) for last in tracker.finish()] == [(1, True)]
    assert tracker.finish() == []


def test_the_real_mannequin_is_one_track_from_profile_to_profile(shared):
    tracker = Tracker()
    sightings = [one for frame in nasion.frames(shared / "real/mannequin/depth") for one in tracker.update(frame)]
    assert {one.track for one in sightings} == {1}
    assert sum(one.face is not None for one in sightings) >= 27
