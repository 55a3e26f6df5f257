"""One picture of what each stage of preparation made of a scan."""

import io
import textwrap
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from nasion.errors import ScanError
from nasion.face import NOSE_COL, NOSE_ROW
from nasion.preparation.morphable_model import render_depth
from nasion.preparation.pipeline import Stages
from nasion.preparation.rest import fitted_vertices
from nasion.report.faces import outline, portrait, relief, scan_around, shaded_scan
from nasion.report.page import COLOURS, plain
from nasion.scan import Scan

SOFT, GOOD, BAD = "#5b6675", COLOURS[2], COLOURS[1]
_WASH = "#f4f5f7"
_KINDS = {"measured": (0, 158, 115, 60), "covered": (213, 94, 0, 150), "filled in": (86, 130, 200, 130)}
# Left, right, bottom and top of a range image, in mm.
_EXTENT = (-NOSE_COL - 0.5, NOSE_COL + 0.5, -NOSE_ROW - 0.5, NOSE_ROW + 0.5)


def stages_png(stages: Stages) -> bytes:
    """The scan with the nose that was found, the fitted face, what was measured, and the range image."""
    face, quality = stages.face, stages.face.quality
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    panels = figure.subplots(1, 4)
    for axes, draw in zip(panels, (_draw_scan, _draw_fit, _draw_coverage, _draw_range_image), strict=True):
        axes.set(xticks=[], yticks=[], facecolor=_WASH)
        axes.spines[:].set_visible(False)
        draw(axes, stages)
    if stages.refusal:
        return _finished(figure, face.source, f"Refused: {stages.refusal.cause}. {stages.refusal.remedy}", BAD)
    return _finished(figure, face.source, "; ".join([f"Quality {quality.score:.2f}", *quality.advice]), SOFT)


def failure_png(scan: Scan, error: ScanError) -> bytes:
    """The scan alone, with the reason why no face was taken from it."""
    figure = Figure(figsize=(5.5, 5.5), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shaded_scan(scan), interpolation="nearest")
    axes.set_axis_off()
    return _finished(figure, scan.source, f"Refused: {error.cause}. {error.remedy}", BAD)


def _draw_scan(axes: Axes, stages: Stages) -> None:
    scan, face = stages.located.scan, stages.face
    axes.imshow(scan_around(scan, face), extent=_EXTENT, interpolation="bicubic")
    axes.plot(0, 0, "o", markersize=11, markerfacecolor="none", markeredgecolor=BAD, markeredgewidth=2)
    several = f", the nearest of {face.n_faces}" if face.n_faces > 1 else ""
    _label(axes, "1. Find the face", f"{len(scan.points):,} points{several}")


def _draw_fit(axes: Axes, stages: Stages) -> None:
    depth = render_depth(fitted_vertices(stages.face))
    axes.imshow(relief(depth), extent=_EXTENT, interpolation="bicubic")
    _label(axes, "2. Fit pose and shape", f"expression {stages.face.quality.expression_mm:.1f} mm")


def _draw_coverage(axes: Axes, stages: Stages) -> None:
    face, tints = stages.face, np.array(list(_KINDS.values()), np.uint8)
    shown = outline(face) | stages.image.covered
    axes.imshow(relief(np.where(shown, face.depth, np.nan)), extent=_EXTENT, interpolation="bicubic")
    axes.imshow(tints[np.select([face.measured, stages.image.covered], [0, 1], 2)] * shown[..., None], extent=_EXTENT)
    keys = [Patch(color=tint / 255, linewidth=0, label=kind) for kind, tint in zip(_KINDS, tints, strict=True)]
    axes.legend(handles=keys, loc="lower center", ncols=3, fontsize=8, handlelength=1, columnspacing=0.8)
    _label(axes, "3. Keep the skin", f"{face.quality.coverage:.0%} of the face measured")


def _draw_range_image(axes: Axes, stages: Stages) -> None:
    face = stages.face
    axes.imshow(portrait(face), extent=_EXTENT, interpolation="bicubic")
    x, y, _ = np.array(list(face.landmarks.values())).T
    axes.plot(x, y, "o", markersize=5, color=BAD, markeredgecolor="white", markeredgewidth=0.8)
    caption = f"points {face.quality.spacing_mm:.1f} mm apart, noise {face.quality.noise_mm:.2f} mm"
    _label(axes, "4. Range image", caption)


def _label(axes: Axes, title: str, caption: str) -> None:
    axes.set_title(title, loc="left", fontsize=11)
    axes.set_xlabel(caption, loc="left", fontsize=9, color=SOFT)


def _finished(figure: Figure, source: str, verdict: str, colour: str) -> bytes:
    n_letters = int(12 * figure.get_figwidth())
    name = source.encode(errors="replace").decode()
    figure.suptitle(plain(name[-n_letters * 3 // 4 :]), x=0.005, ha="left", fontweight="bold")
    figure.supxlabel(plain(textwrap.fill(verdict, n_letters)), x=0.005, ha="left", fontsize=10, color=colour)
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(file, format="png", dpi=130)
    return file.getvalue()
