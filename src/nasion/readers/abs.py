"""The `.abs` range images of FRGC and ND-2006: a header, then whole planes of flag, x, y and z as text."""

import re

import numpy as np

from nasion.readers.source import Geometry, Source, check_size, cut_short, damaged, unpacked
from nasion.readers.text import WORD, read_lines

_HEADER = re.compile(rb"(\d+)\s+rows\s+(\d+)\s+columns\s+pixels[^\r\n]*", re.IGNORECASE)
_FILLER = -999999
# FRGC's faces are over a metre from the scanner, which is the origin. A nearer scan was moved by a converter.
_MIN_RANGE_MM = 500


def parse(source: Source) -> Geometry:
    file = unpacked(source.file)
    header = _HEADER.search(file.read(256))
    if header is None:
        raise damaged("the file does not begin with its numbers of rows and columns")
    rows, cols = map(int, header.groups())
    check_size(rows * cols)
    file.seek(header.end())

    values, n_values = np.empty(4 * rows * cols, np.float32), 0
    for lines in read_lines(file):
        if (lines.values == WORD).any():
            raise damaged("there is something other than a number after the header")
        if n_values + len(lines.values) > len(values):
            raise damaged(f"there are more numbers than {rows} rows and {cols} columns need")
        values[n_values : n_values + len(lines.values)] = lines.values
        n_values += len(lines.values)
    if n_values < len(values):
        raise cut_short()

    flag, x, y, z = values.reshape(4, rows, cols)
    z[(flag == 0) | (x == _FILLER) | (y == _FILLER) | (z == _FILLER)] = np.nan
    faces_origin = np.count_nonzero(abs(z) > _MIN_RANGE_MM) > np.count_nonzero(abs(z) <= _MIN_RANGE_MM)
    return Geometry(np.stack([x, y, z], axis=2), scale=1.0, sensor=np.zeros(3) if faces_origin else None)
