"""PCA and the fusion weights, against scikit-learn."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from nasion.learning.lda import fusion_weights, pooled_fusion_weights, score_vectors, weighing_folds
from nasion.learning.pca import principal_axes


@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
def test_principal_axes_are_scikit_learns(shape):
    samples = np.random.default_rng(0).normal(size=shape) * np.geomspace(10, 0.1, shape[1])
    theirs = PCA(8, svd_solver="full").fit(samples)
    axes, variances = principal_axes(samples - samples.mean(axis=0), 8)
    np.testing.assert_allclose(np.abs(axes @ theirs.components_.T), np.eye(8), atol=1e-5)
    np.testing.assert_allclose(variances, theirs.explained_variance_ * (1 - 1 / len(samples)))


def test_pca_gives_no_more_axes_than_the_samples_span():
    samples = np.random.default_rng(0).normal(size=(5, 40)).astype(np.float32)
    assert principal_axes(samples - samples.mean(axis=0), 20)[0].shape == (4, 40)


@pytest.mark.parametrize("n_impostors", [500, 20_000])
def test_fusion_weights_point_as_scikit_learns_lda_does(n_impostors):
    rng = np.random.default_rng(0)
    genuine = rng.normal(size=(10, 10)) @ rng.normal(size=(10, 500)) + rng.uniform(1, 3, (10, 1))
    impostor = rng.normal(size=(10, 10)) @ rng.normal(size=(10, n_impostors))
    lda = LinearDiscriminantAnalysis(solver="lsqr", priors=[0.5, 0.5])
    (theirs,) = lda.fit(np.hstack([genuine, impostor]).T, [1] * 500 + [0] * n_impostors).coef_
    np.testing.assert_allclose(fusion_weights(genuine, impostor), theirs / np.abs(theirs).sum(), atol=1e-4)


def test_pooled_weights_from_batches_of_rows_are_scikit_learns_lda_on_all_pairs():
    rng, labels = np.random.default_rng(0), np.arange(60) // 3
    same = labels[:, None] == labels
    scores = rng.normal(size=(4, 60, 60)) * np.where(same, rng.uniform(1, 3, (4, 1, 1)), 1) + same
    pairs = ~np.eye(60, dtype=bool)
    (theirs,) = LinearDiscriminantAnalysis().fit(scores[:, pairs].T, same[pairs]).coef_
    ours = pooled_fusion_weights(score_vectors(scores[:, row : row + 25], labels, row) for row in (0, 25, 50))
    np.testing.assert_allclose(ours, theirs / np.abs(theirs).sum(), atol=1e-4)


def test_a_score_that_is_repeated_or_constant_does_no_harm():
    genuine, impostor = np.random.default_rng(0).normal([[2], [0]], size=(2, 300))
    weights = fusion_weights(*(np.stack([scores, scores, 0 * scores]) for scores in (genuine, impostor)))
    np.testing.assert_allclose(weights, [0.5, 0.5, 0], atol=1e-6)


def test_no_scan_is_paired_with_itself():
    genuine, impostor = score_vectors([np.arange(9).reshape(3, 3)], np.array([0, 1, 0]))
    assert (genuine.tolist(), impostor.tolist()) == ([[2, 6]], [[1, 3, 5, 7]])


def test_folds_share_no_subject_and_leave_out_those_with_one_scan():
    labels = np.array([0, 1, 2, 3, 4, 0, 2, 3, 4, 4])
    assert [labels[fold].tolist() for fold in weighing_folds(labels, 3)] == [[0, 0, 4, 4, 4], [2, 2], [3, 3]]
