"""Our SVMs, search, sigmoids and scalings, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from nasion.learning.platt import fit_sigmoids, probabilities
from nasion.learning.scaling import Scaling
from nasion.learning.search import CS, GAMMAS, deal_folds, grid_search
from nasion.learning.svm import KERNELS, each_against_all, kernel_matrix, one_against_all


def clusters(n_subjects=12, n_each=8, size=10, noise=0.8, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(n_subjects), n_each))
    vectors = rng.normal(size=(n_subjects, size))[labels] + rng.normal(0, noise, (len(labels), size))
    return (vectors / np.sqrt(2 * size)).astype(np.float32), labels


def svc(kernel, c, gamma):
    return SVC(kernel=kernel.replace("polynomial", "poly"), C=c, gamma=gamma, coef0=1, tol=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("c", [1.0, 100.0])
def test_outputs_agree_with_scikit_learn(kernel, c):
    (vectors, labels), (probes, _) = clusters(), clusters(seed=1)
    machines = one_against_all(kernel_matrix(vectors, vectors, kernel, 0.7), labels, c)
    theirs = [svc(kernel, c, 0.7).fit(vectors, labels == label).decision_function(probes) for label in range(12)]
    ours = machines.decide(kernel_matrix(vectors, probes, kernel, 0.7))
    np.testing.assert_allclose(ours, np.transpose(theirs), atol=0.02, rtol=0.01)


def test_the_norm_is_the_length_of_w():
    vectors, labels = clusters()
    machines = one_against_all(vectors @ vectors.T, labels, 10.0)
    theirs = [np.linalg.norm(svc("linear", 10, 1).fit(vectors, labels == label).coef_) for label in range(12)]
    np.testing.assert_allclose(machines.norms, theirs, rtol=0.01)


def test_single_positives_never_see_each_other():
    (cohort, _), (others, _) = clusters(), clusters(seed=1)
    singles, probes = others[:5], others[5:]
    among, across = kernel_matrix(cohort, cohort, "rbf", 2), kernel_matrix(singles, cohort, "rbf", 2)
    machines = each_against_all(among, across, np.ones(5), 100.0)
    ours = machines.decide(kernel_matrix(np.vstack([cohort, singles]), probes, "rbf", 2))
    for single, outputs in zip(singles, ours.T, strict=True):
        theirs = svc("rbf", 100, 2).fit(np.vstack([single, cohort]), np.arange(len(cohort) + 1) == 0)
        np.testing.assert_allclose(outputs, theirs.decision_function(probes), atol=0.01)


def test_the_same_sample_on_both_sides_still_gives_finite_outputs():
    gram = np.ones((6, 6), np.float32)
    machines = one_against_all(gram, np.arange(6) % 3, 100.0)
    assert np.isfinite(machines.decide(gram) / machines.norms).all()


def test_the_search_finds_what_a_plain_cross_validation_finds():
    vectors, labels = clusters(n_subjects=18, n_each=5, size=2, noise=0.05)
    labels %= 6  # Three clusters for each subject, which the smoothest kernel cannot follow.
    folds = deal_folds(labels)

    def errors(c, gamma):
        count = 0
        for held in (folds == fold for fold in range(5)):
            distances = []
            for label in range(6):
                machine = svc("rbf", c, gamma).fit(vectors[~held], labels[~held] == label)
                supports, weights = machine.support_vectors_, machine.dual_coef_[0]
                norm = np.sqrt(weights @ kernel_matrix(supports, supports, "rbf", gamma) @ weights)
                distances.append(machine.decision_function(vectors[held]) / norm)
            count += np.count_nonzero(np.argmax(distances, axis=0) != labels[held])
        return count

    plain = {(c, gamma): errors(c, gamma) for c in CS for gamma in GAMMAS}
    fewest = min(plain.values())
    assert plain[CS[0], GAMMAS[0]] > fewest
    assert grid_search(vectors, labels, "rbf") == next((c, g) for g in GAMMAS for c in CS if plain[c, g] == fewest)


def test_the_fewest_errors_win_and_a_tie_goes_to_the_preferred_setting(monkeypatch):
    def errors(gram, labels, held_out):
        return {c: int(held_out[0] and c == CS[0]) for c in CS}

    monkeypatch.setattr("nasion.learning.search._errors", errors)
    assert grid_search(*clusters(n_subjects=3, n_each=5, size=3, noise=0.1), "rbf") == (CS[1], GAMMAS[0])


def test_no_fold_takes_all_of_a_subject():
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(7), [1, 2, 3, 5, 1, 11, 2]))
    folds = deal_folds(labels)
    assert all(set(labels[folds != fold]) == set(labels) for fold in range(5))
    assert np.count_nonzero(folds < 0) == 2


def test_sigmoids_are_the_logistic_fit_to_platts_targets_even_when_separable():
    is_positive = np.arange(200) < 8
    outputs = np.where(is_positive, 1.2, -1.5) + np.random.default_rng(0).normal(0, 0.2, 200)
    targets = np.where(is_positive, 9 / 10, 1 / 194)
    theirs = LogisticRegression(C=1e9, tol=1e-9)
    theirs.fit(np.tile(outputs, 2)[:, None], np.arange(400) < 200, sample_weight=np.r_[targets, 1 - targets])
    ours = probabilities(outputs[:, None], fit_sigmoids(outputs[:, None], is_positive[:, None]))
    np.testing.assert_allclose(ours[:, 0], theirs.predict_proba(outputs[:, None])[:, 1], atol=1e-4)


def test_the_discriminant_axis_is_that_of_lda():
    vectors, labels = clusters(n_subjects=2, n_each=400)
    ours = Scaling.discriminating(vectors, labels, 1)(vectors)[:, 0]
    theirs = LinearDiscriminantAnalysis().fit_transform(vectors, labels)[:, 0]
    assert abs(np.corrcoef(ours, theirs)[0, 1]) > 0.99


@pytest.mark.parametrize("fit", [lambda x, _: Scaling.standardising(x), lambda x, y: Scaling.discriminating(x, y, 5)])
def test_scalings_survive_constant_features_and_more_features_than_samples(fit):
    vectors, labels = clusters(n_subjects=4, n_each=2, size=50)
    vectors[:, :10] = 3
    scaled = fit(vectors, labels)(vectors)
    assert scaled.dtype == np.float32
    assert (scaled**2).sum(axis=1).mean() == pytest.approx(1, rel=1e-4)
