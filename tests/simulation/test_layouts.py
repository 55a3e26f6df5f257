"""Simulated collections on disk, read back by the readers that real data goes through."""

import csv
import gzip
from collections import Counter
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from nasion.datasets import bee, open_dataset
from nasion.datasets.frgc import find_bee_file, resolve
from nasion.errors import DatasetError
from nasion.preparation import prepare
from nasion.readers import read
from nasion.simulation import FaceKit, formats, population
from nasion.simulation.layouts import bosphorus, bu3dfe, folders, frgc

SAMPLES = Path(str(files("nasion") / "data" / "samples"))


@pytest.fixture
def write(facekit, monkeypatch, tmp_path):
    """Write a collection, or every nth scan of it, without loading the face model again."""
    monkeypatch.setattr(FaceKit, "load", lambda path: facekit)

    def write(collection, every=1):
        replace(collection, shots=collection.shots[::every]).write("loaded", tmp_path)
        return tmp_path

    return write


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def assert_noses_are_where_stated(table):
    for row in rows_of(table):
        nose_tip = [float(row[f"nose_{axis}"]) for axis in "xyz"]
        assert KDTree(read(table.parent / row["path"]).points).query(nose_tip)[0] < 6, row


def test_abs_text_is_what_printf_would_write():
    points = np.array([[[0, -0.05, -1500.25], [np.nan] * 3, [12.5, 100, -2499.99]]], dtype=np.float32)
    assert gzip.decompress(formats.abs_gz(points)).decode().splitlines() == [
        "1 rows",
        "3 columns",
        "pixels (flag X Y Z):",
        "1 0 1 ",
        "0.000000 -999999.000000 12.500000 ",
        "-0.050000 -999999.000000 100.000000 ",
        "-1500.250000 -999999.000000 -2499.990000 ",
    ]


def test_bnt_has_the_published_header_and_its_bottom_row_first():
    points = np.arange(18.0).reshape(2, 3, 3)
    points[0, 0] = np.nan
    content = formats.bnt(points, "a.png")
    assert content[:23] == bytes.fromhex("0200 0300 0000000065cdcdc1 0500 612e706e67 1e000000")
    assert np.frombuffer(content[23:], "<f8")[:6].tolist() == [9, 12, 15, -1e9, 3, 6]


def test_frgc_at_full_size_has_the_published_counts():
    shots = frgc.plan(population(466, seed=0)).shots
    visits = Counter((Path(shot.path).parent.name, shot.subject) for shot in shots)
    assert Counter(folder for folder, _ in visits.elements()) == {
        "Spring2003range": 943,
        "Fall2003range": 1893,
        "Spring2004range": 2114,
    }
    assert len({subject for folder, subject in visits if folder != "Spring2003range"}) == 466
    assert len({Path(shot.path).name for shot in shots}) == len({shot.take.seed for shot in shots}) == 4950


@pytest.mark.parametrize("n_people", [1, 2, 3, 7, 50, 1000])
def test_frgc_scales_to_any_number_of_people(n_people):
    shots = frgc.plan(population(n_people, seed=0)).shots
    assert len({shot.subject for shot in shots if "Spring2003" not in shot.path}) == n_people
    assert len({shot.person for shot in shots}) == len({shot.subject for shot in shots})


def test_an_frgc_tree_opens_with_its_labels_points_and_masks(write):
    root = write(frgc.plan(population(2, seed=0)), every=3)
    assert_noses_are_where_stated(root / "truth.csv")
    dataset = open_dataset(root, labels=root / "labels.csv")
    truth = {row["path"]: row for row in rows_of(root / "truth.csv")}
    for entry in dataset.entries:
        scan = read(root / entry.id)
        assert scan.grid.shape == (480, 640)
        assert (entry.tags["expression"] == "neutral") == (truth[entry.id]["expression"] == "neutral")
        nose = scan.points[scan.grid[int(entry.tags["nose_y"]), int(entry.tags["nose_x"])]]
        assert nose[0] == pytest.approx(float(truth[entry.id]["nose_x"]), abs=1)

    scans = resolve(bee.read_signatures(find_bee_file(root, "FRGC_Exp_2.0.3_Target.xml")), dataset)
    one, two, three = (bee.read_matrix(find_bee_file(root, f"mask{name}.mtx")).cells for name in ("I", "II", "III"))
    np.testing.assert_array_equal(two, one + three)
    for (query, target), cell in np.ndenumerate(three):
        across = "Spring2004" in scans[query].id and "Fall2003" in scans[target].id
        assert cell == across * (bee.GENUINE if scans[query].subject == scans[target].subject else bee.IMPOSTOR)


def test_a_bu3dfe_tree_has_each_scan_whole_and_cropped(write):
    collection = bu3dfe.plan(population(2, seed=0))
    assert len({shot.path for shot in collection.shots}) == 50
    root = write(collection, every=13)
    assert_noses_are_where_stated(root / "truth.csv")
    cropped, whole = (open_dataset(root, raw=raw).entries for raw in (False, True))
    assert [entry.id for entry in cropped[:2]] == ["F0001/F0001_NE00WH_F3D.wrl", "F0001/F0001_FE01WH_F3D.wrl"]
    assert len(cropped) == len(whole) == 4
    assert np.ptp(read(root / cropped[0].id).points[:, 1]) < 210 < np.ptp(read(root / whole[0].id).points[:, 1])
    upright, turned = (
        np.mean([Rotation.from_matrix(prepare(one.file).scan_to_face[:3, :3]).magnitude() for one in entries])
        for entries in (cropped, whole)
    )
    assert upright < turned / 2


def test_a_bosphorus_tree_has_every_class(write):
    root = write(bosphorus.plan(population(1, seed=0)), every=2)
    assert_noses_are_where_stated(root / "truth.csv")
    classes = {entry.tags["class"] for entry in open_dataset(root).entries}
    assert classes == {"N", "E", "LFAU", "UFAU", "CAU", "YR", "PR", "CR", "O"}


@pytest.mark.parametrize("sensor", ["structured-light", "phone", "mesh"])
def test_folders_are_read_back_in_millimetres_for_every_sensor(write, sensor):
    root = write(folders.plan(population(1, seed=0), n_scans=3, sensor=sensor, conditions=["turned", "camera"]))
    assert_noses_are_where_stated(root / "manifest.csv")
    assert Counter(entry.role for entry in open_dataset(root).entries) == {"enrol": 1, "probe": 2}


def test_the_bundled_samples_are_what_the_documented_command_makes(write):
    root = write(folders.plan_samples(population(7, seed=4857)))
    for made, bundled in zip(rows_of(root / "manifest.csv"), rows_of(SAMPLES / "manifest.csv"), strict=True):
        assert made["path"] == bundled["path"]
        points = read(SAMPLES / bundled["path"]).points
        distances, _ = KDTree(points).query(read(root / made["path"]).points[::50])
        assert np.mean(distances < 0.01) > 0.95


def test_a_folder_with_anything_in_it_is_left_alone(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(DatasetError, match="not empty"):
        folders.plan(population(1, seed=0)).write("unread", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_the_command_writes_lookalikes_and_says_that_they_are_simulated(run_nasion, face_model, tmp_path):
    options = ["--people", 4, "--scans", 2, "--group-size", 2, "--condition", "occluded", "--sensor", "phone"]
    result = run_nasion("simulate", "--face-model", face_model, "--out", tmp_path, *options)
    assert "8 simulated scans of 4 people" in result.stdout
    assert "simulated" in (tmp_path / "SIMULATED.txt").read_text()
    probes = rows_of(tmp_path / "manifest.csv")[1::2]
    assert [(row["path"], row["group"]) for row in probes] == [(f"phone/s00{i}/1.png", f"{i // 2}") for i in range(4)]
    assert all(row["occluder"] for row in probes)


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "not a whole copy of ICT-FaceKit"), (["--layout", "frgc", "--scans", 3], "fixes its own scans")],
)
def test_the_command_explains_a_refusal_and_writes_nothing(run_nasion, tmp_path, options, message):
    result = run_nasion("simulate", "--face-model", tmp_path, "--out", tmp_path / "scans", *options)
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / "scans").exists()
