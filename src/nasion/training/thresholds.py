"""Safe thresholds for a newly trained method, from fewer people than the error rate calls for.

Forty people give a few hundred pairs of strangers, and a false match rate of 0.1% needs tens of thousands.
The pairs are therefore only trusted as far as the rate that they support. Beyond it we follow the shipped
calibration if training only adapted the method, and otherwise a tail that errs on the safe side.
"""

import math
from dataclasses import dataclass

import numpy as np

from nasion.model.calibration import RATES, Calibration, reached_by, supported_rate

# An extrapolated threshold aims at this many times fewer false matches than asked.
_MARGIN = 2
# With very few people, the tail is this share of their pairs.
_WIDEST_TAIL = 0.25
# On simulated people, adapting `regions` kept a correlation above 0.8, and refitting `lin` one below 0.6.
_ADAPTED_CORRELATION = 0.7
# Scores whose spread shrank to less than this share are on a scale that the shipped thresholds do not fit.
_SHRUNK = 0.75


@dataclass(frozen=True)
class Trial:
    """A method's scores on people whom it had not learnt from.

    Attributes
    ----------
    genuine, impostor : the scores of pairs of scans
    n_strangers : how many pairs of different people the impostor scores come from. More scans of the same two
        people say little more about how often strangers match.
    """

    genuine: np.ndarray
    impostor: np.ndarray
    n_strangers: int

    @property
    def supported_fmr(self) -> float:
        """The lowest false match rate that these pairs can measure."""
        return supported_rate(self.n_strangers)

    @property
    def tail_rate(self) -> float:
        return min(self.supported_fmr, _WIDEST_TAIL)

    def reached_by(self, rates: float | np.ndarray) -> np.ndarray:
        return reached_by(self.impostor, rates)


def recalibrated(trial: Trial, shipped_trial: Trial, shipped: Calibration) -> Calibration:
    """Thresholds for a method trained from a shipped one, given the scores of both on the same pairs.

    On the same scale, none is below the shipped one, however low these strangers score. That one also keeps
    out scans which are poorer than any here, and whose scores are neither high nor low.
    """
    edge, stretch = trial.tail_rate, trial.impostor.std() / shipped_trial.impostor.std()
    if np.corrcoef(trial.impostor, shipped_trial.impostor)[0, 1] < _ADAPTED_CORRELATION:
        return extrapolated(trial).at_least(shipped) if stretch > _SHRUNK else extrapolated(trial)
    # Stay as far above these strangers as the shipped thresholds were, or were meant to be.
    level = min(float(shipped_trial.reached_by(edge)), shipped.threshold(edge))
    return Calibration.with_tail(trial.reached_by, edge, stretch * (shipped.thresholds() - level)).at_least(shipped)


def extrapolated(trial: Trial) -> Calibration:
    """Thresholds from an exponential tail, which falls more slowly than Gaussian or bounded scores do.

    The tail's length is itself uncertain. If k values exceed a level by m on average, the next that exceeds it
    does so by more than t with probability (1 + t / km)^-k, so the fewer the people, the wider the margin.
    """
    n_above = math.ceil(trial.tail_rate * len(trial.impostor))
    start, *above = np.sort(trial.impostor)[-n_above - 1 :]
    k = trial.tail_rate * trial.n_strangers
    lengths = k * ((_MARGIN * trial.tail_rate / RATES) ** (1 / k) - 1)
    return Calibration.with_tail(trial.reached_by, trial.tail_rate, (np.mean(above) - start) * lengths)
