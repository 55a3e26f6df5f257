"""Platt's sigmoids, which turn an SVM's outputs into probabilities."""

import numpy as np

_MAX_STEPS = 100
_MAX_HALVINGS = 30


def fit_sigmoids(outputs: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """The likeliest A and B of each of q machines, as (2, q), from their (n, q) outputs on labelled samples.

    The targets stop short of 0 and 1, as Platt (1999) has them, so separable outputs still give finite values.
    """
    n_positive = is_positive.sum(axis=0)
    n_negative = len(outputs) - n_positive
    targets = np.where(is_positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    sigmoids = np.array([np.zeros(len(n_positive)), np.log((n_negative + 1) / (n_positive + 1))])
    return np.column_stack([_newton(*column) for column in zip(outputs.T, targets.T, sigmoids.T, strict=True)])


def probabilities(outputs: np.ndarray, sigmoids: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(A f + B)) for (n, q) outputs f."""
    return np.exp(-np.logaddexp(0, sigmoids[0] * outputs + sigmoids[1]))


def _newton(outputs: np.ndarray, targets: np.ndarray, sigmoid: np.ndarray) -> np.ndarray:
    """Newton's method on the cross-entropy, halving any step that overshoots."""
    design = np.array([outputs, np.ones(len(outputs))])

    def loss(sigmoid: np.ndarray) -> float:
        exponents = sigmoid @ design
        return np.sum(np.logaddexp(0, exponents) - (1 - targets) * exponents)

    for _ in range(_MAX_STEPS):
        found = probabilities(outputs, sigmoid)
        gradient = design @ (targets - found)
        if np.abs(gradient).max() < 1e-5:
            break
        step = np.linalg.solve((design * found * (1 - found)) @ design.T + 1e-9 * np.eye(2), gradient)
        before, trials = loss(sigmoid), (sigmoid - step / 2**halvings for halvings in range(_MAX_HALVINGS))
        sigmoid = next((trial for trial in trials if loss(trial) < before), sigmoid)
    return sigmoid
