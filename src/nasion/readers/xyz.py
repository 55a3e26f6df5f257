"""Tables of text as scanners and spreadsheets save them: a cloud with a point to a line, or a depth image."""

import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO

import numpy as np

from nasion.errors import ScanError
from nasion.readers.camera import companions as companions
from nasion.readers.camera import depth_image, is_described
from nasion.readers.mesh import NO_TRIANGLES, concatenate
from nasion.readers.numbers import NumberStyle
from nasion.readers.source import Depths, Geometry, Source, bytes_left, check_size, encoding_of
from nasion.readers.text import WORD, Lines, Syntax, read_lines, tokenize

_SAMPLE_BYTES = 1 << 14
# A row of a depth image may be longer than that. This holds several of the longest.
_WIDE_SAMPLE_BYTES = 1 << 17
# Colours, normals and other fields may follow x, y and z. A table with more unnamed columns than this is an image.
_MAX_COLUMNS = 31
# More than any list of landmarks has, and half the points of the coarsest usable scan.
_MIN_LINES = 500
_QUOTED = re.compile(r'"[^"\n]*"')
_CELL_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
_MAX_TITLE_ROWS = 50
_AXIS = re.compile(r"\W*([xyz]|depth)(?:[ _](?:mm|cm|m|in))?\W*", re.IGNORECASE)


@dataclass(frozen=True)
class _Layout:
    syntax: Syntax
    first_line: int
    places: list[int]
    # Without a delimiter, a line that has lost a value has its other columns out of place.
    min_values: int
    # The width of a depth image, or 0 for a cloud.
    n_columns: int


def parse(source: Source) -> Geometry | Depths:
    layout = _layout(source.file)
    if not layout.n_columns:
        return concatenate((lines.points(layout.places), NO_TRIANGLES) for lines in _blocks(source.file, layout))
    table = _table(source.file, layout)
    return Geometry(table.T) if len(table) == 3 else depth_image(_depths(table), source)


def holds_scan(source: Source) -> bool:
    """Whether this is a cloud or a depth image, rather than notes, a manifest or a few landmarks."""
    n_bytes = bytes_left(source.file)
    sample = _sample(source.file)
    n_lines = len(sample.splitlines()) * n_bytes / max(len(sample), 1)
    try:
        if n_lines > _MAX_COLUMNS and _layout(source.file).n_columns:
            return is_described(source)
    except ScanError:
        return False
    return n_lines >= _MIN_LINES


def _blocks(file: BinaryIO, layout: _Layout) -> Iterator[Lines]:
    for block in read_lines(file, layout.syntax):
        # A line of one value is a count of points, and one without a number is a heading or an empty row.
        has_number = np.logical_or.reduceat(np.isfinite(block.values), block.starts)
        is_row = has_number | (block.counts == layout.n_columns)  # But in an image it is a row of holes.
        lines = block[is_row & (block.counts > 1) & (block.line_numbers >= layout.first_line)]
        lines.require(lines.counts >= layout.min_values, "has too few numbers")
        yield lines


def _table(file: BinaryIO, layout: _Layout) -> np.ndarray:
    """Every number, as (rows, cols) float32."""
    blocks, n_values = [], 0
    for lines in _blocks(file, layout):
        lines.require(lines.counts == layout.n_columns, f"does not have {layout.n_columns:,} numbers, like the others")
        blocks.append(lines.values[lines.starts[:, None] + np.arange(layout.n_columns)].astype(np.float32))
        lines.require((blocks[-1] != WORD).all(axis=1), "has something else where a number should be")
        check_size(n_values := n_values + blocks[-1].size)
    return np.concatenate(blocks)


def _depths(table: np.ndarray) -> np.ndarray:
    """A depth image, without what a spreadsheet or pandas has put around it."""
    is_empty = np.isnan(table).all(axis=1)
    # An empty row is a row of holes only if holes are empty in any other rows too.
    table = table if is_empty.all() or np.isnan(table[~is_empty, 1:-1]).any() else table[~is_empty]
    table = table[1:] if _counts_up(table[0, 1:-1]) else table
    table = table[:, 1:] if _counts_up(table[:, 0]) else table
    # Cameras have even widths, so an empty last column that makes it odd is a delimiter at the end of each line.
    table = table[:, :-1] if table.shape[1] % 2 and np.isnan(table[:, -1]).all() else table
    if _has_grouped_thousands(table):
        raise ScanError(
            "beside depths such as 998, one such as 1,002 could be a thousand or one",
            "Save them without thousands marks.",
        )
    return table


def _has_grouped_thousands(table: np.ndarray) -> bool:
    """Whether whole hundreds lie beside what was read as 1.002 and the like."""
    ones, hundreds = table[(table >= 1) & (table < 10)], table[(table >= 100) & (table < 1000)]
    return bool((ones % 1).any() and (hundreds != hundreds[:1]).any() and not (hundreds % 1).any())


def _counts_up(values: np.ndarray) -> bool:
    return bool(values[0] in (0, 1, 2) and (np.diff(values) == 1).all())


def _sample(file: BinaryIO) -> bytes:
    file.seek(0)
    sample = file.read(_SAMPLE_BYTES)
    if len(sample.splitlines()) <= _MAX_TITLE_ROWS:
        sample += file.read(_WIDE_SAMPLE_BYTES)
    file.seek(0)
    return sample


def _layout(file: BinaryIO) -> _Layout:
    """Work out from the start of the file how its numbers are written, and which of them are x, y and z."""
    sample = _sample(file)
    encoding = encoding_of(sample)
    rows = re.split(r"\r\n?|\n", _with_errors_missing(str, sample.decode(encoding, "replace")))
    syntax = _syntax(rows, encoding)
    syntax = replace(syntax, rewrite=partial(_with_errors_missing, syntax.rewrite))
    named = _named_places(rows, syntax.delimiter)
    places = named or [0, 1, 2]

    lines, _ = tokenize(syntax.encoded("\n".join(rows)), syntax)
    n_words = np.add.reduceat(lines.values == WORD, lines.starts)
    n_numbers = np.add.reduceat(np.isfinite(lines.values), lines.starts)
    wide = lines[(lines.counts > _MAX_COLUMNS) & ((n_words == 0) | (n_numbers > _MAX_COLUMNS))]
    if len(wide) and not named:
        return _Layout(syntax, wide.line_numbers[0], places, 0, statistics.mode(wide.counts.tolist()))

    lines = lines[lines.counts > max(places)]
    coordinates = lines.values[lines.starts[:, None] + places]
    points = lines[np.isfinite(coordinates).all(axis=1)]
    # A camera's grid may begin with thousands of points that were not measured.
    if not len(points) and np.isnan(coordinates).sum() <= coordinates.size / 2:
        raise ScanError("no line begins with three numbers", "Give x, y and z first, or name their columns.")
    first_line = points.line_numbers[0] if len(points) else len(rows)
    usual_count = statistics.mode(points.counts.tolist() or [0])
    return _Layout(syntax, first_line, places, 0 if syntax.delimiter else usual_count, 0)


def _syntax(rows: list[str], encoding: str) -> Syntax:
    """The delimiter and the style of numbers, judged by the later rows that hold digits: titles come first."""
    rows = [row for row in (row.partition("#")[0] for row in rows) if re.search(r"\d", row)]
    rows = rows[len(rows) // 2 :]
    if sum(map(len, rows)) > _SAMPLE_BYTES:  # One row of an image is enough, and the longest has the fewest holes.
        rows = [max(rows, key=len)]
    text = "\n".join(rows)
    delimiter = next((mark for mark in ";|" if mark in text), "")
    # Three numbers have two gaps between them. A date and time has one.
    n_gaps = len(re.findall(r"\d[ \t]+(?=[-+]?\d)", _QUOTED.sub("0", text)))
    if delimiter or n_gaps > len(rows) or "," not in text:
        style = NumberStyle.of_text(text, spaces_part_numbers=not delimiter)
        return Syntax('"', delimiter, encoding=encoding, rewrite=style.plain)
    style = NumberStyle.of_text("".join(_QUOTED.findall(text)) or text.replace(",", ";"), spaces_part_numbers=False)
    return Syntax('"', ",", encoding=encoding, rewrite=partial(_QUOTED.sub, lambda field: style.plain(field[0])))


def _with_errors_missing(rewrite: Callable[[str], str], text: str) -> str:
    """A spreadsheet's #N/A or #DIV/0! is a missing number, and not a comment that would take its row with it."""
    return rewrite(_CELL_ERROR.sub("nan", text) if "#" in text else text)


def _named_places(rows: list[str], delimiter: str) -> list[int] | None:
    """The columns that a row of names calls x, y and z. `rs-convert` calls z the depth."""
    for row in (row for row in rows[:_MAX_TITLE_ROWS] if "y" in row.lower()):
        row = re.sub(r"^[#/\s]+|\s*[(\[]\w+[)\]]", "", row)
        names = row.split(delimiter or ("\t" if "\t" in row else None))
        axes = [axis[1].lower() if (axis := _AXIS.fullmatch(name)) else "" for name in names]
        wanted = ["x", "y", "z" if "z" in axes else "depth"]
        if set(wanted) <= set(axes):
            return [axes.index(axis) for axis in wanted]
    return None
