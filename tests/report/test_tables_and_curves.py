import csv
import io
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from evaluation import toys

import nasion
from nasion.evaluation import ScoreTable, measure
from nasion.report import curves
from nasion.report.table_files import summary_csv, summary_latex

NAMES = ["=1+1;=2", r"\input{x} 50% & $a^2$ #1", "a--b\n\n<c|d> Zoë"]


@pytest.fixture(scope="module")
def evaluation(cache):
    done = nasion.evaluate(toys.SAMPLES, ["regions", toys.Nearest(), toys.Nearest(8)], cache=cache)
    return replace(done, results=dict(zip(NAMES, done.results.values(), strict=True)))


def test_the_csv_has_exact_numbers_and_names_that_stay_text(evaluation):
    text = summary_csv(evaluation).decode("utf-8-sig")
    rows = {(row["figure"], row["method"]): row for row in csv.DictReader(io.StringIO(text, newline=""))}
    assert {method for _, method in rows} == {f"'{NAMES[0]}", *NAMES[1:]}
    assert '"\'=1+1;=2"' in text
    row, eer = rows["Equal error rate", NAMES[1]], evaluation.results[NAMES[1]].metrics.verification.eer
    assert [float(row[column]) for column in ("value", "low", "high")] == [eer.value, eer.low, eer.high]
    assert (row["dataset"], row["protocol"]) == ("samples (simulated)", "roles")
    assert rows["Pairs without a score", NAMES[1]]["value"] == "0"
    assert rows["Threshold to verify", NAMES[1]]["value"] == ""


def test_the_latex_has_a_cell_for_each_method_and_no_command_of_the_users(evaluation):
    text = summary_latex(evaluation).decode()
    assert r"\textbackslash{}input\{x\} 50\% \& \$a\textasciicircum{}2\$ \#1" in text
    assert "samples (simulated)" in text
    rows = [line for line in text.splitlines() if re.search(r"\\\\(\[.*\])?$", line) and "multicolumn" not in line]
    assert len(rows) > 20
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {len(NAMES)}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_is_typeset_with_the_names_as_they_are(evaluation, tmp_path):
    (tmp_path / "summary.tex").write_bytes(summary_latex(evaluation))
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{summary}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True, capture_output=True)
    text = pypdfium2.PdfDocument(tmp_path / "paper.pdf")[0].get_textpage().get_text_bounded()
    assert all(words in text for words in (NAMES[0], "input{x} 50% &", "a--b", "<c|d>", "Equal error rate"))


def metrics(n_errors):
    """Of 200 people, this many score below every stranger."""
    scores = np.random.default_rng(0).normal(size=(200, 200)) + 20 * np.eye(200)
    scores[range(n_errors), range(n_errors)] = -20
    return measure(ScoreTable(scores, np.arange(200), np.arange(200)))


def test_a_run_with_no_errors_gets_a_plot_that_says_so_and_no_band():
    (axes,) = curves.det({"perfect": metrics(0)}).axes
    assert axes.texts[0].get_text().startswith("No errors to plot: none of 200 genuine pairs")
    assert not any(band.get_paths() for band in axes.collections)


def test_beside_a_method_with_errors_the_legend_names_the_one_without():
    (axes,) = curves.det({"perfect": metrics(0), "_flawed": metrics(4)}).axes
    assert [text.get_text().strip() for text in axes.get_legend().get_texts()] == ["perfect: no errors", "_flawed"]
    assert [bool(band.get_paths()) for band in axes.collections] == [False, True]
    assert not axes.texts
