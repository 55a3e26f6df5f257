"""Weights that fuse the scores of whole methods, by logistic regression.

LDA would take each class's scores to be normal. A method that gives unlike people very low scores then looks noisy, and
gets almost no weight. Logistic regression attends to the pairs near the boundary, which are the ones that matter.
"""

import numpy as np


def logistic_weights(genuine: np.ndarray, impostor: np.ndarray) -> np.ndarray:
    """The (k,) weights for score vectors, each class (k, n_pairs), with sizes that sum to 1."""
    from sklearn.linear_model import LogisticRegression

    # In these units, the penalty on the weights does not depend on a method's scale.
    spreads = genuine.std(axis=1, dtype=float) + 1e-12
    scores = (np.hstack([genuine, impostor]).T - genuine.mean(axis=1)) / spreads
    is_genuine = np.arange(len(scores)) < genuine.shape[1]
    weights = LogisticRegression(max_iter=1000).fit(scores, is_genuine).coef_[0] / spreads
    return weights / (np.abs(weights).sum() or 1)
