"""VTK's legacy `.vtk` files, text or binary: the points and surface cells of polygonal data or an unstructured grid.

VTK's own reader is not used. It takes a file that is cut short for a whole one, and a wrong count crashes the process.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from nasion.errors import ScanError
from nasion.readers.mesh import NO_TRIANGLES, record_starts, triangulate
from nasion.readers.source import Geometry, Source, check_size, cut_short, damaged
from nasion.readers.text import numbers_in

# Corners end to end, and where each cell's corners start among them and how many they are.
Cells = tuple[np.ndarray, np.ndarray, np.ndarray]

_HEADER = re.compile(rb"DataFile Version.*?\n\s*(ASCII|BINARY)\s+DATASET\s+(\w+)", re.IGNORECASE | re.DOTALL)
_KEYWORDS = rb"POINTS|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS|CELLS|CELL_TYPES|POINT_DATA|CELL_DATA"
_SECTION = re.compile(rb"\n[ \t]*(%b)[ \t]+(\d+)[ \t]*(\w*)[ \t\r]*\n" % _KEYWORDS, re.IGNORECASE)
_ARRAY = re.compile(rb"\s*(?:OFFSETS|CONNECTIVITY)[ \t]+(\w+)[ \t\r]*\n", re.IGNORECASE)
# In text, an array runs up to the next line that begins with a keyword.
_KEYWORD = re.compile(rb"\n[ \t]*[A-Za-z_]{5}")
_TYPES = {"float": ">f4", "double": ">f8", "short": ">i2", "int": ">i4", "vtktypeint32": ">i4", "vtktypeint64": ">i8"}
_TRIANGLE, _STRIP, _POLYGON, _QUAD, _TETRAHEDRON = 5, 6, 7, 9, 10


def parse(source: Source) -> Geometry:
    data = source.file.read()
    header = _HEADER.search(data[:1000])
    if header is None:
        raise damaged("the file does not begin with VTK's header")
    if header[2].upper() not in (b"POLYDATA", b"UNSTRUCTURED_GRID"):
        raise _volume()
    sections = dict(_Cursor(data, header.end(), header[1].upper() == b"BINARY").sections())
    if "CELLS" in sections:
        sections |= _by_kind(sections["CELLS"], sections["CELL_TYPES"])
    return Geometry(sections["POINTS"], triangles_of(sections.get("POLYGONS"), sections.get("TRIANGLE_STRIPS")))


def triangles_of(polygons: Cells | None, strips: Cells | None) -> np.ndarray:
    fans = NO_TRIANGLES if polygons is None else triangulate(*polygons)
    if strips is None:
        return fans
    corners, starts, counts = strips
    n_triangles = np.maximum(counts - 2, 0)
    check_size(0, len(fans) + int(n_triangles.sum()))
    steps = np.arange(n_triangles.sum()) - np.repeat(np.cumsum(n_triangles) - n_triangles, n_triangles)
    triangles = triangulate(corners, np.repeat(starts, n_triangles) + steps, np.full_like(steps, 3))
    triangles[steps % 2 == 1] = triangles[steps % 2 == 1, ::-1]  # Every other one of a strip is wound backwards.
    return np.concatenate([fans, triangles])


def between(bounds: np.ndarray, corners: np.ndarray) -> Cells:
    """The cells whose corners lie between each of `bounds` and the next."""
    starts, counts = bounds[:-1].astype(np.int64), np.diff(bounds.astype(np.int64))
    if len(starts) and (starts[0] < 0 or counts.min() < 0 or not bounds[-1] <= len(corners)):
        raise damaged("the cells' offsets do not match their corners")
    return corners, starts, counts


class _Cursor:
    """A place in the file. Binary arrays must be stepped over, since any keyword may occur in them by chance."""

    def __init__(self, data: bytes, at: int, is_binary: bool) -> None:
        self._data, self._at, self._is_binary = data, at, is_binary

    def sections(self) -> Iterator[tuple[str, Any]]:
        """Each section's keyword and content, up to the attributes."""
        while (section := _SECTION.search(self._data, self._at)) and not section[1].upper().endswith(b"DATA"):
            keyword, count, self._at = section[1].decode().upper(), int(section[2]), section.end()
            check_size(*((count, 0) if keyword == "POINTS" else (0, count)))
            if keyword == "POINTS":
                yield keyword, self._array(3 * count, section[3]).reshape(-1, 3)
            elif keyword == "CELL_TYPES":
                yield keyword, self._array(count, b"int")
            else:
                yield keyword, self._cells(count, int(section[3]))

    def _cells(self, count: int, n_values: int) -> Cells:
        if _ARRAY.match(self._data, self._at):  # From version 5 on.
            return between(self._named_array(count), self._named_array(n_values))
        values = self._array(n_values, b"int")
        starts, _ = record_starts(values, 0, count, [True])
        return values, starts + 1, values[starts].astype(np.int64)

    def _named_array(self, count: int) -> np.ndarray:
        name = _ARRAY.match(self._data, self._at)
        if name is None:
            raise cut_short()
        self._at = name.end()
        return self._array(count, name[1])

    def _array(self, count: int, kind: bytes) -> np.ndarray:
        start = self._at
        if self._is_binary:
            dtype = np.dtype(_TYPES[kind.decode().lower()])
            self._at += count * dtype.itemsize
            if self._at > len(self._data):
                raise cut_short()
            return np.frombuffer(self._data, dtype, count, start).astype(dtype.newbyteorder("="))
        keyword = _KEYWORD.search(self._data, start - 1)
        self._at = keyword.start() if keyword else len(self._data)
        values = numbers_in(self._data, slice(start, self._at), np.float64)
        if len(values) != count:
            raise cut_short() if len(values) < count else damaged("there are more numbers than the header says")
        return values


def _by_kind(cells: Cells, kinds: np.ndarray) -> dict[str, Cells]:
    """An unstructured grid's cells, as polygonal data would hold them."""
    if (kinds >= _TETRAHEDRON).any():
        raise _volume()
    corners, starts, counts = cells
    chosen = {"POLYGONS": np.isin(kinds, (_TRIANGLE, _POLYGON, _QUAD)), "TRIANGLE_STRIPS": kinds == _STRIP}
    return {keyword: (corners, starts[which], counts[which]) for keyword, which in chosen.items()}


def _volume() -> ScanError:
    return ScanError("the file holds a volume, not a surface", "Extract the skin's surface, and save that.")
