"""Refining a rough fit by cascaded regression (the supervised descent of Xiong and De la Torre 2013).

Least squares alone can settle on hair, or match the upper lip to the lower. A cascade of linear regressions, trained
on such failures in simulated scans, goes from the pattern of residuals to a correction that moves the fit out of them.
"""

import math
from collections.abc import Sequence
from functools import cache
from importlib import resources

import numpy as np

from nasion.preparation.cloud import Cloud
from nasion.preparation.fit import Fit, Step, fit, moved
from nasion.preparation.morphable_model import GRID, MorphableModel
from nasion.runtime import archive
from nasion.runtime.jit import kernel

FILE_NAME = "cascade.npz"

# The size of error that each stage attends to.
STAGES_MM = (3.0, 2.0, 1.2)
_PATCH = 3
_PATCHES = (math.ceil(GRID[0] / _PATCH), math.ceil(GRID[1] / _PATCH))


def refine_by_regression(model: MorphableModel, cloud: Cloud, fitted: Fit, then: Sequence[Step]) -> Fit:
    """Apply the shipped corrections, one stage after another, and `then` some steps of least squares."""
    for stage, (error_mm, regression) in enumerate(zip(STAGES_MM, _regressions(), strict=True), 1):
        change = np.dot(residual_features(fitted, error_mm), regression)
        fitted = corrected(model, cloud, fitted, change, then if stage == len(STAGES_MM) else ())
    return fitted


def corrected(model: MorphableModel, cloud: Cloud, fitted: Fit, change: np.ndarray, then: Sequence[Step] = ()) -> Fit:
    """The fit after a turn, a shift and a change of every coefficient, and `then` some steps of least squares."""
    return fit(model, cloud, *moved(fitted.scan_to_model, fitted.coefficients, change), then)


def residual_features(fitted: Fit, error_mm: float) -> np.ndarray:
    """What a regression sees: for each patch of the grid, how its points lie, and then the coefficients so far."""
    sums = np.zeros((4, *_PATCHES), np.float32)
    _sum_patches(fitted.matches, fitted.errors, fitted.weights, error_mm, sums)
    means = sums / (sums[-1] / 0.7 + 0.3)
    return np.concatenate([means.ravel(), 0.7 * fitted.coefficients, [1]], dtype=np.float32)


@kernel
def _sum_patches(
    matches: np.ndarray, errors: np.ndarray, weights: np.ndarray, error_mm: float, sums: np.ndarray
) -> None:
    for i in range(len(matches)):
        row, col = matches[i] // GRID[1] // _PATCH, matches[i] % GRID[1] // _PATCH
        error, weight = errors[i] / error_mm, weights[i]
        closeness = 1 / (1 + error * error)
        # Any error, a small error, no error, and a point at all. Their factors make them vary about equally.
        sums[0, row, col] += weight * 2 * error / (1 + abs(error))
        sums[1, row, col] += weight * 4 * error * closeness * closeness
        sums[2, row, col] += weight * closeness
        sums[3, row, col] += weight * 0.7


@cache
def _regressions() -> np.ndarray:
    return archive.unpack((resources.files("nasion") / "data" / FILE_NAME).read_bytes())[1]["regressions"]
