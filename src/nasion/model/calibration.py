"""From an error rate to a threshold, through the impostor scores that a model was calibrated on.

Shipping, training and `Gallery.calibrate` set thresholds in one way. They are read off the impostor scores
(`reached_by`) down to the lowest rate that so many pairs can measure (`supported_rate`). From there on they rise as a
guide does (`Calibration.with_tail`). The guide is an earlier calibration where one fits, or else an exponential tail.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nasion.errors import ModelError

DEFAULT_FMR = 0.001
DEFAULT_FPIR = 0.01

_MIN_ERRORS = 30
_STEPS_PER_DECADE = 4
# Thresholds are tabulated at these rates. The last is enough to search ten thousand million people.
RATES = 10.0 ** (-np.arange(1, 49) / _STEPS_PER_DECADE)
_LOWEST_RATE = 1e-300


@dataclass(frozen=True)
class Calibration:
    """The upper tail of a method's impostor scores.

    Attributes
    ----------
    rates : false match rates, falling
    scores : the score that gives each rate, rising
    """

    rates: tuple[float, ...]
    scores: tuple[float, ...]

    @classmethod
    def fit(cls, *impostor_sets: np.ndarray, margin: float = 1.0) -> Self:
        """Calibrate so that every set of impostor scores has `margin` times fewer false matches than asked.

        Raises
        ------
        ModelError
            If a set is too small to show a tail at all.
        """
        n_pairs = min(len(scores) for scores in impostor_sets)
        rates = RATES[supported_rate(n_pairs) <= RATES / margin]
        if len(rates) < 2:
            raise ModelError(f"{n_pairs} impostor pairs are too few to set a threshold", "Use more people.")
        return cls.of(rates, np.max([reached_by(scores, rates / margin) for scores in impostor_sets], axis=0))

    @classmethod
    def of(cls, rates: np.ndarray, scores: np.ndarray) -> Self:
        return cls(tuple(rates.tolist()), tuple(scores.tolist()))

    @classmethod
    def with_tail(
        cls, measured: Callable[[np.ndarray], np.ndarray], edge: float, rise: np.ndarray, rates: np.ndarray = RATES
    ) -> Self:
        """Thresholds that lie `rise` above the one at the rate `edge`, and never below what was `measured`."""
        at_edge, *scores = measured(np.append(edge, rates))
        return cls.of(rates, np.maximum(at_edge + rise, scores))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read what `dataclasses.asdict` wrote."""
        return cls(tuple(map(float, stored["rates"])), tuple(map(float, stored["scores"])))

    def threshold(self, fmr: float = DEFAULT_FMR) -> float:
        """The score that a share `fmr` of impostor pairs reach.

        Below the smallest measured rate, the score keeps rising as it did over the last tenfold step. That is
        an exponential tail, which errs on the safe side for scores whose tail is Gaussian or bounded.
        """
        if not 0 < fmr < 1:
            raise ModelError(f"{fmr} is not an error rate", "Give a share between 0 and 1, such as 0.001.")
        decades, wanted = -np.log10(self.rates), -math.log10(fmr)
        if wanted <= decades[-1]:
            return float(np.interp(wanted, decades, self.scores))
        start = max(0, len(decades) - 1 - _STEPS_PER_DECADE)
        slope = (self.scores[-1] - self.scores[start]) / (decades[-1] - decades[start])
        return float(self.scores[-1] + slope * (wanted - decades[-1]))

    def thresholds(self, rates: np.ndarray = RATES) -> np.ndarray:
        return np.array([self.threshold(rate) for rate in rates])

    def search_threshold(self, n_subjects: int, fpir: float = DEFAULT_FPIR, fmr: float = DEFAULT_FMR) -> float:
        """The score that a share `fpir` of strangers reach against any of `n_subjects`; at least `threshold(fmr)`."""
        return self.threshold(min(fmr, fpir / max(n_subjects, 1)))

    def rate(self, score: float) -> float:
        """The share of impostor pairs that reach `score`: the inverse of `threshold`."""
        scores, rates = (*self.scores, self.threshold(_LOWEST_RATE)), (*self.rates, _LOWEST_RATE)
        return float(10.0 ** np.interp(score, scores, np.log10(rates)))

    def carried(self, old: "Calibration", new: "Calibration") -> "Calibration":
        """Thresholds that are stricter than `new` by as much as these are stricter than `old`, and never looser.

        The two may have different score scales, so strictness is carried as a rate (equipercentile equating). If our
        threshold for 0.1% is the score that `old` gives for 0.001%, it becomes the one that `new` gives for 0.001%.
        """

        def threshold(fmr: float) -> float:
            own = self.threshold(fmr)
            return new.threshold(min(fmr, old.rate(own)) if own > old.threshold(fmr) else fmr)

        return new._raised_to(threshold, self.rates)

    def at_least(self, other: "Calibration") -> "Calibration":
        """The higher of two calibrations' thresholds on one score scale, rate by rate."""
        return self._raised_to(other.threshold, other.rates)

    def _raised_to(self, threshold: Callable[[float], float], rates: tuple[float, ...]) -> "Calibration":
        every_rate = np.union1d(RATES, [*self.rates, *rates])[::-1]
        own, others = self.thresholds(every_rate), np.array([threshold(rate) for rate in every_rate])
        return self if np.all(own >= others) else Calibration.of(every_rate, np.maximum(own, others))


def supported_rate(n_pairs: float) -> float:
    """The lowest false match rate that so many pairs can measure: that of 30 errors (the rule of 30), or else 1."""
    return _MIN_ERRORS / max(n_pairs, _MIN_ERRORS)


def reached_by(impostor_scores: np.ndarray, rates: float | np.ndarray) -> np.ndarray:
    """The lowest thresholds that no more than these shares of the scores reach."""
    scores = np.quantile(impostor_scores, 1 - rates, method="higher")
    # A score that equals its threshold is a match.
    return np.nextafter(scores.astype(np.float32), np.float32(np.inf)).astype(np.float64)
