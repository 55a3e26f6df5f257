"""The report of `reproduce lei`."""

import os
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from nasion.datasets import Dataset
from nasion.evaluation.papers.lei import SEARCH, Finding, Reproduction
from nasion.evaluation.papers.tables import Table
from nasion.face import Face
from nasion.methods.lei.features import FEATURES, describe
from nasion.methods.lei.regions import REGIONS, own_surface, region_mask
from nasion.methods.lei.settings import AS_PUBLISHED
from nasion.readers import as_scan
from nasion.report import curves
from nasion.report.faces import portrait, scan_around, shaded
from nasion.report.page import COLOURS, new_axes, write_page
from nasion.report.papers import results_and_page

_N_BINS = 180


@dataclass(frozen=True)
class _Example:
    """A scan as it was read, as it was prepared, and cut into each of its regions."""

    subject: str
    name: str
    raw: np.ndarray
    prepared: np.ndarray
    regions: dict[str, np.ndarray]


def write_report(reproduction: Reproduction, out: str | os.PathLike[str]) -> Path:
    """Write `report.html`, `results.json` and `figures/` in the folder `out`; return the first."""
    examples = [
        _Example(
            scan.subject, scan.id, scan_around(as_scan(scan.file), face, extent=1.4), portrait(face), _regions(face)
        )
        for (scan, face), *_ in reproduction.examples
    ]
    people = [
        [describe(own_surface(face), "R", _N_BINS, **AS_PUBLISHED) for _, face in own]
        for own in reproduction.examples[:2]
    ]
    histograms = {"histograms-apart": _apart(people), "histograms-together": _together(people)} if people else {}
    plots = [_plots(_stem(finding, reproduction.datasets), finding) for finding in reproduction.findings]
    figures = histograms | {name: figure for own in plots for name, figure in own.items()}
    tables = [finding.table for finding in reproduction.findings]
    with results_and_page(Path(out), tables, figures, reproduction.settings, reproduction.editions) as page:
        write_page(
            "lei.html",
            page,
            about=reproduction.datasets,
            reproduction=reproduction,
            search=SEARCH,
            examples=examples,
            histograms=histograms,
            findings=list(zip(reproduction.findings, plots, strict=True)),
        )
    return Path(out) / page.name


def _regions(face: Face) -> dict[str, np.ndarray]:
    picture = shaded(face)
    return {
        title: portrait(face, np.where(region_mask(region)[..., None], picture, 215 + picture // 7))
        for region, title in REGIONS.items()
    }


def _stem(finding: Finding, datasets: Sequence[Dataset]) -> str:
    """A file name such as `histogram-size-fig-7`, which a later run of the same experiment writes over."""
    words = re.findall(r"\w+", finding.table.title.lower())
    number = [dataset.root for dataset in datasets].index(finding.dataset.root) + 1
    return "-".join(words if len(datasets) == 1 else [*words, f"dataset-{number}"])


def _plots(stem: str, finding: Finding) -> dict[str, Figure]:
    if not finding.curves:
        return {stem: _intervals(finding.table)}
    can_verify = any(metrics.verification for metrics in finding.curves.values())
    return {f"{stem}-cmc": curves.cmc(finding.curves)} | (
        {f"{stem}-roc": curves.roc(finding.curves)} if can_verify else {}
    )


def _intervals(table: Table) -> Figure:
    """Figs. 7 and 8: each variant's rank-1 with its interval, in a colour for each edition."""
    axes, labels = new_axes(table.heading, "Rank-1 (%)"), [row.label for row in table.rows]
    for measure, colour in zip(table.measures, COLOURS, strict=False):
        values, lows, highs = 100 * np.array([astuple(row.measured[measure]) for row in table.rows]).T
        errors, edition = [values - lows, highs - values], measure.rpartition(":")[0]
        axes.errorbar(labels, values, errors, fmt="o", markersize=4, capsize=3, color=colour, label=edition)
    axes.legend(fontsize=8, frameon=False)
    if len("".join(labels)) > 35:
        axes.tick_params("x", rotation=90)
    return cast(Figure, axes.figure)


def _apart(people: list[list[np.ndarray]]) -> Figure:
    """Fig. 5: a row for each scan."""
    return _panels([[(person, scan)] for person, scans in enumerate(people) for scan in scans], row_inches=0.75)


def _together(people: list[list[np.ndarray]]) -> Figure:
    """Fig. 6: all the scans on top of each other."""
    return _panels([[(person, scan) for person, scans in enumerate(people) for scan in scans]], row_inches=2.0)


def _panels(rows: list[list[tuple[int, np.ndarray]]], *, row_inches: float) -> Figure:
    """A column for each feature of the nose. Each row has some scans' (4, n_bins) counts, coloured by person."""
    figure = Figure(figsize=(11, 0.8 + row_inches * len(rows)), layout="constrained")
    panels = figure.subplots(len(rows), len(FEATURES), sharex="col", sharey="col", squeeze=False)
    for column, (feature, meaning) in enumerate(FEATURES.items()):
        for axes, scans in zip(panels[:, column], rows, strict=True):
            for person, counts in scans:
                axes.plot(np.linspace(-1, 1, _N_BINS), counts[column], color=COLOURS[person], linewidth=0.7)
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=8)
        panels[0, column].set_title(f"{feature}: {meaning}", fontsize=9)
        panels[-1, column].set_xlabel("from the scan's least to its greatest", fontsize=9)
    return figure
