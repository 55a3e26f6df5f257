"""Trimmed point-to-plane ICP between range images that are already roughly aligned.

Points are matched by projection (Rusinkiewicz and Levoy 2001). At every step the share of them that is kept is
the one that minimises the error over a power of that share (Chetverikov et al. 2002).
"""

import math

import numpy as np

from nasion.runtime.jit import kernel

# Each step uses every n-th pixel, and expects n times the noise. The last only measures.
_STRIDES = (3, 2, 1, 1)
_MIN_SHARE = 0.3
_N_BINS, _BIN_MM = 128, 0.03
# Keeps a direction that the surface does not fix, such as sliding along a plane, from drifting.
_DAMPING = 0.05


def trimmed_errors(
    fixed: np.ndarray, moving: np.ndarray, *, pixel_mm: float, n_whole: int, noise_mm: float, power: float
) -> np.ndarray:
    """Align every moving image with every fixed one, and measure how well they then agree.

    Parameters
    ----------
    fixed, moving : (n, rows, cols) float, heights in mm, NaN where there is none
    pixel_mm : the distance between pixels
    n_whole : how many pixels an image has if none is missing
    noise_mm : what is added, in squares, to the distances, so that trimming gains nothing below it
    power : how dearly a small overlap is paid for

    Returns
    -------
    (n_moving, n_fixed) float32: the root mean square distance of the kept points in mm, over their share of
    `n_whole` to the `power`. It is infinite where less than 30% can be kept.
    """
    fixed, moving = (np.ascontiguousarray(images, np.float32) for images in (fixed, moving))
    errors = np.empty((len(moving), len(fixed)), np.float32)
    shares = np.arange(moving.shape[1] * moving.shape[2] + 1) / n_whole
    divisors = np.where(shares < _MIN_SHARE, 0, shares ** (2 * power))
    equations, system = np.empty((7, len(divisors)), np.float32), np.empty((6, 7))
    _align_all(fixed, moving, pixel_mm, noise_mm, divisors, np.empty((3, 4)), equations, system, errors)
    return errors


@kernel
def _align_all(
    fixed: np.ndarray,
    moving: np.ndarray,
    pixel_mm: float,
    noise_mm: float,
    divisors: np.ndarray,
    pose: np.ndarray,
    equations: np.ndarray,
    system: np.ndarray,
    errors: np.ndarray,
) -> None:
    for m in range(len(moving)):
        for f in range(len(fixed)):
            for i in range(3):
                for j in range(4):
                    pose[i, j] = i == j
            for step in range(len(_STRIDES)):
                n = _match(fixed[f], moving[m], pixel_mm, _STRIDES[step], pose, equations)
                limit_mm, errors[m, f] = _trim(equations[6, :n], _STRIDES[step], noise_mm * _STRIDES[step], divisors)
                if step < len(_STRIDES) - 1:
                    _solve(equations, n, limit_mm, system)
                    _advance(pose, system[:, 6])


@kernel
def _match(
    fixed: np.ndarray, moving: np.ndarray, pixel_mm: float, stride: int, pose: np.ndarray, equations: np.ndarray
) -> int:
    """For each point over the fixed surface, write how a turn and a shift move it along the normal, and its gap."""
    n_rows, n_cols = fixed.shape
    middle_row, middle_col = (n_rows - 1) / 2, (n_cols - 1) / 2
    n = 0
    for row in range(n_rows):
        for col in range(row % stride, n_cols, stride):
            u, v, w = (col - middle_col) * pixel_mm, (row - middle_row) * pixel_mm, moving[row, col]
            if math.isnan(w):
                continue
            x = pose[0, 0] * u + pose[0, 1] * v + pose[0, 2] * w + pose[0, 3]
            y = pose[1, 0] * u + pose[1, 1] * v + pose[1, 2] * w + pose[1, 3]
            z = pose[2, 0] * u + pose[2, 1] * v + pose[2, 2] * w + pose[2, 3]
            across, down = x / pixel_mm + middle_col, y / pixel_mm + middle_row
            if not (0 <= across < n_cols - 1 and 0 <= down < n_rows - 1):
                continue
            r, c = int(down), int(across)
            across, down = across - c, down - r
            upper, lower = fixed[r, c + 1] - fixed[r, c], fixed[r + 1, c + 1] - fixed[r + 1, c]
            top, bottom = fixed[r, c] + across * upper, fixed[r + 1, c] + across * lower
            if math.isnan(top + bottom):
                continue
            slope_x, slope_y = (upper + down * (lower - upper)) / pixel_mm, (bottom - top) / pixel_mm
            nz = 1 / math.sqrt(1 + slope_x * slope_x + slope_y * slope_y)
            nx, ny = -slope_x * nz, -slope_y * nz
            equations[0, n], equations[1, n], equations[2, n] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
            equations[3, n], equations[4, n], equations[5, n] = nx, ny, nz
            equations[6, n] = (top + down * (bottom - top) - z) * nz
            n += 1
    return n


@kernel
def _trim(gaps: np.ndarray, stride: int, noise_mm: float, divisors: np.ndarray) -> tuple[float, float]:
    """The largest gap to keep, and the error that this leaves."""
    counts, squares = np.zeros(_N_BINS + 1), np.zeros(_N_BINS + 1)
    for gap in gaps:
        k = min(int(abs(gap) / _BIN_MM), _N_BINS)
        counts[k] += 1
        squares[k] += gap * gap + noise_mm * noise_mm
    count, total, limit_mm, least = 0.0, 0.0, 0.0, math.inf
    for k in range(_N_BINS):
        count, total = count + counts[k], total + squares[k]
        error = total / (count * divisors[min(int(count) * stride, len(divisors) - 1)])
        if error < least:
            limit_mm, least = (k + 1) * _BIN_MM, error
    return limit_mm, math.sqrt(least)


@kernel
def _solve(equations: np.ndarray, n: int, limit_mm: float, system: np.ndarray) -> None:
    """Leave in the last column of `system` the least-squares turn and shift for the gaps below the limit."""
    limit = np.float32(limit_mm)
    for i in range(6):
        for j in range(i, 7):
            total = np.float32(0)
            for k in range(n):
                total += equations[i, k] * equations[j, k] * np.float32(abs(equations[6, k]) < limit)
            system[i, j] = total
        system[i, i] += _DAMPING
        for j in range(i):
            system[i, j] = system[j, i]
    for pivot in range(6):
        for i in range(6):
            if i != pivot:
                factor = system[i, pivot] / system[pivot, pivot]
                for j in range(pivot, 7):
                    system[i, j] -= factor * system[pivot, j]
    for i in range(6):
        system[i, 6] /= system[i, i]


@kernel
def _advance(pose: np.ndarray, step: np.ndarray) -> None:
    """Follow `pose` by small turns about x, y and z, and then by a shift."""
    for axis in range(3):
        a, b = (axis + 1) % 3, (axis + 2) % 3
        cos, sin = math.cos(step[axis]), math.sin(step[axis])
        for j in range(4):
            pose[a, j], pose[b, j] = cos * pose[a, j] - sin * pose[b, j], sin * pose[a, j] + cos * pose[b, j]
    for axis in range(3):
        pose[axis, 3] += step[3 + axis]
