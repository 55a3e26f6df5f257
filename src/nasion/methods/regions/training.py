"""Fitting the PLDA model to scans of many people, and adapting it to those of a few."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nasion.learning.pca import principal_axes
from nasion.methods.regions import waves
from nasion.methods.regions.observation import Observation
from nasion.methods.regions.plda import (
    N_IDENTITY,
    N_NUISANCE,
    N_SMOOTHING,
    SITES_PER_WITNESS,
    SMOOTHING_MM,
    Plda,
    normal_equations,
    without_nuisance,
)
from nasion.methods.sharpness import SHARP_MM
from nasion.runtime import parallel

_MIN_NOISE_MM2 = 0.003
# When a model is adapted, this many repeat scans count as much as all that it knew before.
_SCANS_BEHIND_MODEL = 300
_N_SPECTRA = 500


def learn(scans: Sequence[Observation], labels: np.ndarray) -> Plda:
    """Fit the model to scans of hundreds of people, at least two of each."""
    heights, weights = _stacked(scans)
    counts, people = np.bincount(labels), person_means(scans, labels)
    mean, within = people.mean(axis=0), heights - people[labels]
    unbiased = within * np.sqrt(counts / (counts - 1) / len(labels), dtype=np.float32)[labels, None]
    noise = _unexplained(unbiased, weights)
    nuisance = _leading(unbiased, noise, N_NUISANCE)

    between = _leading((people - mean) / len(people) ** 0.5, noise, 2 * N_IDENTITY)
    signals, directions = _best_revealed(between, nuisance, 1 / noise)
    # A mean of few scans still holds a share of one scan's nuisance, which is taken away.
    identity = directions * np.sqrt(np.maximum(1 - np.mean(1 / counts) / np.maximum(signals, 1e-6), 0))
    usual_precisions = np.mean([scan.weights / (noise + scan.variances) for scan in scans], axis=0) / SITES_PER_WITNESS
    identity = _best_revealed(identity, nuisance, usual_precisions)[1]

    model = Plda(mean, noise, identity, nuisance, _smoothing(scans, within, noise), np.ones(waves.SHAPE, np.float32))
    return replace(model, usual_spectrum=_usual_spectrum(model, scans[:_N_SPECTRA]))


def adapt(model: Plda, scans: Sequence[Observation], labels: np.ndarray) -> Plda:
    """Add to a model's nuisance the ways in which these people's own scans differ: their expressions, their sensor.

    What tells people apart is left alone. A few dozen people would only teach it their noise.
    """
    (heights, weights), people = _stacked(scans), person_means(scans, labels)
    within = (heights - people[labels]) * weights / (len(labels) - len(people) + _SCANS_BEHIND_MODEL) ** 0.5
    return _with_more_nuisance(model, within)


def covering(model: Plda, nuisance: np.ndarray) -> Plda:
    """The model with at least as much nuisance, in every direction, as these (n_sites, k) loadings have."""
    deviations = np.sqrt(model.noise)[:, None]
    basis, coordinates = np.linalg.qr(np.hstack([nuisance, model.nuisance]) / deviations)
    wanted, present = np.hsplit(coordinates, [nuisance.shape[1]])
    lacking, axes = np.linalg.eigh(wanted @ wanted.T - present @ present.T)
    return _with_more_nuisance(model, (basis @ axes * np.sqrt(np.maximum(lacking, 0)) * deviations).T)


def person_means(scans: Sequence[Observation], labels: np.ndarray) -> np.ndarray:
    """(n_people, n_sites): each person's heights, averaged mostly over the scans that measured them."""
    sums = np.zeros((2, labels.max() + 1, len(scans[0].heights)), np.float32)
    for label, scan in zip(labels, scans, strict=True):
        weights = scan.weights + np.float32(0.02)
        sums[:, label] += scan.heights * weights, weights
    return sums[0] / sums[1]


def _with_more_nuisance(model: Plda, rows: np.ndarray) -> Plda:
    """The model with the scatter of (n, n_sites) `rows` added to that of its nuisance."""
    return replace(model, nuisance=_leading(np.vstack([model.nuisance.T, rows]), model.noise, N_NUISANCE))


def _stacked(scans: Sequence[Observation]) -> tuple[np.ndarray, np.ndarray]:
    return np.stack([scan.heights for scan in scans]), np.stack([scan.weights for scan in scans])


def _leading(rows: np.ndarray, noise: np.ndarray, n_factors: int) -> np.ndarray:
    """(n_sites, n_factors) loadings for the part of the rows' scatter that stands furthest above the noise."""
    deviations, loadings = np.sqrt(noise), np.zeros((len(noise), n_factors), np.float32)
    axes, variances = principal_axes(rows / deviations, n_factors)
    loadings[:, : len(axes)] = axes.T * np.sqrt(variances * len(rows)) * deviations[:, None]
    return loadings


def _unexplained(within: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each site's variance, where it was measured, that the nuisance factors leave over."""
    noise = 0.1 * np.linalg.norm(within, axis=0) + _MIN_NOISE_MM2
    for _ in range(2):
        scaled = within / np.sqrt(noise)
        axes, _ = principal_axes(scaled, N_NUISANCE)
        squares = (scaled - scaled @ axes.T @ axes) ** 2 * noise * len(within)
        noise = (squares * weights).sum(axis=0) / (weights.sum(axis=0) + 1) + _MIN_NOISE_MM2
    return noise.astype(np.float32)


def _best_revealed(identity: np.ndarray, nuisance: np.ndarray, precisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn loadings so that a scan with these precisions reveals each direction on its own, and keep the best.

    Returns their signal-to-noise ratios, and the loadings.
    """
    loadings = np.column_stack([nuisance, identity])
    products = normal_equations(loadings, np.zeros_like(precisions), precisions)
    values, turn = np.linalg.eigh(without_nuisance(products, np.ones(loadings.shape[1]), identity.shape[1])[0])
    return values[::-1][:N_IDENTITY] - 1, (identity @ turn[:, ::-1][:, :N_IDENTITY]).astype(np.float32)


def _smoothing(scans: Sequence[Observation], within: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Loadings for how blurred scans differ from their person's mean, where little else made them differ."""
    qualities = [scan.quality for scan in scans]
    blurs = np.array([one.blur_mm * (one.ripple_mm < 0.6 and one.expression_mm < 2.5) for one in qualities])
    if not (is_blurred := blurs > SHARP_MM).any():
        return np.zeros((len(noise), N_SMOOTHING), np.float32)
    return _leading(within[is_blurred] / np.linalg.norm((blurs[is_blurred] / SMOOTHING_MM) ** 2), noise, N_SMOOTHING)


def _usual_spectrum(model: Plda, scans: Sequence[Observation]) -> np.ndarray:
    powers = np.abs([inferred.spectrum for inferred in parallel.all_of(model.infer, scans)]) ** 2
    return np.sqrt(np.mean(powers / powers.mean(axis=(1, 2), keepdims=True), axis=0))
