"""One HTML file that needs nothing else: a template, the shared style, and its pictures inside it."""

import base64
import io
from functools import cache
from pathlib import Path

import jinja2
import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import nasion
from nasion import archive

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

# Text stays text in a PDF, as publishers ask, and the same figure gives the same SVG.
_SAVING = {"pdf.fonttype": 42, "svg.hashsalt": "nasion"}


def write_page(template: str, path: Path, **values: object) -> None:
    """Fill in one of the files in `report/templates` and write it, for its owner alone because it shows faces.

    Every value is escaped. The filter `embed` turns a picture or a figure into the `src` of an `img`.
    """
    page = _environment().get_template(template).render(version=nasion.__version__, **values)
    archive.write_privately(path, page.encode(errors="backslashreplace"))


def new_axes(xlabel: str, ylabel: str) -> Axes:
    """The axes of a new figure, as wide as one column of a paper. Its figure is `axes.figure`."""
    axes = Figure(figsize=(4.2, 3.3), layout="constrained").subplots()
    axes.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.set_prop_cycle(color=COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.9", linewidth=0.6)
    axes.tick_params(labelsize=9)
    return axes


def plain(text: str) -> str:
    """A user's text for a figure, where dollar signs would otherwise start a formula."""
    return text.replace("$", r"\$")


def figure_bytes(figure: Figure, kind: str) -> bytes:
    """A figure as "pdf" or "svg", with no date in it."""
    buffer = io.BytesIO()
    with rc_context(_SAVING):  # type: ignore[arg-type]
        figure.savefig(buffer, format=kind, metadata={"CreationDate" if kind == "pdf" else "Date": None})
    return buffer.getvalue()


def png_bytes(picture: np.ndarray) -> bytes:
    """A uint8 RGB or RGBA picture as a PNG file."""
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, format="png")
    return buffer.getvalue()


def _embed(picture: Figure | np.ndarray) -> str:
    kind, data = (
        ("svg+xml", figure_bytes(picture, "svg")) if isinstance(picture, Figure) else ("png", png_bytes(picture))
    )
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nasion.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"embed": _embed, "thousands": "{:,}".format}
    return environment
