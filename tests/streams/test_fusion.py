"""Fusing frames: how they are weighed, and which of a burst's are skipped or refused."""

from dataclasses import replace

import numpy as np
import pytest
from streams import door

import nasion
from nasion.demo import SAMPLES
from nasion.preparation.fusion import Fusion, Layer
from nasion.simulation import SENSORS, Take, population
from nasion.simulation.recordings import Walk, record


def layers(frames):
    return [Layer.of(nasion.prepare(frame)) for frame in frames]


def half(name, side):
    scan = nasion.read(SAMPLES / name / "neutral.png")
    across = scan.points[:, 0] - nasion.prepare(scan).nose_tip_mm[0]
    return nasion.Scan(scan.points[side * across > -12], units="mm", sensor=(0, 0, 0), source=name)


def test_a_repeated_frame_adds_nothing():
    first, second = layers(door.standing("ada", 2))
    once, often = Fusion(first, second), Fusion(first, *[second] * 30)
    assert often.evidence == pytest.approx(once.evidence)
    assert np.allclose(often.scan("").points, once.scan("").points, atol=0.01)


def test_a_still_head_adds_less_than_one_that_turns(facekit):
    [person], take = population(1, seed=5), Take(sensor=replace(SENSORS["camera"], view_mm=(230, 280)))
    still, turning = (layers(record(facekit, person, take, Walk(8, turn_deg=turn))) for turn in (0, 25))
    assert Fusion(*still).evidence < 0.85 * Fusion(*turning).evidence


def test_frames_from_afar_weigh_less_than_near_ones():
    far, near = layers([door.walking("ada")[0], door.standing("ada")[0]])
    assert far.worth < 0.5 * near.worth


def test_a_burst_whose_expression_changes_is_fused_where_its_first_frame_lies():
    scans = [SAMPLES / "ada" / f"{expression}.png" for expression in ("happy", "surprise", "disgust")]
    face, neutral = nasion.prepare(nasion.fuse(*scans)), nasion.prepare(SAMPLES / "ada" / "neutral.png")
    assert face.source.endswith("happy.png (a burst of 3)")
    assert np.linalg.norm(face.nose_tip_mm - nasion.prepare(scans[0]).nose_tip_mm) < 2
    assert nasion.compare(neutral, face).score > min(nasion.compare(neutral, scan).score for scan in scans)


def test_frames_with_no_face_are_skipped_by_name(tmp_path, caplog):
    (tmp_path / "broken.ply").write_text("ply\n")
    fused = nasion.fuse(*door.empty(1), *door.standing("ada", 3), tmp_path / "broken.ply")
    assert fused.source.endswith("012.png (a burst of 3)")
    assert ["020.png" in caplog.messages[0], "broken.ply" in caplog.messages[1]] == [True, True]
    with pytest.raises(nasion.ScanError, match=r"broken\.ply"):
        nasion.fuse(tmp_path / "broken.ply", *door.empty(1))


def test_a_real_profile_is_never_held_against_the_good_frames(shared, caplog):
    frames = [shared / f"real/mannequin/depth/{number:03d}.png" for number in (0, 6, 48, 54, 60)]
    assert nasion.compare(shared / "real/mannequin/fused.ply", nasion.fuse(*frames))
    assert all("000.png" in line or "006.png" in line for line in caplog.messages)


def test_one_frame_of_someone_else_is_refused_by_name():
    ada = door.standing("ada", 4)
    with pytest.raises(nasion.ScanError, match=r"086\.png: .* another person"):
        nasion.fuse(*ada[:2], door.standing("ben")[0], *ada[2:])


def test_two_halves_make_a_face_only_if_they_are_one_persons():
    left = half("ada", -1)
    assert nasion.prepare(nasion.fuse(left, half("ada", 1))).quality.coverage > 0.9
    with pytest.raises(nasion.ScanError, match="another person"):
        nasion.fuse(left, half("ben", 1))


def test_a_frame_of_two_people_is_refused():
    with pytest.raises(nasion.ScanError, match="shows 2 faces"):
        nasion.fuse(door.side_by_side(door.standing("ada")[0], door.standing("ben")[0]))
