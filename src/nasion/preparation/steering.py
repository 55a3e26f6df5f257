"""Steering a rough fit by corrections learnt from simulated scans (supervised descent; Xiong and De la Torre 2013).

Least squares alone settles on the nearest minimum: the lips on the wrong crease, or the forehead on a fringe. A
regression from the pattern of errors to the true pose and shape has seen those traps, and steps over them.
"""

from functools import cache
from importlib import resources

import numpy as np

from nasion import archive
from nasion.preparation.cloud import Cloud
from nasion.preparation.fit import Fit, fit, moved
from nasion.preparation.shape import GRID, N_GRID_VERTICES, FaceShape

FILE_NAME = "face_steering.npz"

# The size of error that each stage attends to.
STAGES_MM = (3.0, 2.0, 1.2)
_PATCH = 3


def steer(shape: FaceShape, cloud: Cloud, fitted: Fit) -> Fit:
    """Apply the shipped corrections, one stage after another."""
    for error_mm, regression in zip(STAGES_MM, _regressions(), strict=True):
        fitted = corrected(shape, cloud, fitted, np.dot(symptoms(fitted, error_mm), regression))
    return fitted


def corrected(shape: FaceShape, cloud: Cloud, fitted: Fit, change: np.ndarray) -> Fit:
    """The fit after a turn, a shift and a change of every coefficient."""
    return fit(shape, cloud, *moved(fitted.scan_to_shape, fitted.coefficients, change), steps=())


def symptoms(fitted: Fit, error_mm: float) -> np.ndarray:
    """What a regression sees: for each patch of the grid, how its points lie, and then the coefficients so far."""
    patch_of_vertex = _patches()
    patches, errors = patch_of_vertex[fitted.matches], fitted.errors / error_mm
    closeness = 1 / (1 + errors * errors)
    # Any error, a small error, no error, and a point at all. Their factors make them vary about equally.
    votes = (2 * errors / (1 + np.abs(errors)), 4 * errors * closeness**2, closeness, 0.7)
    sums = np.stack([np.bincount(patches, fitted.weights * vote, patch_of_vertex[-1] + 1) for vote in votes])
    means = sums / (sums[-1] / 0.7 + 0.3)
    return np.concatenate([means.ravel(), 0.7 * fitted.coefficients, [1]], dtype=np.float32)


@cache
def _patches() -> np.ndarray:
    rows, cols = np.divmod(np.arange(N_GRID_VERTICES), GRID[1])
    return rows // _PATCH * (GRID[1] // _PATCH) + cols // _PATCH


@cache
def _regressions() -> np.ndarray:
    return archive.unpack((resources.files("nasion") / "data" / FILE_NAME).read_bytes())[1]["regressions"]
