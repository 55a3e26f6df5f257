"""Linear maps that put feature vectors on the scale that a classifier expects."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Shares of the mean variance that are added to every direction's, so that one that hardly varied in the samples is
# not blown up. Tuned on simulated faces.
_VARIANCE_FLOOR = 0.01
_SHRINKAGE = 0.5


@dataclass(frozen=True, eq=False)
class Scaling:
    """Centres (n, d) vectors on `mean` and multiplies them by `factors`: (d,) one by one, or as a (d, k) matrix.

    The samples that it was fitted to come out with a mean squared length of 1.
    """

    mean: np.ndarray
    factors: np.ndarray

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self.mean
        return centred * self.factors if self.factors.ndim == 1 else centred @ self.factors

    @classmethod
    def standardising(cls, samples: np.ndarray) -> Self:
        """Give every feature of the (n, d) float32 `samples` much the same variance."""
        variances = samples.var(axis=0)
        factors = 1 / np.sqrt(variances + _VARIANCE_FLOOR * variances.mean() + 1e-12)
        return cls(samples.mean(axis=0), factors)._of_unit_length(samples)

    @classmethod
    def discriminating(cls, samples: np.ndarray, labels: np.ndarray, n_axes: int) -> Self:
        """Keep the axes that best tell the `labels` apart, scaled so that one subject varies equally along each.

        This is LDA for small samples: the scatter within subjects is shrunk towards a sphere, so it has an inverse.
        """
        from scipy.linalg import eigh

        standardise = cls.standardising(samples)
        vectors, size = standardise(samples), samples.shape[1]
        strays = within_subjects(vectors, labels)
        within, total = strays.T @ strays, vectors.T @ vectors
        within[np.diag_indices(size)] += _SHRINKAGE * (np.trace(within) or 1) / size
        _, axes = eigh(total, within, subset_by_index=(max(size - n_axes, 0), size - 1))
        return cls(standardise.mean, standardise.factors[:, None] * axes)._of_unit_length(samples)

    def _of_unit_length(self, samples: np.ndarray) -> Self:
        length = float(np.linalg.norm(self(samples))) / len(samples) ** 0.5
        return type(self)(self.mean, self.factors / (length or 1))


def within_subjects(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each of the (n, d) float32 `vectors`, less the mean of those with its label."""
    sums = np.zeros((labels.max() + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, labels, vectors)
    return vectors - sums[labels] / np.bincount(labels)[labels, None].astype(np.float32)
