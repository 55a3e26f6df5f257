"""A face as the images that a network takes: depth, normals and the measured mask, at any size."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nasion.errors import NasionError
from nasion.face import NOSE_COL, NOSE_ROW, Face
from nasion.preparation import prepare
from nasion.readers import ScanLike
from nasion.runtime.parallel import one_blas_thread

SIZE = 128
MIN_SIZE, MAX_SIZE = 8, 1024
# The side of the square that an image shows: the whole height of a face's range image.
EXTENT_MM = 2 * NOSE_ROW


class FaceImages(NamedTuple):
    """A frontal view of `EXTENT_MM` square, with the nose tip in the middle and row 0 at the top.

    Attributes
    ----------
    depth : (size, size) float32
        z in mm, 0 at the nose tip and negative behind it. What was not measured is filled in.
    normals : (size, size, 3) float16, unit vectors: x to the viewer's right, y up, z towards the viewer
    measured : (size, size) bool, where the other two are the skin as measured
    """

    depth: np.ndarray
    normals: np.ndarray
    measured: np.ndarray


@one_blas_thread()
def face_images(scan: ScanLike | Face, *, size: int = SIZE) -> FaceImages:
    """The depth, normals and mask of a scan or a prepared face, exactly as `export` writes them.

    Raises
    ------
    ScanError
        If the scan cannot be read or shows no face.
    """
    check_size(size)
    face = scan if isinstance(scan, Face) else prepare(scan)
    (down, slope_down, _), (across, slope_across, in_view) = _filters(size, NOSE_ROW), _filters(size, NOSE_COL)
    columns = face.depth @ across.T
    x, y = -(down @ face.depth) @ slope_across.T, slope_down @ columns
    z = 1 / np.sqrt(1 + x * x + y * y)
    normals = np.stack([x * z, y * z, z], axis=-1).astype(np.float16)
    measured = (down @ face.measured.astype(np.float32) @ across.T > 0.5) & in_view
    return FaceImages(down @ columns, normals, measured)


def check_size(size: int) -> None:
    """Raise NasionError unless images can have this many pixels a side."""
    if not isinstance(size, int | np.integer) or not MIN_SIZE <= size <= MAX_SIZE:
        raise NasionError(f"the size is {size!r}", f"Give the pixels along one side, from {MIN_SIZE} to {MAX_SIZE}.")


@lru_cache(maxsize=8)
def _filters(size: int, nose: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along one axis of a range image: matrices that resample it and its slope, and which new pixels lie within it.

    This is bilinear interpolation, widened against aliasing when the image shrinks.
    """
    pixel_mm, old = EXTENT_MM / size, np.arange(-nose, nose + 1)
    new = (np.arange(size) - (size - 1) / 2) * pixel_mm
    weights = np.maximum(1 - np.abs(np.clip(new, -nose, nose)[:, None] - old) / max(pixel_mm, 1), 0)
    weights /= weights.sum(axis=1, keepdims=True)
    slopes = weights @ np.gradient(np.eye(len(old)), axis=0)
    return weights.astype(np.float32), slopes.astype(np.float32), np.abs(new) <= nose
