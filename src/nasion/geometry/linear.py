"""Least squares with a prior. `np.linalg.solve` holds the GIL for a single right-hand side, and stalls other scans."""

import math

import numpy as np

from nasion.jit import kernel


def least_squares(products: np.ndarray, stiffness: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """The x that minimises `|factors @ x - targets|² + stiffness @ (x - rest)²`.

    Parameters
    ----------
    products : (n + 1, n + 1) float32
        `rows.T @ rows`, where each row holds one equation's n factors and then its target.
    stiffness, rest : (n,) float64, the first positive
    """
    solution = np.empty(len(rest))
    _cholesky_solve(products, stiffness, rest, np.empty((len(rest), len(rest))), solution)
    return solution


@kernel
def _cholesky_solve(
    products: np.ndarray, stiffness: np.ndarray, rest: np.ndarray, lower: np.ndarray, x: np.ndarray
) -> None:
    """Factorise and substitute forwards a row at a time, and then substitute backwards."""
    for i in range(len(x)):
        row = lower[i]
        for j in range(i + 1):
            other, left = lower[j], np.float64(products[i, j])
            for k in range(j):
                left -= row[k] * other[k]
            row[j] = math.sqrt(left + stiffness[i]) if j == i else left / other[j]
        left = products[i, -1] + stiffness[i] * rest[i]
        for k in range(i):
            left -= row[k] * x[k]
        x[i] = left / row[i]
    for i in range(len(x) - 1, -1, -1):
        row = lower[i]
        solved = x[i] = x[i] / row[i]
        for k in range(i):
            x[k] -= row[k] * solved
