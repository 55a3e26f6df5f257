"""Weights that fuse several scores into one, by two-class LDA (Lin et al. 2007, section 3.3)."""

from collections.abc import Sequence

import numpy as np

# More scans than this make no better weights, and their pairs grow as the square.
_MAX_SCANS = 1200
_MAX_SCANS_EACH = 6
# Keeps the scatter invertible when scores repeat each other or never vary.
_RIDGE = 1e-6


def fusion_weights(scores: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """The weights S_W^-1 (m+ - m-) that best part genuine pairs from impostors, scaled so that their sizes sum to 1.

    The two classes count equally in S_W. Otherwise the impostors, who are hundreds of times as many, would hide
    how much a score varies with a person's expression.

    Parameters
    ----------
    scores : k matrices, each (n, n), of the same scans against each other. The diagonals are not used.
    labels : (n,) int, the scans' subjects. There are at least two, and one of them has two scans.
    """
    same = labels[:, None] == labels
    classes = same & ~np.eye(len(labels), dtype=bool), ~same
    genuine, impostor = (np.array([matrix[pairs] for matrix in scores], np.float64) for pairs in classes)
    within = np.atleast_2d(np.cov(genuine, bias=True) + np.cov(impostor, bias=True))
    within += _RIDGE * np.diag(np.diag(within) + _RIDGE)
    weights = np.linalg.solve(within, genuine.mean(axis=1) - impostor.mean(axis=1))
    return weights / (np.abs(weights).sum() or 1)


def weighing_scans(labels: np.ndarray, *, every: int = 3) -> np.ndarray:
    """The places of the scans whose pairs are to fit the weights: those of `every` nth subject with two or more."""
    subjects, counts = np.unique(labels, return_counts=True)
    groups = [np.flatnonzero(labels == subject)[:_MAX_SCANS_EACH] for subject in subjects[counts > 1][::every]]
    return np.array([place for group in groups for place in group][:_MAX_SCANS], dtype=int)
