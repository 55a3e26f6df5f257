"""NumPy's `.npy` files."""

import io

import numpy as np

from nasion.readers.source import Geometry, Source


def parse(source: Source) -> Geometry:
    return Geometry(np.load(io.BytesIO(source.data), allow_pickle=False))
