"""From triangle meshes to points and to images."""

import math
from functools import cache

import numpy as np

from nasion.runtime.jit import kernel

# No triangle on a face is this long. Longer ones are walls, or bridge a gap that was never measured.
MAX_EDGE_MM = 40.0
_MAX_ADDED_POINTS = 5_000_000
# Triangles overlap by this share of their size, so that rounding opens no crack between them.
_SEAM = np.float32(1e-4)


def cover_with_points(points: np.ndarray, triangles: np.ndarray | None, spacing_mm: float) -> np.ndarray:
    """Return (n, 3) float32 `points` with more of them on each of the (m, 3) `triangles` larger than `spacing_mm`."""
    if triangles is None:
        return points
    while (n_added := _subdivide(points, triangles, spacing_mm, points[:0])) > _MAX_ADDED_POINTS:
        spacing_mm *= 2
    if n_added == 0:
        return points
    covered = np.empty((len(points) + n_added, 3), np.float32)
    covered[: len(points)] = points
    _subdivide(points, triangles, spacing_mm, covered[len(points) :])
    return covered


@cache
def grid_triangles(shape: tuple[int, int]) -> np.ndarray:
    """(m, 3) int32 triangles over a grid of points that are listed row by row, anticlockwise if row 0 is the top."""
    index = np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def rasterise(pixels: np.ndarray, heights: np.ndarray, triangles: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The greatest height of a mesh above each pixel, as a float32 image with NaN where there is no mesh.

    Parameters
    ----------
    pixels : (n, 2) float, the column and row of each vertex
    heights : (n,) float, interpolated linearly across each triangle
    triangles : (m, 3) int32
    """
    image = np.full(shape, np.nan, np.float32)
    _rasterise(np.ascontiguousarray(pixels, np.float32), np.ascontiguousarray(heights, np.float32), triangles, image)
    return image


@kernel
def _subdivide(points: np.ndarray, triangles: np.ndarray, spacing: float, added: np.ndarray) -> int:
    """Lay a triangular lattice on each triangle, as far as `added` has room, and count its points."""
    n = 0
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ab = ac = bc = np.float32(0)
        for axis in range(3):
            u, v = points[b, axis] - points[a, axis], points[c, axis] - points[a, axis]
            ab, ac, bc = ab + u * u, ac + v * v, bc + (u - v) * (u - v)
        longest = math.sqrt(max(ab, ac, bc))
        if not spacing < longest < MAX_EDGE_MM:
            continue
        steps = int(longest / spacing + 0.5)
        for i in range(steps):
            for j in range(steps - i):
                if n < len(added):
                    along_b, along_c = (i + 1 / 3) / steps, (j + 1 / 3) / steps
                    for axis in range(3):
                        origin = points[a, axis]
                        offset = along_b * (points[b, axis] - origin) + along_c * (points[c, axis] - origin)
                        added[n, axis] = origin + offset
                n += 1
    return n


@kernel
def _rasterise(pixels: np.ndarray, heights: np.ndarray, triangles: np.ndarray, image: np.ndarray) -> None:
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, ay, bx, by, cx, cy = pixels[a, 0], pixels[a, 1], pixels[b, 0], pixels[b, 1], pixels[c, 0], pixels[c, 1]
        left, right = max(0, math.ceil(min(ax, bx, cx))), min(image.shape[1] - 1, int(max(ax, bx, cx)))
        top, bottom = max(0, math.ceil(min(ay, by, cy))), min(image.shape[0] - 1, int(max(ay, by, cy)))
        per_area = np.float32(1) / ((bx - ax) * (cy - ay) - (cx - ax) * (by - ay))
        base, to_b, to_c = heights[a], heights[b] - heights[a], heights[c] - heights[a]
        for row in range(top, bottom + 1):
            line, y = image[row], np.float32(row) - ay
            for col in range(np.uint64(left), np.uint64(max(right + 1, 0))):
                x = np.float32(col) - ax
                u, v = (x * (cy - ay) - (cx - ax) * y) * per_area, ((bx - ax) * y - x * (by - ay)) * per_area
                height = base + u * to_b + v * to_c
                # Writing always spares the processor a branch that it cannot predict.
                shows = (u >= -_SEAM) & (v >= -_SEAM) & (u + v <= 1 + _SEAM) & (not line[col] >= height)
                line[col] = height if shows else line[col]
