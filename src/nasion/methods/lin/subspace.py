"""A region's PCA, in a basis in which its similarity score is a dot product (Lin et al. 2007, section 2)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nasion.learning.pca import principal_axes
from nasion.learning.scaling import within_subjects

# The cosine of the components: as they are, whitened, or whitened by how one subject's scans differ. The last is
# within-class covariance normalisation (WCCN). It learns from the labels, which the paper's PCA does not.
SIMILARITIES = ("cosine", "whitened", "within-subject")
# Imagined scans for each component, which differ as much as two people do. They steady a small training set.
_PRIOR_SCANS = 0.25


@dataclass(frozen=True, eq=False)
class Subspace:
    """A (d,) `mean` and (k, d) `axes`, both float32. The axes hold only values that float16 can, to be stored so."""

    mean: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, *, n_components: int, similarity: str) -> Self:
        """Learn from (n, d) float32 features. Components that they cannot supply are zero."""
        mean = features.mean(axis=0)
        centred = features - mean
        axes, variances = principal_axes(centred, n_components)
        if similarity != "cosine":
            axes = axes / np.sqrt(variances)[:, None]
        if similarity == "within-subject":
            axes = _within_subject_whitening(centred @ axes.T, labels) @ axes
        padded = np.zeros((n_components, len(mean)), np.float16)
        padded[: len(axes)] = axes / np.abs(axes).max(initial=0)
        return cls(mean, padded.astype(np.float32))

    def project(self, features: np.ndarray, coverage: np.ndarray) -> np.ndarray:
        """The (..., k) components of (..., d) features, as long as the square root of the region's `coverage`.

        Holes are filled with a guess, which is much the same for everybody. The less of a region was measured, the
        shorter its vector, so two people who share a hole get no score from it.
        """
        components = (features - self.mean) @ self.axes.T
        lengths = np.linalg.norm(components, axis=-1).clip(min=np.finfo(np.float32).tiny)
        return components * (np.sqrt(coverage) / lengths)[..., None]


def _within_subject_whitening(components: np.ndarray, labels: np.ndarray) -> np.ndarray:
    deviations = within_subjects(components, labels).astype(float)
    scatters, directions = np.linalg.eigh(deviations.T @ deviations)
    return (directions / np.sqrt(scatters + _PRIOR_SCANS * len(scatters))).T
