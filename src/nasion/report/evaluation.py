"""The files of an evaluation: the report, the metrics, the scores and the figures."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from nasion.datasets.dataset import TITLES, counted
from nasion.evaluation import Evaluation, exporting
from nasion.evaluation.rates import percent
from nasion.evaluation.table import Pairs
from nasion.report import curves, summary, tables
from nasion.report.examples import hard_pairs
from nasion.report.faces import DIFFERENCE_RANGE_MM
from nasion.report.failures import failed_tests, left_out_of_training
from nasion.report.folder import new_run
from nasion.report.page import figure_bytes, write_page
from nasion.report.table_files import summary_csv, summary_latex
from nasion.runtime.archive import write_privately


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
    """Write the report and its files in the folder `out`, and return the path of `report.html`.

    The others are `metrics.json`, `summary.csv`, `summary.tex`, `figures/` and `scores.csv`, which is the first
    method's. Each further method has its own `scores-NAME.csv`. They replace the files of an earlier evaluation.

    Parameters
    ----------
    all_scores : write every pair even if there are more than ten million
    bee : also write BEE signature sets, a mask, and a matrix for each method
    """
    stems = dict(zip(evaluation.results, _stems(evaluation.results), strict=True))
    files = {name: f"scores-{stem}" if number else "scores" for number, (name, stem) in enumerate(stems.items())}
    abridged = not all_scores and exporting.is_abridged(evaluation.metrics)
    record, plots = summary.record(evaluation), _curves(evaluation) + _histograms(evaluation, stems)

    with new_run(Path(out), "evaluation", inputs=_inputs(evaluation)) as folder:
        write_privately(folder / "metrics.json", f"{json.dumps(record, indent=2)}\n".encode())
        write_privately(folder / "summary.csv", summary_csv(evaluation))
        write_privately(folder / "summary.tex", summary_latex(evaluation))
        _write_scores(evaluation, folder, files, abridged=abridged, bee=bee)
        (folder / "figures").mkdir()
        for plot in plots:
            write_privately(folder / "figures" / f"{plot.name}.pdf", figure_bytes(plot.figure, "pdf"))
        write_page(
            "evaluation.html",
            folder / "report.html",
            about=[evaluation.protocol.dataset],
            evaluation=evaluation,
            record=record,
            layout=TITLES[evaluation.protocol.dataset.kind],
            summary=tables.summary_table(evaluation),
            by_tag=tables.tables_by_tag(evaluation),
            plots=plots,
            hardest={name: hard_pairs(evaluation, result) for name, result in evaluation.results.items()},
            failures=failed_tests(evaluation),
            n_lost=[np.isnan(result.metrics.genuine.scores).sum() for result in evaluation.results.values()],
            left_out=left_out_of_training(evaluation),
            files=files,
            abridged=abridged,
            difference_mm=DIFFERENCE_RANGE_MM,
            percent=percent,
            cell_text=tables.cell_text,
            counted=counted,
        )
    return Path(out) / "report.html"


def _inputs(evaluation: Evaluation) -> list[Path]:
    """The files of scores that were read, each with the signature sets that it may need beside it."""
    files = [result.file for result in evaluation.results.values() if result.file]
    return files + [file.with_name(name) for file in files for name in exporting.SIGNATURE_SETS]


def _write_scores(evaluation: Evaluation, folder: Path, files: dict[str, str], *, abridged: bool, bee: bool) -> None:
    for name, result in evaluation.results.items():
        only = Pairs.join([result.metrics.genuine, result.metrics.highest_impostors]) if abridged else None
        exporting.write_scores(folder / f"{files[name]}.csv", evaluation.protocol, result.table, only)
        if bee:
            exporting.write_bee_scores(folder / f"{files[name]}.mtx", result.table)
    if bee:
        exporting.write_bee_protocol(folder, evaluation.protocol)


def _curves(evaluation: Evaluation) -> list[_Plot]:
    results = {name: result.metrics for name, result in evaluation.results.items()}
    searches = [metrics.identification for metrics in results.values() if metrics.identification]
    band = "The band is the 95% interval, and the curve starts at the lowest rate that there are enough {} for."
    end = "A curve ends where its errors do."
    plots = []
    if any(metrics.verification for metrics in results.values()):
        plots += [
            _Plot("roc", curves.roc(results), "Receiver operating characteristic (ROC)", band.format("pairs")),
            _Plot("det", curves.det(results), "Detection error trade-off (DET)", f"Lower is better. {end}"),
        ]
    if searches:
        caption = "How often the right person is found by each rank, for the probes whose subject is enrolled."
        plots.append(_Plot("cmc", curves.cmc(results), "Cumulative match characteristic (CMC)", caption))
    if any(search.tradeoff for search in searches):
        caption = f"Enrolled people missed, against strangers named. {band.format('strangers')} {end}"
        plots.append(_Plot("open-set", curves.open_set(results), "Open-set search", caption))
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
