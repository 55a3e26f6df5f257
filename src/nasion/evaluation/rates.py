"""Error rates with 95% intervals, from resampling subjects: pairs that share a person are not independent."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

N_RESAMPLES = 1000
_Z = 1.96
_TRIALS_AT_ONCE = 8192


@dataclass(frozen=True)
class Rate:
    """A share between 0 and 1, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{percent(self.value)} ({percent(self.low)} to {percent(self.high)})"

    @classmethod
    def estimate(cls, value: float, resampled: np.ndarray, n_trials: float) -> Self:
        """Give `value` the middle 95% of its `resampled` values.

        Resampling cannot show errors that never happened, so the interval is widened where need be to Wilson's
        for `n_trials` independent trials.
        """
        spread = _Z * _Z / n_trials
        centre = (value + spread / 2) / (1 + spread)
        half = math.sqrt(spread * value * (1 - value) + spread * spread / 4) / (1 + spread)
        low, high = np.quantile(resampled[~np.isnan(resampled)], [0.025, 0.975])
        bounds = np.clip([min(low, centre - half, value), max(high, centre + half, value)], 0, 1)
        return cls(float(value), *bounds.tolist())

    def complement(self) -> Self:
        """One minus this rate."""
        return type(self)(1 - self.value, 1 - self.high, 1 - self.low)


def percent(share: float) -> str:
    """A share as a percentage, with enough digits that a rare error does not round to none."""
    rarer = min(share, 1 - share)
    return f"{share:.{max(1, -1 - math.floor(math.log10(rarer))) if rarer > 0 else 0}%}"


def nominal(share: float) -> str:
    """A round share as a percentage with no spare digits, such as 0.1%."""
    return f"{100 * share:.6f}".rstrip("0").rstrip(".") + "%"


@dataclass(frozen=True, eq=False)
class Trials:
    """(n,) scores, the labels of the subjects on their two sides, and how many trials each stands for."""

    scores: np.ndarray
    subjects: np.ndarray
    others: np.ndarray
    weights: np.ndarray | float = 1.0


class Resampler:
    """Draws `n_subjects` with replacement, `N_RESAMPLES` times, and counts trials as each draw would have."""

    def __init__(self, n_subjects: int, n_repeats: int, rng: np.random.Generator) -> None:
        self.n_repeats = n_repeats
        draws = (
            np.bincount(rng.integers(n_subjects, size=n_subjects), minlength=n_subjects) for _ in range(N_RESAMPLES)
        )
        self._copies = np.stack([draw.astype(np.float32) for draw in draws], axis=1)

    def share(self, hits: np.ndarray, subjects: np.ndarray) -> Rate | None:
        """The mean of `hits`, one for each trial, whose subjects have these labels. None if there is no trial."""
        if not len(hits):
            return None
        counts = [np.bincount(subjects, weights, len(self._copies)) for weights in (hits, None)]
        n_hits, n_trials = np.array(counts, dtype=np.float32) @ self._copies
        with np.errstate(invalid="ignore"):
            return Rate.estimate(float(np.mean(hits)), n_hits / n_trials, len(hits) / self.n_repeats)

    def shares_reaching(self, trials: Trials, thresholds: np.ndarray) -> np.ndarray:
        """The share of `trials` that reach each rising threshold: (n_thresholds, N_RESAMPLES), NaN if none is drawn."""
        n_subjects = len(self._copies)
        kinds, kind_of = np.unique(trials.subjects.astype(np.int64) * n_subjects + trials.others, return_inverse=True)
        bins = np.searchsorted(thresholds, trials.scores, side="right")
        weights = np.broadcast_to(trials.weights, bins.shape).astype(np.float32)
        by_kind = sparse.csc_array((weights, (bins, kind_of)), shape=(len(thresholds) + 1, len(kinds)))
        counts = np.zeros((len(thresholds) + 1, N_RESAMPLES))
        for start in range(0, len(kinds), _TRIALS_AT_ONCE):
            some = slice(start, start + _TRIALS_AT_ONCE)
            one, other = np.divmod(kinds[some], n_subjects)
            # A trial of one person recurs with each copy of them; one of two people, with each pairing of their copies.
            counts += by_kind[:, some] @ (self._copies[one] * np.where((one == other)[:, None], 1, self._copies[other]))
        at_least = np.cumsum(counts[::-1], axis=0)[::-1]
        with np.errstate(invalid="ignore"):
            return (at_least[1:] / at_least[0]).astype(np.float32)
