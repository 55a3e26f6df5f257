"""Keeping only the skin of a mesh that has other surfaces under it, as a head from CT or MRI has."""

import copy

import numpy as np

from nasion.geometry.mesh import rasterise
from nasion.geometry.rigid import move
from nasion.scan import Scan

# The head is seen from the front, at a pixel a millimetre, as far as this from its nose.
_REACH_MM = 130
_SHAPE = (2 * _REACH_MM + 1,) * 2
_HIDDEN_MM, _DEEPEST_MM = 0.5, 30.0
# Eyeballs, teeth and the inside of the nose lie under less of a face than this, and so does what a mask hides.
_MIN_SHARE_LAYERED = 0.7
_FACE_RADII_MM = (55, 75)


def skin_of(scan: Scan, scan_to_face: np.ndarray) -> Scan | None:
    """The scan without what its face hides from the front, or None unless most of the face has a second layer."""
    if scan.triangles is None:
        return None
    points = move(scan.points, scan_to_face)
    pixels, heights = points[:, :2] + np.float32(_REACH_MM), np.ascontiguousarray(points[:, 2])
    is_near = np.einsum("ij,ij->i", points, points) < (_REACH_MM - 1) ** 2
    front = rasterise(pixels, heights, _among(scan.triangles, is_near), _SHAPE)

    # On a slope, a vertex of the skin lies no lower than the lowest of the four pixels around it.
    lowest = np.minimum(np.minimum(front[:-1, :-1], front[1:, :-1]), np.minimum(front[:-1, 1:], front[1:, 1:]))
    cols, rows = pixels.compress(is_near, axis=0).astype(np.intp).T
    is_hidden = np.zeros_like(is_near)
    is_hidden[is_near] = heights[is_near] < lowest[rows, cols] - _HIDDEN_MM

    gaps = front - rasterise(pixels, heights, _among(scan.triangles, is_hidden), _SHAPE)
    y, x = np.ogrid[-_REACH_MM : _REACH_MM + 1, -_REACH_MM : _REACH_MM + 1]
    is_face = np.isfinite(front) & ((x / _FACE_RADII_MM[0]) ** 2 + (y / _FACE_RADII_MM[1]) ** 2 < 1)
    if np.count_nonzero(gaps[is_face] < _DEEPEST_MM) <= _MIN_SHARE_LAYERED * np.count_nonzero(is_face):
        return None
    return _part(scan, scan.triangles, is_near & ~is_hidden)


def _among(triangles: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    corners = is_kept.take(triangles)
    return triangles.compress(corners[:, 0] & corners[:, 1] & corners[:, 2], axis=0)


def _part(scan: Scan, triangles: np.ndarray, is_kept: np.ndarray) -> Scan:
    part = copy.copy(scan)
    part.points, part.grid = scan.points[is_kept], None
    part.triangles = (np.cumsum(is_kept, dtype=np.int32) - 1)[_among(triangles, is_kept)]
    return part
