"""`reproduce lin` on simulated scans."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import nasion
from nasion.datasets import open_dataset
from nasion.datasets.landmarks import supply_landmarks
from nasion.errors import ModelError
from nasion.evaluation.papers.lin import reproduce
from nasion.report.lin import write_report
from nasion.simulation.layouts import frgc
from nasion.simulation.people import population

SAMPLES = Path(nasion.__file__).parent / "data" / "samples"


def test_on_frgc_it_runs_the_papers_experiments_with_frgcs_landmarks(face_model, run_nasion, tmp_path):
    frgc.plan(population(5, seed=5)).write(face_model, tmp_path / "frgc")
    run = run_nasion(
        "reproduce", "lin", tmp_path / "frgc", "--out", tmp_path, "--landmarks", "frgc", "--set", "regions=nose,bridge"
    )
    assert run.returncode == 0, run.stderr
    assert "Counted as failed" not in run.stderr
    variants, versions = json.loads((tmp_path / "results.json").read_text())["tables"]
    assert {"EER, ROC I", "EER, ROC II", "EER, ROC III"} <= variants["rows"][0]["measured"].keys()
    assert [row["published"].get("VR at 0.1%, ROC III") for row in variants["rows"]] == [0.715, 0.88, None, None]
    assert (variants["measured_on"], versions["rows"][0]["published"]) == ("frgc (simulated)", {"VR at 0.1%": 0.972})
    n_training = len(list((tmp_path / "frgc").rglob("Spring2003range/*")))
    assert f"Trained on {n_training} scans" in run.stdout
    assert "were supplied, from FRGC" in (tmp_path / "report.html").read_text()
    figures = {path.stem for path in (tmp_path / "figures").iterdir()}
    assert figures == {"roc-i", "roc-ii", "roc-iii", "regions", "single-region"}


def test_elsewhere_it_uses_the_datasets_own_protocol_on_other_people_and_says_so(tmp_path):
    done = reproduce(open_dataset(SAMPLES), tmp_path)
    notes = " ".join(done.notes)
    assert list(done.outcomes[0].metrics) == ["roles"]
    assert all(words in notes for words in ("its own protocol", "a random half", "found automatically"))
    assert done.tables[0].published_on == "FRGC v2.0, ROC III"


def test_the_method_as_published_comes_first_and_alone_has_the_authors_figures(tmp_path):
    done = reproduce(open_dataset(SAMPLES), tmp_path, settings={"regions": "nose,bridge"})
    published, ours = (outcome.variants["Sum rule"] for outcome in done.outcomes)
    assert (published.similarity, published.block, published.held_out) == ("whitened", 1, False)
    assert (ours.similarity, ours.block, ours.held_out) == ("within-subject", 4, True)
    assert [(row.label, bool(row.published)) for row in done.tables[0].rows[::2]] == [
        ("As published, with your changes: Single region", True),
        ("nasion's supervised variant, with your changes: Single region", False),
    ]


def test_a_training_scan_that_fails_is_left_out_and_not_counted_as_trained_on(tmp_path):
    scans = shutil.copytree(SAMPLES, tmp_path / "scans")
    (scans / "ada" / "happy.png").write_bytes(b"damaged")
    dataset = open_dataset(scans)
    entries = [replace(scan, role="train") if scan.subject < "d" else scan for scan in dataset.entries]
    done = reproduce(replace(dataset, entries=tuple(entries)), tmp_path / "cache", settings={"regions": "nose"})
    assert "Trained on 11 scans." in done.tables[0].notes
    assert "left out of training" in write_report(done, tmp_path / "out").read_text()


def test_a_scan_whose_landmarks_are_off_its_face_counts_as_failed(tmp_path):
    columns = [f"{name}_{axis}" for name in ("nose", "eye_centre_left", "eye_centre_right") for axis in "xyz"]
    (tmp_path / "marks.csv").write_text(f"path,{','.join(columns)}\nada/happy.png,1,2,3,4,5,6,7,8,9\n")
    done = reproduce(supply_landmarks(open_dataset(SAMPLES), tmp_path / "marks.csv"), tmp_path)
    assert [scan.id for scan, _ in done.faces.failures] == ["ada/happy.png"]
    assert "other 24 were found automatically" in done.notes[0]


def test_a_wrong_setting_is_refused_before_any_work(tmp_path):
    with pytest.raises(ModelError, match="window is 1"):
        reproduce(open_dataset(SAMPLES), tmp_path, settings={"window": 1})
    assert not list(tmp_path.iterdir())
