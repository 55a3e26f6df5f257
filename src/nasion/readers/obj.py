"""Wavefront OBJ: the `v` and `f` lines of every group. Materials and textures are never opened."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from nasion.readers.mesh import concatenate, triangulate
from nasion.readers.source import Geometry, Source
from nasion.readers.text import Syntax, read_lines


def parse(source: Source) -> Geometry:
    return concatenate(_blocks(source.file))


def _blocks(file: BinaryIO) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    n_points = 0
    for lines in read_lines(file, Syntax(tails="/", rewrite=_plain)):
        is_point = lines.begin_with("v")
        faces = lines[lines.begin_with("f")]
        corners = lines.values - 1
        if len(faces) and (backwards := lines.values < 0).any():
            # A negative index counts back from the latest point.
            n_before = np.repeat(n_points + np.cumsum(is_point), lines.counts)
            corners = np.where(backwards, n_before + lines.values, corners)
        points = lines[is_point].points((1, 2, 3))
        n_points += len(points)
        yield points, triangulate(corners, faces.starts + 1, faces.counts - 1)


def _plain(text: str) -> str:
    """Join continued lines, and undo the decimal commas of exporters that follow the locale."""
    if "\\" in text:
        text = re.sub(r"#.*|\\\n", " ", text)  # A comment may end in a backslash and is not continued.
    return text.replace(",", ".")
