"""Guided enrolment: what it says, what it stores, and when it refuses."""

from itertools import groupby

import numpy as np
import pytest
from streams import door

import nasion
from nasion.demo import SAMPLES


def guided(frames):
    guide = nasion.Guide("camera")
    return guide, [guide.update(frame) for frame in frames]


def turned(yaw_deg, seed):
    """Ada's scan, with her head turned about the vertical. A camera's x is to the viewer's right and its z away."""
    rng, points = np.random.default_rng(seed), nasion.read(SAMPLES / "ada" / "neutral.png").points[seed % 2 :: 2]
    pose = nasion.prepare(points).scan_to_face
    x, y, z = (points @ pose[:3, :3].T + pose[:3, 3]).T
    cos, sin = np.cos(np.radians(yaw_deg)), np.sin(np.radians(yaw_deg))
    seen = np.column_stack([cos * x + sin * z, -y, 500 + sin * x - cos * z + rng.normal(0, 0.4, len(z))])
    return nasion.Scan(seen, units="mm", sensor=(0, 0, 0))


def test_it_asks_for_each_turn_until_it_has_seen_it():
    ahead, left, right = ([turned(yaw_deg, seed) for seed in range(2)] for yaw_deg in (0, 14, -14))
    guide, said = guided(door.empty(1) + ahead + left + ahead * 7)
    assert [code for code, _ in groupby(line.code for line in said)] == ["step-in", "turn-left", "turn-right"]
    assert not guide.is_done
    assert [guide.update(frame).code for frame in right] == ["wait", "done"]
    assert guide.is_done and guide.n_frames == 20


def test_it_asks_someone_far_away_to_come_closer():
    _, said = guided(door.walking("ben") + door.standing("ben", 1))
    assert (said[0], said[0].code) == ("come closer", "closer")
    assert said[-1].code.startswith("turn")


def test_one_fused_scan_is_stored_which_beats_each_frame_and_survives_reencoding(tmp_path):
    frames, probe = door.standing("ben"), SAMPLES / "ben" / "surprise.png"
    gallery = nasion.Gallery(tmp_path / "people.db")
    gallery.enrol("ben", guided(frames)[0].scan())
    assert [scan.scan for scan in gallery.scans()] == ["camera (6 frames fused)"]
    before = gallery.verify("ben", probe)
    assert before.score > np.mean([nasion.compare(frame, probe).score for frame in frames[::2]])
    assert not gallery.verify("ben", SAMPLES / "stranger" / "neutral.png")

    gallery.reencode(method="lei", preparation="paper")
    assert gallery.scans()[0].usable
    gallery.reencode(method="regions", preparation="default")
    after = gallery.verify("ben", probe)
    assert after.match and after.score == pytest.approx(before.score, rel=0.2)


def test_it_refuses_when_one_person_takes_anothers_place():
    with pytest.raises(nasion.ScanError, match="camera: one person took another's place") as refusal:
        guided(door.standing("ada", 4) + door.standing("ben", 4))
    assert refusal.value.code == "unclear"


def test_it_refuses_two_people_side_by_side():
    guide, said = guided(map(door.side_by_side, door.standing("ada", 4), door.standing("ben", 4)))
    assert said[-1].code == "alone"
    with pytest.raises(nasion.ScanError, match="several people are in view"):
        guide.scan()


@pytest.mark.parametrize("n_frames", [0, 2])
def test_it_refuses_too_few_frames(n_frames):
    guide, _ = guided(door.empty(2) + door.standing("ada")[:n_frames])
    with pytest.raises(nasion.NoFaceError, match="fewer than 3 frames"):
        guide.scan()
