"""From an error rate to a threshold, through the impostor scores that a model was calibrated on."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nasion.errors import ModelError

DEFAULT_FMR = 0.001
DEFAULT_FPIR = 0.01

# A rate is read from the scores only where this many of them lie above it (the rule of 30).
MIN_ERRORS = 30
_STEPS_PER_DECADE = 4
# A calibration that is made from others is tabulated at these rates, and at theirs.
_TABULATED_RATES = 10.0 ** (-np.arange(1, 49) / _STEPS_PER_DECADE)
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
        n_steps = math.floor(_STEPS_PER_DECADE * math.log10(max(n_pairs, 1) / (MIN_ERRORS * margin)))
        if n_steps < 2:
            raise ModelError(f"{n_pairs} impostor pairs are too few to set a threshold", "Use more people.")
        rates = 10.0 ** (-np.arange(1, n_steps + 1) / _STEPS_PER_DECADE)
        tails = [np.quantile(scores, 1 - rates / margin, method="higher") for scores in impostor_sets]
        return cls(tuple(rates.tolist()), tuple(just_above(np.max(tails, axis=0)).tolist()))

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
        rates = tuple(sorted({*_TABULATED_RATES.tolist(), *self.rates, *rates}, reverse=True))
        own, others = np.array([[self.threshold(rate), threshold(rate)] for rate in rates]).T
        return self if np.all(own >= others) else Calibration(rates, tuple(np.maximum(own, others).tolist()))


def just_above(scores: np.ndarray) -> np.ndarray:
    """The lowest thresholds that these scores do not reach: a score equal to its threshold is a match."""
    return np.nextafter(scores.astype(np.float32), np.float32(np.inf)).astype(np.float64)
