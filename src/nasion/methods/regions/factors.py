"""How a face's heights arise from who it is and from everything else, and what they reveal of who it is.

The heights at the sites are `mean + identity @ y + nuisance @ u + noise`, with y and u unit normal. A person keeps
their y, and every scan draws its own u: leftover expression, pose error, sensor warp. This is probabilistic LDA
(Prince and Elder 2007), solved scan by scan over the measured sites alone.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nasion.geometry.filters import middle
from nasion.geometry.linear import least_squares
from nasion.jit import kernel
from nasion.learning.pca import principal_axes

N_IDENTITY = 160
N_NUISANCE = 128
_N_FACTORS = N_NUISANCE + N_IDENTITY

# Neighbouring sites err together, so that this many count as one. Tuned on simulated lookalikes.
_SITES_PER_WITNESS = 6.0
_MIN_NOISE_MM2 = 0.003
# When a model is adapted, this many repeat scans count as much as all that it knew before.
_SCANS_BEHIND_MODEL = 300


@dataclass(frozen=True, eq=False)
class Factors:
    """The model above, in mm, all float32.

    Attributes
    ----------
    mean, noise : (n_sites,), the second a variance
    identity : (n_sites, N_IDENTITY), the directions that a scan reveals best first
    nuisance : (n_sites, N_NUISANCE)
    """

    mean: np.ndarray
    identity: np.ndarray
    nuisance: np.ndarray
    noise: np.ndarray

    def infer(self, heights: np.ndarray, weights: np.ndarray, noise_mm: float) -> tuple[np.ndarray, np.ndarray]:
        """The expected y of one scan, and the share of each element's variance that the scan accounts for.

        A first solution shows how noisy the scan is and which sites disagree with the rest, as hair does. The
        second trusts those less, by the weights of a Student's t distribution.
        """
        used = np.flatnonzero(weights)
        if len(used) == 0:
            return np.zeros(N_IDENTITY), np.zeros(N_IDENTITY)
        offsets, noise, weights = (heights - self.mean)[used], self.noise[used], weights[used] / _SITES_PER_WITNESS

        products = _products(self._loadings, used, offsets, weights / (noise + (0.6 * noise_mm) ** 2))
        factors = least_squares(products, np.ones(_N_FACTORS), np.zeros(_N_FACTORS))
        squares = ((self._loadings @ factors.astype(np.float32))[used] - offsets) ** 2
        # The factors of this estimate were tuned on simulated lookalikes, seen through a depth camera.
        noise = noise + max(2.1 * middle(squares) - 0.36 * middle(noise), 0)
        weights *= np.minimum(2.5 / (1.5 + squares / noise), 1)

        precision, evidence = _without_nuisance(_products(self._loadings, used, offsets, weights / noise))
        covariance = np.linalg.inv(precision)
        return covariance @ evidence, 1 - covariance.diagonal()

    @cached_property
    def _loadings(self) -> np.ndarray:
        """How u and then y move each site."""
        return np.column_stack([self.nuisance, self.identity])


def learn(heights: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> Factors:
    """Fit the model to (n, n_sites) scans, at least two of each person."""
    counts = np.bincount(labels)
    people = _person_means(heights, weights, labels)
    unbiasing = np.sqrt(counts / (counts - 1) / len(labels), dtype=np.float32)
    within = (heights - people[labels]) * unbiasing[labels, None]
    mean = people.mean(axis=0)
    noise = _unexplained(within, weights)
    nuisance = _leading(within, noise, N_NUISANCE)
    between = _leading((people - mean) / len(people) ** 0.5, noise, 2 * N_IDENTITY)
    return Factors(mean, _identity(between, nuisance, noise, blurring=float(np.mean(1 / counts))), nuisance, noise)


def adapt(model: Factors, heights: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> Factors:
    """Add to a model's nuisance the ways in which these people's own scans differ: their expressions, their sensor.

    What tells people apart is left alone. A few dozen people would only teach it their noise.
    """
    people = _person_means(heights, weights, labels)
    within = (heights - people[labels]) * weights / (len(labels) - len(people) + _SCANS_BEHIND_MODEL) ** 0.5
    nuisance = _leading(np.vstack([model.nuisance.T, within]), model.noise, N_NUISANCE)
    return Factors(model.mean, _identity(model.identity, nuisance, model.noise, blurring=0), nuisance, model.noise)


def _products(loadings: np.ndarray, sites: np.ndarray, offsets: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """The normal equations of u and y, given some sites' offsets, in the form that `least_squares` takes."""
    rows = np.empty((len(sites), loadings.shape[1] + 1), np.float32)
    _weigh_rows(loadings, sites, offsets, precisions, rows)
    return rows.T @ rows


def _without_nuisance(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add the unit prior to normal equations, in place, and integrate u out of them (their Schur complement)."""
    products.flat[:: len(products) + 1] += 1
    u, y = slice(N_NUISANCE), slice(N_NUISANCE, None)
    left = products[y, y] - np.linalg.solve(products[u, u], products[u, y]).T @ products[u, y]
    return left[:-1, :-1], left[:-1, -1]


def _person_means(heights: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    sums = np.zeros((2, labels.max() + 1, heights.shape[1]), np.float32)
    for label, row, weight in zip(labels, heights, weights + np.float32(0.02), strict=True):
        sums[:, label] += row * weight, weight
    return sums[0] / sums[1]


def _leading(rows: np.ndarray, noise: np.ndarray, n_factors: int) -> np.ndarray:
    """(n_sites, n_factors) loadings for the part of the rows' scatter that stands furthest above the noise."""
    deviations = np.sqrt(noise)
    axes, variances = principal_axes(rows / deviations, n_factors)
    return (axes.T * np.sqrt(variances * len(rows)) * deviations[:, None]).astype(np.float32, order="C")


def _unexplained(within: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each site's variance, where it was measured, that the nuisance factors leave over."""
    noise = 0.1 * np.linalg.norm(within, axis=0) + _MIN_NOISE_MM2
    for _ in range(2):
        scaled = within / np.sqrt(noise)
        axes, _ = principal_axes(scaled, N_NUISANCE)
        squares = (scaled - scaled @ axes.T @ axes) ** 2 * noise * len(within)
        noise = (squares * weights).sum(axis=0) / (weights.sum(axis=0) + 1) + _MIN_NOISE_MM2
    return noise.astype(np.float32)


def _identity(between: np.ndarray, nuisance: np.ndarray, noise: np.ndarray, *, blurring: float) -> np.ndarray:
    """Turn the loadings of people's means so that a scan reveals each direction on its own, and keep the best.

    A mean of few scans still holds the share `blurring` of one scan's nuisance, which is taken away.
    """
    products = _products(np.column_stack([nuisance, between]), np.arange(len(noise)), np.zeros_like(noise), 1 / noise)
    precisions, turn = np.linalg.eigh(_without_nuisance(products)[0])
    signal = precisions[::-1][:N_IDENTITY] - 1
    shrinking = np.sqrt(np.maximum(1 - blurring / np.maximum(signal, 1e-6), 0))
    return (between @ turn[:, ::-1][:, :N_IDENTITY] * shrinking).astype(np.float32)


@kernel
def _weigh_rows(
    loadings: np.ndarray, sites: np.ndarray, offsets: np.ndarray, precisions: np.ndarray, rows: np.ndarray
) -> None:
    for i in range(len(sites)):
        row, loading, root = rows[i], loadings[sites[i]], math.sqrt(precisions[i])
        for factor in range(len(loading)):
            row[factor] = root * loading[factor]
        row[-1] = root * offsets[i]
