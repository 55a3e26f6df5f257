"""Keeping only the skin of a head that has other surfaces under it, as one from CT or MRI has.

This is hidden surface removal with a z-buffer, seen from in front of the face.
"""

import copy
import math

import numpy as np

from nasion.geometry.filters import blur, fill_holes, sample
from nasion.geometry.mesh import rasterise
from nasion.geometry.rigid import move
from nasion.scan import Scan

# What is kept lies this near to the nose, and is drawn at a pixel a millimetre.
_REACH_MM = 130
_SHAPE = (2 * _REACH_MM + 1,) * 2
# The face is this ellipse, down to this far behind the nose.
_FACE_RADII_MM, _FACE_DEPTH_MM = np.array([55, 75], np.float32), 80.0
_FACE_AREA_MM2 = math.pi * float(_FACE_RADII_MM.prod())
# A second layer lies between these depths under the skin.
_HIDDEN_MM, _DEEPEST_MM = 0.5, 30.0
# A cloud shows the skin less exactly than a mesh: to this many millimetres, or this share of a cell's side.
_CLOUD_ERROR_MM, _CLOUD_ERROR_IN_CELLS = 1.0, 0.3
# Eyeballs, teeth and the inside of the nose lie under less of a face than this, and so does what a mask hides.
_MIN_SHARE_LAYERED = 0.7
# A cloud's cells are made large enough to hold this many points, of all layers together.
_POINTS_IN_CELL = 16
_N_FLATTENINGS = 3
# The gap between two layers holds fewer points than this share of either. Noise leaves no such gap.
_MAX_IN_GAP = 0.7
# Nearly every scan has one layer, which this many of its points or triangles are enough to show.
_N_SAMPLED = 5_000


def skin_of(scan: Scan, scan_to_face: np.ndarray) -> Scan | None:
    """The front of the head without what it hides, or None unless most of the face has a second layer."""
    if scan.sensor is not None or scan.grid is not None:  # A sensor sees one layer.
        return None
    if scan.triangles is None:
        is_skin = _skin_of_cloud(scan.points, scan_to_face)
    else:
        is_skin = _skin_of_mesh(scan.points, scan.triangles, scan_to_face)
    if is_skin is None:
        return None
    skin = copy.copy(scan)
    skin.points = scan.points[is_skin]
    if scan.triangles is not None:
        skin.triangles = (np.cumsum(is_skin, dtype=np.int32) - 1)[_among(scan.triangles, is_skin)]
    return skin


def _skin_of_mesh(points: np.ndarray, triangles: np.ndarray, scan_to_face: np.ndarray) -> np.ndarray | None:
    if _times_covered(points, triangles, scan_to_face) < 2 * _MIN_SHARE_LAYERED:
        return None
    points = move(points, scan_to_face)
    pixels, heights, is_near = points[:, :2] + np.float32(_REACH_MM), points[:, 2], _is_near(points)
    front = rasterise(pixels, heights, _among(triangles, is_near), _SHAPE)

    # On a slope, a vertex of the skin lies no lower than the lowest of the four pixels around it.
    lowest = np.minimum(np.minimum(front[:-1, :-1], front[1:, :-1]), np.minimum(front[:-1, 1:], front[1:, 1:]))
    cols, rows = pixels[is_near].astype(np.intp).T
    is_hidden = np.zeros_like(is_near)
    is_hidden[is_near] = heights[is_near] < lowest[rows, cols] - _HIDDEN_MM

    gaps = front - rasterise(pixels, heights, _among(triangles, is_hidden), _SHAPE)
    is_face = np.isfinite(front) & _is_in_face(np.dstack([*(np.indices(_SHAPE)[::-1] - _REACH_MM), front]))
    is_layered = np.count_nonzero(gaps[is_face] < _DEEPEST_MM) > _MIN_SHARE_LAYERED * np.count_nonzero(is_face)
    return is_near & ~is_hidden if is_layered else None


def _times_covered(points: np.ndarray, triangles: np.ndarray, scan_to_face: np.ndarray) -> float:
    """About how many layers of triangles cover the face."""
    step = len(triangles) // _N_SAMPLED + 1
    a, b, c = move(points.take(triangles[::step].T, axis=0), scan_to_face)
    areas = np.abs((b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]) / 2
    return step * float(areas[_is_in_face((a + b + c) / 3)].sum()) / _FACE_AREA_MM2


def _skin_of_cloud(points: np.ndarray, scan_to_face: np.ndarray) -> np.ndarray | None:
    step = len(points) // _N_SAMPLED + 1
    n_in_face = step * np.count_nonzero(_is_in_face(move(points[::step], scan_to_face)))
    some = move(points[:: n_in_face // (2 * _N_SAMPLED) + 1], scan_to_face)
    if not _is_layered(some.compress(_is_in_face(some), axis=0)):
        return None
    points = move(points, scan_to_face)
    is_skin = _is_near(points)
    depths, _ = _depths_under_skin(points[is_skin])
    is_skin[is_skin] = depths < 1
    return is_skin


def _is_layered(face: np.ndarray) -> bool:
    """Whether most of the cells have points well under the skin, and there is a gap above those, unlike in noise."""
    if len(face) < 50 * _POINTS_IN_CELL:
        return False
    depths, cells = _depths_under_skin(face)
    n_on_skin, n_in_gap, n_under = np.histogram(depths, [1e-3, 0.75, 1.5, np.inf])[0]
    n_cells, n_layered = (np.count_nonzero(np.bincount(some)) for some in (cells, cells[depths > 1.5]))
    return bool(n_layered > _MIN_SHARE_LAYERED * n_cells and n_in_gap < _MAX_IN_GAP * min(n_on_skin, n_under))


def _depths_under_skin(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each point lies under the foremost in its cell, over the cloud's error, and that cell."""
    n_in_face = max(int(np.count_nonzero(_is_in_face(points))), 1)
    cell_mm = max(math.sqrt(_POINTS_IN_CELL * _FACE_AREA_MM2 / n_in_face), 1.5)
    side = int(2 * _REACH_MM / cell_mm) + 4
    cols, rows = ((points[:, axis] + _REACH_MM) / np.float32(cell_mm) + 1 for axis in (0, 1))
    cells, heights = np.rint(rows).astype(np.intp) * side + np.rint(cols).astype(np.intp), points[:, 2]
    # The skin's own slope is taken out first.
    for _ in range(_N_FLATTENINGS):
        front = _greatest(heights, cells, side * side).reshape(side, side)
        heights = heights - sample(blur(fill_holes(front), 0.6), rows, cols)
    error_mm = max(_CLOUD_ERROR_MM, _CLOUD_ERROR_IN_CELLS * cell_mm)
    return (_greatest(heights, cells, side * side)[cells] - heights) / error_mm, cells


def _greatest(values: np.ndarray, cells: np.ndarray, n_cells: int) -> np.ndarray:
    greatest = np.full(n_cells, -np.inf, np.float32)
    np.maximum.at(greatest, cells, values)
    return greatest


def _is_near(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points) < (_REACH_MM - 1) ** 2


def _is_in_face(points: np.ndarray) -> np.ndarray:
    x, y, z = np.moveaxis(points, -1, 0)
    return ((x / _FACE_RADII_MM[0]) ** 2 + (y / _FACE_RADII_MM[1]) ** 2 < 1) & (np.abs(z) < _FACE_DEPTH_MM)


def _among(triangles: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    corners = is_kept.take(triangles)
    return triangles.compress(corners[:, 0] & corners[:, 1] & corners[:, 2], axis=0)
