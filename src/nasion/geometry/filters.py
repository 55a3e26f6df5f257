"""Filters for range images with holes, and the ways between points and pixels."""

import math
from functools import cache

import numpy as np

from nasion.runtime.jit import kernel


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Smooth a (rows, cols) image with a Gaussian of `sigma` pixels, taking everything outside it as zero.

    SciPy's `gaussian_filter` takes over four times as long, which would add a sixth to preparing a scan.
    """
    image = np.ascontiguousarray(image, np.float32)
    taps, blurred = _gaussian(sigma), np.zeros(image.shape, np.float32)
    _convolve(image, taps, np.zeros(image.shape[1] + len(taps), np.float32), blurred)
    return blurred


def local_mean(image: np.ndarray, known: np.ndarray, sigma: float) -> np.ndarray:
    """As `blur`, but over the `known` pixels alone (normalised convolution). Far from any, the mean is zero."""
    return blur(np.where(known, image, np.float32(0)), sigma) / (blur(known, sigma) + np.float32(1e-12))


def fill(sums: np.ndarray, weights: np.ndarray, *, enough: float = 1.0) -> np.ndarray:
    """The image `sums / weights`, passing smoothly to its coarser self wherever the weight is not `enough`.

    This is the pull-push interpolation of the Lumigraph (Gortler et al. 1996). The result is finite everywhere.
    """
    sums, weights = np.ascontiguousarray(sums, np.float32), np.ascontiguousarray(weights, np.float32)
    if max(sums.shape) > 2:
        coarse_sums, coarse_weights = np.zeros((2, sums.shape[0] // 2 + 1, sums.shape[1] // 2 + 1), np.float32)
        _pull(sums, weights, coarse_sums, coarse_weights)
        coarse = fill(coarse_sums, coarse_weights, enough=enough)
    else:
        coarse = np.full((2, 2), sums.sum() / max(weights.sum(), 1e-30), np.float32)
    image = np.empty_like(sums)
    _push(sums, weights, np.float32(enough), coarse, image)
    return image


def fill_holes(image: np.ndarray) -> np.ndarray:
    """Replace the NaNs of an image by a smooth continuation of the rest."""
    known = np.isfinite(image)
    return fill(np.where(known, image, np.float32(0)), known)


def splat(
    rows: np.ndarray, cols: np.ndarray, values: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Share each weighted value among the four pixels around it. All are (n,) float32. Returns sums and weights."""
    images = np.zeros((2, *shape), np.float32)
    _splat(rows, cols, values, weights, images[0], images[1])
    return images[0], images[1]


def sample(image: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Interpolate a float32 image bilinearly at float32 positions of any shape: NaN outside it.

    SciPy's `map_coordinates` takes nine times as long, and importing it would add 0.2 s to each command.
    """
    values = np.empty(rows.shape, np.float32)
    _sample(image, rows.ravel(), cols.ravel(), values.ravel())
    return values


def median(values: np.ndarray) -> float:
    """The upper median of (n,) values, or 0 if there are none. It takes a fraction of `np.median`'s time."""
    return float(np.sort(values)[len(values) // 2]) if len(values) else 0.0


@cache
def _gaussian(sigma: float) -> np.ndarray:
    reach = math.ceil(2.5 * sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


@kernel
def _convolve(image: np.ndarray, taps: np.ndarray, line: np.ndarray, blurred: np.ndarray) -> None:
    n_rows, n_cols = image.shape
    reach = len(taps) // 2
    inside = line[reach : reach + n_cols]
    for row in range(n_rows):
        line.fill(0)
        for other in range(max(0, row - reach), min(n_rows, row + reach + 1)):
            tap, source = taps[other - row + reach], image[other]
            for col in range(n_cols):
                inside[col] += tap * source[col]
        target = blurred[row]
        for shift in range(len(taps)):
            tap, source = taps[shift], line[shift:]
            for col in range(n_cols):
                target[col] += tap * source[col]


@kernel
def _pull(sums: np.ndarray, weights: np.ndarray, coarse_sums: np.ndarray, coarse_weights: np.ndarray) -> None:
    """Coarse pixel (r, c) lies on fine pixel (2r, 2c); the fine pixels between are shared out equally."""
    for row in range(sums.shape[0]):
        up, down = row >> 1, (row + 1) >> 1
        for col in range(sums.shape[1]):
            if weights[row, col] > 0:
                total, weight = np.float32(0.25) * sums[row, col], np.float32(0.25) * weights[row, col]
                for r in (up, down):
                    for c in (col >> 1, (col + 1) >> 1):
                        coarse_sums[r, c] += total
                        coarse_weights[r, c] += weight


@kernel
def _push(sums: np.ndarray, weights: np.ndarray, enough: np.float32, coarse: np.ndarray, image: np.ndarray) -> None:
    for row in range(sums.shape[0]):
        up, down = coarse[row >> 1], coarse[(row + 1) >> 1]
        for col in range(sums.shape[1]):
            left, right = col >> 1, (col + 1) >> 1
            around = np.float32(0.25) * (up[left] + up[right] + down[left] + down[right])
            lacking = max(enough - weights[row, col], np.float32(0))
            image[row, col] = (sums[row, col] + lacking * around) / (weights[row, col] + lacking)


@kernel
def _splat(
    rows: np.ndarray, cols: np.ndarray, values: np.ndarray, weights: np.ndarray, sums: np.ndarray, totals: np.ndarray
) -> None:
    # Unsigned, the indices need no test for counting from the end, which halves the time.
    one = np.uint32(1)
    for i in range(len(rows)):
        if 0 <= rows[i] < sums.shape[0] - 1 and 0 <= cols[i] < sums.shape[1] - 1:
            top, col, value = np.uint32(rows[i]), np.uint32(cols[i]), values[i]
            lower, across = weights[i] * (rows[i] - np.float32(top)), cols[i] - np.float32(col)
            for row, share in ((np.uint64(top), weights[i] - lower), (top + one, lower)):
                left, right = share - share * across, share * across
                sums[row, col] += left * value
                sums[row, col + one] += right * value
                totals[row, col] += left
                totals[row, col + one] += right


@kernel
def _sample(image: np.ndarray, rows: np.ndarray, cols: np.ndarray, values: np.ndarray) -> None:
    one = np.uint32(1)
    for i in range(len(rows)):
        values[i] = np.nan
        if 0 <= rows[i] < image.shape[0] - 1 and 0 <= cols[i] < image.shape[1] - 1:
            row, col = np.uint32(rows[i]), np.uint32(cols[i])
            down, across = rows[i] - np.float32(row), cols[i] - np.float32(col)
            upper = image[row, col] + across * (image[row, col + one] - image[row, col])
            lower = image[row + one, col] + across * (image[row + one, col + one] - image[row + one, col])
            values[i] = upper + down * (lower - upper)
