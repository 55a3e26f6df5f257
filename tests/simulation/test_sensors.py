"""The virtual sensors, on surfaces whose depth is known in closed form."""

from dataclasses import replace

import numpy as np
import pytest

from nasion.simulation import Sensor
from nasion.simulation.fields import field, image_field, stream
from nasion.simulation.rendering import joined, render, sheet
from nasion.simulation.sensors import measure

PERFECT = Sensor(distance_mm=500, view_mm=(200, 160), step_mm=0.001)


def plane(distance_mm=500, slope=0.0, half_width_mm=200):
    x, y = np.meshgrid(*[np.linspace(-half_width_mm, half_width_mm, 7)] * 2)
    return sheet(np.stack([x, y, distance_mm + slope * x], axis=2))


def measured(mesh, **faults):
    sensor = replace(PERFECT, **faults)
    return measure(sensor, render(mesh, sensor), stream("test"))[2:-2, 2:-2]


def test_a_slanted_plane_is_rendered_without_gaps_or_perspective_error():
    points = PERFECT.unproject(render(plane(slope=0.8), PERFECT))
    np.testing.assert_allclose(points[..., 2], 500 + 0.8 * points[..., 0], atol=0.01)


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_surface_hides_the_farther(order):
    depth = render(joined([plane(600), plane(500, half_width_mm=20)][::order]), PERFECT)
    assert np.count_nonzero(depth < 550) == 40 * 40


@pytest.mark.parametrize("fault", ["noise_mm", "ripple_mm"])
def test_noise_has_the_stated_size(fault):
    assert np.std(measured(plane(), **{fault: 0.5})) == pytest.approx(0.5, rel=0.1)


def test_depths_come_in_steps():
    assert set(np.unique(measured(plane(), noise_mm=1, step_mm=2) % 2)) == {0}


def test_spikes_are_as_common_as_stated():
    assert np.mean(np.abs(measured(plane(), spikes=0.02) - 500) > 0.1) == pytest.approx(0.02, rel=0.15)


def test_only_surfaces_past_the_greatest_slant_are_lost():
    centre = np.s_[70:90, 90:105]
    assert np.isfinite(measured(plane(slope=1), max_slant_deg=50)[centre]).all()
    assert np.isnan(measured(plane(slope=1), max_slant_deg=40)[centre]).all()


def test_only_flying_pixels_lie_between_two_surfaces():
    step = joined([plane(600), plane(500, half_width_mm=20)])
    assert not (np.abs(measured(step, blur_mm=2) - 550) < 49).any()
    assert (np.abs(measured(step, flying=0.5) - 550) < 49).sum() > 100


def test_random_fields_have_unit_variance():
    rng = stream("test")
    assert np.std(field(rng, rng.uniform(0, 500, (2000, 3)), (5, 20), 30)) == pytest.approx(1, rel=0.1)
    assert np.std(image_field(rng, (300, 200), 5)) == pytest.approx(1, rel=0.1)


def test_streams_differ_by_purpose_and_by_each_seed_whatever_its_type():
    keys = [("a", 0, 0), ("b", 0, 0), ("a", 1, 0), ("a", 0, 1), ("a", 1 << 32, 0)]
    assert len({stream(*key).random() for key in keys}) == len(keys)
    assert stream("a", np.int64(3), np.int64(4)).random() == stream("a", 3, 4).random()
