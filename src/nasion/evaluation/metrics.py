"""The figures of a benchmark, in the terms of ISO/IEC 19795-1.

A score equal to the threshold is a match, and a mate that ties with others is ranked behind them. A genuine pair
with a failed scan counts as rejected, and its probe as never found. An impostor pair with a failed scan is left out
of the false match rate, which it would otherwise lower.
"""

from dataclasses import dataclass
from typing import final

import numpy as np

from nasion.evaluation import tally
from nasion.evaluation.rates import Rate, Resampler, Trials
from nasion.evaluation.table import Pairs, ScoreTable
from nasion.evaluation.tradeoff import Tradeoff, thresholds_for, trade_off
from nasion.model.calibration import DEFAULT_FMR

FMRS = (0.1, 0.01, 0.001, 0.0001, 0.00001, 0.000001)
FPIRS = (0.1, 0.01, 0.001)
RANKS = (1, 5, 10, 20)
MAX_GROUPS = 64
_MAX_NUMBERS, _N_RANGES = 12, 5
_N_BINS = 60


@final
@dataclass(frozen=True)
class Decisions:
    """The errors of comparisons at one threshold. `fnmr` leaves failed scans out, and `frr` counts them as rejected."""

    threshold: float
    fmr: Rate
    fnmr: Rate | None
    frr: Rate


@final
@dataclass(frozen=True)
class SearchDecisions:
    """The errors of searches at one threshold. `fpir` is None if no probe was a stranger."""

    threshold: float
    fpir: Rate | None
    fnir: Rate | None


@dataclass(frozen=True)
class Group:
    """The results of the mated probes that share a tag's value. `vr` is at the threshold set on all pairs."""

    n_probes: int
    rank_1: Rate | None
    vr: Rate | None


@final
@dataclass(frozen=True, eq=False)
class Verification:
    """One-to-one results.

    Attributes
    ----------
    eer : the equal error rate
    vr, thresholds : the verification rate and its threshold, for each of `FMRS` that there are enough pairs to support
    at_threshold : the errors at the threshold given to `measure`
    tradeoff : the whole ROC or DET curve
    bin_edges : some of the curve's thresholds, evenly spaced, for a histogram of the scores
    """

    eer: Rate
    vr: dict[float, Rate]
    thresholds: dict[float, float]
    at_threshold: Decisions | None
    tradeoff: Tradeoff
    bin_edges: np.ndarray

    @property
    def headline_fmr(self) -> float | None:
        """0.1%, or the nearest rate that the pairs support."""
        return min((fmr for fmr in self.vr if fmr >= DEFAULT_FMR), default=None)


@final
@dataclass(frozen=True, eq=False)
class Identification:
    """One-to-many results.

    Attributes
    ----------
    n_searches, n_strangers : the probes whose subject is enrolled, and those whose subject is not
    rank : the share of `n_searches` whose mate is ranked this well, for each of `RANKS` below the gallery's size
    cmc : (n_references,) that share at every rank from 1
    fnir : the share whose mate is not first or is below the threshold, for each of `FPIRS` that the strangers support
    at_threshold : the errors at the search threshold given to `measure`
    tradeoff : FNIR against FPIR, if there were strangers
    """

    n_searches: int
    n_strangers: int
    rank: dict[int, Rate]
    cmc: np.ndarray
    fnir: dict[float, Rate]
    at_threshold: SearchDecisions | None
    tradeoff: Tradeoff | None


@dataclass(frozen=True, eq=False)
class Metrics:
    """Everything that a score table shows.

    Attributes
    ----------
    n_genuine, n_impostors : the pairs of each kind, failed ones included
    n_failed_pairs : the pairs that have no score
    fte, fta : the failure-to-enrol and failure-to-acquire rates, where the table says which scans failed
    verification : None if the table has no genuine pair, or no impostor pair with a score
    identification : None unless each probe meets every enrolled subject once
    breakdown : for each tag and each of its values; numbers are put into ranges
    genuine, highest_impostors : every genuine pair, and the million highest impostors, highest first
    """

    n_genuine: int
    n_impostors: int
    n_failed_pairs: int
    fte: Rate | None
    fta: Rate | None
    verification: Verification | None
    identification: Identification | None
    breakdown: dict[str, dict[str, Group]]
    genuine: Pairs
    highest_impostors: Pairs


def measure(
    table: ScoreTable, *, threshold: float | None = None, search_threshold: float | None = None, seed: int = 0
) -> Metrics:
    """Count the errors in every pair of `table`, at all thresholds and at those given. `seed` sets the resampling."""
    rng = np.random.default_rng(seed)
    probes, references = table.labels
    resampler = Resampler(max(probes.max(), references.max()) + 1, table.n_repeats, rng)
    found = tally.survey(table, rng)
    genuine = found.genuine
    mate_scores = np.full(len(probes), np.nan, dtype=genuine.scores.dtype)
    mate_scores[genuine.probes] = genuine.scores

    edges, fixed = _bin_edges(found), [] if threshold is None else [threshold]
    thresholds = thresholds_for(_or_lowest(genuine.scores), found.sample.scores, [*edges, *fixed])
    n_reaching, n_ahead = tally.count_impostors(table, thresholds, mate_scores)

    verification = identification = ranks = None
    if len(genuine) and found.n_impostors:
        mated, sample = _trials(table, genuine), _trials(table, found.sample, found.sample_weights)
        tradeoff = trade_off(mated, sample, thresholds, n_reaching, found.n_impostors, resampler, fixed=fixed)
        decisions = None if threshold is None else _decisions(tradeoff, genuine, probes, threshold, resampler)
        verification = _verification(tradeoff, decisions, edges)
    if len(genuine) and table.is_search:
        ranks = np.where(np.isnan(mate_scores), np.inf, n_ahead + 1)
        identification = _identification(table, ranks, mate_scores, found.best_impostors, search_threshold, resampler)

    return Metrics(
        n_genuine=len(genuine),
        n_impostors=found.n_impostors + found.n_failed_impostors,
        n_failed_pairs=int(np.isnan(genuine.scores).sum()) + found.n_failed_impostors,
        fte=_share_failed(table.failed_references, np.tile(references, table.n_repeats), resampler),
        fta=_share_failed(table.failed_probes, probes, resampler),
        verification=verification,
        identification=identification,
        breakdown=_breakdown(table, genuine, verification, ranks, resampler),
        genuine=genuine,
        highest_impostors=found.highest,
    )


def _verification(tradeoff: Tradeoff, decisions: Decisions | None, bin_edges: np.ndarray) -> Verification:
    supported = [fmr for fmr in FMRS if fmr >= tradeoff.lowest_rate]
    vr = {fmr: tradeoff.rejects_at(fmr).complement() for fmr in supported}
    thresholds = {fmr: tradeoff.curve.threshold_at(fmr) for fmr in supported}
    return Verification(tradeoff.eer(), vr, thresholds, decisions, tradeoff, bin_edges)


def _decisions(
    tradeoff: Tradeoff, genuine: Pairs, probes: np.ndarray, threshold: float, resampler: Resampler
) -> Decisions:
    fmr, frr = tradeoff.errors_at(threshold)
    completed = genuine[~np.isnan(genuine.scores)]
    fnmr = resampler.share(completed.scores < np.float64(threshold), probes[completed.probes])
    return Decisions(threshold, fmr, fnmr, frr)


def _identification(
    table: ScoreTable,
    ranks: np.ndarray,
    mate_scores: np.ndarray,
    best_impostors: np.ndarray,
    threshold: float | None,
    resampler: Resampler,
) -> Identification:
    probes, references = table.labels
    mated = np.isin(probes, references)
    searchers, ranks = probes[mated], ranks[mated]
    rank = {k: rate for k in RANKS if k < max(2, len(references)) and (rate := resampler.share(ranks <= k, searchers))}
    cmc = np.searchsorted(np.sort(ranks), np.arange(len(references)) + 1, side="right") / len(ranks)

    named = Trials(np.where(ranks == 1, mate_scores[mated], -np.inf), searchers, searchers)
    strange = ~mated & (best_impostors > -np.inf)
    strangers = Trials(best_impostors[strange], probes[strange], probes[strange])
    tradeoff, fnir, decisions = None, {}, None
    if strange.any():
        thresholds = thresholds_for(named.scores, strangers.scores)
        n_reaching = tally.reaching(strangers.scores, thresholds)
        tradeoff = trade_off(named, strangers, thresholds, n_reaching, int(strange.sum()), resampler)
        fnir = {fpir: tradeoff.rejects_at(fpir) for fpir in FPIRS if fpir >= tradeoff.lowest_rate}
    if threshold is not None:
        decisions = SearchDecisions(
            threshold,
            fpir=resampler.share(strangers.scores >= np.float64(threshold), strangers.subjects),
            fnir=resampler.share(named.scores < np.float64(threshold), searchers),
        )
    return Identification(len(ranks), int((~mated).sum()), rank, cmc, fnir, decisions, tradeoff)


def _share_failed(failed: np.ndarray | None, subjects: np.ndarray, resampler: Resampler) -> Rate | None:
    return None if failed is None else resampler.share(failed.ravel(), subjects)


def _breakdown(
    table: ScoreTable, genuine: Pairs, verification: Verification | None, ranks: np.ndarray | None, resampler: Resampler
) -> dict[str, dict[str, Group]]:
    probes, mated = table.labels[0], np.unique(genuine.probes)

    def results(rows: np.ndarray) -> Group:
        pairs = genuine[np.isin(genuine.probes, rows)]
        rank_1 = None if ranks is None else resampler.share(ranks[rows] == 1, probes[rows])
        vr = None
        if verification and verification.headline_fmr:
            threshold = np.float64(verification.thresholds[verification.headline_fmr])
            vr = resampler.share(pairs.scores >= threshold, probes[pairs.probes])
        return Group(len(rows), rank_1, vr)

    grouped = {name: _groups(np.array(values, dtype=str)[mated]) for name, values in table.tags.items()}
    return {
        name: {value: results(mated[members]) for value, members in groups.items()}
        for name, groups in grouped.items()
        if len(groups) > 1
    }


def _groups(values: np.ndarray) -> dict[str, np.ndarray]:
    """Which probes have each value, or each range of a number. Nothing if there are too many values to read."""
    known = values != ""
    names = np.unique(values[known])
    try:
        numbers = np.where(known, values, "nan").astype(float)
    except ValueError:
        groups = {name: values == name for name in names.tolist()} if len(names) <= MAX_GROUPS else {}
    else:
        finite = np.isfinite(numbers)
        if len(names) <= _MAX_NUMBERS or not finite.any():
            groups = {name: values == name for name in sorted(names.tolist(), key=float)}
        else:
            ranges = np.searchsorted(np.quantile(numbers[finite], np.arange(1, _N_RANGES) / _N_RANGES), numbers)
            parts = (finite & (ranges == part) for part in np.unique(ranges[finite]))
            groups = {f"{numbers[part].min():g} to {numbers[part].max():g}": part for part in parts}
    return groups | {"(none)": ~known} if groups and not known.all() else groups


def _bin_edges(found: tally.Survey) -> np.ndarray:
    """Even steps up to the highest score, from where the lowest hundredth of either kind ends."""
    genuine = found.genuine.scores[np.isfinite(found.genuine.scores)]
    if not len(genuine) or not len(found.sample):
        return np.empty(0)
    lowest = np.quantile(found.sample.scores, 0.01, weights=found.sample_weights, method="inverted_cdf")
    low = float(min(lowest, np.quantile(genuine, 0.01, method="lower")))
    span = float(max(genuine.max(), found.highest.scores[0])) - low or 1.0
    return np.linspace(low, low + 1.01 * span, _N_BINS + 1)


def _trials(table: ScoreTable, pairs: Pairs, weights: np.ndarray | float = 1.0) -> Trials:
    probes, references = table.labels
    return Trials(_or_lowest(pairs.scores), probes[pairs.probes], references[pairs.references], weights)


def _or_lowest(scores: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(scores), -np.inf, scores)
