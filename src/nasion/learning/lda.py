"""Weights that fuse several scores into one, by two-class LDA (Lin et al. 2007, section 3.3)."""

from collections.abc import Sequence

import numpy as np

# More scans than this make no better weights, and their pairs grow as the square.
MAX_SCANS = 1000
# Keeps the scatter invertible when scores repeat each other or never vary.
_RIDGE = 1e-6


def fusion_weights(scores: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """The weights S_W^-1 (m+ - m-), which best part genuine pairs from impostors, scaled so that their sizes sum to 1.

    Parameters
    ----------
    scores : k matrices, each (n, n), of the same scans against each other. The diagonals are not used.
    labels : (n,) int, the scans' subjects

    Raises
    ------
    ValueError
        If there are no genuine pairs or no impostors, or the scores do not tell them apart.
    """
    same = labels[:, None] == labels
    classes = same & ~np.eye(len(labels), dtype=bool), ~same
    if not all(pairs.any() for pairs in classes):
        raise ValueError("there are no two people, one of them scanned twice")
    genuine, impostor = (np.array([matrix[pairs] for matrix in scores], np.float64) for pairs in classes)
    gap = genuine.mean(axis=1) - impostor.mean(axis=1)
    if not gap.any():
        raise ValueError("the scores do not tell people apart")
    within = sum(pairs.shape[1] * np.atleast_2d(np.cov(pairs, bias=True)) for pairs in (genuine, impostor))
    weights = np.linalg.solve(within + _RIDGE * np.diag(np.diag(within) + _RIDGE), gap)
    return weights / np.abs(weights).sum()
