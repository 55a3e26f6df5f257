"""Fitting the morphable model to a scan, by non-rigid point-to-plane ICP.

Pose, identity and expression are fitted together, so that neither a smile nor a long nose tilts the frame.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from nasion.geometry.linear import least_squares
from nasion.geometry.rigid import motion, rotation_about
from nasion.preparation.cloud import Cloud
from nasion.preparation.morphable_model import (
    FIELD_CELL_MM,
    FIELD_CORNER_MM,
    GRID,
    MorphableModel,
    grid_normals,
    morphable_model,
)
from nasion.runtime.jit import kernel

_N_ROWS, _N_COLS = GRID
_CORNER_X, _CORNER_Y, _CORNER_Z = FIELD_CORNER_MM.tolist()
# The pose is damped only enough to stay put when no point lies over the face.
_POSE_STIFFNESS = np.repeat([10, 0.01], 3)
_STRAIN_STIFFNESS = 100.0


class Step(NamedTuple):
    """One Gauss-Newton step, which frees the largest `n_modes` and expects errors of `error_mm`."""

    n_modes: int
    error_mm: float


ALL = 1000
# Stiff and forgiving at first, supple and strict at last. Tuned on simulated scans.
ROUGH = (Step(0, 6.0), Step(0, 4.0), Step(12, 3.0), Step(24, 2.0))
FINE = (Step(ALL, 0.7), Step(ALL, 0.6))
_STRAIN_STEP = Step(ALL, 0.9)


@dataclass(frozen=True, eq=False)
class Fit:
    """The morphable model laid on a scan.

    Attributes
    ----------
    scan_to_model : (4, 4), the motion into the frame of the `MorphableModel`
    coefficients : (n_modes,)
    vertices : (n, 3) float32, the fitted face in that frame
    matches : (m,) int32, the vertex nearest to each point that lies over the face
    errors : (m,) float32, how far each such point lies above the face, in mm over the vertex's tolerance
    weights : (m,) float32, those points' weights in the cloud
    """

    scan_to_model: np.ndarray
    coefficients: np.ndarray
    vertices: np.ndarray
    matches: np.ndarray
    errors: np.ndarray
    weights: np.ndarray


def fit(
    model: MorphableModel, cloud: Cloud, scan_to_model: np.ndarray, coefficients: np.ndarray, steps: Sequence[Step]
) -> Fit:
    """Refine a pose and coefficients by robust point-to-plane least squares, with a normal prior on the modes."""
    vertices, normals = model.surface(coefficients) if coefficients.any() else (model.mean, grid_normals(model.mean))
    for step in steps:
        rows, *_ = _linearise(model, cloud, scan_to_model, vertices, normals, step)
        scan_to_model, coefficients = moved(scan_to_model, coefficients, _solve(model, rows, coefficients))
        if step.n_modes:
            vertices, normals = model.surface(coefficients)
    _, *agreement = _linearise(model, cloud, scan_to_model, vertices, normals, Step(0, 1.0))
    return Fit(scan_to_model, coefficients, vertices, *agreement)


def best_strain(cloud: Cloud, fitted: Fit, strains: np.ndarray) -> np.ndarray:
    """The amounts of (k, 3, 3) `strains` that one more step would give the scan, were it free to strain it too."""
    model, normals = morphable_model(), grid_normals(fitted.vertices)
    rows, matches, *_ = _linearise(model, cloud, fitted.scan_to_model, fitted.vertices, normals, _STRAIN_STEP)
    normal_by_place = (rows[:, 3:6, None] * fitted.vertices[matches, None]).reshape(-1, 9)
    rows = np.hstack([normal_by_place @ strains.reshape(-1, 9).T.astype(np.float32), rows])
    return _solve(model, rows, fitted.coefficients, n_strains=len(strains))[: len(strains)]


def moved(scan_to_model: np.ndarray, coefficients: np.ndarray, change: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A pose and coefficients after a `change`: a turn, a shift, and amounts for the first modes."""
    coefficients = coefficients.copy()
    coefficients[: len(change) - 6] += change[6:]
    return motion(rotation_about(change[:3]), change[3:6]) @ scan_to_model, coefficients


def _linearise(
    model: MorphableModel,
    cloud: Cloud,
    scan_to_model: np.ndarray,
    vertices: np.ndarray,
    normals: np.ndarray,
    step: Step,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """One weighted equation for each point over the face, and those points' matches, errors and weights."""
    n_points = len(cloud.points)
    rows = np.empty((n_points, 7 + min(step.n_modes, model.modes.shape[2])), np.float32)
    matches, errors, weights = (np.empty(n_points, kind) for kind in (np.int32, np.float32, np.float32))
    n = _write_equations(
        cloud.points, cloud.normals, cloud.weights, scan_to_model.astype(np.float32), vertices, normals,
        model.nearest, model.tolerance, model.modes, step.error_mm, rows, matches, errors, weights,
    )  # fmt: skip
    return rows[:n], matches[:n], errors[:n], weights[:n]


def _solve(model: MorphableModel, rows: np.ndarray, coefficients: np.ndarray, n_strains: int = 0) -> np.ndarray:
    """The strains, turn, shift and change of the free coefficients that best meet the equations."""
    n = rows.shape[1] - 1
    stiffness, is_sparse = _prior(model, n_strains)
    rest = np.concatenate([np.zeros(n_strains + 6), -coefficients])
    return least_squares(np.dot(rows.T, rows), stiffness[:n], rest[:n], is_sparse[:n])


@cache
def _prior(model: MorphableModel, n_strains: int) -> tuple[np.ndarray, np.ndarray]:
    """The stiffness of the strains, the turn, the shift and each mode, and which of them mostly stay at rest."""
    stiffness = np.concatenate([[_STRAIN_STIFFNESS] * n_strains, _POSE_STIFFNESS, np.ones(len(model.is_action_unit))])
    return stiffness, np.concatenate([np.zeros(n_strains + 6, bool), model.is_action_unit])


@kernel
def _turned(vector: np.ndarray, by: np.ndarray) -> tuple[float, float, float]:
    x, y, z = vector[0], vector[1], vector[2]
    return (
        by[0, 0] * x + by[0, 1] * y + by[0, 2] * z,
        by[1, 0] * x + by[1, 1] * y + by[1, 2] * z,
        by[2, 0] * x + by[2, 1] * y + by[2, 2] * z,
    )


@kernel
def _match(x: float, y: float, z: float, vertices: np.ndarray, nearest: np.ndarray) -> int:
    """Start from the mean face's nearest vertex, and walk over the deformed grid while that comes nearer."""
    u, v, w = (x - _CORNER_X) / FIELD_CELL_MM, (y - _CORNER_Y) / FIELD_CELL_MM, (z - _CORNER_Z) / FIELD_CELL_MM
    inside = 0 <= u < nearest.shape[0] and 0 <= v < nearest.shape[1] and 0 <= w < nearest.shape[2]
    best = int(nearest[int(u), int(v), int(w)]) if inside else -1
    here, least = -1, np.float32(np.inf)
    while best != here:
        here = best
        row, col = min(max(here // _N_COLS, 1), _N_ROWS - 2), min(max(here % _N_COLS, 1), _N_COLS - 2)
        for down in range(-1, 2):
            for across in range(-1, 2):
                other = (row + down) * _N_COLS + col + across
                dx, dy, dz = vertices[other, 0] - x, vertices[other, 1] - y, vertices[other, 2] - z
                distance = dx * dx + dy * dy + dz * dz
                if distance < least:
                    best, least = other, distance
    return best


@kernel
def _write_equations(
    points: np.ndarray,
    point_normals: np.ndarray,
    point_weights: np.ndarray,
    scan_to_model: np.ndarray,
    vertices: np.ndarray,
    normals: np.ndarray,
    nearest: np.ndarray,
    tolerance: np.ndarray,
    modes: np.ndarray,
    error_mm: float,
    rows: np.ndarray,
    matches: np.ndarray,
    errors: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Fill the last four arrays for the points that lie over the face. Returns their number."""
    n = 0
    for i in range(len(points)):
        x, y, z = _turned(points[i], scan_to_model)
        x, y, z = x + scan_to_model[0, 3], y + scan_to_model[1, 3], z + scan_to_model[2, 3]
        v = _match(x, y, z, vertices, nearest)
        if v < 0:
            continue
        nx, ny, nz = normals[v, 0], normals[v, 1], normals[v, 2]
        dx, dy, dz = x - vertices[v, 0], y - vertices[v, 1], z - vertices[v, 2]
        height = nx * dx + ny * dy + nz * dz
        aside = dx * dx + dy * dy + dz * dz - height * height
        if nx * nx + ny * ny + nz * nz < 0.5 or aside > 16 + height * height:
            continue
        own_x, own_y, own_z = _turned(point_normals[i], scan_to_model)
        agreement = abs(nx * own_x + ny * own_y + nz * own_z)
        spread = error_mm * tolerance[v]
        # Geman-McClure weights, stricter above the skin: that is where hair, hands and glasses are.
        surprise = height / (spread * (1.8 if height > 0 else 3.0))
        scale = np.float32(math.sqrt(point_weights[i] * min(0.1 + 1.3 * agreement, 1)) / (spread * (1 + surprise**2)))
        nx, ny, nz = nx * scale, ny * scale, nz * scale
        row = rows[n]
        row[0], row[1], row[2] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
        row[3], row[4], row[5], row[-1] = nx, ny, nz, -height * scale
        for_modes, along_x, along_y, along_z = row[6:-1], modes[v, 0], modes[v, 1], modes[v, 2]
        for mode in range(len(for_modes)):
            for_modes[mode] = -(nx * along_x[mode] + ny * along_y[mode] + nz * along_z[mode])
        matches[n], errors[n], weights[n] = v, height / tolerance[v], point_weights[i]
        n += 1
    return n
