import numpy as np
import pytest
from pyeer.cmc_stats import get_cmc_curve
from pyeer.eer_stats import calculate_roc, get_eer_values, get_fmr_op
from sklearn.metrics import roc_curve, top_k_accuracy_score

from nasion.evaluation import ScoreTable, measure, table, tally
from nasion.evaluation.rates import percent


def search(n_subjects=60, n_each=5, gap=2.5, seed=0, n_enrolled=None):
    """Gaussian scores in which some people are easier to recognise than others."""
    rng = np.random.default_rng(seed)
    probes, references = np.repeat(np.arange(n_subjects), n_each), np.arange(n_enrolled or n_subjects)
    genuine = probes[:, None] == references
    scores = rng.normal(size=genuine.shape) + genuine * rng.normal(gap, 1, n_subjects)[probes, None]
    return scores.astype(np.float32), probes, references, genuine


@pytest.mark.parametrize("decimals", [6, 1])
def test_vr_and_eer_agree_with_scikit_learn_with_and_without_ties(decimals):
    scores, probes, references, genuine = search()
    scores = scores.round(decimals)
    found = measure(ScoreTable(scores, probes, references)).verification
    fmr, vr, _ = roc_curve(genuine.ravel(), scores.ravel(), drop_intermediate=False)
    assert list(found.vr) == [0.1, 0.01, 0.001]
    for rate in found.vr:
        assert found.vr[rate].value == pytest.approx(vr[fmr <= rate].max())
        assert (scores[~genuine] >= found.thresholds[rate]).mean() == pytest.approx(fmr[fmr <= rate].max())
    assert found.eer.value == pytest.approx(np.maximum(fmr, 1 - vr).min())


def test_cmc_agrees_with_scikit_learn():
    scores, probes, references, _ = search()
    found = measure(ScoreTable(scores, probes, references)).identification
    for k in (1, 5, 10, 20):
        assert found.rank[k].value == found.cmc[k - 1] == pytest.approx(top_k_accuracy_score(probes, scores, k=k))


def test_eer_vr_and_cmc_agree_with_pyeer():
    scores, probes, references, genuine = search()
    found = measure(ScoreTable(scores, probes, references))
    _, fmr, fnmr = calculate_roc(scores[genuine].tolist(), scores[~genuine].tolist())
    assert found.verification.eer.value == pytest.approx(get_eer_values(fmr, fnmr)[-1], abs=1 / genuine.sum())
    assert 1 - found.verification.vr[0.01].value == pytest.approx(get_fmr_op(fmr, fnmr, 0.01)[1], abs=1 / genuine.sum())
    assert 1 - found.verification.vr[0.001].value == pytest.approx(
        get_fmr_op(fmr, fnmr, 0.001)[1], abs=1 / genuine.sum()
    )
    ranked = {n: ([probes[n]], sorted(enumerate(row), key=lambda pair: -pair[1])) for n, row in enumerate(scores)}
    assert found.identification.cmc[:20] == pytest.approx(get_cmc_curve(ranked, 20))


def test_figures_stay_exact_when_the_table_comes_in_blocks_and_few_impostors_are_kept(monkeypatch):
    scores, probes, references, genuine = search(200, 4)
    whole = measure(ScoreTable(scores, probes, references), threshold=1.0)
    monkeypatch.setattr(table, "BLOCK_CELLS", 7000)
    monkeypatch.setattr(tally, "N_HIGHEST", 6000)
    blocks = measure(ScoreTable(lambda rows: scores[rows], probes, references), threshold=1.0)
    assert blocks.verification.eer.value == whole.verification.eer.value
    assert [rate.value for rate in blocks.verification.vr.values()] == [r.value for r in whole.verification.vr.values()]
    assert blocks.verification.at_threshold.fmr.value == (scores[~genuine] >= 1).mean()
    assert np.array_equal(blocks.identification.cmc, whole.identification.cmc)
    highest = blocks.highest_impostors
    assert np.array_equal(scores[highest.probes, highest.references], np.sort(scores[~genuine])[::-1][:6000])


@pytest.mark.parametrize("decimals", [6, 0])
def test_the_weighted_sample_stands_for_all_impostors(decimals):
    scores, probes, references, genuine = search(400, 4)
    scores = scores.round(decimals)
    found = tally.survey(ScoreTable(scores, probes, references), np.random.default_rng(0))
    assert len(found.sample) < 20_000
    for threshold in (-9, 0, 1, 2, 3):
        expected = (scores[~genuine] >= threshold).sum()
        assert found.sample_weights[found.sample.scores >= threshold].sum() == pytest.approx(expected, rel=0.06)


def test_a_method_that_gives_every_pair_the_same_score_earns_nothing():
    scores, probes, references, _ = search()
    found = measure(ScoreTable(np.ones_like(scores), probes, references))
    assert found.identification.cmc[:-1].max() == 0
    assert found.verification.vr[0.1].value == 0
    assert found.verification.eer.value >= 0.5


def test_failed_scans_count_as_misses_and_do_not_dilute_the_false_matches():
    scores, probes, references, genuine = search(gap=50)
    scores[:30] = np.nan
    scores[:, -1] = np.nan
    failures = {"failed_probes": np.arange(300) < 30, "failed_references": references == 59}
    found = measure(ScoreTable(scores, probes, references, **failures), threshold=1.0)
    assert found.identification.cmc[-1] == found.verification.vr[0.01].value == pytest.approx(265 / 300)
    assert (found.fta.value, found.fte.value) == pytest.approx((0.1, 1 / 60))
    decisions = found.verification.at_threshold
    assert (decisions.fnmr.value, decisions.frr.value) == pytest.approx((0, 35 / 300))
    assert decisions.fmr.value == (scores[~genuine & ~np.isnan(scores)] >= 1).mean()
    assert found.n_failed_pairs == np.isnan(scores).sum()


def test_a_table_of_nothing_but_failures_quotes_no_rate_but_zero_found():
    scores, probes, references, _ = search(4, 2)
    found = measure(ScoreTable(scores * np.nan, probes, references), threshold=0.0, search_threshold=0.0)
    assert found.verification is None
    assert found.identification.rank[1].value == 0


def test_masked_pairs_are_ignored_and_nothing_is_ranked():
    scores, probes, references, genuine = search()
    mask = np.random.default_rng(1).random(scores.shape) < 0.5
    found = measure(ScoreTable(np.where(mask, scores, 99), probes, references, mask=mask))
    assert (found.n_genuine, found.n_impostors) == ((mask & genuine).sum(), (mask & ~genuine).sum())
    assert found.highest_impostors.scores[0] < 99
    assert found.identification is None


def test_repeating_the_same_scans_supports_no_lower_rate():
    scores, probes, references, _ = search(20, 2)
    repeated = ScoreTable(np.tile(scores, (10, 1)), np.tile(probes, 10), references, n_repeats=10)
    assert list(measure(repeated).verification.vr) == [0.1, 0.01]


def test_open_set_errors_match_a_direct_count():
    scores, probes, references, genuine = search(160, 5, n_enrolled=80)
    found = measure(ScoreTable(scores, probes, references), search_threshold=3.0).identification
    best, strangers = scores.max(axis=1), probes >= 80
    right = genuine[np.arange(len(scores)), scores.argmax(axis=1)]
    assert found.at_threshold.fpir.value == (best[strangers] >= 3).mean()
    assert found.at_threshold.fnir.value == pytest.approx(1 - (right & (best >= 3))[~strangers].mean())
    fifth_highest = np.sort(best[strangers])[-5]
    assert found.fnir[0.01].value == pytest.approx(1 - (right & (best > fifth_highest))[~strangers].mean())
    assert 0.001 not in found.fnir


def test_intervals_agree_with_resampling_the_subjects_by_brute_force():
    scores, probes, references, _ = search(100, 6)
    found = measure(ScoreTable(scores, probes, references)).verification.vr[0.01]
    rng, values = np.random.default_rng(5), []
    for _ in range(400):
        drawn = rng.integers(100, size=100)
        drawn_scores = scores.reshape(100, 6, 100)[drawn].transpose(0, 2, 1)[:, drawn]
        threshold = np.quantile(drawn_scores[drawn[:, None] != drawn], 0.99)
        values.append((drawn_scores[np.eye(100, dtype=bool)] > threshold).mean())
    assert (found.low, found.high) == pytest.approx(np.quantile(values, [0.025, 0.975]), abs=0.015)


def test_no_errors_do_not_give_an_interval_of_no_width():
    scores, probes, references, _ = search(gap=50)
    rate = measure(ScoreTable(scores, probes, references)).identification.rank[1]
    assert rate.value == rate.high == 1
    assert 0.98 < rate.low < 1 - 3 / 300


def test_results_are_broken_down_by_words_and_by_ranges_of_numbers():
    scores, probes, references, genuine = search(gap=50)
    hard = np.arange(300) % 5 == 0
    scores[hard[:, None] & genuine] = -9
    tags = {
        "light": np.where(hard, "dim", "").tolist(),
        "yaw": [str(n) for n in range(300)],
        "file": [f"f{n}" for n in range(300)],
        "site": ["lab"] * 300,
    }
    found = measure(ScoreTable(scores, probes, references, tags=tags)).breakdown
    assert list(found) == ["light", "yaw"]
    assert [(g.n_probes, g.rank_1.value, g.vr.value) for g in found["light"].values()] == [(60, 0, 0), (240, 1, 1)]
    assert next(iter(found["yaw"])) == "0 to 59"


@pytest.mark.parametrize(
    ("share", "text"),
    [(0, "0%"), (1, "100%"), (0.5, "50.0%"), (0.9731, "97.3%"), (0.99996, "99.9960%"), (0.0012, "0.12%")],
)
def test_a_rare_error_is_never_rounded_away(share, text):
    assert percent(share) == text
