"""Clouds as text, a point to a line: XYZ, ASC, PTS, CSV and TXT, as scanners and spreadsheets save them."""

import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

import numpy as np

from nasion.errors import ScanError
from nasion.readers.mesh import NO_TRIANGLES, concatenate
from nasion.readers.source import Geometry, Source, bytes_left, encoding_of
from nasion.readers.text import Syntax, read_lines, tokenize

_SAMPLE_BYTES = 1 << 14
# More than any list of landmarks has, and half the points of the coarsest usable scan.
_MIN_LINES = 500
_QUOTED = re.compile(r'"[^"\n]*"')
_MAX_TITLE_ROWS = 50
_AXIS = re.compile(r"\W*([xyz])(?:[ _](?:mm|cm|m|in))?\W*", re.IGNORECASE)


@dataclass(frozen=True)
class _Layout:
    syntax: Syntax
    first_line: int
    places: list[int]
    # Without a delimiter, a line that has lost a value has its other columns out of place.
    min_values: int


def parse(source: Source) -> Geometry:
    return concatenate((points, NO_TRIANGLES) for points in _blocks(source.file, _layout(source.file)))


def holds_scan(source: Source) -> bool:
    """Whether this is a cloud, rather than notes, a manifest or a few landmarks."""
    n_bytes = bytes_left(source.file)
    sample = source.file.read(_SAMPLE_BYTES)
    if len(sample.splitlines()) * n_bytes < _MIN_LINES * max(len(sample), 1):
        return False
    try:
        _layout(source.file)
    except ScanError:
        return False
    return True


def _blocks(file: BinaryIO, layout: _Layout) -> Iterator[np.ndarray]:
    for block in read_lines(file, layout.syntax):
        # A line of one value is a count of points, and one without a number is a heading or an empty row.
        has_number = np.logical_or.reduceat(np.isfinite(block.values), block.starts)
        lines = block[has_number & (block.counts > 1) & (block.line_numbers >= layout.first_line)]
        lines.require(lines.counts >= layout.min_values, "has too few numbers")
        yield lines.points(layout.places)


def _layout(file: BinaryIO) -> _Layout:
    """Work out from the start of the file how its numbers are written, and which of them are x, y and z."""
    file.seek(0)
    sample = file.read(_SAMPLE_BYTES)
    file.seek(0)
    encoding = encoding_of(sample)
    rows = re.split(r"\r\n?|\n", sample.decode(encoding, "replace"))
    syntax = _syntax(rows, encoding)
    places = _named_places(rows, syntax.delimiter) or [0, 1, 2]

    lines, _ = tokenize(syntax.rewrite("\n".join(rows)).encode(), syntax)
    lines = lines[lines.counts > max(places)]
    coordinates = lines.values[lines.starts[:, None] + places]
    points = lines[np.isfinite(coordinates).all(axis=1)]
    # A camera's grid may begin with thousands of points that were not measured.
    if not len(points) and np.isnan(coordinates).sum() <= coordinates.size / 2:
        raise ScanError("no line begins with three numbers", "Give x, y and z first, or name their columns.")
    first_line = points.line_numbers[0] if len(points) else len(rows)
    usual_count = statistics.mode(points.counts.tolist() or [0])
    return _Layout(syntax, first_line, places, 0 if syntax.delimiter else usual_count)


def _syntax(rows: list[str], encoding: str) -> Syntax:
    """The delimiter and the style of numbers, judged by the later rows that hold digits: titles come first."""
    rows = [row for row in (row.partition("#")[0] for row in rows) if re.search(r"\d", row)]
    rows = rows[len(rows) // 2 :]
    text = "\n".join(rows)
    delimiter = next((mark for mark in ";|" if mark in text), "")
    # Three numbers have two gaps between them. A date and time has one.
    n_gaps = len(re.findall(r"\d[ \t]+(?=[-+]?\d)", _QUOTED.sub("0", text)))
    if delimiter or n_gaps > len(rows) or "," not in text:
        return Syntax('"', delimiter, encoding=encoding, rewrite=_plain_numbers(text, delimiter))
    plain = _plain_numbers("".join(_QUOTED.findall(text)) or text, ",")
    return Syntax('"', ",", encoding=encoding, rewrite=partial(_QUOTED.sub, lambda field: plain(field[0])))


def _plain_numbers(sample: str, delimiter: str) -> Callable[[str], str]:
    """A function that rewrites numbers like those of `sample` with a decimal point and no thousands mark."""
    marks = ".,'\xa0\u202f" + (" " if delimiter else "")
    grouping = re.compile(rf"[{marks}](?<=\d.)(?=\d{{3}}[.,]\d)")
    sample, is_grouped = grouping.subn("", sample)
    # Any other comma among decimal points is ambiguous, so it is made into something that will be refused.
    comma = "?" if re.search(r"\d\.\d", sample) else "."
    return lambda text: (grouping.sub("", text) if is_grouped else text).replace(",", comma)


def _named_places(rows: list[str], delimiter: str) -> list[int] | None:
    """The columns that a row of names calls x, y and z."""
    for row in rows[:_MAX_TITLE_ROWS]:
        row = re.sub(r"^[#/\s]+|\s*[(\[]\w{1,2}[)\]]", "", row)
        names = row.split(delimiter or ("\t" if "\t" in row else None))
        axes = [axis[1].lower() if (axis := _AXIS.fullmatch(name)) else "" for name in names]
        if {"x", "y", "z"} <= set(axes):
            return [axes.index(axis) for axis in "xyz"]
    return None
