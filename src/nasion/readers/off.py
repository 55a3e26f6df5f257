"""Geomview's OFF as text, with or without colours, normals and texture coordinates."""

import re
from collections.abc import Iterator

import numpy as np

from nasion.errors import ScanError
from nasion.readers.mesh import NO_POINTS, NO_TRIANGLES, concatenate, triangulate
from nasion.readers.source import Geometry, Source, check_size, damaged
from nasion.readers.text import DECIMAL_COMMAS, Records, read_lines

_GAP = rb"(?:\s++|#[^\r\n]*+)*+"
# ModelNet's files have no space between the keyword and the counts.
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?%b(?:(?:ST)?C?N?OFF)?%b(\d+)\s+(\d+)[^\r\n]*" % (_GAP, _GAP), re.IGNORECASE)
_MAX_HEADER_BYTES = 1 << 16


def parse(source: Source) -> Geometry:
    start = source.file.read(_MAX_HEADER_BYTES)
    header = _HEADER.match(start)
    if header is None and re.search(rb"OFF\s+BINARY|[4n]OFF", start):
        raise ScanError("the file is binary OFF, or not in three dimensions", "Export it as text, or as PLY.")
    if header is None:
        raise damaged("the file does not begin with OFF and its numbers of points and faces")
    n_points, n_faces = map(int, header.groups())
    check_size(n_points, n_faces)
    source.file.seek(header.end())
    return concatenate(_blocks(Records(read_lines(source.file, DECIMAL_COMMAS)), n_points, n_faces))


def _blocks(records: Records, n_points: int, n_faces: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for lines in records.take(n_points):
        yield lines.points((0, 1, 2)), NO_TRIANGLES
    for lines in records.take(n_faces):
        counts = lines.column(0)
        lines.require((counts >= 0) & (counts < lines.counts), "has too few numbers")
        yield NO_POINTS, triangulate(lines.values, lines.starts + 1, counts.astype(np.int64))
