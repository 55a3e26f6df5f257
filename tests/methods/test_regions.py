from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import nasion
from nasion.demo import SAMPLES
from nasion.errors import ModelError
from nasion.methods.regions import Regions, ratio
from nasion.methods.regions.plda import N_IDENTITY, Factors, adapt, learn
from nasion.preparation.rest import at_rest

METHOD = nasion.Model.shipped().method


def face_of(name):
    return nasion.prepare(SAMPLES / f"{name}.png")


def drawn(factors, n_people, n_scans, rng, habits=None):
    """Scans from the model itself, perhaps with more nuisance than it knows: heights, labels and identities."""
    labels = np.repeat(np.arange(n_people), n_scans)
    identities = rng.normal(size=(n_people, factors.identity.shape[1]))[labels]
    nuisance = factors.nuisance if habits is None else np.hstack([factors.nuisance, habits])
    heights = (
        factors.mean + identities @ factors.identity.T + rng.normal(size=(len(labels), nuisance.shape[1])) @ nuisance.T
    )
    return (heights + rng.normal(size=heights.shape) * factors.noise**0.5).astype(np.float32), labels, identities


def recovery(factors, heights, weights):
    """How well two scans of each person agree in the identity that `factors` infers."""
    inferred = np.array([factors.infer(row, weights, 0.0)[0] for row in heights])
    return np.corrcoef(inferred[::2].ravel(), inferred[1::2].ravel())[0, 1]


def test_expression_is_mostly_gone_from_the_face_at_rest():
    neutral, surprised = face_of("ada/neutral"), face_of("ada/surprise")
    (first, first_shares), (second, second_shares) = at_rest(neutral), at_rest(surprised)
    at_rest_mm = np.std((first - second)[(first_shares > 0.5) & (second_shares > 0.5)])
    assert at_rest_mm < 0.6 * np.nanstd(neutral.measured_depth - surprised.measured_depth)


def test_planted_identity_is_recovered_whatever_the_unmeasured_sites_hold():
    [heights], _, [identity] = drawn(METHOD.factors, 1, 1, np.random.default_rng(0))
    weights = (np.arange(len(heights)) > 600).astype(np.float32)
    inferred, reliability = METHOD.factors.infer(heights, weights, 0.1)
    assert np.corrcoef(inferred[:40], identity[:40])[0, 1] > 0.85
    np.testing.assert_array_equal(METHOD.factors.infer(heights + 50 * (1 - weights), weights, 0.1)[0], inferred)
    assert reliability.sum() < METHOD.factors.infer(heights, np.ones_like(weights), 0.1)[1].sum()


def test_learning_finds_the_factors_that_made_the_scans():
    rng, some = np.random.default_rng(0), slice(None, None, 3)
    truth = Factors(*(part[some] for part in vars(replace(METHOD.factors)).values()))
    heights, labels, _ = drawn(truth, 500, 3, rng)
    learnt = learn(heights, np.ones_like(heights), labels)
    tests, ones = drawn(truth, 15, 2, rng)[0], np.ones(heights.shape[1], np.float32)
    assert recovery(learnt, tests, ones) > 0.9 * recovery(truth, tests, ones)


def test_adapting_on_a_few_people_learns_to_ignore_their_habits():
    rng = np.random.default_rng(0)
    habits = METHOD.factors.identity @ rng.normal(0, 0.3, (N_IDENTITY, 8))
    heights, labels, _ = drawn(METHOD.factors, 24, 3, rng, habits)
    adapted = adapt(METHOD.factors, heights, np.ones_like(heights), labels)
    tests, ones = drawn(METHOD.factors, 15, 2, rng, habits)[0], np.ones(heights.shape[1], np.float32)
    assert recovery(adapted, tests, ones) > recovery(METHOD.factors, tests, ones) + 0.05


def test_score_is_the_log_ratio_of_two_normal_densities():
    tables, grade = ratio.Ratio.of(METHOD.reliability), 15
    codes = np.rint(np.random.default_rng(0).normal(size=(2, N_IDENTITY)) * tables.gains[grade])
    first, second = np.column_stack([codes, [grade, grade]]).astype(np.int8)

    def log_density(correlations):
        pairs = zip((codes / tables.gains[grade]).T, correlations, strict=True)
        return sum(multivariate_normal(cov=[[1, c], [c, 1]]).logpdf(pair) for pair, c in pairs)

    correlations = ratio._MAX_CORRELATION * tables.reliability[grade]
    expected = log_density(correlations) - log_density(ratio._LIKENESS * correlations)
    assert METHOD.compare(first[None], second[None]).item() == pytest.approx(expected, abs=0.01)


def test_scores_are_symmetric_and_a_poor_scan_scores_nearer_zero():
    ada, ben = face_of("ada/neutral"), face_of("ben/neutral")
    poor = replace(ada, measured=ada.measured & (np.indices(ada.measured.shape)[1] < 60))
    templates = np.stack([METHOD.encode(face) for face in (ada, face_of("ada/happy"), ben, poor)])
    scores = METHOD.compare(templates, templates)
    np.testing.assert_allclose(scores, scores.T, atol=1e-3)
    assert scores[0, 2] < scores[3, 2] < 0 < scores[3, 1] < scores[0, 1]


def test_more_scans_of_a_person_help():
    names = ["ada", "ben", "cleo", "dev", "eli", "fay"]
    takes = [np.stack([METHOD.encode(face_of(f"{name}/{take}")) for name in names]) for take in ("happy", "surprise")]
    probes = np.stack([METHOD.encode(face_of(f"{name}/disgust")) for name in names])
    one, two = (METHOD.score(METHOD.index(np.vstack(takes[:n]), np.tile(np.arange(6), n)), probes) for n in (1, 2))
    assert two.diagonal().mean() > one.diagonal().mean()
    assert two[~np.eye(6, dtype=bool)].max() < 0


def test_the_same_scan_many_times_counts_as_once():
    template, probe = (METHOD.encode(face_of(name))[None] for name in ("ada/neutral", "ada/happy"))
    index = METHOD.index(template.repeat(30, axis=0), np.zeros(30, int))
    assert METHOD.score(index, probe).item() == pytest.approx(METHOD.compare(template, probe).item(), abs=0.5)


def test_starting_afresh_on_few_people_is_refused():
    with pytest.raises(ModelError, match="Adapt the shipped model"):
        Regions().train([face_of("ada/neutral"), face_of("ada/happy")], np.array([0, 0]))


@pytest.mark.parametrize("part", ["mean", "identity", "nuisance", "noise"])
def test_a_model_whose_arrays_do_not_fit_together_is_refused(part):
    factors = replace(METHOD.factors, **{part: getattr(METHOD.factors, part)[:10]})
    stored = replace(nasion.Model.shipped(), method=replace(METHOD, factors=factors)).to_bytes()
    with pytest.raises(ModelError, match="damaged"):
        nasion.Model.from_bytes(stored)
