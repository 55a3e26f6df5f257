"""Solving normal equations. `np.linalg.solve` holds the GIL for a single right-hand side, which stalls other scans."""

import math

import numpy as np

from nasion.jit import kernel


def solve_positive(system: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The float64 x for which `system @ x == target`, where the (n, n) system is symmetric and positive definite."""
    solution = target.astype(np.float64)
    _cholesky_solve(system.astype(np.float64), solution)
    return solution


@kernel
def _cholesky_solve(lower: np.ndarray, x: np.ndarray) -> None:
    """Turn the system into its lower factor and the target into the solution, both in place."""
    for i in range(len(x)):
        row = lower[i]
        for j in range(i + 1):
            other, rest = lower[j], row[j]
            for k in range(j):
                rest -= row[k] * other[k]
            row[j] = math.sqrt(rest) if j == i else rest / other[j]
        rest = x[i]
        for k in range(i):
            rest -= row[k] * x[k]
        x[i] = rest / row[i]
    for i in range(len(x) - 1, -1, -1):
        row = lower[i]
        solved = x[i] = x[i] / row[i]
        for k in range(i):
            x[k] -= row[k] * solved
