"""Spotting heads in a depth image, by comparing each pixel's depth with those on rings around it.

A head is round, and stands clear of what is behind it. One in a hood or on a pillow does not, but shows a nose.
A ring's radius is in millimetres, so distance does not matter, and the image may lie on its side. The limits were
tuned on simulated rooms. They are loose, since they only have to spare the real search most of a room.
"""

import math

import numpy as np

from nasion.geometry.voxels import voxel_means
from nasion.runtime.jit import kernel
from nasion.scan.depth import DepthImage

# Where the points are further apart than this, a face would be too coarse to be of use.
MAX_SPACING_MM = 7.0
# Further off, a camera's noise makes noses on every wall.
_MAX_NOSE_SPACING_MM = 2.75

# The image is shrunk to about this focal length, and then every other pixel is probed.
_FOCAL_PX, _STRIDE = 200.0, 2
# A ring has a pair of opposite probes along each of these.
_DIRECTIONS = tuple((math.sin(k * math.pi / 4), math.cos(k * math.pi / 4)) for k in range(4))
# A probe that is further than this from the pixel's depth is on something else.
_SAME_SURFACE_MM = 75.0

# Two rings that stay on a head, and one that clears it.
_INNER_MM, _OUTER_MM, _CLEAR_RING_MM = 20.0, 48.0, 135.0
# On a head, the inner ring stands 12 mm or more out of the outer one. A nose's tip stands 17 mm out of the inner one.
_MIN_CURVE_MM, _MIN_CURVE_AT_NOSE_MM, _MIN_NOSE_MM = 7.0, 10.0, 5.0
# The edge of a thing leaves four of the last ring's eight probes this far behind it, and a head six or more.
_CLEAR_MM, _MIN_CLEAR = 55.0, 5.75
# Noise lets single pixels pass, so this much of the surface in a cube must.
_CUBE_MM, _MIN_AREA_MM2, _MIN_PIXELS = 50.0, 150.0, 3


def round_in_image(image: DepthImage) -> np.ndarray:
    """(n, 3) points that may be on a head, a few centimetres apart, nearest first."""
    focal = min(image.camera.fx, image.camera.fy)
    small = image.shrunk(max(round(focal / _FOCAL_PX), 1))
    points, grid = small.unproject((slice(None, None, _STRIDE),) * 2, between_mm=(0, MAX_SPACING_MM * focal))
    fx, fy, passes = small.camera.fx, small.camera.fy, np.zeros(len(points), bool)
    _probe(small.steps, fx, fy, _MAX_NOSE_SPACING_MM * focal, grid, passes)
    means, counts = voxel_means(points.compress(passes, axis=0), _CUBE_MM)
    areas_mm2 = counts * (_STRIDE * means[:, 2]) ** 2 / (fx * fy)
    means = means[(areas_mm2 > _MIN_AREA_MM2) & (counts >= _MIN_PIXELS)]
    return means[np.argsort(means[:, 2])]


@kernel
def _probe(
    depths: np.ndarray, fx: float, fy: float, nose_range_mm: float, grid: np.ndarray, passes: np.ndarray
) -> None:
    """Test each measured pixel of the `grid`."""
    for i in range(grid.shape[0]):
        for j in range(grid.shape[1]):
            if grid[i, j] < 0:
                continue
            row, col = i * _STRIDE, j * _STRIDE
            z = depths[row, col]
            down, across = fy / z, fx / z
            level, curve = _curve(depths, row, col, down, across)
            if curve > _MIN_CURVE_MM:
                is_nose = z < nose_range_mm and level - z > _MIN_NOSE_MM and curve > _MIN_CURVE_AT_NOSE_MM
                passes[grid[i, j]] = is_nose or _clearance(depths, row, col, down, across, level + curve) >= _MIN_CLEAR


@kernel
def _curve(depths: np.ndarray, row: int, col: int, down: float, across: float) -> tuple[float, float]:
    """The inner ring's depth, and how far the outer one lies behind it. Zeros unless it does so in every direction."""
    z, level, curve, n_missed = depths[row, col], 0.0, 0.0, 0
    for sine, cosine in _DIRECTIONS:
        inner = _between(_pair(depths, row, col, _INNER_MM * down * sine, _INNER_MM * across * cosine), z)
        outer = _between(_pair(depths, row, col, _OUTER_MM * down * sine, _OUTER_MM * across * cosine), z)
        n_missed += math.isnan(inner + outer)
        if outer < inner or n_missed > 1:
            return 0.0, 0.0
        if outer >= inner:
            level, curve = level + inner, curve + outer - inner
    return level / (4 - n_missed), curve / (4 - n_missed)


@kernel
def _clearance(depths: np.ndarray, row: int, col: int, down: float, across: float, level: float) -> float:
    """How many probes pass behind a depth. One that cannot tell, out of view or hidden, counts for less."""
    clear = 0.0
    for sine, cosine in _DIRECTIONS:
        for depth in _pair(depths, row, col, _CLEAR_RING_MM * down * sine, _CLEAR_RING_MM * across * cosine):
            clear += 0.75 if math.isnan(depth) else (depth > level + _CLEAR_MM) + 0.5 * (depth < level - _CLEAR_MM)
    return clear


@kernel
def _between(pair: tuple[float, float], z: float) -> float:
    """The depth half way between two probes of a plane, their harmonic mean. NaN if one is on another surface."""
    a, b = pair
    return 2 * a * b / (a + b) if abs(a - z) < _SAME_SURFACE_MM and abs(b - z) < _SAME_SURFACE_MM else math.nan


@kernel
def _pair(depths: np.ndarray, row: int, col: int, down: float, across: float) -> tuple[float, float]:
    """The depths at an offset to either side of a pixel: NaN out of view."""
    rows, cols = int(down + math.copysign(0.5, down)), int(across + math.copysign(0.5, across))
    return _at(depths, row + rows, col + cols), _at(depths, row - rows, col - cols)


@kernel
def _at(depths: np.ndarray, row: int, col: int) -> float:
    is_in_view = 0 <= row < depths.shape[0] and 0 <= col < depths.shape[1]
    return depths[np.uint64(row), np.uint64(col)] if is_in_view else math.nan
