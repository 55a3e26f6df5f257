"""The report of `reproduce lin`."""

import os
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from nasion.evaluation.papers.lin import LDA, SINGLE, Reproduction
from nasion.face import Face
from nasion.methods.lin import Lin
from nasion.methods.lin.regions import normalised
from nasion.report import curves
from nasion.report.faces import portrait
from nasion.report.page import COLOURS, write_page
from nasion.report.papers import write_results

_PANELS_A_ROW = 5


def write_report(reproduction: Reproduction, out: str | os.PathLike[str]) -> Path:
    """Write `report.html`, `results.json` and `figures/` in the folder `out`; return the first."""
    variants, face = reproduction.variants, reproduction.faces[0]
    pictures = {"single-region": draw_regions(face, variants[SINGLE]), "regions": draw_regions(face, variants[LDA])}
    rocs = {title: curves.roc(results) for title, results in reproduction.metrics.items()}
    figures = pictures | {title.lower().replace(" ", "-"): figure for title, figure in rocs.items()}
    settings = reproduction.settings | {"weights": variants[LDA].weights.tolist()}
    write_results(Path(out), reproduction.tables, figures, settings)
    path = Path(out) / "report.html"
    write_page("lin.html", path, reproduction=reproduction, pictures=pictures, rocs=rocs)
    return path


def draw_regions(face: Face, lin: Lin) -> Figure:
    """The normalised face once for each region, with the region's weight if `lin` has several (Figs. 1 and 2)."""
    depth, measured = normalised(face, scaled=lin.scaled)
    picture = portrait(replace(face, depth=depth, measured=measured))
    n_cols, n_rows = min(len(lin.regions), _PANELS_A_ROW), -(-len(lin.regions) // _PANELS_A_ROW)
    figure = Figure(figsize=(1.7 * n_cols, 2.1 * n_rows), layout="constrained")
    for place, (name, area) in enumerate(zip(lin.regions, lin.rectangles, strict=True)):
        axes = figure.add_subplot(n_rows, n_cols, place + 1)
        axes.imshow(picture, interpolation="none")
        corner = area.cols.start - 0.5, area.rows.start - 0.5
        axes.add_patch(Rectangle(corner, len(area.cols), len(area.rows), fill=False, color=COLOURS[1], linewidth=1.5))
        axes.set_title(f"{name}  {lin.weights[place]:.2f}" if len(lin.weights) > 1 else str(name), fontsize=9)
        axes.set_axis_off()
    return figure
