"""Supplied landmarks: read from a table or lifted from FRGC's pixels, and put on a face."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import nasion
from nasion.datasets import open_dataset
from nasion.datasets.cache import cached_faces, prepared_faces
from nasion.datasets.landmarks import supply_landmarks, with_landmarks
from nasion.errors import DatasetError, ScanError
from nasion.geometry.rigid import inverse, move
from nasion.readers import ReadOptions

SAMPLES = Path(nasion.__file__).parent / "data" / "samples"
NAMES = ("nose_tip", "eye_outer_left", "eye_outer_right")
HEADER = ",".join(["path", *(f"{name}_{axis}" for name in NAMES for axis in "xyz")])
NINE = "1,2,3,4,5,6,7,8,9"


@pytest.fixture(scope="module")
def face():
    return nasion.prepare(SAMPLES / "ada" / "neutral.png")


def in_scan(face, **points):
    return {name: move(point, inverse(face.scan_to_face)) / face.scale for name, point in points.items()}


def read(tmp_path, text):
    (tmp_path / "marks.csv").write_text(text)
    entries = supply_landmarks(open_dataset(SAMPLES), tmp_path / "marks.csv").entries
    return {entry.id: entry.landmarks for entry in entries if entry.landmarks}


@pytest.mark.parametrize("scale", [1.0, 1000.0])
@pytest.mark.parametrize("sides", [("left", "right"), ("right", "left")])
def test_supplied_points_replace_the_automatic_ones_in_any_unit_whoevers_left_is_meant(face, scale, sides):
    face, marks, wider = replace(face, scale=scale), face.landmarks, np.array([2.0, 0, 0])
    eyes = marks["eye_outer_left"] - wider, marks["eye_outer_right"] + wider
    given = {f"eye_outer_{side}": eye for side, eye in zip(sides, eyes, strict=True)}
    found = with_landmarks(face, in_scan(face, nose_tip=np.array([1.0, -2, 0]), **given)).landmarks
    np.testing.assert_allclose(found["nose_tip"], [1, -2, 0], atol=1e-3)
    np.testing.assert_allclose(found["eye_outer_left"], eyes[0], atol=1e-3)
    np.testing.assert_allclose(found["eye_inner_right"], marks["eye_inner_right"] + wider, atol=1e-3)


def test_supplied_landmarks_reach_the_methods_and_stay_out_of_the_cache(face, tmp_path):
    plain = next(entry for entry in open_dataset(SAMPLES).entries if entry.id == "ada/neutral.png")
    marked = replace(plain, landmarks=in_scan(face, **{name: face.landmarks[name] + 1 for name in NAMES}))
    for faces in (prepared_faces([marked, plain], cache=tmp_path), cached_faces([marked, plain], "default", tmp_path)):
        np.testing.assert_allclose([one.landmarks["nose_tip"] for one in faces], [[1, 1, 1], [0, 0, 0]], atol=1e-3)


def test_the_landmarks_of_a_mirrored_scan_are_given_along_its_files_axes(tmp_path):
    (tmp_path / "marks.csv").write_text(f'{HEADER}\nada/neutral.png,"1,408.5",2,3,4,5,6,7,8,9\n')
    entries = supply_landmarks(open_dataset(SAMPLES, ReadOptions(mirrored=True)), tmp_path / "marks.csv").entries
    assert [entry.landmarks["nose_tip"] for entry in entries if entry.landmarks] == [[-1408.5, 2, 3]]


def test_landmarks_in_another_unit_are_refused(face):
    points = in_scan(face, **{name: face.landmarks[name] for name in NAMES})
    with pytest.raises(ScanError, match=r"nose_tip is .* mm from"):
        with_landmarks(face, {name: point / 10 for name, point in points.items()})


@pytest.mark.parametrize("path", ["ada/happy.png", r"C:\scans\Ada\happy.PNG", "./ada/happy"])
def test_a_table_names_scans_as_people_write_paths_and_may_skip_some(tmp_path, path):
    found = read(tmp_path, f"{HEADER}\n{path},{NINE}\nben/happy.png,,,,,,,,,\nzoe/happy.png,{NINE}\n")
    assert found == {"ada/happy.png": dict(zip(NAMES, ([1, 2, 3], [4, 5, 6], [7, 8, 9]), strict=True))}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (f"happy.png,{NINE}", "could be ada/happy.png or ben/happy.png"),
        (f"zoe/happy.png,{NINE}", "no row has the landmarks"),
        ("ada/happy.png,1,2,3", "line 2.*no eyes"),
        ("ada/happy.png,1,2,3,4,5,6", "eye_outer_right_x is empty"),
        ("ada/happy.png,nan,2,3,4,5,6,7,8,9", "not finite"),
        (f"ada/happy.png,{NINE}\nada/happy.png,{NINE}0", "line 3.*two sets"),
    ],
)
def test_a_faulty_table_is_explained(tmp_path, rows, cause):
    with pytest.raises(DatasetError, match=cause):
        read(tmp_path, f"{HEADER}\n{rows}\n")


def test_frgcs_pixels_are_lifted_through_the_grid_even_over_a_hole(tmp_path):
    rows, cols = np.mgrid[:120, :160]
    grid = np.stack([2.0 * cols, -2.0 * rows, 0.5 * cols - 1500], axis=-1)
    grid[35:46, 45:56] = np.nan
    (tmp_path / "ada").mkdir()
    np.save(tmp_path / "ada" / "scan.npy", grid)
    dataset = open_dataset(tmp_path)
    with pytest.raises(DatasetError, match="no scan has FRGC's 2D landmarks"):
        supply_landmarks(dataset, "frgc")
    pixels = {"nose_x": "80", "nose_y": "60", "left_eye_x": "50", "left_eye_y": "40"}
    tagged = dataset.with_tags({"ada/scan.npy": pixels | {"right_eye_x": "110", "right_eye_y": "41"}}, "")
    points = supply_landmarks(tagged, "frgc").entries[0].landmarks
    expected = [[160, -120, -1460], [100, -80, -1475], [220, -82, -1445]]
    np.testing.assert_allclose(list(points.values()), expected, atol=0.01)
