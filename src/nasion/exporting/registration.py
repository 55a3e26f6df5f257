"""Dense correspondence: the fitted morphable model, laid on the measured surface by projecting along its normals."""

from typing import NamedTuple

import numpy as np

from nasion.face import NOSE_COL, NOSE_ROW, Face
from nasion.geometry.filters import blur, fill, sample
from nasion.preparation.morphable_model import GRID, N_GRID_VERTICES

_N_STEPS = 3
# A point that ends further than this from the surface has not found it: it lies behind other skin, or on a cliff.
_ON_SURFACE_MM = 0.25
# The range image has no points on skin that is steeper than this.
_MIN_COSINE = 0.2
# Preparation calls anything much further from the fit a cover.
_MAX_LIFT_MM = 10.0


class Lifts(NamedTuple):
    """How far each point must move along its normal, (n,) float32 in mm, and whether it meets measured skin there."""

    mm: np.ndarray
    measured: np.ndarray


def lifts_to_surface(face: Face, points: np.ndarray, normals: np.ndarray) -> Lifts:
    """Intersect the normals of (n, 3) points in the face's frame with its range image, by Newton's method."""

    def seen(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = (points + lifts[:, None] * normals).T
        return sample(image, NOSE_ROW - y, NOSE_COL + x), z

    lifts, cosines = np.zeros(len(points), np.float32), normals[:, 2]
    for _ in range(_N_STEPS):
        gaps = np.subtract(*seen(face.depth)) * cosines
        lifts += np.where(np.isnan(gaps), np.float32(0), gaps)
    is_on_surface = np.abs(np.subtract(*seen(face.depth)) * cosines) < _ON_SURFACE_MM
    is_measured = seen(face.measured.astype(np.float32))[0] > 0.9
    return Lifts(lifts, is_on_surface & is_measured & (cosines > _MIN_COSINE) & (np.abs(lifts) < _MAX_LIFT_MM))


def grid_lifts(face: Face, vertices: np.ndarray, normals: np.ndarray) -> Lifts:
    """The lifts of the fitted grid. Where nothing was measured they continue those around, and leave no step."""
    mm, measured = lifts_to_surface(face, vertices, normals)
    guessed = fill((mm * measured).reshape(GRID), measured.reshape(GRID))
    return Lifts(np.where(measured, mm, guessed.ravel()), measured)


def smooth_normals(vertices: np.ndarray) -> np.ndarray:
    """The grid's outward unit normals, (N_GRID_VERTICES, 3), smoothed so that they do not cross in a crease."""
    grid = vertices[:N_GRID_VERTICES].T.reshape(3, *GRID)
    normals = np.cross(np.gradient(grid, axis=1), np.gradient(grid, axis=2), axis=0)
    normals /= np.linalg.norm(normals, axis=0) + np.float32(1e-9)
    normals = np.stack([blur(component, 0.8).ravel() for component in normals], axis=1)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)
