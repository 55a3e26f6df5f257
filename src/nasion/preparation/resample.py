"""From a scan's points to a range image, by measuring them against the fitted face.

What is resampled is each point's height above the fitted face. That height is small and smooth, so a spike stands
out from it, hair and hands show as patches far above it, and a hole is filled with the shape that belongs there.
"""

import math
from dataclasses import dataclass

import numpy as np

from nasion.face import NOSE_COL, NOSE_ROW, SHAPE
from nasion.geometry.filters import blur, fill, fill_holes, median, sample, splat
from nasion.geometry.mesh import cover_with_points
from nasion.geometry.rigid import inverse
from nasion.preparation.morphable_model import GRID, N_GRID_VERTICES, MorphableModel, morphable_model, render_depth
from nasion.preparation.occlusion import skin_and_cover
from nasion.preparation.ripple import ripple_of
from nasion.runtime.jit import kernel
from nasion.scan import Scan

# Points further than this from the fitted face are something else, such as the back of the head.
_MAX_HEIGHT_MM = 10.0
# No part of a face is this far from its nose, even if the scan enlarges it.
_REACH_MM = 200.0
_MAX_SPACING_MM = 16.0
_MIN_COSINE = 0.2


@dataclass(frozen=True, eq=False)
class RangeImage:
    """What resampling gives. The images have a face's `SHAPE`.

    Attributes
    ----------
    depth : float32, in mm, finite everywhere
    measured : bool, where there were points on the skin
    covered : bool, where there were points on something else
    fitted : float32, the fitted face's own depth, NaN outside it
    noise_mm, ripple_mm, spacing_mm : as in `Quality`
    """

    depth: np.ndarray
    measured: np.ndarray
    covered: np.ndarray
    fitted: np.ndarray
    noise_mm: float
    ripple_mm: float
    spacing_mm: float


@dataclass(frozen=True, eq=False)
class _Template:
    """The fitted face as images: its depth, the cosine of its slope, and its tolerance (0 where there is no skin)."""

    depth: np.ndarray
    cosine: np.ndarray
    tolerance: np.ndarray

    @property
    def is_plain(self) -> np.ndarray:
        """Where the skin faces forwards and the fit can follow it: not at the eyes, lips and nostrils."""
        return (self.tolerance > 0) & (self.tolerance < 1.3) & (self.cosine > 0.5)


@dataclass(frozen=True, eq=False)
class _Samples:
    """The points over the face: their `indices` in the scan, their pixels, and their `rises` in z above it.

    `cosine_sums` and `counts` are images, of the points at each pixel.
    """

    indices: np.ndarray
    rows: np.ndarray
    cols: np.ndarray
    rises: np.ndarray
    cosines: np.ndarray
    tolerances: np.ndarray
    cosine_sums: np.ndarray
    counts: np.ndarray

    def image(self, weights: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum of the rises at each pixel, and the sum of the weights, both blurred."""
        sums, totals = splat(self.rows, self.cols, self.rises, weights, SHAPE)
        return (blur(sums, sigma), blur(totals, sigma)) if sigma > 0.5 else (sums, totals)


def resample(scan: Scan, scan_to_face: np.ndarray, vertices: np.ndarray, expression_mm: float) -> RangeImage:
    """Make the range image of a scan, given the fitted `vertices` in the face's frame and their expression."""
    fitted = render_depth(vertices)
    template = _template(morphable_model(), vertices, fill_holes(fitted))
    points = scan.points if scan.depth is None else scan.depth.points_around(inverse(scan_to_face)[:3, 3], _REACH_MM)
    samples = _over_face(points, scan_to_face, template)
    spacing_mm = gap_mm = _spacing(samples)
    if scan.triangles is not None:
        samples = _over_face(_fill_triangles(scan.points, scan.triangles, samples.indices), scan_to_face, template)
        gap_mm = _spacing(samples)

    smooth, density = _smooth_rise(samples, gap_mm)
    is_sound, noise_mm = _without_spikes(samples, smooth)
    has_points = density > 0.3 / gap_mm**2
    heights, is_skin = smooth * template.cosine, has_points & template.is_plain
    ripple_mm = ripple_of(heights, is_skin, noise_mm=noise_mm, spacing_mm=gap_mm, expression_mm=expression_mm)
    error_mm = math.hypot(noise_mm, ripple_mm)
    measured, covered = skin_and_cover(smooth, has_points, template.cosine, template.tolerance, error_mm)

    sums, totals = samples.image(is_sound.astype(np.float32), 0.4 * gap_mm)
    rise = fill(sums * measured, totals * measured, enough=0.25 / gap_mm**2)
    return RangeImage(template.depth + rise, measured, covered, fitted, noise_mm, ripple_mm, spacing_mm)


def _template(model: MorphableModel, vertices: np.ndarray, depth: np.ndarray) -> _Template:
    on_grid = np.where(_is_open_mouth(model.mean, vertices), -1, model.tolerance[:N_GRID_VERTICES])
    tolerance = render_depth(vertices, on_grid)
    cosine = np.zeros(SHAPE, np.float32)
    down, across = depth[2:, 1:-1] - depth[:-2, 1:-1], depth[1:-1, 2:] - depth[1:-1, :-2]
    cosine[1:-1, 1:-1] = 2 / np.sqrt(4 + down**2 + across**2)
    return _Template(depth, cosine, np.where((tolerance > 0.9) & (cosine > _MIN_COSINE), tolerance, 0))


def _is_open_mouth(mean: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """Where the grid is stretched by 3 mm a row below the nose: across an open mouth, which has no skin."""
    at_rest, fitted = mean[:N_GRID_VERTICES, 1], vertices[:N_GRID_VERTICES, 1]
    return (np.gradient((at_rest - fitted).reshape(GRID), axis=0).ravel() > 3) & (at_rest < 0)


def _over_face(points: np.ndarray, scan_to_face: np.ndarray, template: _Template) -> _Samples:
    indices, columns = np.empty(len(points), np.int32), np.empty((5, len(points)), np.float32)
    n = _project(points, scan_to_face.astype(np.float32), template.depth, template.cosine, template.tolerance,
                 indices, columns)  # fmt: skip
    rows, cols, depths, cosines, tolerances = columns[:, :n]
    rises, counts = depths - sample(template.depth, rows, cols), splat(rows, cols, cosines, np.ones_like(rows), SHAPE)
    return _Samples(indices[:n], rows, cols, rises, cosines, tolerances, *counts)


def _spacing(samples: _Samples) -> float:
    """The side of the square of surface that a point has to itself, in a typical part of the face that has any."""
    some = blur(samples.cosine_sums, 4.0)[::3, ::3]
    some = some[some > 0.004]
    return float(median(some) ** -0.5) if len(some) else _MAX_SPACING_MM


def _fill_triangles(points: np.ndarray, triangles: np.ndarray, over_face: np.ndarray) -> np.ndarray:
    """Points a millimetre apart on the triangles that touch the face."""
    touches = np.zeros(len(points), bool)
    touches[over_face] = True
    corners = touches.take(triangles)
    return cover_with_points(points, triangles.compress(corners[:, 0] | corners[:, 1] | corners[:, 2], axis=0), 1.1)


def _smooth_rise(samples: _Samples, gap_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """A smooth image of the rise that spikes hardly move, and one of the points on a square millimetre."""
    sigma = min(max(1.4, 0.8 * gap_mm), 10.0)
    heights = samples.rises * samples.cosines / (3 * samples.tolerances)
    sums, totals = samples.image(1 / (1 + heights**2) ** 2, sigma)
    return sums / (totals + np.float32(1e-9)), blur(samples.counts, sigma)


def _without_spikes(samples: _Samples, smooth: np.ndarray) -> tuple[np.ndarray, float]:
    """Which points lie with their neighbours, and how far such points scatter."""
    strays = np.abs(samples.rises - sample(smooth, samples.rows, samples.cols)) * samples.cosines
    # The factor turns the median size of normal errors into their deviation.
    noise_mm = 1.4826 * median(strays[:: len(strays) // 2000 + 1])
    return strays < 3 * noise_mm + 0.8 * samples.tolerances, noise_mm


@kernel
def _project(
    points: np.ndarray,
    motion: np.ndarray,
    depth: np.ndarray,
    cosine: np.ndarray,
    tolerance: np.ndarray,
    indices: np.ndarray,
    columns: np.ndarray,
) -> int:
    """Note the row, column, depth, cosine and tolerance of each point near the skin. Returns their number."""
    right, up, out = motion[0], motion[1], motion[2]
    half, n = np.float32(0.5), np.uint64(0)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        col = np.float32(NOSE_COL) + (right[0] * x + right[1] * y + right[2] * z + right[3])
        row = np.float32(NOSE_ROW) - (up[0] * x + up[1] * y + up[2] * z + up[3])
        if 0 <= row < depth.shape[0] - 1.001 and 0 <= col < depth.shape[1] - 1.001:
            r, c = np.uint32(row + half), np.uint32(col + half)
            height = out[0] * x + out[1] * y + out[2] * z + out[3]
            if tolerance[r, c] > 0 and abs(height - depth[r, c]) * cosine[r, c] < _MAX_HEIGHT_MM:
                indices[n], columns[0, n], columns[1, n], columns[2, n] = i, row, col, height
                columns[3, n], columns[4, n] = cosine[r, c], tolerance[r, c]
                n += np.uint64(1)
    return int(n)
