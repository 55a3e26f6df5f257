"""The report of `reproduce lin`."""

import os
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from nasion.evaluation.papers.lin import LDA, SINGLE, SUM, Reproduction
from nasion.face import Face
from nasion.methods.lin import Lin
from nasion.methods.lin.regions import normalised
from nasion.report import curves
from nasion.report.faces import portrait
from nasion.report.page import COLOURS, write_page
from nasion.report.papers import results_and_page

_PANELS_A_ROW = 5


def write_report(reproduction: Reproduction, out: str | os.PathLike[str]) -> Path:
    """Write `report.html`, `results.json` and `figures/` in the folder `out`; return the first."""
    outcomes, face = reproduction.outcomes, reproduction.faces[0]
    variants = outcomes[0].variants
    ten = variants.get(LDA, variants[SUM])
    pictures = {"single-region": draw_regions(face, variants[SINGLE]), "regions": draw_regions(face, ten)}
    rocs = {title: curves.roc(results) for title, results in outcomes[0].metrics.items()}
    figures = pictures | {title.lower().replace(" ", "-"): figure for title, figure in rocs.items()}
    weights = {own.edition.name: own.variants[LDA].weights.tolist() for own in outcomes if LDA in own.variants}
    settings, editions = reproduction.settings | {"weights": weights}, [own.edition for own in outcomes]
    shown = {"editions": editions, "pictures": pictures, "rocs": rocs, "has_weights": LDA in variants}
    with results_and_page(Path(out), reproduction.tables, figures, settings, editions) as page:
        write_page("lin.html", page, about=[reproduction.dataset], reproduction=reproduction, **shown)
    return Path(out) / page.name


def draw_regions(face: Face, lin: Lin) -> Figure:
    """The normalised face once for each region, with the region's weight if an LDA gave it one (Figs. 1 and 2)."""
    depth, measured = normalised(face, scaled=lin.scaled)
    picture = portrait(replace(face, depth=depth, measured=measured))
    n_cols, n_rows = min(len(lin.regions), _PANELS_A_ROW), -(-len(lin.regions) // _PANELS_A_ROW)
    figure = Figure(figsize=(1.7 * n_cols, 2.1 * n_rows), layout="constrained")
    for place, (name, area) in enumerate(zip(lin.regions, lin.rectangles, strict=True)):
        axes = figure.add_subplot(n_rows, n_cols, place + 1)
        axes.imshow(picture, interpolation="none")
        corner = area.cols.start - 0.5, area.rows.start - 0.5
        axes.add_patch(Rectangle(corner, len(area.cols), len(area.rows), fill=False, color=COLOURS[1], linewidth=1.5))
        axes.set_title(f"{name}  {lin.weights[place]:.2f}" if lin.fusion == "lda" else str(name), fontsize=9)
        axes.set_axis_off()
    return figure
