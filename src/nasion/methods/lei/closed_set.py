"""Recognition as published (Lei et al., sections 3.5 and 3.6): everything is learnt from the enrolled people.

These scores say who among them is likeliest. They cannot turn a stranger away: see `open_set`.
Histograms come as (n_parts, n, d): one part for feature-level fusion, or one for each region for score-level.
"""

from collections.abc import Sequence

import numpy as np

from nasion.learning.platt import fit_sigmoids, probabilities
from nasion.learning.scaling import Scaling
from nasion.learning.search import CS, GAMMAS, grid_search
from nasion.methods.lei.classifiers import Classifiers
from nasion.methods.lei.settings import Settings
from nasion.runtime.archive import Arrays


def train(histograms: np.ndarray, labels: np.ndarray, settings: Settings) -> Arrays:
    """Train the classifiers of one part on its (n, d) histograms (sections 3.5.1 and 3.6.1)."""
    kind = settings.classifier
    if kind == "lda":
        scaling, (c, gamma) = Scaling.discriminating(histograms, labels, labels.max()), (CS[0], GAMMAS[0])
    else:
        scaling = Scaling.standardising(histograms)
        c, gamma = grid_search(scaling(histograms), labels, kind)
    classifiers = Classifiers.train(scaling(histograms), labels, kind, c, gamma)
    part = classifiers.to_arrays() | vars(scaling)
    if settings.fusion == "score":
        outputs = classifiers.outputs(classifiers.vectors)
        part["sigmoids"] = fit_sigmoids(outputs, labels[:, None] == np.arange(outputs.shape[1]))
        part["weights"] = likelihood_weights(_shares(outputs, part["sigmoids"]))
    return part


def score(parts: Sequence[Arrays], histograms: np.ndarray, settings: Settings) -> np.ndarray:
    """The distances of section 3.5.2, or the fused probabilities of Eq. 12: (n_probes, n_subjects) float32."""
    classifiers = [Classifiers.from_arrays(part, settings.classifier) for part in parts]
    probes = [Scaling(part["mean"], part["factors"])(own) for part, own in zip(parts, histograms, strict=True)]
    if settings.fusion == "feature":
        return classifiers[0].distances(probes[0])
    by_region = [
        _shares(own.outputs(vectors), part["sigmoids"])
        for own, vectors, part in zip(classifiers, probes, parts, strict=True)
    ]
    weights = np.array([part["weights"] for part in parts])
    return np.einsum("rk,rik->ik", weights / weights.sum(axis=0), by_region).astype(np.float32)  # Eq. 11 and 12.


def likelihood_weights(shares: np.ndarray) -> np.ndarray:
    """A region's weight for each of q subjects, from its (n, q) probabilities on the training scans (section 3.6.1)."""
    return shares.sum() / (shares.shape[1] * shares.sum(axis=0))


def min_max(scores: np.ndarray) -> np.ndarray:
    """Stretch each probe's row of scores from 0 to 1 (Eq. 8). A stranger's best gets 1 too, so never decide on it."""
    lowest, highest = np.fmin.reduce(scores, axis=1, keepdims=True), np.fmax.reduce(scores, axis=1, keepdims=True)
    return (scores - lowest) / np.maximum(highest - lowest, 1e-30)


def _shares(outputs: np.ndarray, sigmoids: np.ndarray) -> np.ndarray:
    """The probabilities of Eq. 7, made to sum to 1 for each scan."""
    found = probabilities(outputs, sigmoids)
    return found / found.sum(axis=1, keepdims=True)
