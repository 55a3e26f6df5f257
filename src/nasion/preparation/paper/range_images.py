"""The paper's steps on range images: resampling, smoothing, cropping and the correction of pose.

A range image here has a face's `SHAPE`, with the nose tip in the middle and NaN where there is no surface.
"""

import math

import numpy as np

from nasion.face import NOSE_COL, NOSE_ROW, SHAPE, pixel_positions
from nasion.geometry.filters import local_mean
from nasion.geometry.mesh import grid_triangles, rasterise
from nasion.geometry.rigid import motion, move

CROP_RADIUS_MM = 80.0

_GAUSSIAN_MM = 1.0
# Neighbouring pixels that differ by more are not joined: the one hid whatever lies between them.
_MAX_STEP_MM = 6.0
_SETTLED_DEG = 0.1
_MAX_TURNS = 20


def range_image(matrices: np.ndarray) -> np.ndarray:
    """Interpolate z at whole millimetres of x and y, linearly between neighbours in the (rows, cols, 3) matrices."""
    # The matrices of each scan have another shape, so their triangles are not worth keeping.
    triangles, points = grid_triangles.__wrapped__(matrices.shape[:2]), matrices.reshape(-1, 3)
    a, b, c = np.isfinite(points[:, 2]).take(triangles.T)
    return _rendered(points, triangles.compress(a & b & c, axis=0))


def gaussian_filter(depth: np.ndarray) -> np.ndarray:
    """Smooth the surface, and leave its outline as it is."""
    known = np.isfinite(depth)
    return np.where(known, local_mean(depth, known, _GAUSSIAN_MM), depth)


def crop(depth: np.ndarray) -> np.ndarray:
    """Keep what lies within 80 mm of the nose tip."""
    x, y = pixel_positions()
    return np.where(x**2 + y**2 + depth**2 <= CROP_RADIUS_MM**2, depth, np.float32(np.nan))


def turned(depth: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """The range image of the same surface after the (4, 4) `pose`. What had been hidden becomes a hole."""
    return _rendered(move(_points(depth), pose), _triangles(depth, _MAX_STEP_MM))


def principal_pose(depth: np.ndarray, upright: np.ndarray) -> np.ndarray:
    """Turn the face to its principal axes and sample it evenly again, until it stays put. Returns the (4, 4) pose.

    A PCA does not say which axis is which, so each is named after the nearest row of the (3, 3) `upright`.
    """
    points, triangles, pose = _points(depth), _triangles(depth, math.inf), np.eye(4)
    x, y = pixel_positions()
    for _ in range(_MAX_TURNS):
        known = np.isfinite(depth)
        _, axes = np.linalg.eigh(np.cov([x[known], y[known], depth[known]]))
        turn = nearest_axes(axes.T, upright @ pose[:3, :3].T)
        pose = motion(turn, np.zeros(3)) @ pose
        if np.trace(turn) > 1 + 2 * math.cos(math.radians(_SETTLED_DEG)):
            break
        depth = _rendered(move(points, pose), triangles)
    return pose


def nearest_axes(axes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The rotation whose rows are the three orthogonal `axes` or their opposites, in the order nearest to `wanted`."""
    z = axes[np.abs(axes @ wanted[2]).argmax()]
    y = axes[(np.abs(axes @ wanted[1]) - np.abs(axes @ z)).argmax()]
    y, z = y * math.copysign(1, y @ wanted[1]), z * math.copysign(1, z @ wanted[2])
    return np.array([np.cross(y, z), y, z])


def _points(depth: np.ndarray) -> np.ndarray:
    return np.dstack([*pixel_positions(), depth]).reshape(-1, 3)


def _triangles(depth: np.ndarray, max_step_mm: float) -> np.ndarray:
    triangles = grid_triangles(SHAPE)
    a, b, c = depth.take(triangles.T)
    return triangles.compress(np.maximum(np.abs(a - b), np.abs(b - c)) < max_step_mm, axis=0)


def _rendered(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    x, y, z = points.T
    return rasterise(np.column_stack([NOSE_COL + x, NOSE_ROW - y]), z, triangles, SHAPE)
