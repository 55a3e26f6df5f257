"""The grid search for an SVM's C and gamma, by cross-validation on one kernel matrix for each gamma."""

import numpy as np

from nasion.learning.svm import kernel_matrix, one_against_all

N_FOLDS = 5
# For vectors whose mean squared length is 1, in order of preference: the smoothest kernel reaches furthest beyond
# the enrolled expressions, and a soft margin underfits a class that is one in a hundred.
CS = (1000.0, 100.0, 10.0, 1.0)
GAMMAS = (0.0625, 0.25, 1.0)


def grid_search(vectors: np.ndarray, labels: np.ndarray, kernel: str) -> tuple[float, float]:
    """Choose C and gamma by how many of the (n, d) `vectors` one-against-all machines misname when held out.

    The fewest errors win (Lei et al. 2013, section 3.5.1), and of settings that tie, the most preferred.
    """
    folds = deal_folds(labels)
    errors: dict[tuple[float, float], int] = {}
    for gamma in GAMMAS[: 1 if kernel == "linear" else None]:
        gram = kernel_matrix(vectors, vectors, kernel, gamma)
        by_fold = [_errors(gram, labels, folds == fold) for fold in np.unique(folds[folds >= 0])]
        errors |= {(c, gamma): sum(fold[c] for fold in by_fold) for c in CS}
    return min(errors, key=errors.__getitem__)


def deal_folds(labels: np.ndarray) -> np.ndarray:
    """Deal each subject's samples out over the folds. A subject's only sample gets -1, and is never held out."""
    folds = np.argsort(np.argsort(labels, kind="stable")) % N_FOLDS
    return np.where(np.bincount(labels)[labels] > 1, folds, -1)


def _errors(gram: np.ndarray, labels: np.ndarray, held_out: np.ndarray) -> dict[float, int]:
    """For each C, how many held-out samples are not furthest on their own subject's side."""
    rows = gram[~held_out]
    among, across = rows.compress(~held_out, axis=1), rows.compress(held_out, axis=1)
    errors: dict[float, int] = {}
    machines = None
    for c in sorted(CS):
        # A larger C changes nothing once no weight is held back by the smaller.
        if machines is None or np.abs(machines.coefficients).max() >= max(errors):
            machines = one_against_all(among, labels[~held_out], c)
        errors[c] = int(np.sum((machines.decide(across) / machines.norms).argmax(axis=1) != labels[held_out]))
    return errors
