"""Lei's histograms in plain NumPy, from the definitions. The benchmark times the same code."""

import numpy as np


def triangle_features(seeds):
    """A, C, D and N of every pair of seeds, in their dtype."""
    earlier, later = np.triu_indices(len(seeds), 1)
    p, q = seeds[earlier], seeds[later]
    radii, line = np.linalg.norm(seeds, axis=1), q - p
    distance = np.sqrt(np.einsum("ij,ij->i", line, line))
    angle = np.arccos(np.clip(np.einsum("ij,ij->i", p, q) / (radii[earlier] * radii[later]), -1, 1))
    radius = distance / (2 * np.maximum(np.sin(angle), 1e-5))
    return np.array([np.degrees(angle), radius, distance, np.degrees(np.arccos(line[:, 2] / distance))])


def count(features, n_bins, ranges):
    lows, highs = np.transpose(ranges).astype(features.dtype)[..., None]
    bins = np.clip((features - lows) * (n_bins / (highs - lows)), 0, n_bins - 1).astype(np.intp)
    return np.array([np.bincount(row, minlength=n_bins) for row in bins])
