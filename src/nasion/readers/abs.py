"""The `.abs` range images of FRGC and ND-2006: a header, then whole planes of flag, x, y and z as text."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from nasion.readers.gzipped import unpacked
from nasion.readers.source import Geometry, Source, check_limit, check_size, cut_short, damaged
from nasion.readers.text import PLAIN, WORD, tokenize

_HEADER = re.compile(rb"(\d+)\s+rows\s+(\d+)\s+columns\s+pixels[^\r\n]*", re.IGNORECASE)
_FILLER = -999999
# FRGC's faces are over a metre from the scanner, which is the origin. A nearer scan was moved by a converter.
_MIN_RANGE_MM = 500
# A plane is one line of several megabytes. Blocks of this size stay in the processor's cache.
_BLOCK_BYTES = 1 << 18
_MAX_NUMBER_BYTES = 1000
_IN_A_NUMBER = bytes(range(ord("!"), 256))


def parse(source: Source) -> Geometry:
    blocks = unpacked(source.file, _BLOCK_BYTES)
    first = next(blocks, b"")
    header = _HEADER.search(first[:256])
    if header is None:
        raise damaged("the file does not begin with its numbers of rows and columns")
    rows, cols = map(int, header.groups())
    check_size(rows * cols)

    values, n_values = np.empty(4 * rows * cols, np.float32), 0
    for numbers in _numbers(chain([first[header.end() :]], blocks)):
        if (numbers == WORD).any():
            raise damaged("there is something other than a number after the header")
        if n_values + len(numbers) > len(values):
            raise damaged(f"there are more numbers than {rows} rows and {cols} columns need")
        values[n_values : n_values + len(numbers)] = numbers
        n_values += len(numbers)
    if n_values < len(values):
        raise cut_short()

    flag, x, y, z = values.reshape(4, rows, cols)
    z[(flag == 0) | (x == _FILLER) | (y == _FILLER) | (z == _FILLER)] = np.nan
    faces_origin = np.count_nonzero(abs(z) > _MIN_RANGE_MM) > np.count_nonzero(abs(z) <= _MIN_RANGE_MM)
    return Geometry(np.stack([x, y, z], axis=2), scale=1.0, sensor=np.zeros(3) if faces_origin else None)


def _numbers(blocks: Iterable[bytes]) -> Iterator[np.ndarray]:
    """The numbers in blocks of text. One that a block cuts in two goes with the next."""
    rest = b""
    for block in chain(blocks, [b"\n"]):
        text = rest + block
        whole = text.rstrip(_IN_A_NUMBER)
        rest = text[len(whole) :]
        check_limit(len(rest), _MAX_NUMBER_BYTES, "characters in a number")
        yield tokenize(whole, PLAIN)[0].values
