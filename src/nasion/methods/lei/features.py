"""The four triangle features and their histograms (Lei et al., section 3.3).

Each triangle has the nose tip, at the origin, and two seed points as its corners. Where the paper is silent:

- Every pair of seeds is used once, as its count in 3.3.2 implies, so nothing is random.
- The line of feature N runs from the earlier seed to the later, so that it tells a rise from a fall.
- Three corners in a line have no circle. Their radius is very large and finite, and lands in the last bin.
- The classifiers get the square root of each count, so that full and nearly empty bins are about equally noisy.
"""

import math

import numpy as np

from nasion.face import Face
from nasion.jit import kernel
from nasion.methods.lei.regions import seed_points

FEATURES = {
    "A": "angle at the nose tip",
    "C": "radius of the circumscribed circle",
    "D": "distance between the seeds",
    "N": "angle of their line to the z axis",
}
RANGES = ("fixed", "per-scan")

# The lowest and highest A, C, D and N of each region, in degrees and mm.
FIXED_RANGES = {
    "N": ((0, 140), (10, 100), (0, 100), (20, 160)),
    "S": ((0, 120), (15, 105), (0, 110), (30, 150)),
    "R": ((0, 180), (0, 60), (0, 70), (10, 170)),
}

# arccos(x) = sqrt(1 - x) times this polynomial, within 2e-8 (Abramowitz and Stegun 4.4.46), in degrees. Unlike the
# library's arccos, it compiles to vector instructions.
_ARCCOS = tuple(
    np.float32(math.degrees(coefficient))
    for coefficient in (
        *(-0.0012624911, 0.0066700901, -0.0170881256, 0.0308918810),
        *(-0.0501743046, 0.0889789874, -0.2145988016, 1.5707963050),
    )
)
_ZERO, _ONE, _HALF, _TINY, _STRAIGHT = (np.float32(value) for value in (0, 1, 0.5, 1e-8, 180))


def describe(face: Face, region: str, n_bins: int, ranges: str) -> np.ndarray:
    """A region's descriptor: the square roots of its histograms, (4, n_bins) float32. `ranges` is one of `RANGES`."""
    bounds = np.array(FIXED_RANGES[region]) if ranges == "fixed" else None
    return np.sqrt(histograms(seed_points(face, region), n_bins, bounds), dtype=np.float32)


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
    radii = np.maximum(np.linalg.norm(seeds, axis=1), _TINY)
    corners = np.array([*seeds.T, 1 / radii], np.float32)
    values = np.empty((4, len(seeds)), np.float32)
    if ranges is None:
        ranges = np.array([[np.inf, -np.inf]] * 4)
        _widen(corners, values, ranges)
    lows, highs = np.array(ranges, np.float32).T.copy()
    counts = np.zeros((4, n_bins), np.int32)
    _count(corners, values, lows, n_bins / np.maximum(highs - lows, _TINY), np.empty(values.shape, np.uint32), counts)
    return counts


@kernel
def _arccos_deg(cosine: float) -> float:
    size = min(abs(cosine), _ONE)
    k7, k6, k5, k4, k3, k2, k1, k0 = _ARCCOS
    series = k0 + size * (k1 + size * (k2 + size * (k3 + size * (k4 + size * (k5 + size * (k6 + size * k7))))))
    angle = math.sqrt(_ONE - size) * series
    return angle if cosine >= _ZERO else _STRAIGHT - angle


@kernel
def _triangles(corners: np.ndarray, last: int, values: np.ndarray) -> None:
    """A, C, D and N (section 3.3.1) of the triangles between seed `last` and each seed before it."""
    xs, ys, zs, per_radius = corners[0], corners[1], corners[2], corners[3]
    a, c, d, n = values[0], values[1], values[2], values[3]
    x, y, z, per_own = xs[last], ys[last], zs[last], per_radius[last]
    for i in range(last):
        dx, dy, dz = x - xs[i], y - ys[i], z - zs[i]
        distance = math.sqrt(dx * dx + dy * dy + dz * dz)
        cosine = (x * xs[i] + y * ys[i] + z * zs[i]) * per_own * per_radius[i]
        a[i] = _arccos_deg(cosine)
        c[i] = _HALF * distance / math.sqrt(max(_ONE - cosine * cosine, _TINY))
        d[i] = distance
        n[i] = _arccos_deg(dz / max(distance, _TINY))


@kernel
def _widen(corners: np.ndarray, values: np.ndarray, ranges: np.ndarray) -> None:
    for last in range(corners.shape[1]):
        _triangles(corners, last, values)
        for feature in range(4):
            for value in values[feature, :last]:
                ranges[feature, 0], ranges[feature, 1] = min(ranges[feature, 0], value), max(ranges[feature, 1], value)


@kernel
def _count(
    corners: np.ndarray, values: np.ndarray, lows: np.ndarray, scales: np.ndarray, bins: np.ndarray, counts: np.ndarray
) -> None:
    """Counting cannot use vector instructions, so it is kept apart from the arithmetic, which can."""
    top = np.float32(counts.shape[1] - 1)
    for last in range(corners.shape[1]):
        _triangles(corners, last, values)
        for feature in range(4):
            row, found, low, scale = values[feature], bins[feature], lows[feature], scales[feature]
            for i in range(last):
                place = (row[i] - low) * scale
                found[i] = np.int32(min(place, top) if place > _ZERO else _ZERO)
        for i in range(last):
            for feature in range(4):
                counts[feature, bins[feature, i]] += 1
