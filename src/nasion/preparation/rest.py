"""A face as it would be at rest: its measured surface, carried along the fit to where a neutral face has it."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from nasion.errors import ModelError
from nasion.face import NOSE_COL, NOSE_ROW, SHAPE, Face, ModelFit
from nasion.geometry.filters import blur, local_mean, sample
from nasion.geometry.rigid import inverse, move
from nasion.jit import kernel
from nasion.preparation.morphable_model import GRID, grid_normals, morphable_model, render_depth

_PATCH_SIGMA_MM = 1.1


class AtRest(NamedTuple):
    """A face without its expression, as an (n_sites,) float32 array of each of these.

    Attributes
    ----------
    heights : in mm above the mean face. Where nothing was measured, the fit's guess.
    shares : how much of the patch around each site was measured
    travel_mm : how far the expression had moved each site
    """

    heights: np.ndarray
    shares: np.ndarray
    travel_mm: np.ndarray


def at_rest(face: Face) -> AtRest:
    """Measure the face, without its expression, at the 1,829 `sites`: the same places on everyone's skin."""
    depth, measured = face.depth.reshape(SHAPE), face.measured.reshape(SHAPE)
    return image_at_rest(depth, measured, _fit_of(face).coefficients, fitted_vertices(face))


def image_at_rest(depth: np.ndarray, is_measured: np.ndarray, coefficients: np.ndarray, vertices: np.ndarray) -> AtRest:
    """As `at_rest`, for a range image and the fit to it, whose `vertices` are in the image's frame."""
    fitted = render_depth(vertices)
    measured, rises = np.empty((2, *fitted.shape), np.float32)
    _rise_above(fitted, depth, is_measured, measured, rises)
    x, y, z = vertices.take(sites(), axis=0).T
    rows, cols = NOSE_ROW - y, NOSE_COL + x
    shares, rises = (sample(blur(image, _PATCH_SIGMA_MM), rows, cols) for image in (measured, rises))
    heights = _identity_heights() @ coefficients.astype(np.float32)
    _add_rises(sites(), grid_normals(vertices), sample(fitted, rows, cols) - z, rises, heights, shares)
    return AtRest(heights, shares, _travel_mm(coefficients))


def _travel_mm(coefficients: np.ndarray) -> np.ndarray:
    """How far the expression in these coefficients of the morphable model moves each site, in mm."""
    moves = _expression_moves() @ coefficients[morphable_model().is_expression].astype(np.float32)
    return np.linalg.norm(moves.reshape(3, -1), axis=0)


def expression_mm(coefficients: np.ndarray) -> float:
    """The root mean square distance that the expression in these coefficients moves the face."""
    return float(np.linalg.norm(_travel_mm(coefficients))) / math.sqrt(len(sites()))


def fitted_vertices(face: Face) -> np.ndarray:
    """The morphable model's vertices as they were fitted, expression and all, in the face's frame."""
    fit = _fit_of(face)
    return move(morphable_model().vertices(fit.coefficients), face.scan_to_face @ inverse(fit.scan_to_model))


@cache
def sites() -> np.ndarray:
    """Every other vertex of the grid, as on a chessboard, away from its border: about 3 mm apart."""
    rows, cols = np.mgrid[2 : GRID[0] - 2, 2 : GRID[1] - 2]
    return (rows * GRID[1] + cols)[(rows + cols) % 2 == 0]


def site_means(values: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """The mean of the known (n_sites,) values within about 6 mm of each site."""
    image, known = np.zeros(GRID, np.float32), np.zeros(GRID, bool)
    image.flat[sites()], known.flat[sites()] = values, is_known
    return local_mean(image, known, 2.3).take(sites())


def _fit_of(face: Face) -> ModelFit:
    if face.fit is None:
        raise ModelError("the face was not made by nasion's preparation", "Use nasion.prepare.", face.source)
    return face.fit


@cache
def _identity_heights() -> np.ndarray:
    """(n_sites, n_modes): how far each identity mode lifts each site along the mean face's smoothed normal."""
    model = morphable_model()
    normals = grid_normals(model.mean).T.reshape(3, *GRID)
    smooth = np.column_stack([blur(component, 1.0).ravel()[sites()] for component in normals])
    smooth /= np.linalg.norm(smooth, axis=1, keepdims=True)
    return (smooth[:, None] @ model.modes[sites()])[:, 0] * ~model.is_expression


@cache
def _expression_moves() -> np.ndarray:
    """(3 * n_sites, n_expression_modes): how each expression mode moves the sites along x, then y, then z."""
    model = morphable_model()
    return np.concatenate(model.modes[sites()].compress(model.is_expression, axis=2).swapaxes(0, 1))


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
    depths_behind_surface: np.ndarray,
    rises: np.ndarray,
    heights: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Lift each site along its normal. One that faces away, or lies behind other skin, has no share measured."""
    for i in range(len(sites)):
        cosine = normals[sites[i], 2]
        if cosine > 0.15 and abs(depths_behind_surface[i]) < 2:
            heights[i] += cosine * rises[i] / (shares[i] + 0.02)
        else:
            shares[i] = 0
