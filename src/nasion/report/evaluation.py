"""The files of an evaluation: the report, the metrics, the scores and the figures."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from nasion.archive import write_privately
from nasion.evaluation import Evaluation, exporting
from nasion.evaluation.papers.tables import data_title
from nasion.evaluation.rates import percent
from nasion.evaluation.table import Pairs
from nasion.report import curves, examples, summary
from nasion.report.faces import DIFFERENCE_RANGE_MM
from nasion.report.page import figure_bytes, write_page


@dataclass(frozen=True)
class _Plot:
    """A figure, the stem of its PDF file, and its caption."""

    name: str
    figure: Figure
    title: str
    caption: str


def write_report(
    evaluation: Evaluation, out: str | os.PathLike[str], *, all_scores: bool = False, bee: bool = False
) -> Path:
    """Write `report.html`, `metrics.json`, `scores.csv` and `figures/` in the folder `out`; return the first.

    `scores.csv` is the first method's. Each of the others has its own `scores-NAME.csv`.

    Parameters
    ----------
    all_scores : write every pair even if there are more than ten million
    bee : also write BEE signature sets, a mask, and a matrix for each method
    """
    folder, protocol = Path(out), evaluation.protocol
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    record = summary.record(evaluation)
    write_privately(folder / "metrics.json", f"{json.dumps(record, indent=2)}\n".encode())

    stems = dict(zip(evaluation.results, _stems(evaluation.results), strict=True))
    files = {name: f"scores-{stem}" if number else "scores" for number, (name, stem) in enumerate(stems.items())}
    abridged = not all_scores and exporting.is_abridged(evaluation.metrics)
    for name, result in evaluation.results.items():
        only = Pairs.join([result.metrics.genuine, result.metrics.highest_impostors]) if abridged else None
        exporting.write_scores(folder / f"{files[name]}.csv", protocol, result.table, only)
        if bee:
            exporting.write_bee_scores(folder / f"{files[name]}.mtx", result.table)
    if bee:
        exporting.write_bee_protocol(folder, protocol)

    plots, histograms = _curves(evaluation), _histograms(evaluation, stems)
    for plot in plots + histograms:
        write_privately(folder / "figures" / f"{plot.name}.pdf", figure_bytes(plot.figure, "pdf"))
    write_page(
        "evaluation.html",
        folder / "report.html",
        evaluation=evaluation,
        dataset_name=data_title(protocol.dataset),
        record=record,
        tables=summary.tables(evaluation),
        breakdown=summary.breakdown(evaluation),
        plots=plots + histograms,
        worst={name: examples.worst_pairs(evaluation, result) for name, result in evaluation.results.items()},
        failures=examples.failed_scans(evaluation),
        files=files,
        abridged=abridged,
        difference_mm=DIFFERENCE_RANGE_MM,
        percent=percent,
    )
    return folder / "report.html"


def _curves(evaluation: Evaluation) -> list[_Plot]:
    results = {name: result.metrics for name, result in evaluation.results.items()}
    searches = [metrics.identification for metrics in results.values() if metrics.identification]
    band = "The band is the 95% interval, and the curve starts at the lowest rate that there are enough {} for."
    plots = []
    if any(metrics.verification for metrics in results.values()):
        plots.append(_Plot("roc", curves.roc(results), "ROC", band.format("pairs")))
        plots.append(_Plot("det", curves.det(results), "DET", "A curve leaves the plot where no genuine pair is lost."))
    if searches:
        plots.append(_Plot("cmc", curves.cmc(results), "CMC", "Of the probes whose subject is enrolled."))
    if any(search.tradeoff for search in searches):
        plots.append(_Plot("open-set", curves.open_set(results), "Open-set search", band.format("strangers")))
    return plots


def _histograms(evaluation: Evaluation, stems: dict[str, str]) -> list[_Plot]:
    caption = "Up to 1% of the lowest scores of each kind lie off the left edge."
    return [
        _Plot(f"scores-{stems[name]}", curves.histogram(verification), f"Scores of {name}", caption)
        for name, result in evaluation.results.items()
        if (verification := result.metrics.verification) and len(verification.bin_edges)
    ]


def _stems(names: Iterable[str]) -> list[str]:
    """The names made safe for files, and numbered if that makes two alike."""
    stems = [re.sub(r"[^a-z0-9+]+", "-", name.lower())[:60] for name in names]
    return stems if len(set(stems)) == len(stems) else [f"{n}-{stem}" for n, stem in enumerate(stems, start=1)]
