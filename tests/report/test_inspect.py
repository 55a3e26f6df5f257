"""`nasion inspect`, its pictures and its exports."""

import csv
import json
import shutil

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from PIL import Image

import nasion
from nasion.cli import app
from nasion.demo import SAMPLES
from nasion.face import LANDMARKS
from nasion.report.inspection import inspect as inspect_scan

ADA, BEN = (SAMPLES / name / "neutral.png" for name in ("ada", "ben"))


def inspect(*arguments):
    result = CliRunner().invoke(app, ["inspect", *map(str, arguments), "--json"], catch_exceptions=False)
    return result.exit_code, [json.loads(line) for line in result.stdout.splitlines()]


def true_nose(name):
    with (SAMPLES / "manifest.csv").open() as file:
        return next(
            [float(row[f"nose_{axis}"]) for axis in "xyz"] for row in csv.DictReader(file) if row["path"] == name
        )


def save_wall(path):
    y, x = np.mgrid[:200:2, :200:2]
    np.save(path, np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)]))


def test_a_batch_goes_on_past_bad_scans_and_draws_what_it_could_read(tmp_path):
    wall = tmp_path / "壁 $x_$.npy"
    save_wall(wall)
    status, found = inspect(tmp_path / "absent.ply", wall, ADA, "--image", tmp_path / "pictures")
    absent, flat, ada = found
    assert status == 2
    assert "absent.ply" in absent["error"]
    assert "no face found" in flat["error"]
    assert absent["nose_tip_mm"] is flat["nose_tip_mm"] is ada["error"] is None
    assert absent.keys() == ada.keys()
    assert np.linalg.norm(np.subtract(ada["nose_tip_mm"], true_nose("ada/neutral.png"))) < 4
    assert [len(facts["files"]) for facts in found] == [0, 1, 1]
    assert all(np.asarray(Image.open(file)).std() > 10 for file in flat["files"] + ada["files"])


def test_a_face_that_is_refused_still_has_its_nose_and_picture_but_is_not_exported(tmp_path, monkeypatch):
    monkeypatch.setattr("nasion.preparation.quality.MIN_COVERAGE", 1.1)
    status, [facts] = inspect(ADA, "--image", tmp_path, "--export", tmp_path)
    assert status == 2
    assert "of the face was measured" in facts["error"]
    assert np.linalg.norm(np.subtract(facts["nose_tip_mm"], true_nose("ada/neutral.png"))) < 4
    assert [file.suffixes for file in tmp_path.iterdir()] == [[".stages", ".png"]]


def test_an_inferred_unit_is_named_and_positions_stay_in_millimetres():
    findings = inspect_scan(nasion.read(ADA).points / 1000).findings("ada")
    assert (findings.unit, findings.unit_inferred) == ("m", True)
    assert np.linalg.norm(np.subtract(findings.nose_tip_mm, true_nose("ada/neutral.png"))) < 4
    assert inspect_scan(ADA).findings("ada").unit_inferred is False


def test_exports_are_read_back_as_the_same_face(tmp_path):
    _, [facts] = inspect(ADA, "--export", tmp_path)
    ply, png, notes = facts["files"]
    face, described = nasion.prepare(ADA), json.loads((tmp_path / notes).read_text())

    mesh = trimesh.load(ply, process=False)
    cols, rows = np.rint(mesh.vertices[:, :2] * [1, -1] + [80, 90]).astype(int).T
    assert np.allclose(mesh.vertices[:, 2], face.measured_depth[rows, cols])
    assert len(mesh.vertices) > 0.99 * face.measured.sum()
    assert (mesh.face_normals[:, 2] > 0).all()
    assert np.linalg.norm(nasion.prepare(ply).nose_tip_mm) < 2

    how = described["png"]
    values = np.asarray(Image.open(png), float)
    depth = np.where(values > 0, (values - how["nose_tip_value"]) * how["depth_unit"], np.nan)
    assert np.allclose(depth, face.measured_depth, atol=0.006, equal_nan=True)
    again = nasion.prepare(nasion.read(png, intrinsics=how["intrinsics"], depth_unit=how["depth_unit"]))
    assert np.nanmedian(np.abs(again.measured_depth - face.measured_depth)) < 0.5

    assert set(described["landmarks_mm"]) == set(LANDMARKS)
    row, col = np.rint(described["landmarks_row_col"]["nasion"]).astype(int)
    assert depth[row, col] == pytest.approx(described["landmarks_mm"]["nasion"][2], abs=2)


def test_scans_with_one_name_keep_their_own_files_even_in_separate_runs(tmp_path):
    for day, scan in (("monday", ADA), ("tuesday", BEN)):
        (tmp_path / day / "depth").mkdir(parents=True)
        copy = shutil.copy(scan, tmp_path / day / "depth")
        assert inspect(copy, "--intrinsics", SAMPLES / "intrinsic.json", "--export", tmp_path / "out")[0] == 0
    assert len({file.read_bytes() for file in (tmp_path / "out").iterdir()}) == 6


def test_an_export_never_overwrites_a_scan_of_the_same_run(tmp_path):
    ply = tmp_path / inspect(ADA, "--export", tmp_path)[1][0]["files"][0]
    ply.write_bytes(b"edited since")
    with pytest.raises(nasion.NasionError, match="would be overwritten"):
        inspect(ADA, ply, "--export", tmp_path)
    assert ply.read_bytes() == b"edited since"


def test_the_papers_preparation_can_be_drawn_and_exported(tmp_path):
    status, [found] = inspect(ADA, "--prepare", "paper", "--image", tmp_path, "--export", tmp_path)
    assert (status, len(found["files"])) == (0, 4)
    radii = np.linalg.norm(trimesh.load(next(tmp_path.glob("*.ply"))).vertices, axis=1)
    assert 78 < np.quantile(radii, 0.99) < 84


def test_a_burst_is_one_result_in_words(run_nasion):
    result = run_nasion("inspect", ADA, ADA, "--burst")
    assert result.returncode == 0
    assert result.stdout.count("face found") == 1
    assert all(word in result.stdout for word in ("quality", "nose tip", "eye outer left", "faces", "unit"))
