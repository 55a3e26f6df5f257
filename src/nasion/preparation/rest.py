"""A face as it would be at rest: its measured surface, carried along the fit to where a neutral face has it."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from nasion.errors import ModelError
from nasion.face import NOSE_COL, NOSE_ROW, SHAPE, Face, ModelFit
from nasion.geometry.filters import blur, local_mean, sample
from nasion.geometry.rigid import inverse, move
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
    vertices = fitted_vertices(face)
    return image_at_rest(depth, measured, _fit_of(face).coefficients, vertices, render_depth(vertices))


def image_at_rest(
    depth: np.ndarray, is_measured: np.ndarray, coefficients: np.ndarray, vertices: np.ndarray, fitted: np.ndarray
) -> AtRest:
    """As `at_rest`, for a range image and the fit to it, whose `vertices` and `fitted` depth are in its frame."""
    measured = is_measured & np.isfinite(fitted)
    rises = np.where(measured, depth - fitted, np.float32(0))
    x, y, z = vertices.take(sites(), axis=0).T
    rows, cols = NOSE_ROW - y, NOSE_COL + x
    shares, rises = (sample(blur(image, _PATCH_SIGMA_MM), rows, cols) for image in (measured, rises))
    # Each site is lifted along its normal. One that faces away, or lies behind other skin, has no share measured.
    cosines = grid_normals(vertices)[:, 2].take(sites())
    in_view = (cosines > 0.15) & (np.abs(sample(fitted, rows, cols) - z) < 2)
    lifts = np.where(in_view, cosines * rises / (shares + 0.02), 0)
    heights = _identity_heights() @ coefficients.astype(np.float32) + lifts
    return AtRest(heights, np.where(in_view, shares, 0), _travel_mm(coefficients))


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
