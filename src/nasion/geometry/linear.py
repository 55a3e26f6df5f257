"""Least squares with a prior. `np.linalg.solve` holds the GIL for a single right-hand side, and stalls other scans."""

import math

import numpy as np

from nasion.jit import kernel

# A sparse unknown's stiffness is the first below its rest, and above it the rate over its distance plus the floor.
# Tuned on the action units of simulated expressions, which have unit variance.
_AGAINST_NEGATIVE, _RATE, _FLOOR = 200.0, 2.0, 0.15
_N_SPARSE_ATTEMPTS = 3


def least_squares(
    products: np.ndarray, stiffness: np.ndarray, rest: np.ndarray, is_sparse: np.ndarray | None = None
) -> np.ndarray:
    """The x that minimises `|factors @ x - targets|² + stiffness @ (x - rest)²`.

    Parameters
    ----------
    products : (n + 1, n + 1) float32
        `rows.T @ rows`, where each row holds one equation's n factors and then its target.
    stiffness, rest : (n,) float64, the first positive
    is_sparse : (n,) bool, optional
        The unknowns that never lie below their rest, and mostly lie at it. Their stiffness is adjusted, starting
        from x = 0, so that the normal prior acts as an exponential one.
    """
    n = len(rest)
    solution, is_sparse = np.zeros(n), np.zeros(n, bool) if is_sparse is None else is_sparse
    _reweigh_and_solve(products, stiffness.copy(), rest, is_sparse, np.empty((n, n)), solution)
    return solution


@kernel
def _reweigh_and_solve(
    products: np.ndarray,
    stiffness: np.ndarray,
    rest: np.ndarray,
    is_sparse: np.ndarray,
    lower: np.ndarray,
    x: np.ndarray,
) -> None:
    for attempt in range(_N_SPARSE_ATTEMPTS if is_sparse.any() else 1):
        for i in range(len(x)):
            if is_sparse[i] and x[i] < rest[i]:
                stiffness[i] = _AGAINST_NEGATIVE
            elif is_sparse[i] and attempt > 0:
                stiffness[i] = _RATE / (x[i] - rest[i] + _FLOOR)
        _cholesky_solve(products, stiffness, rest, lower, x)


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
