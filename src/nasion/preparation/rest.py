"""A face as it would be at rest: its measured surface, carried along the fit to where a neutral face has it."""

import math
from functools import cache

import numpy as np

from nasion.errors import ModelError
from nasion.face import NOSE_COL, NOSE_ROW, SHAPE, Face, ShapeFit
from nasion.geometry.filters import blur, sample
from nasion.geometry.rigid import inverse, move
from nasion.jit import kernel
from nasion.preparation.shape import GRID, face_shape, grid_normals, render_depth

_PATCH_SIGMA_MM = 1.1


def at_rest(face: Face) -> tuple[np.ndarray, np.ndarray]:
    """Measure the face, without its expression, at the 1,829 `sites`: the same places on everyone's skin.

    Returns
    -------
    heights : (n_sites,) float32, in mm above the mean face. Where nothing was measured, the fit's guess.
    shares : (n_sites,) float32, how much of the patch around each site was measured
    """
    vertices = fitted_vertices(face)
    fitted = render_depth(vertices)
    measured, rises = np.empty((2, *fitted.shape), np.float32)
    _rise_above(fitted, face.depth.reshape(SHAPE), face.measured.reshape(SHAPE), measured, rises)
    x, y, z = vertices.take(sites(), axis=0).T
    rows, cols = NOSE_ROW - y, NOSE_COL + x
    shares, rises = (sample(blur(image, _PATCH_SIGMA_MM), rows, cols) for image in (measured, rises))
    heights = _identity_heights() @ _fit_of(face).coefficients.astype(np.float32)
    _add_rises(sites(), grid_normals(vertices), sample(fitted, rows, cols) - z, rises, heights, shares)
    return heights, shares


def fitted_vertices(face: Face) -> np.ndarray:
    """The deformable face's vertices as they were fitted, expression and all, in the face's frame."""
    fit = _fit_of(face)
    return move(face_shape().vertices(fit.coefficients), face.scan_to_face @ inverse(fit.scan_to_shape))


@cache
def sites() -> np.ndarray:
    """Every other vertex of the grid, as on a chessboard, away from its border: about 3 mm apart."""
    rows, cols = np.mgrid[2 : GRID[0] - 2, 2 : GRID[1] - 2]
    return (rows * GRID[1] + cols)[(rows + cols) % 2 == 0]


def _fit_of(face: Face) -> ShapeFit:
    if face.fit is None:
        raise ModelError("the face was not made by nasion's preparation", "Use nasion.prepare.", face.source)
    return face.fit


@cache
def _identity_heights() -> np.ndarray:
    """(n_sites, n_modes): how far each identity mode lifts each site along the mean face's smoothed normal."""
    shape = face_shape()
    normals = grid_normals(shape.mean).T.reshape(3, *GRID)
    smooth = np.column_stack([blur(component, 1.0).ravel()[sites()] for component in normals])
    smooth /= np.linalg.norm(smooth, axis=1, keepdims=True)
    return (smooth[:, None] @ shape.modes[sites()])[:, 0] * ~shape.is_expression


@kernel
def _rise_above(
    fitted: np.ndarray, depth: np.ndarray, is_measured: np.ndarray, measured: np.ndarray, rises: np.ndarray
) -> None:
    """Write 1 and the depth less the fitted one where both are known, and zeros elsewhere."""
    for row in range(fitted.shape[0]):
        for col in range(fitted.shape[1]):
            is_known = is_measured[row, col] and not math.isnan(fitted[row, col])
            measured[row, col], rises[row, col] = is_known, depth[row, col] - fitted[row, col] if is_known else 0


@kernel
def _add_rises(
    sites: np.ndarray,
    normals: np.ndarray,
    burials: np.ndarray,
    rises: np.ndarray,
    heights: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Lift each site along its normal. One that faces away, or lies behind other skin, has no share measured."""
    for i in range(len(sites)):
        cosine = normals[sites[i], 2]
        if cosine > 0.15 and abs(burials[i]) < 2:
            heights[i] += cosine * rises[i] / (shares[i] + 0.02)
        else:
            shares[i] = 0
