"""False accepts against false rejects as the threshold varies, for comparisons and for searches alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nasion.evaluation.rates import Rate, Resampler, Trials
from nasion.evaluation.tally import reaching

# The rule of 3: with fewer expected errors than this, seeing none does not show that the rate is below the one asked.
MIN_EXPECTED_ERRORS = 3
_N_RESAMPLED_THRESHOLDS = 2000


@dataclass(frozen=True, eq=False)
class Curve:
    """The shares of impostors accepted and of genuine trials rejected, at rising thresholds along the first axis."""

    thresholds: np.ndarray
    accepts: np.ndarray
    rejects: np.ndarray

    def eer(self) -> np.ndarray:
        """The lowest that one threshold can hold both errors to. Nothing is interpolated, so ties do not flatter."""
        return np.maximum(self.accepts, self.rejects).min(axis=0)

    def eer_threshold(self) -> float:
        """The lowest threshold that gives the equal error rate."""
        return float(self.thresholds[np.maximum(self.accepts, self.rejects).argmin()])

    def rejects_at(self, accepts: float) -> np.ndarray:
        """The share rejected at the lowest threshold that accepts no more than this share of impostors."""
        return np.where(self.accepts > accepts, 1, self.rejects).min(axis=0)

    def threshold_at(self, accepts: float) -> float:
        """The lowest threshold that accepts no more than this share of impostors."""
        return float(self.thresholds[np.argmax(self.accepts <= accepts)])

    def at(self, thresholds: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """The shares accepted and rejected at some of this curve's thresholds."""
        places = np.searchsorted(self.thresholds, thresholds)
        return self.accepts[places], self.rejects[places]


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """An exact curve, the same curve for each resampling of the subjects, and the independent trials behind them."""

    curve: Curve
    resampled: Curve
    n_genuine: float
    n_impostors: float

    @property
    def lowest_rate(self) -> float:
        """The lowest false accept rate that there are enough impostors to quote."""
        return MIN_EXPECTED_ERRORS / self.n_impostors

    def eer(self) -> Rate:
        """The equal error rate."""
        return Rate.estimate(float(self.curve.eer()), self.resampled.eer(), min(self.n_genuine, self.n_impostors))

    def rejects_at(self, accepts: float) -> Rate:
        """The false reject rate at this false accept rate, with the threshold set afresh in each resampling."""
        return Rate.estimate(float(self.curve.rejects_at(accepts)), self.resampled.rejects_at(accepts), self.n_genuine)

    def errors_at(self, threshold: float) -> tuple[Rate, Rate]:
        """The false accept and false reject rates at a threshold that was given to `trade_off` as fixed."""
        (accepts, rejects), (resampled_accepts, resampled_rejects) = (
            self.curve.at(threshold),
            self.resampled.at(threshold),
        )
        return (
            Rate.estimate(float(accepts), resampled_accepts, self.n_impostors),
            Rate.estimate(float(rejects), resampled_rejects, self.n_genuine),
        )


def thresholds_for(genuine: np.ndarray, impostors: np.ndarray, others: Sequence[float] = ()) -> np.ndarray:
    """Rising thresholds: at each genuine score, just above each impostor score, at `others`, and above everything."""
    thresholds = np.unique(np.concatenate([genuine, np.nextafter(impostors, np.inf), others, [np.inf]]))
    return thresholds[thresholds > -np.inf]


def trade_off(
    genuine: Trials,
    impostors: Trials,
    thresholds: np.ndarray,
    n_reaching: np.ndarray,
    n_impostors: int,
    resampler: Resampler,
    *,
    fixed: Sequence[float] = (),
) -> Tradeoff:
    """Put a trade-off together.

    Parameters
    ----------
    genuine : every genuine trial, with a score of -inf where it failed
    impostors : a weighted sample of the impostor trials, which serves the intervals alone
    thresholds, n_reaching : what `thresholds_for` gave, and how many of all `n_impostors` reach each
    fixed : those of `thresholds` at which `errors_at` will be asked
    """
    n_genuine = len(genuine.scores)
    curve = Curve(thresholds, n_reaching / n_impostors, (n_genuine - reaching(genuine.scores, thresholds)) / n_genuine)
    scored = np.sort(genuine.scores[genuine.scores > -np.inf])
    ranks = np.geomspace(1, len(scored), _N_RESAMPLED_THRESHOLDS).round().astype(int) if len(scored) else np.arange(0)
    coarse = np.unique(np.concatenate([scored[ranks - 1], fixed, [np.inf]]))
    accepts, matches = (resampler.shares_reaching(trials, coarse) for trials in (impostors, genuine))
    return Tradeoff(
        curve, Curve(coarse, accepts, 1 - matches), n_genuine / resampler.n_repeats, n_impostors / resampler.n_repeats
    )
