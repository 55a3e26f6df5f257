"""Weights that fuse several scores into one, by two-class LDA (Lin et al. 2007, section 3.3)."""

from collections.abc import Sequence

import numpy as np

# More scans than this make no better weights, and their pairs grow as the square.
_MAX_SCANS = 1200
_MAX_SCANS_EACH = 6
# Keeps the scatter invertible when scores repeat each other or never vary.
_RIDGE = 1e-6


def fusion_weights(genuine: np.ndarray, impostor: np.ndarray) -> np.ndarray:
    """The (k,) weights S_W^-1 (m+ - m-) for score vectors, each class (k, n_pairs), with sizes that sum to 1.

    The two classes count equally in S_W. Otherwise the impostors, who are hundreds of times as many, would hide
    how much a score varies with a person's expression.
    """
    within = np.atleast_2d(np.cov(genuine, bias=True) + np.cov(impostor, bias=True))
    within += _RIDGE * np.diag(np.diag(within) + _RIDGE)
    weights = np.linalg.solve(within, genuine.mean(axis=1, dtype=float) - impostor.mean(axis=1, dtype=float))
    return weights / (np.abs(weights).sum() or 1)


def score_vectors(scores: Sequence[np.ndarray], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The genuine and the impostor score vectors in k matrices, each of the same n scans against each other."""
    same = labels[:, None] == labels
    stacked = np.stack(scores)
    return stacked[:, same & ~np.eye(len(labels), dtype=bool)], stacked[:, ~same]


def weighing_folds(labels: np.ndarray, n_folds: int) -> list[np.ndarray]:
    """Deal out the subjects who have two scans or more, and give the places of a bounded number of each fold's."""
    subjects, counts = np.unique(labels, return_counts=True)
    scans = [np.flatnonzero(labels == subject)[:_MAX_SCANS_EACH] for subject in subjects[counts > 1]]
    folds = [[place for own in scans[first::n_folds] for place in own] for first in range(n_folds)]
    return [np.array(fold[:_MAX_SCANS], dtype=int) for fold in folds]
