"""Exporting a dataset: what the files hold, and what a second run does."""

import csv
import json
import shutil

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner

import nasion
from nasion.cli import app
from nasion.datasets import open_dataset
from nasion.demo import SAMPLES
from nasion.errors import DatasetError, NasionError, ScanError
from nasion.exporting import outputs
from nasion.exporting.folder import stems_of

ROWS = "path,subject,role,yaw,copy\nada/neutral.png,Иван,train,-4.5,x\nben/neutral.png,=ben,enrol,,y\n"


@pytest.fixture
def scans(tmp_path):
    folder = shutil.copytree(SAMPLES, tmp_path / "scans")
    (folder / "manifest.csv").write_text(ROWS, encoding="utf-8")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("[!.]*.*")}


def test_images_keep_their_labels_and_a_failure_is_listed(scans, out, run_nasion):
    (scans / "bad.ply").write_text("ply")
    (scans / "manifest.csv").write_text(f"{ROWS}bad.ply,cleo,probe,,\n", encoding="utf-8")
    result = run_nasion("export", scans, "--out", out, "--as", "images", "--size", 48)
    assert result.returncode == 0 and "bad.ply" in result.stderr and "failures.csv" in result.stderr
    first, second = table(out / "manifest.csv")
    labels = {"path": "images/ada/neutral.npz", "subject": "Иван", "role": "train", "yaw": "-4.5", "original_copy": "x"}
    assert labels.items() <= first.items() and second["subject"] == "'=ben"
    for name, image in nasion.face_images(scans / first["original"], size=48)._asdict().items():
        np.testing.assert_array_equal(np.load(out / first["path"])[name], image)
    assert [(row["original"], row["subject"]) for row in table(out / "failures.csv")] == [("bad.ply", "cleo")]
    assert {file.stat().st_mode & 0o777 for file in out.rglob("*.*")} == {0o600}


def test_only_training_scans_are_augmented_and_a_seed_settles_how(scans, tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        nasion.export(scans, tmp_path / name, augment=2, seed=seed, size=32)
    rows = table(tmp_path / "a/manifest.csv")
    assert [row["role"] + row["copy"] for row in rows] == ["train0", "train1", "train2", "enrol0"]
    a, b, c = ([np.load(tmp_path / name / row["path"])["depth"].tobytes() for row in rows] for name in "abc")
    assert a == b and len({*a, *c}) == 6


def test_a_copy_that_cannot_be_made_is_listed_and_spares_its_scan(scans, out, monkeypatch):
    def refuse(scan, preparation):
        raise ScanError("the scan's scale is wrong", "Give its units.")

    monkeypatch.setattr("nasion.exporting.augmentation.prepare", refuse)
    for _ in range(2):
        assert nasion.export(scans, out, augment=1, size=16).n_outputs == 2
        assert [(row["copy"], row["code"]) for row in table(out / "failures.csv")] == [("1", "augmentation")]


def test_a_mesh_file_holds_the_registered_face(scans, out):
    CliRunner().invoke(
        app, ["export", str(scans), "--out", str(out), "--as", "mesh", "--at-rest"], catch_exceptions=False
    )
    row, expected = table(out / "manifest.csv")[0], nasion.face_mesh(scans / "ada/neutral.png", at_rest=True)
    mesh, facts = trimesh.load(out / row["path"], process=False), json.loads((out / row["landmarks"]).read_text())
    np.testing.assert_allclose(mesh.vertices, expected.vertices, atol=1e-4)
    np.testing.assert_array_equal(mesh.faces, expected.triangles)
    np.testing.assert_array_equal(mesh.metadata["_ply_raw"]["vertex"]["data"]["measured"], expected.measured)
    np.testing.assert_allclose(list(facts["landmarks_mm"].values()), expected.landmarks, atol=0.01)


def test_an_aligned_scan_is_whole_and_makes_a_dataset(tmp_path, out):
    (tmp_path / "flat").mkdir()
    points = nasion.read(SAMPLES / "ada/neutral.png").points[:, [2, 0, 1]] / 1000
    np.save(tmp_path / "flat/ada.npy", points)
    nasion.export(tmp_path / "flat", out, "aligned")
    [entry], facts = open_dataset(out).entries, json.loads((out / "aligned/ada.json").read_text())
    aligned, matrix = nasion.read(entry.file.path), np.array(facts["scan_to_face"])
    moved = (points * facts["mm_per_scan_unit"]) @ matrix[:3, :3].T + matrix[:3, 3]
    np.testing.assert_allclose(aligned.points, moved, atol=0.01)
    np.testing.assert_allclose(nasion.prepare(aligned).scan_to_face[:3, :3], np.eye(3), atol=0.02)
    assert np.linalg.norm(aligned.points, axis=1).min() < 1


@pytest.mark.parametrize(("method", "n_features", "n_quality"), [("regions", 160, 50), ("regions+icp", 1175, 51)])
def test_embeddings_keep_the_person_and_the_scan_apart(scans, out, method, n_features, n_quality):
    nasion.export(scans, out, "embeddings", method=method)
    assert nasion.export(scans, out, "embeddings", method=method).n_reused == 2
    stored, rows = np.load(out / "embeddings.npz"), table(out / "manifest.csv")
    assert (stored["embeddings"].shape, stored["quality"].shape) == ((2, n_features), (2, n_quality))
    assert stored["subjects"].tolist() == ["Иван", "=ben"]
    assert [stored["ids"][int(row["row"])] for row in rows] == [row["original"] for row in rows]
    paths = [scans / name for name in stored["ids"]]
    np.testing.assert_array_equal(stored["embeddings"], nasion.FaceDescriptor(method).transform(paths))
    np.testing.assert_array_equal(stored["templates"][1], nasion.Model.shipped(method).encode(paths[1]))


def test_an_interrupted_export_goes_on_to_the_same_files(scans, out, tmp_path, monkeypatch):
    def images(face, stem, **options):
        if "ben" in stem:
            raise KeyboardInterrupt
        return usual(face, stem, **options)

    usual = outputs.images
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(outputs, "images", images)
        nasion.export(scans, out)
    with (out / ".journal.jsonl").open("a") as journal:
        journal.write('{"stem": "images/ben/neu')
    assert nasion.export(scans, out).n_reused == 1
    nasion.export(scans, tmp_path / "whole")
    assert contents(out) == contents(tmp_path / "whole")


def test_a_second_run_follows_the_dataset_and_mends_what_is_damaged(scans, out, tmp_path):
    more = "cleo/neutral.png,cleo,,,\ndev/neutral.png,dev,,,\n"
    (scans / "manifest.csv").write_text(ROWS + more, encoding="utf-8")
    nasion.export(scans, out, size=16)
    shutil.copy(scans / "ada/happy.png", scans / "ada/neutral.png")
    (out / "images/ben/neutral.npz").write_bytes(b"cut")
    (scans / "manifest.csv").write_text(f"{ROWS}cleo/neutral.png,Cleo,,,\n", encoding="utf-8")
    assert nasion.export(scans, out, size=16).n_reused == 1
    nasion.export(scans, tmp_path / "fresh", size=16)
    assert contents(out) == contents(tmp_path / "fresh") and not (out / "images/dev").exists()


def test_no_folder_with_something_else_in_it_is_touched(scans, out):
    nasion.export(scans, out, size=16)
    before = contents(out), contents(scans)
    with pytest.raises(DatasetError, match="`size` is 16 and not 32"):
        nasion.export(scans, out, size=32)
    with pytest.raises(DatasetError, match="neither an empty folder nor an export"):
        nasion.export(scans, scans)
    with pytest.raises(DatasetError, match="a part of its dataset"):
        nasion.export(scans / "ada", scans / "ada/out", "mesh")
    assert (contents(out), contents(scans)) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "pictures"}, "no export called"),
        ({"kind": "mesh", "augment": 1}, "--augment does not apply to mesh"),
        ({"method": "lin"}, "use --as embeddings"),
        ({"size": 0}, "the size is 0"),
        ({"augment": -1}, "Ask for 0 to 100"),
        ({"augment": 1, "vary": "light"}, "cannot be varied"),
        ({"vary": ["pose"]}, "Add --augment"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_written(out, options, cause):
    with pytest.raises(NasionError, match=cause):
        nasion.export(SAMPLES, out, **options)
    assert not out.exists()


def test_a_dataset_without_one_face_is_an_error_that_costs_no_earlier_work(scans, out):
    nasion.export(scans, out, "embeddings")
    (scans / "intrinsic.json").unlink()
    with pytest.raises(ScanError, match="no scan could be used"):
        nasion.export(scans, out, "embeddings")
    assert len(table(out / "failures.csv")) == len(table(out / "manifest.csv")) == 2
    shutil.copy(SAMPLES / "intrinsic.json", scans)
    assert nasion.export(scans, out, "embeddings").n_reused == 2


def test_names_stay_inside_the_folder_and_apart():
    ids = ["a.ply", "a.obj", "A.ply", "../a.ply", "/etc/b.ply", "C:\\s\\c.ply", "a+1.ply", "é" * 300, "x/y.abs.gz"]
    stems = stems_of(ids, "mesh")
    assert len({stem.casefold() for stem in stems}) == len(ids)
    parts = [part for stem in stems for part in stem.split("/")]
    assert all(part and "." not in part and "+" not in part and len(part.encode()) < 150 for part in parts)
