"""`reproduce lei`: the paper's splits, the report, and going on after an interruption."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from evaluation import toys

from nasion.datasets import open_dataset
from nasion.errors import NasionError
from nasion.evaluation import ScoreTable
from nasion.evaluation.papers import lei
from nasion.evaluation.papers.editions import Edition
from nasion.evaluation.papers.lei.experiments import EXPERIMENTS, Plan
from nasion.evaluation.papers.lei.findings import rank_1
from nasion.evaluation.papers.steps import Step, choose_experiments, run_steps
from nasion.report.lei import write_report

FRGC = toys.dataset(
    [f"{number:03}" for number in range(300)],
    n_each=12,
    kind="frgc",
    partition=["Spring2003"] * 4 + ["Fall2003"] * 8,
    expression=["neutral"] * 8 + ["happy"] * 4,
)
BU3DFE = toys.dataset(
    [f"F{number:03}" for number in range(100)],
    n_each=25,
    kind="bu3dfe",
    expression=["neutral"] + ["happy"] * 24,
    intensity=[""] + ["low", "high"] * 12,
)


def variants(name, dataset):
    experiment = next(each for each in EXPERIMENTS if (each.name, each.database) == (name, dataset.kind))
    return experiment.variants(Plan(dataset, Edition("Plain", "default", {}), n_repeats=2, seed=0))


def sides(protocol):
    return [scan for scans in protocol.splits[0].references for scan in scans], protocol.probes


@pytest.mark.parametrize(
    ("name", "dataset", "n_variants", "sizes"),
    [
        ("bins", FRGC, 11, {(150, 300, 300)}),
        ("regions", FRGC, 7, {(200, 800, 500)}),
        ("features", FRGC, 15, {(200, 800, 500)}),
        ("classifiers", FRGC, 4, {(200, 800, 500)}),
        ("recognition", FRGC, 4, {(300, 1200, 1000)}),
        ("recognition", BU3DFE, 4, {(100, 1200, 1200)}),
        ("ratio", BU3DFE, 4, {(100, 100, 2400), (100, 600, 1900), (100, 1200, 1300), (100, 2400, 100)}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_splits_have_the_papers_sizes_and_no_scan_on_both_sides(name, dataset, n_variants, sizes):
    found = variants(name, dataset)
    protocols = {protocol for variant in found for protocol in variant.protocols}
    assert len({(variant.settings, variant.protocols) for variant in found}) == n_variants
    assert {(protocol.shape[1], *map(len, sides(protocol))) for protocol in protocols} == sizes
    for enrolled, probes in map(sides, protocols):
        assert not {scan.id for scan in enrolled} & {scan.id for scan in probes}
        assert {scan.subject for scan in probes} <= {scan.subject for scan in enrolled}
        assert {scan.tags.get("partition") == "Spring2003" for scan in (*enrolled, *probes)} == {name == "bins"}


def test_repeats_draw_other_people():
    first, second = variants("regions", FRGC)[0].protocols
    assert first.reference_ids != second.reference_ids


def test_a_tie_or_a_failed_scan_is_a_miss():
    scores = np.array([[2, 1, np.nan], [1, 1, np.nan], [0, 1, np.nan], [np.nan] * 3])
    assert rank_1(ScoreTable(scores, ["a", "b", "c", "a"], ["a", "b", "c"])) == 0.25


def test_only_takes_names_one_by_one_or_with_commas():
    assert choose_experiments(["C, a", "c"], "abc") == ["a", "c"]
    with pytest.raises(NasionError, match="Use a, b, c"):
        choose_experiments(["d"], "abc")


def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path):
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_steps([Step("a", lambda: {"x": np.array(1)}), Step("b", interrupted)], tmp_path)
    results = run_steps([Step("a", interrupted), Step("b", lambda: {"x": np.array(2)})], tmp_path)
    assert results == {"a": {"x": 1}, "b": {"x": 2}}


def test_an_experiment_past_the_size_limit_is_refused_before_any_scan_is_read(tmp_path):
    with pytest.raises(NasionError, match="lei holds at most 5,000"):
        lei.reproduce([toys.dataset([str(number) for number in range(5001)], n_each=2)], tmp_path, only=["ratio"])


def test_several_datasets_each_get_their_own_pictures_and_figures(tmp_path):
    other = shutil.copytree(toys.SAMPLES, tmp_path / "other")
    done = lei.reproduce([toys.SAMPLES, other], tmp_path / "cache", only=["pictures", "classifiers"], n_repeats=1)
    page = write_report(done, tmp_path).read_text()
    assert page.count("as scanned") == 4
    assert "Classifiers (Table 2), on other" in page
    assert (tmp_path / "figures" / "classifiers-table-2-dataset-2.pdf").exists()
    write_report(replace(done, findings=(), examples=()), tmp_path)
    assert not list((tmp_path / "figures").iterdir())


def test_kept_steps_are_not_used_once_the_labels_change(tmp_path):
    dataset = open_dataset(toys.SAMPLES)
    swapped = {"ada/neutral.png": "ben", "ben/neutral.png": "ada"}
    entries = tuple(replace(scan, subject=swapped.get(scan.id, scan.subject)) for scan in dataset.entries)
    right, wrong = (
        lei.reproduce([each], tmp_path, only=["classifiers"], n_repeats=1, settings={"n_bins": 20}).findings[0].table
        for each in (dataset, replace(dataset, entries=entries))
    )
    ours = right.measures[-1]
    assert wrong.rows[-1].measured[ours].value < right.rows[-1].measured[ours].value - 0.15


def test_the_command_reports_every_experiment_beside_the_published_figures(run_nasion, tmp_path):
    scans = shutil.copytree(toys.SAMPLES, tmp_path / "scans")
    (scans / "fay" / "happy.png").write_bytes(b"damaged")
    (scans / "SIMULATED.txt").touch()
    manifest = scans / "manifest.csv"
    manifest.write_text(manifest.read_text().replace(",ada,", ",<b>ada,"))
    result = run_nasion("reproduce", "lei", scans, "--repeats", 1, "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr

    results = json.loads((tmp_path / "out" / "results.json").read_text())
    editions = [
        (own["preparation"], own["settings"]["ranges"], own["settings"]["counts"]) for own in results["editions"]
    ]
    assert editions == [("paper", "per-scan", "plain"), ("default", "fixed", "root")]
    tables = results["tables"]
    assert list(tables[0]["rows"][0]["measured"]) == ["As published: rank-1", "nasion's fixed-range variant: rank-1"]
    assert [bool(row["published"]) for row in tables[4]["rows"]] == [True] * 4 + [False] * 4
    assert [len(table["rows"]) for table in tables] == [11, 7, 15, 4, 8, 6]
    assert tables[2]["rows"][-1]["published"] == {"rank-1": 0.943}
    assert "94.3% (92.2% to 96.4%)" in result.stdout
    assert tables[4]["rows"][0]["measured"]["Rank-1"]["value"] <= 17 / 18
    page = (tmp_path / "out" / "report.html").read_text()
    for text in ("Measured on scans (simulated)", "shaded, are on FRGC v2.0", "scaled to it", "fay/happy.png"):
        assert text in page
    assert "Low and high intensity (Figs. 9, 10) is left out" in page
    assert "<b>ada" not in page.replace("<b>&lt;b&gt;ada", "")
    assert "Authors' Rank-1" in result.stdout
