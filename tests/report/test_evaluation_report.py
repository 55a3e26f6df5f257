import csv
import json
import shutil
from pathlib import Path

import pytest
from evaluation import toys

import nasion
from nasion.evaluation import exporting
from nasion.report.evaluation import write_report
from nasion.report.folder import LEDGER

MARKUP = "=<img src=x onerror=alert(1)>$\\oops$"


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run_nasion):
    """The samples with a corrupt scan and awkward names, evaluated by the default method and by the user's own."""
    folder = tmp_path_factory.mktemp("evaluation")
    shutil.copytree(toys.SAMPLES, folder / "scans")
    (folder / "scans/ben/happy.png").write_bytes(b"\x89PNG cut short")
    rows = rows_of(folder / "scans/manifest.csv")
    with (folder / "scans/manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        for row in rows:
            renamed = {"subject": {"ada": MARKUP, "ben": "007"}.get(row["subject"], row["subject"])}
            writer.writerow(row | renamed | {"expression": row["expression"].replace("happy", "<b>happy</b>")})
    shutil.copy(toys.__file__, folder / "mine.py")
    methods = ["--method", "regions", "--method", "mine:Nearest"]
    done = run_nasion("evaluate", "scans", *methods, "--bee", "--out", "out", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "Rank 1" in done.stdout
    assert "ben/happy.png" in done.stderr
    return folder


def test_the_files_agree_with_each_other_and_record_how_they_were_made(folder):
    record = json.loads((folder / "out/metrics.json").read_text())
    assert (record["seed"], record["protocol"]["name"]) == (0, "roles")
    assert record["versions"]["nasion"] == nasion.__version__
    assert record["methods"]["Nearest"]["settings"] == {"step": 4}
    assert record["methods"]["Nearest"]["verification"]["at_threshold"] is None

    regions, rows = record["methods"]["regions"], rows_of(folder / "out/scores.csv")
    assert list(regions["failures"]) == ["ben/happy.png"]
    assert len(rows) == regions["n_genuine"] + regions["n_impostors"] == 19 * 6
    genuine = [float(row["score"]) for row in rows if row["probe_subject_id"] == row["bio_ref_subject_id"]]
    decisions = regions["verification"]["at_threshold"]
    assert decisions["frr"]["value"] == sum(not score >= decisions["threshold"] for score in genuine) / 18
    assert {"007", f"'{MARKUP}"} < {row["bio_ref_subject_id"] for row in rows}
    figures = {file.stem for file in (folder / "out/figures").iterdir() if file.read_bytes().startswith(b"%PDF")}
    assert figures == {"roc", "det", "cmc", "open-set", "scores-regions", "scores-nearest"}


def test_the_report_needs_nothing_else_and_shows_names_as_text(folder, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "out/report.html").as_uri())
    text = page.inner_text("body")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("img").count() > 20
    assert [Path(url).name for url in requests if not url.startswith("data:")] == ["report.html"]
    assert all(words in text for words in (MARKUP, "<b>happy</b>", "ben/happy.png", "Nearest"))
    assert "VR at 0.1% FMR" not in text


def test_written_scores_give_the_same_figures_when_they_come_back_from_outside(folder, run_nasion):
    shutil.copy(folder / "out/scores.csv", folder / "$\\odd$ name.csv")
    files = ["--scores", "$\\odd$ name.csv", "--scores", "out/scores.mtx"]
    done = run_nasion(
        "evaluate", "scans", *files, "--json", "--out", "again", "--cache", "out/nasion-cache", cwd=folder
    )
    own = json.loads((folder / "out/metrics.json").read_text())["methods"]["regions"]
    outside = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each["method"] for each in outside] == ["$\\odd$ name", "scores"]
    for each in outside:
        assert (each["verification"]["eer"], each["fta"]) == (own["verification"]["eer"], own["fta"])
        assert each["identification"]["cmc"] == own["identification"]["cmc"]


def test_a_score_file_is_never_written_over_by_its_own_report(folder, run_nasion):
    done = run_nasion("evaluate", "scans", "--scores", "out/scores.csv", "--out", "out", cwd=folder)
    assert (done.returncode, "written over" in done.stderr) == (2, True)


def test_pairs_are_exported_without_reading_a_scan(folder, run_nasion):
    run_nasion("evaluate", "scans", "--protocol", "all-pairs", "--pairs", "--out", "pairs", cwd=folder)
    assert {file.name for file in (folder / "pairs").iterdir()} == {"pairs.csv", "pairs-scans.csv", LEDGER}
    assert len(rows_of(folder / "pairs/pairs.csv")) == 25 * 24 // 2


def test_a_very_long_score_file_is_abridged_and_the_report_says_so(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "MAX_WRITTEN_PAIRS", 100)
    monkeypatch.setattr("nasion.evaluation.tally.N_HIGHEST", 10)
    done = nasion.evaluate(toys.SAMPLES, toys.Nearest(), protocol="all-pairs", cache=folder / "out/nasion-cache")
    assert "only the genuine pairs" in write_report(done, tmp_path).read_text()
    assert len(rows_of(tmp_path / "scores.csv")) == 6 * 6 + 10
    write_report(done, tmp_path, all_scores=True)
    assert len(rows_of(tmp_path / "scores.csv")) == 300
