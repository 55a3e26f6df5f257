"""Preparation's small kernels, beside the plain NumPy that they stand for."""

import numpy as np

from nasion.preparation.fit import Fit
from nasion.preparation.shape import GRID, N_GRID_VERTICES
from nasion.preparation.steering import symptoms
from nasion.preparation.voting import frames


def test_a_frame_is_the_rotation_with_that_normal_whose_x_is_nearest():
    normals, across = np.random.default_rng(0).normal(size=(2, 50, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    x = across - normals * np.sum(across * normals, axis=1, keepdims=True)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    np.testing.assert_allclose(frames(normals, across), np.stack([x, np.cross(normals, x), normals], axis=1), atol=1e-5)


def test_symptoms_are_each_patchs_weighted_means():
    rng = np.random.default_rng(0)
    matches = rng.integers(N_GRID_VERTICES, size=2000, dtype=np.int32)
    errors, weights = rng.normal(0, 3, 2000).astype(np.float32), rng.random(2000, np.float32)
    found = symptoms(Fit(np.eye(4), np.array([10.0]), np.empty((0, 3)), matches, errors, weights), 2.0)

    patches, scaled = matches // GRID[1] // 3 * 19 + matches % GRID[1] // 3, errors / 2
    closeness = 1 / (1 + scaled**2)
    votes = (2 * scaled / (1 + np.abs(scaled)), 4 * scaled * closeness**2, closeness, 0.7)
    sums = np.array([np.bincount(patches, weights * vote, 25 * 19) for vote in votes])
    means = sums / (np.bincount(patches, weights, 25 * 19) + 0.3)
    np.testing.assert_allclose(found, [*means.ravel(), 7, 1], atol=1e-5)
