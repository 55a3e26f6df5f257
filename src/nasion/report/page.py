"""One HTML file that needs nothing else: a template, the shared style, and its pictures inside it."""

import base64
import io
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import jinja2
import numpy as np
from markupsafe import Markup, escape
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

import nasion
from nasion.datasets import Dataset
from nasion.runtime import archive

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

# Text stays text in a PDF, as publishers ask, and the same figure gives the same SVG.
_SAVING = {"pdf.fonttype": 42, "svg.hashsalt": "nasion"}

# Every value is escaped, so all else between two tags is text.
_NOT_TEXT = re.compile(r"(<title>.*?</title>|<style>.*?</style>|<[^>]*>)", re.DOTALL)
_RIGHT_TO_LEFT = "[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]+"
_RIGHT_TO_LEFT_WORDS = re.compile(f"{_RIGHT_TO_LEFT}(?:[-_ \u200c\u200d]+{_RIGHT_TO_LEFT})*")
_DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")


def write_page(template: str, path: Path, *, about: Iterable[Dataset] = (), **values: object) -> None:
    """Fill in one of the files in `report/templates` and write it, for its owner alone because it shows faces.

    Every value is escaped, and no name can reorder the text around it. Reports are passed on, so paths lose the
    folders that hold the datasets that the page is `about`. The filter `embed` turns a picture or a figure into the
    `src` of an `img`, and `code` sets in that type whatever a message has between backticks.
    """
    page = _environment().get_template(template).render(version=nasion.__version__, **values)
    parts, folders = _NOT_TEXT.split(page), _local_folders(about)
    parts[::2] = [_isolated(folders.sub("", text)) for text in parts[::2]]
    archive.write_privately(path, "".join(parts).encode(errors="backslashreplace"))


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
    """A user's text for a figure, where a dollar sign would start a formula and a first underscore hide a label."""
    return re.sub("^_", " _", text).replace("$", r"\$")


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


def _local_folders(datasets: Iterable[Dataset]) -> re.Pattern[str]:
    """Matches the start of a path, as far as it leads towards a dataset or the folder that holds all its scans."""
    folders: set[Path] = set()
    for dataset in datasets:
        root, places = dataset.root.absolute(), {Path(entry.file.path).absolute().parent for entry in dataset.entries}
        folders |= {root, *root.parents[:-1]}
        folders |= set.intersection(*({place, *place.parents[:-1]} for place in places))
    starts = (re.escape(escape(f"{folder}{os.sep}")) for folder in sorted(folders, reverse=True))
    return re.compile(rf"(?<![^\s(])(?:{'|'.join(starts) or '(?!)'})")


def _isolated(text: str) -> str:
    """Hebrew or Arabic words draw the numbers and names beside them into their own direction, unless isolated."""
    text = _DIRECTION_CONTROLS.sub(lambda control: ascii(control[0]).strip("'"), text)
    return _RIGHT_TO_LEFT_WORDS.sub(r"<bdi>\g<0></bdi>", text)


def _code(message: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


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
    environment.filters |= {"embed": _embed, "code": _code, "thousands": "{:,}".format}
    return environment
