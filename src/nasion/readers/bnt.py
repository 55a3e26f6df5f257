"""Bosphorus's `.bnt` range images: a header, then whole planes of x, y, z, u and v, bottom row first."""

import numpy as np

from nasion.readers.source import Geometry, Source, check_size, damaged, read_array

_HEADER = np.dtype([("rows", "<u2"), ("cols", "<u2"), ("background", "<f8"), ("name_bytes", "<u2")])


def parse(source: Source) -> Geometry:
    rows, cols, background, name_bytes = read_array(source.file, _HEADER, 1).item()
    source.file.read(name_bytes)
    n_points, n_spare = divmod(read_array(source.file, "<u4", 1).item(), 5)
    if n_spare:
        raise damaged("the values do not make five planes")
    check_size(n_points)
    planes = read_array(source.file, "<f8", 5 * n_points).reshape(5, n_points)[:3]
    points = np.where(planes == background, np.nan, planes).T
    return Geometry(points.reshape(rows, cols, 3)[::-1] if n_points == rows * cols else points, scale=1.0)
