"""Least squares with a prior."""

import numpy as np
from scipy.linalg import lapack

# A sparse unknown's stiffness is the first below its rest, and above it the rate over its distance plus the floor.
# Tuned on the action units of simulated expressions, which have unit variance.
_AGAINST_NEGATIVE, _RATE, _FLOOR = 200.0, 2.0, 0.15
_N_REWEIGHTINGS = 2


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
    if is_sparse is None or not np.count_nonzero(is_sparse):
        return _solve(products, stiffness, rest)
    solution = _solve(products, np.where(is_sparse & (rest > 0), _AGAINST_NEGATIVE, stiffness), rest)
    for _ in range(_N_REWEIGHTINGS):
        above = solution - rest
        sparse = np.where(above < 0, _AGAINST_NEGATIVE, _RATE / (np.abs(above) + _FLOOR))
        solution = _solve(products, np.where(is_sparse, sparse, stiffness), rest)
    return solution


def _solve(products: np.ndarray, stiffness: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Add the prior to the normal equations and solve them by Cholesky factorisation: NaN if there is none."""
    matrix = products[:-1, :-1].astype(np.float64, order="C")
    matrix.ravel()[:: len(rest) + 1] += stiffness
    # The matrix is symmetric, and LAPACK takes its transpose without a copy.
    _, solution, failure = lapack.dposv(matrix.T, products[-1, :-1] + stiffness * rest, lower=True, overwrite_a=True)
    return np.full(len(rest), np.nan) if failure else solution
