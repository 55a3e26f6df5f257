"""Platt's sigmoids, which turn an SVM's outputs into probabilities."""

import numpy as np


def fit_sigmoids(outputs: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """The likeliest A and B of each of q machines, as (2, q), from their (n, q) outputs on labelled samples.

    The targets stop short of 0 and 1, as Platt (1999) has them, so separable outputs still give finite values.
    """
    n_positive = is_positive.sum(axis=0)
    n_negative = len(outputs) - n_positive
    targets = np.where(is_positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    starts = np.column_stack([np.zeros(len(n_positive)), np.log((n_negative + 1) / (n_positive + 1))])
    return np.column_stack([_likeliest(*machine) for machine in zip(outputs.T, targets.T, starts, strict=True)])


def probabilities(outputs: np.ndarray, sigmoids: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(A f + B)) for (n, q) outputs f."""
    return np.exp(-np.logaddexp(0, sigmoids[0] * outputs + sigmoids[1]))


def _likeliest(outputs: np.ndarray, targets: np.ndarray, start: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    design = np.array([outputs, np.ones(len(outputs))])

    def cross_entropy_and_gradient(sigmoid: np.ndarray) -> tuple[float, np.ndarray]:
        exponents = sigmoid @ design
        losses = np.logaddexp(0, exponents)
        return np.sum(losses - (1 - targets) * exponents), design @ (targets - np.exp(-losses))

    return minimize(cross_entropy_and_gradient, start, jac=True, method="L-BFGS-B").x
