"""Probabilistic linear discriminant analysis, or PLDA (Prince and Elder 2007), of a face's heights.

The heights at the sites are `mean + identity @ y + nuisance @ u + noise`, where y and u are normal. A person keeps
their y. Every scan draws its own u, which stands for leftover expression, pose error, the sensor's warp and smoothing.
Given a scan, we infer its y from the sites that were measured.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nasion.geometry.filters import median
from nasion.geometry.linear import least_squares
from nasion.methods.regions import waves
from nasion.methods.regions.observation import Observation
from nasion.preparation.rest import site_means
from nasion.runtime.jit import kernel

N_IDENTITY = 160
N_NUISANCE = 176
N_SMOOTHING = 8
# The `smoothing` loadings are for this much blur. They grow with its square.
SMOOTHING_MM = 3.0

# The numbers from here on were tuned on simulated lookalikes.
# Neighbouring sites err together, so that this many count as one.
SITES_PER_WITNESS = 5.0
# The variance of the nuisance factors in a face at rest, and what a millimetre of expression adds, squared.
_STILL_VARIANCE, _PER_EXPRESSION = 0.3, 0.2
# A first solution corrects that guess. These are the usual sum of its squared factors, and the guess's weight.
_USUAL_SQUARES, _GUESS_SQUARES = 25.0, 20.0
# Of the Student's t distribution by which sites that disagree with the rest are trusted less.
_DEGREES_OF_FREEDOM = 1.5


class Inference(NamedTuple):
    """What a scan shows.

    Attributes
    ----------
    identity : (N_IDENTITY,), the expected y
    reliability : (N_IDENTITY,), the share of each element's variance that the scan accounts for
    spectrum : of what the model left unexplained, over `Plda.usual_spectrum`
    """

    identity: np.ndarray
    reliability: np.ndarray
    spectrum: np.ndarray


@dataclass(frozen=True, eq=False)
class Plda:
    """The model above, in mm, all float32.

    Attributes
    ----------
    mean, noise : (n_sites,), the second a variance
    identity : (n_sites, N_IDENTITY), the directions that a scan reveals best first
    nuisance : (n_sites, N_NUISANCE)
    smoothing : (n_sites, N_SMOOTHING), more nuisance, which is allowed for only as far as a scan is blurred
    usual_spectrum : `waves.SHAPE`, the usual amplitudes of what the model leaves unexplained
    """

    mean: np.ndarray
    noise: np.ndarray
    identity: np.ndarray
    nuisance: np.ndarray
    smoothing: np.ndarray
    usual_spectrum: np.ndarray

    def infer(self, scan: Observation) -> Inference:
        """Solve twice. The first solution shows how noisy the scan is, which sites disagree with the rest as hair
        does, how much nuisance there is, and whether there are stripes. The second allows for all that."""
        offsets, variances = scan.heights - self.mean, self.noise + scan.variances
        weights, stiffness = scan.weights / SITES_PER_WITNESS, _stiffness(scan)
        products = normal_equations(self._loadings, offsets, weights / variances)
        factors = least_squares(products, stiffness, np.zeros_like(stiffness))
        residuals = offsets - self._loadings @ factors.astype(np.float32)

        is_used = scan.weights > 0
        variances += max(2.1 * median(residuals[is_used] ** 2) - 0.36 * median(self.noise[is_used]), 0)
        precisions = weights * _student_weights(residuals**2 / variances, is_used) / variances
        squares = factors[:N_NUISANCE] ** 2 @ stiffness[:N_NUISANCE]
        stiffness[:N_NUISANCE] *= (_GUESS_SQUARES + _USUAL_SQUARES) / (_GUESS_SQUARES + squares)
        spectrum, loadings = waves.spectrum(residuals * precisions) / self.usual_spectrum, self._loadings
        if (stripes := waves.stripes(spectrum)).size:
            loadings, stiffness = np.hstack([stripes, loadings]), np.append(np.ones(stripes.shape[1]), stiffness)

        precision, evidence = without_nuisance(normal_equations(loadings, offsets, precisions), stiffness, N_IDENTITY)
        covariance = np.linalg.inv(precision)
        return Inference(covariance @ evidence, 1 - covariance.diagonal(), spectrum)

    @cached_property
    def _loadings(self) -> np.ndarray:
        """How u and then y move each site."""
        return np.column_stack([self.nuisance, self.smoothing, self.identity])


def normal_equations(loadings: np.ndarray, offsets: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Those of the factors, given the sites' offsets from the mean, in the form that `least_squares` takes."""
    used = np.flatnonzero(precisions)
    rows = np.empty((len(used), loadings.shape[1] + 1), np.float32)
    _weigh_rows(loadings, used, offsets, precisions, rows)
    return rows.T @ rows


def without_nuisance(products: np.ndarray, stiffness: np.ndarray, n_kept: int) -> tuple[np.ndarray, np.ndarray]:
    """Add a prior to normal equations, in place, and integrate out all but the last factors (a Schur complement).

    Returns the posterior precision of those factors, and that times their posterior mean.
    """
    products[np.diag_indices(len(stiffness))] += stiffness
    u, y = slice(len(stiffness) - n_kept), slice(len(stiffness) - n_kept, None)
    left = products[y, y] - np.linalg.solve(products[u, u], products[u, y]).T @ products[u, y]
    return left[:-1, :-1], left[:-1, -1]


def _stiffness(scan: Observation) -> np.ndarray:
    """The prior precision of each factor. The stronger the expression or the blur, the more nuisance is expected."""
    expression = _STILL_VARIANCE + _PER_EXPRESSION * scan.quality.expression_mm**2
    smoothing = 0.05 + (scan.quality.blur_mm / SMOOTHING_MM) ** 4
    return 1 / np.repeat([expression, smoothing, 1], [N_NUISANCE, N_SMOOTHING, N_IDENTITY])


def _student_weights(squares: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """Weights for sites with these squared, standardised residuals. Bad neighbours count against a site too."""
    squares = np.maximum(squares, 1.5 * site_means(np.minimum(squares, 30), is_used))
    return np.minimum((1 + _DEGREES_OF_FREEDOM) / (_DEGREES_OF_FREEDOM + squares), 1)


@kernel
def _weigh_rows(
    loadings: np.ndarray, sites: np.ndarray, offsets: np.ndarray, precisions: np.ndarray, rows: np.ndarray
) -> None:
    """Gather and scale in one pass, which is four times as fast as NumPy's three."""
    for i in range(len(sites)):
        row, loading, root = rows[i], loadings[sites[i]], math.sqrt(precisions[sites[i]])
        for factor in range(len(loading)):
            row[factor] = root * loading[factor]
        row[-1] = root * offsets[sites[i]]
