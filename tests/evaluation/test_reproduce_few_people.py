"""`reproduce` on 25 people gives the rates that so few can support, and says what the papers' would take."""

import json
import re

import numpy as np
import pytest

from nasion.evaluation import ScoreTable
from nasion.evaluation.metrics import measure
from nasion.evaluation.papers.supported import explain_rates, supported_rates


@pytest.fixture(scope="module")
def people(shared, tmp_path_factory):
    """A manifest of 25 people of the practice set, each with a neutral scan to enrol and three with expressions."""
    lines = ["path,subject,role,expression"]
    for subject in (f"s{number:03}" for number in range(25)):
        for take in (0, 2, 3, 4):
            scan = shared / "practice" / "laser" / subject / f"{take}.png"
            lines.append(f"{scan},{subject},{'probe,other' if take else 'enrol,neutral'}")
    manifest = tmp_path_factory.mktemp("people") / "manifest.csv"
    manifest.write_text("\n".join(lines))
    return manifest


def reproduced(run_nasion, people, out, paper, *options):
    run = run_nasion("reproduce", paper, people, "--out", out, "--cache", people.parent / "cache", *options)
    assert run.returncode == 0, run.stderr
    page = (out / "report.html").read_text()
    assert "&ndash;</td>" not in page
    for text in (run.stdout, page):
        assert re.search(r"needs 3,000 impostor pairs, and there are [\d,]+\. That takes about \d+ people", text)
    return run.stdout, page, json.loads((out / "results.json").read_text())


def test_lin_gives_the_eer_and_vr_at_one_per_cent_and_no_weights(run_nasion, people, tmp_path):
    printed, page, results = reproduced(run_nasion, people, tmp_path, "lin")
    rows = results["tables"][0]["rows"]
    assert [list(row["measured"]) for row in rows] == [["EER", "VR at 1%"]] * 4
    assert all(row["measured"]["EER"]["value"] < 0.35 for row in rows)
    assert "Authors' VR at 0.1%" in printed and "Published roles" not in printed
    assert "its weights need 30 training people" in printed
    assert not results["settings"]["weights"] and "with its LDA weight" not in page


def test_lei_gives_rank_1_the_eer_and_vr_at_one_per_cent(run_nasion, people, tmp_path):
    _, _, results = reproduced(run_nasion, people, tmp_path, "lei", "--only", "recognition", "--prepare", "default")
    measures = {tuple(row["measured"]) for row in results["tables"][0]["rows"]}
    assert measures == {("Rank-1", "EER", "VR at 1%", "VR at 1% after min-max")}


def test_with_as_many_people_as_the_note_asks_for_the_papers_rate_is_given():
    def results(n_people):
        names = [str(number) for number in range(n_people)]
        scores = np.random.default_rng(0).normal(size=(2 * n_people, n_people)) + 4 * np.tile(np.eye(n_people), (2, 1))
        return [measure(ScoreTable(scores, names * 2, names))]

    n_enough = int(re.search(r"about (\d+) people", explain_rates(results(25), 25))[1])
    assert list(supported_rates(results(n_enough))[0]) == ["VR at 0.1%"]
    assert list(supported_rates(results(n_enough - 3))[0]) == ["EER", "VR at 1%"]
