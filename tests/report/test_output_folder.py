"""A folder holds one run's files, and nothing of the user's is lost."""

import json

import pytest
from evaluation import toys

import nasion
from nasion.report.folder import LEDGER, new_run


def run(folder, *names, kind="evaluation", text="ours", inputs=()):
    with new_run(folder, kind, inputs=inputs) as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def files(folder):
    found = (file for file in folder.rglob("*") if file.is_file() and file.name != LEDGER)
    return {file.relative_to(folder).as_posix(): file.read_text(errors="replace") for file in found}


def test_a_second_evaluation_leaves_only_its_own_files_and_the_users(tmp_path, cache, monkeypatch):
    monkeypatch.setattr("nasion.report.examples.N_PAIRS", 0)
    first = nasion.evaluate(toys.SAMPLES, [toys.Nearest(), toys.Nearest(8)], cache=cache)
    nasion.write_report(first, tmp_path, bee=True)
    users = {"scores-mine.csv", "figures/mine.pdf"}
    for name in users:
        (tmp_path / name).write_text("mine")
    nasion.write_report(nasion.evaluate(toys.SAMPLES, toys.Nearest(), protocol="all-pairs", cache=cache), tmp_path)
    figures = {f"figures/{name}.pdf" for name in ("roc", "det", "scores-nearest")}
    tables = {"metrics.json", "scores.csv", "summary.csv", "summary.tex"}
    assert set(files(tmp_path)) == {"report.html"} | tables | figures | users


def test_an_edited_file_an_input_and_another_commands_files_stay(tmp_path):
    run(tmp_path, "findings.csv", "report.html", kind="audit")
    run(tmp_path, "edited.csv", "input.csv", "stale.csv", "report.html", text="first")
    (tmp_path / "edited.csv").write_text("mine")
    run(tmp_path, "report.html", text="second", inputs=[tmp_path / "input.csv"])
    expected = {"findings.csv": "ours", "edited.csv": "mine", "input.csv": "first", "report.html": "second"}
    assert files(tmp_path) == expected


def test_a_users_file_that_is_in_the_way_is_renamed(tmp_path, caplog):
    for text in ("mine", "edited"):
        (tmp_path / "pairs.csv").write_text(text)
        run(tmp_path, "pairs.csv")
    assert files(tmp_path) == {"pairs.csv": "ours", "pairs.kept1.csv": "mine", "pairs.kept2.csv": "edited"}
    assert "pairs.kept2.csv" in caplog.text


def test_an_interrupted_run_leaves_the_last_one_whole(tmp_path):
    run(tmp_path, "report.html", "figures/roc.pdf")
    with pytest.raises(KeyboardInterrupt), new_run(tmp_path, "evaluation") as draft:
        (draft / "report.html").write_text("half")
        raise KeyboardInterrupt
    assert files(tmp_path) == {"report.html": "ours", "figures/roc.pdf": "ours"}


@pytest.mark.parametrize("ledger", ["{cut sh", "[1]", '{"a": 1}', "outside"])
def test_a_damaged_ledger_removes_nothing(tmp_path, ledger):
    run(tmp_path, "outside.csv")
    stamp = json.loads((tmp_path / LEDGER).read_text())["outside.csv"]
    if ledger == "outside":
        ledger = json.dumps({"../outside.csv": stamp, str(tmp_path / "outside.csv"): stamp})
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / LEDGER).write_text(ledger)
    run(tmp_path / "out", "report.html")
    assert set(files(tmp_path)) == {"outside.csv", "out/report.html"}


def test_a_file_where_the_folder_should_be_is_refused(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(nasion.NasionError, match="out: the results cannot be written here"):
        run(tmp_path / "out", "report.html")
