"""The four triangle features and their histograms (Lei et al., section 3.3).

Each triangle has the nose tip, at the origin, and two seed points as its corners. Where the paper is silent:

- Every pair of seeds is used once, as its count in 3.3.2 implies, so nothing is random.
- The line of feature N runs from the earlier seed to the later, so that it tells a rise from a fall.
- Three corners in a line have no circle. They land in C's last bin, with every radius over `MAX_RADIUS_MM`.
- A seed where the scan has no surface is in no triangle, and the counts are scaled to their usual total.

The paper's bins span each scan's own extremes, and hold plain counts. Our variant has fixed ranges, which keep the
face's size, and the square root of each count, so that full and nearly empty bins are about equally noisy.
"""

import math

import numpy as np

from nasion.methods.lei.regions import seed_points
from nasion.runtime.jit import kernel

FEATURES = {
    "A": "angle at the nose tip",
    "C": "radius of the circumscribed circle",
    "D": "distance between the seeds",
    "N": "angle of their line to the z axis",
}
RANGES = ("fixed", "per-scan")
COUNTS = ("root", "plain")
# The crop's diameter. A scan's own range of C ends here, or one nearly flat triangle would squeeze the rest into a bin.
MAX_RADIUS_MM = 160.0

# The lowest and highest A, C, D and N of each region, in degrees and mm.
FIXED_RANGES = {
    "N": ((0, 140), (10, 100), (0, 100), (20, 160)),
    "S": ((0, 120), (15, 105), (0, 110), (30, 150)),
    "R": ((0, 180), (0, 60), (0, 70), (10, 170)),
}

# arccos(x) is sqrt(1 - x) times a cubic with these coefficients, to 0.004 degrees (Abramowitz and Stegun 4.4.45).
# Unlike the library's arccos, that compiles to vector instructions: a face takes 1.4 ms, and not 8.7 ms.
_ARCCOS = tuple(np.degrees([1.5707288, -0.2121144, 0.0742610, -0.0187293], dtype=np.float32))
# A plain number would turn the kernels' arithmetic into float64.
_ZERO, _TINY, _HALF, _ONE, _TWO, _STRAIGHT = np.array([0, 1e-10, 0.5, 1, 2, 180], np.float32)

_Four = tuple[float, float, float, float]


def describe(surface: np.ndarray, region: str, n_bins: int, ranges: str, counts: str) -> np.ndarray:
    """A region's descriptor from a face's `own_surface`: its four histograms, (4, n_bins) float32.

    `ranges` is one of `RANGES`, and `counts` one of `COUNTS`.
    """
    seeds, bounds = seed_points(surface, region), np.array(FIXED_RANGES[region]) if ranges == "fixed" else None
    present = seeds[np.isfinite(seeds[:, 2])]
    to_usual_total = math.comb(len(seeds), 2) / max(math.comb(len(present), 2), 1)
    found = (to_usual_total * histograms(present, n_bins, bounds)).astype(np.float32)
    return np.sqrt(found) if counts == "root" else found


def histograms(seeds: np.ndarray, n_bins: int, ranges: np.ndarray | None) -> np.ndarray:
    """Count the triangles of a region by each of `FEATURES` (section 3.3.2).

    Parameters
    ----------
    seeds : (n, 3) float, in mm from the nose tip
    ranges : (4, 2) float, or None for these seeds' own lowest and highest values
        What the first bin starts and the last bin ends at. Values beyond count in those bins.

    Returns
    -------
    (4, n_bins) int32
    """
    corners = _corners(np.ascontiguousarray(seeds, np.float32))
    if len(seeds) < 2:
        return np.zeros((len(FEATURES), n_bins), np.int32)
    if ranges is None:
        ranges = _own_ranges(corners)
        ranges[1, 1] = min(ranges[1, 1], MAX_RADIUS_MM)
    scales = n_bins / np.maximum(ranges[:, 1] - ranges[:, 0], _TINY)
    return _count(corners, n_bins, tuple(scales.astype(np.float32)), tuple((-ranges[:, 0] * scales).astype(np.float32)))


@kernel
def _corners(seeds: np.ndarray) -> np.ndarray:
    """A column for each seed: its x, y and z, and then those of its direction from the nose tip."""
    corners = np.empty((6, len(seeds)), np.float32)
    for i in range(len(seeds)):
        radius = math.sqrt(seeds[i, 0] ** 2 + seeds[i, 1] ** 2 + seeds[i, 2] ** 2 + _TINY)
        for axis in range(3):
            corners[axis, i], corners[axis + 3, i] = seeds[i, axis], seeds[i, axis] / radius
    return corners


@kernel
def _angle_deg(versine: float) -> float:
    """The angle whose cosine is 1 - `versine`. In float32, the cosine itself would blur the small angles."""
    gap = max(min(versine, _TWO - versine), _ZERO)
    size = _ONE - gap
    angle = math.sqrt(gap) * (_ARCCOS[0] + size * (_ARCCOS[1] + size * (_ARCCOS[2] + size * _ARCCOS[3])))
    return angle if versine <= _ONE else _STRAIGHT - angle


@kernel
def _triangle(corners: np.ndarray, i: int, later: tuple[float, ...]) -> tuple[float, float, float]:
    """For seed `i` and a `later` one: their distance, and the versines at the nose tip and against the z axis."""
    dx, dy, dz = later[0] - corners[0, i], later[1] - corners[1, i], later[2] - corners[2, i]
    du, dv, dw = later[3] - corners[3, i], later[4] - corners[4, i], later[5] - corners[5, i]
    distance = math.sqrt(dx * dx + dy * dy + dz * dz + _TINY)
    return distance, _HALF * (du * du + dv * dv + dw * dw), _ONE - dz / distance


@kernel
def _features(distance: float, at_tip: float, against_z: float) -> _Four:
    """A, C, D and N (section 3.3.1) of a `_triangle`."""
    radius = _HALF * distance / math.sqrt(abs(at_tip * (_TWO - at_tip)) + _TINY)
    return _angle_deg(at_tip), radius, distance, _angle_deg(against_z)


@kernel
def _corner(corners: np.ndarray, i: int) -> tuple[float, ...]:
    return corners[0, i], corners[1, i], corners[2, i], corners[3, i], corners[4, i], corners[5, i]


@kernel
def _own_ranges(corners: np.ndarray) -> np.ndarray:
    ranges = np.empty((4, 2))
    ranges[:, 0], ranges[:, 1] = np.inf, -np.inf
    for last in range(corners.shape[1]):
        for i in range(last):
            for feature, value in enumerate(_features(*_triangle(corners, i, _corner(corners, last)))):
                ranges[feature, 0], ranges[feature, 1] = min(ranges[feature, 0], value), max(ranges[feature, 1], value)
    return ranges


@kernel
def _bin(place: float, top: np.float32) -> np.int32:
    place = place if place > _ZERO else _ZERO
    return np.int32(place if place < top else top)


@kernel
def _count(corners: np.ndarray, n_bins: int, scales: _Four, offsets: _Four) -> np.ndarray:
    """Count in two tables, of A by D and of C by N, and add up their rows and columns.

    Counting is the one part that cannot use vector instructions. So it has its own loop, and the tables halve it.
    """
    n_seeds, top = corners.shape[1], np.float32(n_bins - 1)
    cells, tables = np.empty((2, n_seeds), np.uint32), np.zeros((2, n_bins * n_bins), np.int32)
    triangles = np.empty((3, n_seeds), np.float32)
    for last in range(n_seeds):
        later = _corner(corners, last)
        # Two short loops that run on to a whole number of vectors are quicker than one long, exact one.
        padded = min((last + 7) & -8, n_seeds)
        for i in range(padded):
            triangles[0, i], triangles[1, i], triangles[2, i] = _triangle(corners, i, later)
        for i in range(padded):
            a, c, d, n = _features(triangles[0, i], triangles[1, i], triangles[2, i])
            cells[0, i] = _bin(a * scales[0] + offsets[0], top) * n_bins + _bin(d * scales[2] + offsets[2], top)
            cells[1, i] = _bin(c * scales[1] + offsets[1], top) * n_bins + _bin(n * scales[3] + offsets[3], top)
        for i in range(last):
            tables[0, cells[0, i]] += 1
            tables[1, cells[1, i]] += 1
    counts = np.zeros((4, n_bins), np.int32)
    for table in range(2):
        for row in range(n_bins):
            cells_of_row, by_column, total = tables[table, row * n_bins :], counts[table + 2], 0
            for column in range(n_bins):
                total += cells_of_row[column]
                by_column[column] += cells_of_row[column]
            counts[table, row] = total
    return counts
