"""The ICP baseline."""

from dataclasses import replace

import numpy as np
import pytest

import nasion
from nasion.demo import SAMPLES
from nasion.face import pixel_positions
from nasion.geometry.icp import trimmed_errors
from nasion.geometry.mesh import rasterise
from nasion.geometry.rigid import head_rotation
from nasion.methods.icp import Icp

PEOPLE = ("ada", "ben", "cleo", "dev", "eli", "fay")
X, Y = pixel_positions()


@pytest.fixture(scope="module")
def neutral():
    return [nasion.prepare(SAMPLES / name / "neutral.png") for name in PEOPLE]


def scores(references, probes):
    return Icp().compare(*(np.stack([Icp().encode(face) for face in faces]) for faces in (references, probes)))


def errors(fixed, moving):
    return trimmed_errors(fixed[None], moving[None], pixel_mm=1, n_whole=fixed.size, noise_mm=0.1, power=1).item()


def hills():
    y, x = np.mgrid[-20:21, -20:21]
    return np.stack([x, y, 3 * np.sin(x / 6) + 2 * np.cos(y / 5) + x * y / 100], axis=-1)


def test_a_planted_motion_is_undone():
    points, index = hills().reshape(-1, 3), np.arange(41 * 41, dtype=np.int32).reshape(41, 41)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    moved = points @ head_rotation(2, -2, 1).T + [0.7, -0.5, 0.6]
    image = rasterise(moved[:, :2] + 20, moved[:, 2], np.stack([a, b, c, a, c, d], -1).reshape(-1, 3), (41, 41))
    assert np.nanstd(image - hills()[..., 2]) > 0.5
    assert errors(hills()[..., 2], image) < 0.12


def test_outliers_cost_their_share_and_not_their_size():
    surface = hills()[..., 2]
    bump = np.zeros_like(surface)
    bump[10:20, 10:20] = 1
    assert errors(surface, surface + 5 * bump) == pytest.approx(errors(surface, surface + 50 * bump), rel=0.01)
    assert errors(surface, surface) < errors(surface, surface + 5 * bump) < 1.1 * errors(surface, surface)


def test_most_samples_are_most_like_themselves_under_strong_expressions(neutral):
    probes = [nasion.prepare(SAMPLES / name / f"{e}.png") for name in PEOPLE for e in ("happy", "surprise", "disgust")]
    assert np.count_nonzero(scores(neutral, probes).argmax(axis=1) == np.arange(18) // 3) >= 16


def test_only_the_measured_rigid_part_counts(neutral):
    face = replace(neutral[0], measured=neutral[0].measured & (X < 20))
    changed = replace(face, depth=face.depth + 9 * ((X > 28) | (Y < -18)))
    template = Icp().encode(face)
    assert np.array_equal(template, Icp().encode(changed))
    assert template.nbytes <= 2048


@pytest.mark.parametrize("radius_mm", [0, 12, 22])
def test_a_small_patch_that_fits_perfectly_scores_below_every_impostor(neutral, radius_mm):
    patch = replace(neutral[0], measured=np.hypot(X, Y - 25) < radius_mm)
    found = scores([patch, neutral[0]], [patch, neutral[0]]).ravel()[:3]
    assert np.isfinite(found).all()
    assert found.max() < scores(neutral[:1], neutral[1:]).min()


def test_a_job_that_is_spread_over_cores_gives_the_same_scores(neutral):
    assert np.array_equal(scores(neutral * 40, neutral), np.tile(scores(neutral, neutral), 40))
