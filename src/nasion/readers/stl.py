"""STL, binary or text. It repeats a point for each of its triangles, so the corners are welded."""

from typing import BinaryIO

import numpy as np

from nasion.readers.mesh import NO_POINTS, weld
from nasion.readers.source import Geometry, Source, as_bytewise_text, bytes_left, check_size, cut_short, read_array
from nasion.readers.text import read_lines

_HEADER_BYTES = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_FACETS_A_BLOCK = 1 << 16


def parse(source: Source) -> Geometry:
    # A binary file may begin with anything, a byte-order mark included, but it has an exact size.
    n_bytes, n_facets = bytes_left(source.file), int.from_bytes(source.file.read(_HEADER_BYTES)[-4:], "little")
    source.file.seek(0)
    file = source.file if n_bytes == _HEADER_BYTES + n_facets * _FACET.itemsize else as_bytewise_text(source.file)
    header = file.read(_HEADER_BYTES)
    # A binary file may begin with "solid" too, but its count of facets ends in a byte that text never holds.
    is_text = b"solid" in header.lower() and header[-1] >= ord("\t")
    points, index = _text(file) if is_text else _binary(file, header)
    return Geometry(points, index.reshape(-1, 3))


def _binary(file: BinaryIO, header: bytes) -> tuple[np.ndarray, np.ndarray]:
    n_facets = int.from_bytes(header[-4:], "little")
    check_size(0, n_facets)
    if n_facets * _FACET.itemsize > bytes_left(file):
        raise cut_short()
    sizes = (min(_FACETS_A_BLOCK, n_facets - first) for first in range(0, n_facets, _FACETS_A_BLOCK))
    return weld((read_array(file, _FACET, size)["corners"] for size in sizes), 3 * n_facets)


def _text(file: BinaryIO) -> tuple[np.ndarray, np.ndarray]:
    file.seek(0)
    blocks, n_corners, is_open = [NO_POINTS], 0, True
    for lines in read_lines(file):
        blocks.append(lines[lines.begin_with("vertex")].points((1, 2, 3)))
        n_corners += len(blocks[-1])
        check_size(0, n_corners // 3)
        is_open = is_open and not lines.begin_with("endsolid").any()
    if is_open or n_corners % 3:
        raise cut_short()
    return weld(blocks, n_corners)
