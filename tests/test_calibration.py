"""Carrying strictness from one score scale to another."""

import numpy as np
import pytest
from scipy.stats import expon, norm

from nasion.model.calibration import Calibration

RATES = 10.0 ** -np.arange(0.25, 12, 0.25)


def calibration(scores):
    return Calibration(tuple(RATES.tolist()), tuple(scores.tolist()))


NORMAL, EXPONENTIAL = calibration(norm.isf(RATES)), calibration(expon.isf(RATES, scale=7))


@pytest.mark.parametrize("rate", [0.3, 0.001, 3e-7, 1e-40])
def test_rate_is_the_inverse_of_threshold(rate):
    assert np.log10(NORMAL.rate(NORMAL.threshold(rate))) == pytest.approx(np.log10(rate))


@pytest.mark.parametrize("rate", [0.01, 0.001, 2e-6])
def test_a_hundred_times_stricter_stays_a_hundred_times_stricter(rate):
    carried = calibration(norm.isf(RATES / 100)).carried(NORMAL, EXPONENTIAL)
    assert expon.sf(carried.threshold(rate), scale=7) == pytest.approx(rate / 100, rel=0.02)


def test_looseness_is_not_carried_even_at_some_rates():
    assert calibration(norm.isf(RATES) - 1).carried(NORMAL, EXPONENTIAL) == EXPONENTIAL
    crossing = calibration(2 * norm.isf(RATES) - 3).carried(NORMAL, EXPONENTIAL)
    assert crossing.threshold(0.01) == EXPONENTIAL.threshold(0.01)
    assert crossing.threshold(1e-5) > EXPONENTIAL.threshold(1e-5)


def test_a_flat_stretch_is_no_strictness():
    flat = calibration(np.maximum(norm.isf(RATES), 4))
    assert flat.carried(flat, EXPONENTIAL) == EXPONENTIAL
