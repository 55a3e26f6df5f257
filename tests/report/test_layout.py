"""The reports on narrow screens and on paper, and as a newcomer reads them."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from evaluation import toys
from report import layout

import nasion
from nasion.audit import audit
from nasion.datasets import open_dataset
from nasion.evaluation.exporting import write_scores
from nasion.evaluation.papers import lei, lin
from nasion.model.calibration import Calibration
from nasion.report.audit import write_audit
from nasion.report.lei import write_report as write_lei_report
from nasion.report.lin import write_report as write_lin_report
from nasion.report.page import _environment, write_page

HEBREW = "שרה לוי"
LONG = "AnotherLaboratorysNetworkWithNoSpaceInItsName"
MODEL = nasion.Model(toys.Nearest(), Calibration((0.1, 0.001), (-3.0, -1.5)))

# Where on its line the text that matches a pattern starts.
LEFT_OF = """(element, pattern) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), range = document.createRange();
  while (walker.nextNode()) {
    const at = walker.currentNode.data.search(pattern);
    if (at < 0) continue;
    range.setStart(walker.currentNode, at);
    range.setEnd(walker.currentNode, at + 1);
    return range.getBoundingClientRect().left;
  }
}"""


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """A part of a simulated tree. Ben's reference is corrupt, Fay has a box among her scans, and Ada a Hebrew name."""
    tree = tmp_path_factory.mktemp("home-of-somebody")
    scans = shutil.copytree(toys.SAMPLES, tree / "part" / "scans")
    (scans / "SIMULATED.txt").rename(tree / "SIMULATED.txt")
    (scans / "ben/neutral.png").write_bytes(b"broken")
    trimesh.creation.box((100, 150, 60)).export(scans / "fay/box.ply")
    manifest = (scans / "manifest.csv").read_text().replace(",ada,", f",{HEBREW},")
    (scans / "manifest.csv").write_text(f"{manifest}{scans / 'fay/box.ply'},fay,probe\n", encoding="utf-8")
    return open_dataset(scans)


@pytest.fixture(scope="module")
def evaluation(dataset, cache, tmp_path_factory):
    first = nasion.evaluate(dataset, MODEL, cache=cache)
    files = [tmp_path_factory.mktemp("elsewhere") / f"{name}.csv" for name in ("second", "third", LONG, "fifth")]
    for file in files:
        write_scores(file, first.protocol, first.results["Nearest"].table)
    return nasion.evaluate(dataset, MODEL, scores=files, cache=cache)


@pytest.fixture(scope="module")
def report(evaluation, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nasion.report.examples.N_PAIRS", 2)
        return nasion.write_report(evaluation, tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def audited(dataset, cache, tmp_path_factory):
    """Cleo is also filed as Cleopatra, and one of Dev's scans as Eli."""
    names = {"cleo/happy.png": "cleopatra", "cleo/disgust.png": "cleopatra", "dev/happy.png": "eli"}
    entries = tuple(replace(scan, subject=names.get(scan.id, scan.subject)) for scan in dataset.entries)
    out = tmp_path_factory.mktemp("audit")
    write_audit(audit(replace(dataset, entries=entries), cache=cache), out, cache)
    return out / "report.html"


@pytest.fixture(scope="module")
def of_lin(cache, tmp_path_factory):
    done = lin.reproduce(open_dataset(toys.SAMPLES), cache, settings={"regions": "nose,bridge"})
    return write_lin_report(done, tmp_path_factory.mktemp("lin"))


@pytest.fixture(scope="module")
def of_lei(cache, tmp_path_factory):
    done = lei.reproduce([toys.SAMPLES], cache, preparation="default", only=["recognition"], n_repeats=1)
    return write_lei_report(done, tmp_path_factory.mktemp("lei"))


@pytest.mark.parametrize("which", ["report", "audited", "of_lin", "of_lei"])
def test_values_keep_to_their_headings_at_any_width(page, which, request):
    layout.check_screens(page, request.getfixturevalue(which))


def test_every_table_and_method_is_printed_with_its_shading(page, report):
    document = layout.check_paper(page, report)
    assert page.locator("details:not([open]) td").count()
    assert "fifth" in document[0].get_textpage().get_text_bounded()
    assert layout.has_colour(document[0], (0xFD, 0xF7, 0xEA))


@pytest.mark.parametrize("which", ["of_lin", "of_lei"])
def test_a_papers_report_is_printed_whole_with_the_authors_figures_shaded(page, which, request):
    document = layout.check_paper(page, request.getfixturevalue(which))
    assert any(layout.has_colour(sheet, (0xEE, 0xF0, 0xF3)) for sheet in document)
    assert page.title().endswith("samples (simulated)")
    assert str(toys.SAMPLES.parent) not in page.content()


@pytest.mark.parametrize("which", ["report", "audited"])
def test_a_report_says_simulated_and_names_no_local_folder_or_missing_option(page, which, request):
    report = request.getfixturevalue(which)
    page.goto(report.as_uri())
    assert page.title().endswith(" of scans (simulated)")
    text = page.inner_text("body")
    assert "fay/box.ply" in text
    assert not re.search("home-of-somebody|elsewhere|pytest", report.read_text(encoding="utf-8"))
    assert "--nose" not in text
    assert "nose as X,Y,Z, in its row of a manifest" in text


def test_every_abbreviation_is_spelt_out(page, report):
    page.goto(report.as_uri())
    text = page.inner_text("body")
    abbreviations = set(re.findall(r"\b[A-Z]{2,4}\b", text)) - {"ISO", "IEC", "PNG"}
    assert abbreviations >= {"VR", "FMR", "DET"}
    assert [each for each in abbreviations if f"({each})" not in text] == []


def test_each_hard_pair_says_whether_it_was_an_error(page, report, evaluation):
    page.goto(report.as_uri())
    lowest, highest = (page.locator(".cards").nth(n).locator("figcaption").all_inner_texts() for n in (0, 1))
    threshold = MODEL.calibration.threshold()
    scores = [[float(re.search(r": (\S+)", caption)[1]) for caption in captions] for captions in (lowest, highest)]
    assert scores[0][0] < threshold
    assert ["a false rejection" in caption for caption in lowest] == [score < threshold for score in scores[0]]
    assert ["Rightly rejected" in caption for caption in highest] == [score < threshold for score in scores[1]]

    table, genuine = evaluation.results["Nearest"].table, evaluation.metrics.genuine
    row = genuine.probes[np.nanargmin(genuine.scores)]
    assert f"Found at rank {(table.scores[row] >= scores[0][0] - 0.01).sum()}." in lowest[0]


def test_a_failed_scan_says_what_it_cost(page, report):
    page.goto(report.as_uri())
    assert "4 of the 19 genuine pairs" in page.inner_text(".notes")
    reference, probe = page.locator(".finding").all_inner_texts()
    assert "ben could not be enrolled, so 3 of the 19 genuine pairs count as rejected" in reference
    assert "1 of the 19 genuine pairs counts as rejected" in probe


def test_an_audit_says_what_to_do_and_names_each_pictures_part(page, audited):
    page.goto(audited.as_uri())
    duplicate, mislabelled, *unusable = page.locator(".finding").all()
    assert "What to do: If they are, give all their scans one name" in duplicate.inner_text()
    assert "What to do: If it shows dev, file it under that name" in mislabelled.inner_text()
    captions = [text.splitlines() for text in mislabelled.locator("figcaption").all_inner_texts()]
    assert [(part, whose) for part, _, whose in captions] == [
        ("In doubt", "filed under eli"),
        ("The subject", "filed under eli"),
        ("Looks like", "filed under dev"),
    ]
    assert [finding.locator("img").count() for finding in unusable] == [0, 1]


@pytest.mark.parametrize("name", [HEBREW, "محمد", "\N{RIGHT-TO-LEFT OVERRIDE}ada"])
def test_a_right_to_left_name_leaves_the_score_after_it(page, tmp_path, name):
    lead = "{% extends 'base.html' %}{% block lead %}{{ name }}: 12.5{% endblock %}"
    write_page(_environment().from_string(lead), tmp_path / "page.html", name=name)
    page.goto((tmp_path / "page.html").as_uri())
    places = [page.locator(".lead").evaluate(LEFT_OF, pattern) for pattern in (name[-1], ":", "1", "5")]
    assert places == sorted(places)
