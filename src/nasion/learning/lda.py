"""Weights that fuse several scores into one, by two-class LDA (Lin et al. 2007, section 3.3)."""

from collections.abc import Iterable, Sequence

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
    return _discriminant(within, genuine.mean(axis=1, dtype=float) - impostor.mean(axis=1, dtype=float))


def pooled_fusion_weights(batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """As `fusion_weights`, with the textbook's S_W, in which every pair counts equally.

    The genuine and the impostor score vectors come in `batches`, so there may be more than memory holds.
    """
    moments = np.sum([[_moments(scores) for scores in batch] for batch in batches], axis=0)
    products, sums, counts = moments[:, 1:, 1:], moments[:, 0, 1:], moments[:, 0, :1]
    means = sums / counts
    return _discriminant((products.sum(axis=0) - means.T @ sums) / counts.sum(), means[0] - means[1])


def score_vectors(scores: Sequence[np.ndarray], labels: np.ndarray, first: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The genuine and the impostor score vectors in k matrices, each of the same n scans against each other.

    The matrices may hold only some of their rows, from row `first` on.
    """
    stacked = np.stack(scores)
    same = labels[first : first + stacked.shape[1], None] == labels
    return stacked[:, same & ~np.eye(len(same), len(labels), first, dtype=bool)], stacked[:, ~same]


def weighing_folds(labels: np.ndarray, n_folds: int) -> list[np.ndarray]:
    """Deal out the subjects who have two scans or more, and give the places of a bounded number of each fold's."""
    subjects, counts = np.unique(labels, return_counts=True)
    scans = [np.flatnonzero(labels == subject)[:_MAX_SCANS_EACH] for subject in subjects[counts > 1]]
    folds = [[place for own in scans[first::n_folds] for place in own] for first in range(n_folds)]
    return [np.array(fold[:_MAX_SCANS], dtype=int) for fold in folds]


def _moments(scores: np.ndarray) -> np.ndarray:
    """The count, the sums and the sums of products of (k, n) score vectors, as one (k + 1, k + 1) matrix."""
    with_ones = np.vstack([np.ones(scores.shape[1]), scores])
    return with_ones @ with_ones.T


def _discriminant(within: np.ndarray, gap: np.ndarray) -> np.ndarray:
    weights = np.linalg.solve(within + _RIDGE * np.diag(np.diag(within) + _RIDGE), gap)
    return weights / (np.abs(weights).sum() or 1)
