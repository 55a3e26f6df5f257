"""Principal component analysis, by SciPy's solver for the leading eigenvectors alone.

On about a thousand scans, scikit-learn's `PCA` either takes two to seven times as long, or turns to a
randomised solver whose last axes are not the principal ones.
"""

import numpy as np

# Below this share of the largest variance, float32 products leave only rounding error.
_NEGLIGIBLE = 1e-6


def principal_axes(centred: np.ndarray, n_components: int) -> tuple[np.ndarray, np.ndarray]:
    """The directions in which (n, d) samples, with their mean taken away, vary most.

    Returns
    -------
    axes : (k, d) float32, orthonormal. k is `n_components`, or less if the samples span fewer directions.
    variances : (k,), falling
    """
    from scipy.linalg import eigh

    few_samples = len(centred) < centred.shape[1]
    scatter = centred @ centred.T if few_samples else centred.T @ centred
    values, vectors = eigh(scatter, subset_by_index=(max(0, len(scatter) - n_components), len(scatter) - 1))
    kept = np.flatnonzero(values > _NEGLIGIBLE * values[-1])[::-1]
    values, axes = values[kept], vectors.T[kept]
    if few_samples:
        axes = axes @ centred / np.sqrt(values)[:, None]
    return axes.astype(np.float32), values / len(centred)
