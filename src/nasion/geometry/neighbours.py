"""Who is near whom in a point cloud, and what that says about its surface."""

import math
from typing import NamedTuple

import numpy as np

from nasion.runtime.jit import kernel

_MAX_CELLS_ALONG_X = 1 << 14
# Which of the 3 x 3 rows is a point's own. A plain integer would compile `_cell` a second time, for that one value.
_OWN_ROW = np.int64(4)


class Neighbours(NamedTuple):
    """The neighbours of query `i` are `indices[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray
    indices: np.ndarray


def within(points: np.ndarray, queries: np.ndarray, radius_mm: float) -> Neighbours:
    """Find the (n, 3) `points` closer than `radius_mm` to each of the (m, 3) `queries`, by spatial hashing.

    SciPy's `KDTree` takes over three times as long, which would add an eighth to preparing a scan.
    """
    points, queries = np.ascontiguousarray(points, np.float32), np.ascontiguousarray(queries, np.float32)
    n_rows = max(1 << 15, 1 << len(points).bit_length())
    cell_starts = np.zeros(n_rows + _MAX_CELLS_ALONG_X + 3, np.uint32)
    order = np.empty(len(points), np.int32)
    _sort_into_cells(points, 1 / radius_mm, n_rows, cell_starts, order)
    starts = np.zeros(len(queries) + 1, np.int64)
    indices = np.empty(max(32 * len(queries), 1 << 18), np.uint32)
    in_order = points.take(order, axis=0)
    while not _search(in_order, order, cell_starts, n_rows, queries, float(radius_mm), starts, indices):
        indices = np.empty(4 * len(indices), np.uint32)
    return Neighbours(starts, indices[: starts[-1]])


def local_means(points: np.ndarray, weights: np.ndarray, near: Neighbours) -> np.ndarray:
    """The weighted mean of each query's neighbours among the (n, 3) float32 `points`."""
    means = np.empty((len(near.starts) - 1, 3), np.float32)
    _local_means(points, weights, near.starts, near.indices, means)
    return means


def greatest(values: np.ndarray, near: Neighbours) -> np.ndarray:
    """The greatest of the (n,) float32 `values` among each query's neighbours, or minus infinity if it has none."""
    found = np.empty(len(near.starts) - 1, np.float32)
    _greatest(values, near.starts, near.indices, found)
    return found


def plane_normals(points: np.ndarray, weights: np.ndarray, near: Neighbours) -> np.ndarray:
    """The unit normal, of either sign, of the plane through each point's neighbours; zero if they lie on a line."""
    normals = np.zeros_like(points)
    _plane_normals(points, weights, local_means(points, weights, near), near.starts, near.indices, normals)
    return normals


@kernel
def _cell(point: np.ndarray, per_mm: float, n_rows: int, row: int | np.int64) -> int | np.int64:
    """Hash one of the 3 x 3 rows of cells around a point by y and z, and keep its cells along x side by side."""
    x = min(max(point[0] * per_mm + _MAX_CELLS_ALONG_X // 2, 1), _MAX_CELLS_ALONG_X)
    y, z = math.floor(point[1] * per_mm) + row // 3 - 1, math.floor(point[2] * per_mm) + row % 3 - 1
    return ((131 * y + 8779 * z) & (n_rows - 1)) + int(x)


@kernel
def _sort_into_cells(points: np.ndarray, per_mm: float, n_rows: int, starts: np.ndarray, order: np.ndarray) -> None:
    for i in range(len(points)):
        starts[_cell(points[i], per_mm, n_rows, _OWN_ROW)] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for i in range(len(points)):
        own = _cell(points[i], per_mm, n_rows, _OWN_ROW)
        starts[own] -= 1
        order[starts[own]] = i


@kernel
def _search(
    points: np.ndarray,
    order: np.ndarray,
    cell_starts: np.ndarray,
    n_rows: int,
    queries: np.ndarray,
    radius: float,
    starts: np.ndarray,
    indices: np.ndarray,
) -> bool:
    """Returns False if `indices` is too short."""
    n, limit = 0, np.float32(radius * radius)
    for i in range(len(queries)):
        x, y, z = queries[i, 0], queries[i, 1], queries[i, 2]
        for row in range(9):
            cell = _cell(queries[i], 1 / radius, n_rows, row)
            first, last = cell_starts[cell - 1], cell_starts[cell + 2]
            if n + last - first > len(indices):
                return False
            for j in range(first, last):
                dx, dy, dz = points[j, 0] - x, points[j, 1] - y, points[j, 2] - z
                # Writing always and counting only the hits spares the processor a branch it cannot predict.
                indices[np.uint64(n)] = order[j]
                n += dx * dx + dy * dy + dz * dz < limit
        starts[i + 1] = n
    return True


@kernel
def _local_means(
    points: np.ndarray, weights: np.ndarray, starts: np.ndarray, indices: np.ndarray, means: np.ndarray
) -> None:
    for i in range(len(means)):
        x = y = z = total = 0.0
        for j in indices[starts[i] : starts[i + 1]]:
            weight = float(weights[j])
            x, y, z = x + weight * points[j, 0], y + weight * points[j, 1], z + weight * points[j, 2]
            total += weight
        means[i, 0], means[i, 1], means[i, 2] = x / total, y / total, z / total


@kernel
def _greatest(values: np.ndarray, starts: np.ndarray, indices: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(found)):
        most = np.float32(-np.inf)
        for j in indices[starts[i] : starts[i + 1]]:
            most = max(most, values[j])
        found[i] = most


@kernel
def _plane_normals(
    points: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    normals: np.ndarray,
) -> None:
    for i in range(len(points)):
        xx = xy = xz = yy = yz = zz = 0.0
        for j in indices[starts[i] : starts[i + 1]]:
            x, y, z = points[j, 0] - means[i, 0], points[j, 1] - means[i, 1], points[j, 2] - means[i, 2]
            w = weights[j]
            xx, xy, xz = xx + w * x * x, xy + w * x * y, xz + w * x * z
            yy, yz, zz = yy + w * y * y, yz + w * y * z, zz + w * z * z
        # The scatter's adjugate has the normal as its leading eigenvector, which power iteration finds at once.
        a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
        if a + d + f <= 0.01 * (xx + yy + zz) ** 2:
            continue
        u, v, w = (a, b, c) if a >= d and a >= f else (b, d, e) if d >= f else (c, e, f)
        for _ in range(2):
            u, v, w = a * u + b * v + c * w, b * u + d * v + e * w, c * u + e * v + f * w
        length = math.sqrt(u * u + v * v + w * w)
        normals[i, 0], normals[i, 1], normals[i, 2] = u / length, v / length, w / length
