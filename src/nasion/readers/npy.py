"""NumPy's `.npy`: a cloud, a grid of points or a depth image. Pickled objects are refused unread."""

import math
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy_format

from nasion.errors import ScanError
from nasion.readers.camera import companions as companions
from nasion.readers.camera import depth_image
from nasion.readers.source import Depths, Geometry, Source, check_size, damaged, read_array

# Colours and normals may follow x, y and z. An array with more columns than this is an image.
_MAX_COLUMNS = 12
_REMEDY = "Save an (n, 3) cloud, a (rows, cols, 3) grid of points or a (rows, cols) depth image."


def parse(source: Source) -> Geometry | Depths:
    major, _ = npy_format.read_magic(source.file)
    read_header = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
    try:
        shape, is_fortran, dtype = read_header(source.file)
    except TokenError:
        raise damaged("the header is damaged") from None
    if dtype.kind not in "fiu" or dtype.itemsize == 1:
        raise ScanError(f"the array holds {dtype} values, not lengths", _REMEDY)
    check_size(math.prod(side for side in shape if not 0 < side <= _MAX_COLUMNS))
    array = read_array(source.file, dtype, math.prod(shape)).reshape(shape, order="F" if is_fortran else "C")
    return from_array(array, source)


def from_array(array: np.ndarray, source: Source) -> Geometry | Depths:
    """The cloud, grid of points or depth image that an array's shape says it is."""
    if array.ndim > 2:
        array = np.squeeze(array)
    match array.shape:
        case (_, _, channels) if 3 <= channels <= _MAX_COLUMNS:
            return Geometry(array[..., :3])
        case (_, cols) if 3 <= cols <= _MAX_COLUMNS:
            return Geometry(array[:, :3])
        case (3, _):
            return Geometry(array.T)
        case (rows, cols) if min(rows, cols) > _MAX_COLUMNS:
            return depth_image(array, source)
    raise ScanError(f"the array has shape {array.shape}", _REMEDY)
