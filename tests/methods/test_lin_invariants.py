"""The summation invariants, and the regions that they are taken from."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from methods.lin_reference import sliding_invariant

from nasion.methods.lin.features import region_features
from nasion.methods.lin.invariants import ORDERS, summation_invariant
from nasion.methods.lin.regions import NAMED, TEN


def printed_polynomial(x, y):
    """eta_11 as section 2 of the paper prints it."""
    p = {(i, j): np.sum(x**i * y**j) for i in range(3) for j in range(3)}
    (x1, xn), (y1, yn), n = x[[0, -1]], y[[0, -1]], len(x)
    return (
        p[1, 1] * ((x1 - xn) ** 2 - (y1 - yn) ** 2)
        + p[1, 0] * (y1**3 + 2 * x1 * xn * yn - 2 * yn * x1**2 + x1**2 * y1 - 2 * y1**2 * yn + y1 * yn**2 - xn**2 * y1)
        - p[0, 1] * (x1**3 + 2 * y1 * yn * xn - 2 * xn * y1**2 + y1**2 * x1 - 2 * x1**2 * xn + x1 * xn**2 - yn**2 * x1)
        + (p[0, 2] - p[2, 0]) * (x1 - xn) * (y1 - yn)
        + n * (xn * y1 - x1 * yn) * (x1 * (xn - x1) + y1 * (yn - y1))
    )


def profiles(n_points=81, n_curves=5):
    """Curves like a face's: 30 mm of relief, with a scanner's noise."""
    rng = np.random.default_rng(0)
    x = np.arange(n_points, dtype=float)
    return x, 15 * np.sin(x[:, None] / rng.uniform(8, 20, n_curves)) + rng.normal(0, 0.2, (n_points, n_curves))


def test_a_worked_example():
    assert summation_invariant(np.arange(5), np.array([[0, 1, 3, 2, 1]]).T, window=5).tolist() == [[195]]


@given(st.lists(st.tuples(st.integers(-12, 12), st.integers(-12, 12)), min_size=7, max_size=20))
def test_eta_11_is_the_printed_polynomial(points):
    x, y = np.array(points).T
    printed = [printed_polynomial(x[start : start + 7], y[start : start + 7]) for start in range(len(x) - 6)]
    assert summation_invariant(x, y[:, None], window=7)[:, 0].tolist() == printed


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("window", [3, 21, 81])
def test_every_member_follows_its_definition(order, window):
    x, y = profiles()
    expected = sliding_invariant(x, y, window, order)
    found = summation_invariant(x, y, window=window, order=order)
    assert np.abs(found - expected).max() < 1e-5 * np.abs(expected).max()


@pytest.mark.parametrize("order", ORDERS)
@given(angle=st.floats(-np.pi, np.pi), shift=st.complex_numbers(max_magnitude=200))
def test_turning_and_moving_a_curve_changes_nothing(order, angle, shift):
    x, y = profiles(n_curves=1)
    moved = (x + 1j * y[:, 0]) * np.exp(1j * angle) + shift
    before = summation_invariant(x, y, order=order)
    after = summation_invariant(moved.real, moved.imag[:, None], order=order)
    assert np.abs(after - before).max() < 1e-4 * np.abs(before).max()


def test_float32_stays_accurate_a_metre_and_a_half_from_the_origin():
    x, y = profiles()
    expected = sliding_invariant(x, y)
    far_x, far_y = (x + 1500).astype(np.float32), (y - 1500).astype(np.float32)
    assert np.abs(summation_invariant(far_x, far_y) - expected).max() < 1e-4 * np.abs(expected).max()
    assert abs(printed_polynomial(far_x[:21], far_y[:21, 0]) - expected[0, 0]) > abs(expected[0, 0])


def test_curves_shorter_than_the_window_are_refused():
    with pytest.raises(ValueError, match="window of 21"):
        summation_invariant(*profiles(n_points=20))


@pytest.mark.parametrize("block", [1, 4])
def test_a_regions_features_are_the_block_means_of_its_own_columns_and_rows(block):
    depth = np.random.default_rng(0).normal(0, 3, (181, 161)).astype(np.float32)
    features = region_features(depth, NAMED.values(), window=21, order="11", block=block)
    for area, found in zip(NAMED.values(), features, strict=True):
        expected = []
        for image in (area.of(depth), area.of(depth).T):
            eta = sliding_invariant(np.arange(len(image), dtype=float), image.astype(float))
            rows, cols = np.floor_divide(eta.shape, block)
            expected += [*eta[: rows * block, : cols * block].reshape(rows, block, cols, block).mean(axis=(1, 3)).flat]
        np.testing.assert_allclose(found, expected, atol=0.1)


def test_there_are_ten_regions_and_the_single_one_is_81_pixels_square():
    assert len(TEN) == 10
    assert NAMED["single"].of(np.empty((181, 161))).shape == (81, 81)
