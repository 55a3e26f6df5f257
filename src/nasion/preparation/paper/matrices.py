"""A scan as the x, y and z matrices that FRGC stores, and the paper's two filters on them.

The three matrices are one (rows, cols, 3) float32 array, in mm from the nose tip, with NaN where there is no point.
"""

import numpy as np
from scipy import ndimage

from nasion.geometry.mesh import cover_with_points
from nasion.geometry.rigid import move
from nasion.scan import Scan

# Nothing further from the nose tip can reach the range image.
_REACH_MM = 130.0
# A grid that is much finer than the range image is thinned, which bounds the time spent on its holes.
_FINEST_GRID_MM = 0.35
# A cloud's cells are a little wider than its spacing, so that few of them are empty.
_CELL_SPACINGS = 1.25
_SPIKE_WINDOW, _SPIKE_SPREADS = 5, 1.5
_MEAN_WINDOW = 3


def coordinate_matrices(scan: Scan, scan_to_view: np.ndarray, spacing_mm: float) -> np.ndarray:
    """The part of the scanner's own pixel grid around the face. A mesh or a cloud gets a grid as seen along z."""
    points = move(scan.points, scan_to_view)
    is_near = _is_near(points)
    if scan.grid is not None:
        is_shown = (scan.grid >= 0) & is_near[scan.grid]
        (window,) = ndimage.find_objects(is_shown.view(np.uint8))
        step = int(_FINEST_GRID_MM / spacing_mm) + 1
        return np.where(is_shown[window][..., None], points[scan.grid[window]], np.float32(np.nan))[::step, ::step]
    if scan.triangles is None:
        return _front_points(points[is_near], max(_CELL_SPACINGS * spacing_mm, 1))
    points = cover_with_points(points, scan.triangles[is_near[scan.triangles].any(axis=1)], 0.7)
    return _front_points(points[_is_near(points)], 1)


def smooth_spikes(matrices: np.ndarray) -> np.ndarray:
    """Move each outlier, in all three coordinates, to the mean of those of its neighbours that are not outliers.

    The paper gives no rule. Our outlier is further from its neighbours' mean than 1.5 times their own spread about it.
    """
    known = np.isfinite(matrices[..., 0])
    squares = np.einsum("ijk,ijk->ij", matrices, matrices)[..., None]
    moments = _window_means(np.dstack([matrices, squares]), known, _SPIKE_WINDOW, with_centre=False)
    means, variances = moments[..., :3], moments[..., 3] - np.square(moments[..., :3]).sum(axis=2)
    is_spike = np.square(matrices - means).sum(axis=2) > _SPIKE_SPREADS**2 * variances
    return np.where(is_spike[..., None], _window_means(matrices, known & ~is_spike, _SPIKE_WINDOW), matrices)


def mean_filter(matrices: np.ndarray) -> np.ndarray:
    """Move each point to the mean of the 3 x 3 around it. One at an edge stays, or the surface would shrink."""
    known = np.isfinite(matrices[..., 0])
    is_surrounded = ndimage.minimum_filter(known, _MEAN_WINDOW, mode="constant")
    return np.where(is_surrounded[..., None], _window_means(matrices, known, _MEAN_WINDOW), matrices)


def _window_means(values: np.ndarray, known: np.ndarray, size: int, *, with_centre: bool = True) -> np.ndarray:
    """The mean of the `known` (rows, cols, k) values in the square around each pixel, or NaN if there are none."""
    terms = np.dstack([np.where(known[..., None], values, 0), known])
    sums = size**2 * ndimage.uniform_filter(terms, size, mode="constant", axes=(0, 1))
    if not with_centre:
        sums -= terms
    return sums[..., :-1] / np.where(sums[..., -1:] > 0.5, sums[..., -1:], np.nan)


def _front_points(points: np.ndarray, cell_mm: float) -> np.ndarray:
    """A z-buffer: each square cell keeps the one of its (n, 3) points that is nearest to the viewer."""
    cells = np.floor(points[:, :2] / cell_mm).astype(int)
    cells -= cells.min(axis=0)
    front = np.full(cells.max(axis=0) + 1, -np.inf, np.float32)
    np.maximum.at(front, tuple(cells.T), points[:, 2])
    is_front = points[:, 2] == front[tuple(cells.T)]
    matrices = np.full((*front.shape, 3), np.nan, np.float32)
    matrices[tuple(cells[is_front].T)] = points[is_front]
    return matrices


def _is_near(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points) < _REACH_MM**2
