"""Semi-local summation invariants of plane curves (Lin et al. 2007, section 2).

Take a window of points, with u = x - x_1 and v = y - y_1, and let (a, b) be the last point's (u, v). Then

    X = a u + b v        Y = a v - b u        eta_ij = sum of X^i Y^j

Expanded, eta_11 is the paper's polynomial. As printed, its terms are of the fourth degree in the distance from the
origin and nearly cancel, so we move the potentials to the window's first point before multiplying them.
"""

import numpy as np

from nasion.runtime.jit import kernel

ORDERS = ("10", "01", "20", "11", "02")


def summation_invariant(x: np.ndarray, y: np.ndarray, *, window: int = 21, order: str = "11") -> np.ndarray:
    """An invariant of every run of `window` points, along curves that share their x, as an image's columns do.

    Parameters
    ----------
    x : (n,) float
    y : (n, n_curves) float, finite
    order : the i and j of eta_ij, one of `ORDERS`

    Returns
    -------
    (n - window + 1, n_curves) float32
    """
    x, y = np.ascontiguousarray(x, np.float32), np.ascontiguousarray(y, np.float32)
    if y.ndim != 2 or x.shape != y.shape[:1] or not 2 <= window <= len(x):
        raise ValueError(f"x {x.shape} and y {y.shape} are not curves with room for a window of {window} points")
    eta = np.empty((len(x) - window + 1, y.shape[1]), np.float32)
    _slide(x, y, window, ORDERS.index(order), np.zeros((3, y.shape[1])), eta)
    return eta


@kernel
def _slide(x: np.ndarray, y: np.ndarray, n: int, member: int, potentials: np.ndarray, eta: np.ndarray) -> None:
    """The potentials P_ij, the sums of x^i y^j, gain one point and lose one at each step. They are float64."""
    p10 = p20 = 0.0
    p01, p11, p02 = potentials[0], potentials[1], potentials[2]
    for last in range(len(x)):
        xn, ends = np.float64(x[last]), y[last]
        p10, p20 = p10 + xn, p20 + xn * xn
        for curve in range(len(ends)):
            yn = np.float64(ends[curve])
            p01[curve] += yn
            p11[curve] += xn * yn
            p02[curve] += yn * yn
        first = last - n + 1
        if first < 0:
            continue

        x1, starts, row = np.float64(x[first]), y[first], eta[first]
        a, u, uu = xn - x1, p10 - n * x1, p20 - x1 * (2 * p10 - n * x1)
        for curve in range(len(ends)):
            y1 = np.float64(starts[curve])
            b, v = ends[curve] - y1, p01[curve] - n * y1
            uv, vv = p11[curve] - y1 * p10 - x1 * v, p02[curve] - y1 * (p01[curve] + v)
            if member == 0:
                row[curve] = a * u + b * v
            elif member == 1:
                row[curve] = a * v - b * u
            elif member == 2:
                row[curve] = a * a * uu + 2 * a * b * uv + b * b * vv
            elif member == 3:
                row[curve] = (a * a - b * b) * uv + a * b * (vv - uu)
            else:
                row[curve] = a * a * vv - 2 * a * b * uv + b * b * uu

        p10, p20 = p10 - x1, p20 - x1 * x1
        for curve in range(len(ends)):
            y1 = np.float64(starts[curve])
            p01[curve] -= y1
            p11[curve] -= x1 * y1
            p02[curve] -= y1 * y1
