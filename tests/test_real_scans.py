"""The main job on real scans of real heads, and on things that are not heads."""

import csv

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import nasion
from nasion.preparation.pipeline import run_stages

MANNEQUIN = "mannequin/fused.ply"
OTHER_HEADS = ["meshmonk_10k.obj", "menpo.obj", "tub_head.ply", *(f"scalismo_{n:02d}.stl" for n in (1, 2, 6, 14))]
HEADS = [*OTHER_HEADS, MANNEQUIN]


@pytest.fixture(scope="module")
def real(shared):
    return shared / "real"


@pytest.fixture(scope="module")
def gallery(real, tmp_path_factory):
    gallery = nasion.Gallery(tmp_path_factory.mktemp("real") / "heads.db")
    for name in HEADS:
        gallery.enrol(name, real / name)
    return gallery


@pytest.fixture(scope="module")
def nose_tips(real):
    rows = csv.DictReader((real / "landmarks.csv").read_text().splitlines())
    return {row["path"]: np.array([float(row[f"nose_{axis}"]) for axis in "xyz"]) for row in rows}


def frames(real, first, last):
    return [real / "mannequin" / "depth" / f"{number:03d}.png" for number in range(first, last + 1, 3)]


@pytest.mark.parametrize("name", HEADS)
def test_head_is_found_in_any_orientation_in_metres(real, nose_tips, name):
    scan = nasion.read(real / name)
    nose_tip = nasion.prepare(scan).nose_tip_mm
    if name in nose_tips:
        assert np.linalg.norm(nose_tip - nose_tips[name]) < 6
    for turn in Rotation.random(20, random_state=0):
        face = nasion.prepare(nasion.Scan(turn.apply(scan.points) / 1000, scan.triangles))
        assert np.linalg.norm(face.nose_tip_mm - turn.apply(nose_tips.get(name, nose_tip))) < 6


@pytest.mark.parametrize("name", HEADS)
def test_rotated_half_of_the_points_matches_its_head_and_no_other(real, gallery, name):
    points = np.random.default_rng(0).permutation(nasion.read(real / name).points)[::2]
    found = gallery.identify(Rotation.random(random_state=1).apply(points))
    assert found.subject == name
    assert found.candidates[1].score < found.threshold


def test_phone_frames_match_the_mannequin_and_no_other_head(real, gallery):
    for frame in frames(real, 0, 87):
        face = run_stages(frame).face
        found = gallery.identify(face, top=len(HEADS))
        assert max(one.score for one in found.candidates if one.subject != MANNEQUIN) < found.threshold
        if frame in frames(real, 27, 81):
            assert found.subject == MANNEQUIN


def test_nose_tip_is_on_the_mannequins_nose_even_in_profile(real):
    fused = nasion.prepare(real / MANNEQUIN)
    for frame in frames(real, 0, 87):
        scan = nasion.read(frame)
        face = run_stages(scan).face
        # Depth from the fused scan could only agree this well if the two faces lay in the same place.
        apart = face.measured_depth - fused.measured_depth
        assert np.nanmedian(np.abs(apart - np.nanmedian(apart))) < 3
        # In full profile the tip itself is past the edge of what was measured.
        assert np.linalg.norm(scan.points - face.nose_tip_mm, axis=1).min() < 10


def test_mannequin_is_a_stranger_until_it_is_enrolled(real, tmp_path):
    gallery = nasion.Gallery(tmp_path / "others.db")
    gallery.enrol_all((name, real / name) for name in OTHER_HEADS)
    assert [gallery.identify(frame).subject for frame in frames(real, 45, 63)] == [None] * 7


def test_burst_matches_better_than_any_of_its_frames(real, gallery):
    burst = frames(real, 45, 63)
    best_alone = max(gallery.verify(MANNEQUIN, frame).score for frame in burst)
    assert gallery.verify(MANNEQUIN, nasion.fuse(*burst)).score > best_alone


def test_head_is_found_in_a_room(real, gallery):
    face = nasion.prepare(real / "pcl_room.pcd")
    assert np.linalg.norm(face.nose_tip_mm - [15, 27, 772]) < 10  # Model-labelled, from a picture of the scan.
    assert face.quality.advice[0].startswith("turned")
    assert gallery.identify(face).subject is None


def test_very_coarse_mesh_matches_or_is_refused_as_such(real, gallery):
    stages = run_stages(real / "meshmonk_1k.obj")
    assert gallery.identify(stages.face).subject == "meshmonk_10k.obj"
    assert stages.refusal is None or "too coarse" in stages.refusal.cause


def test_bust_of_unknown_scale_is_refused_until_it_is_given(real, gallery, nose_tips):
    with pytest.raises(nasion.ScanError, match=r"scale is unknown.*--scale"):
        nasion.prepare(real / "infinite_bust.ply")
    face = nasion.prepare(nasion.read(real / "infinite_bust.ply", scale=500))
    assert np.linalg.norm(face.nose_tip_mm - 500 * nose_tips["infinite_bust.ply"]) < 6
    assert gallery.identify(face).subject is None


def test_ordinary_objects_are_not_faces(shared):
    files = sorted((shared / "not-faces").glob("*.*"))
    assert len(files) == 19
    for path in files:
        with pytest.raises(nasion.NoFaceError, match="no face found"):
            nasion.prepare(path)
