from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import nasion
from nasion.demo import SAMPLES
from nasion.errors import ModelError
from nasion.face import Quality
from nasion.methods.regions import Regions, normalisation, ratio, scoring, waves
from nasion.methods.regions.observation import Observation, observe
from nasion.methods.regions.plda import N_IDENTITY
from nasion.methods.regions.training import adapt, learn
from nasion.preparation.morphable_model import grid_normals, morphable_model
from nasion.preparation.rest import at_rest, sites
from nasion.simulation.fields import image_field

METHOD = nasion.Model.shipped().method
PLDA = METHOD.plda


def face_of(name):
    return nasion.prepare(SAMPLES / f"{name}.png")


def seen(heights, weights=None):
    """Heights as a flawless scanner would report them."""
    weights = np.ones_like(heights) if weights is None else weights
    return Observation(heights, weights, np.zeros_like(heights), Quality(1, 1, 0, 1, expression_mm=2))


def drawn(model, n_people, n_scans, rng, habits=None):
    """Scans from the model itself, perhaps with more nuisance than it knows: heights, labels and identities."""
    labels = np.repeat(np.arange(n_people), n_scans)
    identities = rng.normal(size=(n_people, N_IDENTITY))[labels]
    nuisance = model.nuisance if habits is None else np.hstack([model.nuisance, habits])
    heights = (
        model.mean + identities @ model.identity.T + rng.normal(size=(len(labels), nuisance.shape[1])) @ nuisance.T
    )
    return (heights + rng.normal(size=heights.shape) * model.noise**0.5).astype(np.float32), labels, identities


def recovery(model, heights):
    """How well two scans of each person agree in the identity that `model` infers."""
    inferred = np.array([model.infer(seen(row)).identity for row in heights])
    return np.corrcoef(inferred[::2].ravel(), inferred[1::2].ravel())[0, 1]


def test_expression_is_mostly_gone_from_the_face_at_rest():
    neutral, surprised = face_of("ada/neutral"), face_of("ada/surprise")
    first, second = at_rest(neutral), at_rest(surprised)
    at_rest_mm = np.std((first.heights - second.heights)[(first.shares > 0.5) & (second.shares > 0.5)])
    assert at_rest_mm < 0.6 * np.nanstd(neutral.measured_depth - surprised.measured_depth)


def test_skin_is_trusted_as_far_as_it_stayed_still():
    still, moved = observe(face_of("ada/neutral")), observe(face_of("ada/surprise"))
    x, y, _ = morphable_model().mean[sites()].T
    added = moved.variances - still.variances
    assert added[y < -55].mean() > 10 * abs(added[(np.abs(x) < 8) & (y > 0) & (y < 20)].mean())


def test_planted_identity_is_recovered_whatever_the_unmeasured_sites_hold():
    [heights], _, [identity] = drawn(PLDA, 1, 1, np.random.default_rng(0))
    weights = (np.arange(len(heights)) > 600).astype(np.float32)
    inferred = PLDA.infer(seen(heights, weights))
    assert np.corrcoef(inferred.identity[:40], identity[:40])[0, 1] > 0.8
    np.testing.assert_array_equal(PLDA.infer(seen(heights + 50 * (1 - weights), weights)).identity, inferred.identity)
    assert inferred.reliability.sum() < PLDA.infer(seen(heights)).reliability.sum()


@pytest.mark.parametrize(("frequencies", "share_left"), [((0, 0.17), 0.5), ((0.13, 0), 0.9), ((0.09, -0.2), 0.9)])
def test_stripes_move_the_identity_less_for_being_fitted(frequencies, share_left, monkeypatch):
    scan, mean = observe(face_of("ada/neutral")), morphable_model().mean
    stripes = 2 * np.sin(mean[sites(), :2] @ np.float32(frequencies)) * grid_normals(mean)[sites(), 2]

    def shift():
        return np.linalg.norm(PLDA.infer(replace(scan, heights=scan.heights + stripes)).identity - clean)

    clean = PLDA.infer(scan).identity
    allowed_for = shift()
    monkeypatch.setattr(waves, "_PEAK", np.inf)
    assert allowed_for < share_left * shift()


def test_only_a_ripple_that_two_scans_share_lowers_their_score():
    def faults(name, seed):
        face = face_of(name)
        ripple = image_field(np.random.default_rng(seed), face.depth.shape, 7)
        face = replace(face, depth=face.depth + ripple, quality=replace(face.quality, ripple_mm=1.0))
        return scoring._faults(PLDA.infer(observe(face)), face.quality)

    ada, ben = (np.array([faults(name, seed) for seed in range(6)]) for name in ("ada/neutral", "ben/neutral"))
    losses, is_shared = ada @ ben.T, np.eye(6, dtype=bool)
    assert losses[is_shared].mean() > 0.4
    assert abs(losses[~is_shared].mean()) < 0.1


def test_learning_finds_the_factors_that_made_the_scans():
    rng = np.random.default_rng(0)
    heights, labels, _ = drawn(PLDA, 450, 3, rng)
    learnt, tests = learn(list(map(seen, heights)), labels), drawn(PLDA, 15, 2, rng)[0]
    assert recovery(learnt, tests) > 0.8 * recovery(PLDA, tests)


def test_adapting_on_a_few_people_learns_to_ignore_their_habits_and_an_upgrade_keeps_that():
    rng = np.random.default_rng(0)
    habits = (PLDA.identity @ rng.normal(0, 0.3, (N_IDENTITY, 8))).astype(np.float32)
    heights, labels, _ = drawn(PLDA, 24, 3, rng, habits)
    adapted, tests = adapt(PLDA, list(map(seen, heights)), labels), drawn(PLDA, 15, 2, rng, habits)[0]
    upgraded = Regions.from_earlier_state({}, {"nuisance": adapted.nuisance[:, :128]}, 1, METHOD).plda
    assert min(recovery(adapted, tests), recovery(upgraded, tests)) > recovery(PLDA, tests) + 0.05


def test_ratio_is_that_of_two_normal_densities_unless_the_faces_are_very_unusual():
    tables, grade = ratio.Ratio.of(METHOD.scorer.reliability), 15
    correlations = ratio._MAX_CORRELATION * tables.reliability[grade]

    def log_ratio(pair):
        return np.prod(pair * tables.gains[grade], axis=0).sum() + tables.terms(pair, grade)[grade].sum()

    def log_density(correlations):
        elements = zip(pair.T, correlations, strict=True)
        return sum(multivariate_normal(cov=[[1, c], [c, 1]]).logpdf(both) for both, c in elements)

    pair, fault = np.split(np.random.default_rng(0).normal(0, 0.9, (3, N_IDENTITY)), [2])
    expected = log_density(correlations) - log_density(ratio._SHARED_VARIANCE * correlations)
    assert log_ratio(pair) == pytest.approx(expected, abs=0.01)
    assert log_ratio(pair + 5 * fault) == pytest.approx(log_ratio(pair + 2 * fault), abs=0.05)


def test_normalising_recovers_a_planted_tail_at_each_pair_of_grades():
    rng = np.random.default_rng(0)
    grades = np.sort(rng.integers(10, 20, (300_000, 2)), axis=1)
    deviations = np.exp(grades.sum(axis=1) / 20)
    ratios = rng.normal(5 - grades.sum(axis=1), deviations)
    means, found = (table[tuple(grades.T)] for table in normalisation._lookalike_tables(ratios, grades))
    np.testing.assert_allclose(found, deviations, rtol=0.1)
    for is_good in (grades[:, 0] < 13, grades[:, 0] > 16):
        assert np.mean(((ratios - means) / found)[is_good] > 2.326 + normalisation._OFFSET) == pytest.approx(
            0.01, rel=0.25
        )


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
    plda = replace(PLDA, **{part: getattr(PLDA, part)[:10]})
    stored = replace(nasion.Model.shipped(), method=replace(METHOD, plda=plda)).to_bytes()
    with pytest.raises(ModelError, match="damaged"):
        nasion.Model.from_bytes(stored)
