"""Preparation's small kernels, beside the plain NumPy that they stand for."""

import numpy as np
import pytest
from scipy import ndimage

from nasion import prepare, read
from nasion.demo import SAMPLES
from nasion.face import NOSE_COL, NOSE_ROW, SHAPE
from nasion.geometry import neighbours
from nasion.geometry.filters import blur
from nasion.geometry.rigid import inverse, move
from nasion.preparation import confidence, detection, resample, rest
from nasion.preparation.cascade import residual_features
from nasion.preparation.cloud import Cloud, thin
from nasion.preparation.fit import Fit
from nasion.preparation.head import head_at
from nasion.preparation.morphable_model import GRID, N_GRID_VERTICES, grid_normals, morphable_model, render_depth
from nasion.preparation.occlusion import skin_and_cover
from nasion.preparation.voting import _direction, frames, pair_up, vote, vote_table


@pytest.fixture(scope="module")
def cloud():
    return thin(read(SAMPLES / "ada/happy.png"))


def test_vertices_and_their_normals():
    shape = morphable_model()
    coefficients = np.random.default_rng(0).normal(size=shape.modes.shape[2])
    vertices = shape.vertices(coefficients)
    for n_used in 0, 1, 12, len(coefficients):
        first = coefficients * (np.arange(len(coefficients)) < n_used)
        np.testing.assert_allclose(shape.vertices(first), shape.mean + shape.modes @ first, atol=1e-3)

    down, across = np.gradient(vertices[:N_GRID_VERTICES].reshape(*GRID, 3), axis=(0, 1))
    inner = np.cross(down, across)[1:-1, 1:-1]
    expected = np.pad(inner / np.linalg.norm(inner, axis=2, keepdims=True), ((1, 1), (1, 1), (0, 0)))
    for normals in grid_normals(vertices), shape.surface(coefficients)[1]:
        np.testing.assert_allclose(normals, expected.reshape(-1, 3), atol=1e-3)


def test_normals_point_the_way_of_the_bulge_and_keypoints_are_its_peaks(cloud):
    near, smoothed = neighbours.within(cloud.points, cloud.points, 10.0), cloud.points
    for _ in range(3):
        smoothed = neighbours.local_means(smoothed, cloud.weights, near)
    relief = np.sum((cloud.points - smoothed) * cloud.normals, axis=1) * (cloud.weights > 0.3)
    assert relief.min() > -1e-4
    peaks = np.flatnonzero((relief >= neighbours.greatest(relief, near)) & (relief > 1.2))
    assert len(peaks) > 10 and cloud.keypoints.tolist() == peaks[np.argsort(-relief[peaks])].tolist()


def test_every_other_point_of_the_surface_votes(cloud):
    voters = cloud.points[(cloud.weights > 0.5) & cloud.normals.any(axis=1)][::2]
    pairs = pair_up(cloud, cloud.keypoints, frames(cloud.normals[cloud.keypoints], np.array([0.3, 1, 0.1])))
    distances = np.linalg.norm(cloud.points[cloud.keypoints, None] - voters, axis=2)
    np.testing.assert_array_equal(np.diff(pairs.starts), np.sum(distances < 72, axis=1))


def test_a_pairs_direction_is_the_sector_of_its_angle():
    angles = np.radians(np.arange(0.25, 360, 0.5))
    assert [_direction(7 * np.cos(angle), 7 * np.sin(angle)) for angle in angles] == list(np.arange(720) // 30)


def test_each_guess_leads_the_poses_that_no_earlier_guess_agreed_with(cloud):
    poses, votes = vote(cloud, cloud.keypoints, vote_table())
    anchors = np.array([move(detection._ANCHOR_POINTS.astype(float), inverse(pose)).ravel() for pose in poses])
    agree, strength = np.linalg.norm(anchors[:, None] - anchors, axis=2) < 36, (votes / 1000) ** 2
    guesses = detection.guesses(cloud)
    assert len(guesses) == 12
    for pose, support in guesses:
        supports = (agree @ strength + strength) * (strength > 0)
        assert support == pytest.approx(supports.max())
        np.testing.assert_array_equal(pose, poses[supports.argmax()])
        strength[agree[supports.argmax()]] = 0


@pytest.mark.parametrize(("left_mm", "keeps_inside"), [(-200, False), (0, True)])
def test_a_head_loses_what_is_far_off_and_if_it_is_whole_its_inside(left_mm, keeps_inside):
    directions = np.random.default_rng(0).normal(size=(40_000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    directions = directions[(directions[:, 2] > 0.62) & (directions[:, 0] > left_mm)]
    skin, inside, wall = (radius * directions - [0, 0, 100] for radius in (90, 75, 300))
    points = np.vstack([wall, skin, inside]).astype(np.float32)
    head = head_at(Cloud(points, np.ones(len(points), np.float32), points, np.empty(0, int)), np.eye(4))
    np.testing.assert_allclose(head.points, np.vstack([skin, inside]) if keeps_inside else skin, atol=1e-4)


def test_agreement_is_the_share_of_close_points_on_each_part(cloud):
    _, fitted = detection.fit_roughly(cloud, detection.guesses(cloud)[0][0])
    errors, expected = fitted.errors / 0.4, 0
    for part, least in confidence._parts():
        weights = fitted.weights * part[fitted.matches]
        expected += weights @ (1 + errors**2) ** -2 / max(weights @ np.where(errors > 2.5, 0.3, 1), least)
    assert confidence._agreement(fitted, tolerance_mm=0.4) == pytest.approx(expected, rel=1e-4)


def test_the_open_mouth_is_found_between_the_lips_and_not_on_a_face_at_rest():
    mean, vertices = morphable_model().mean, rest.fitted_vertices(prepare(SAMPLES / "ada/surprise.png"))
    x, y, _ = mean[:N_GRID_VERTICES][resample._is_open_mouth(mean, vertices)].T
    assert len(x) > 10 and np.abs(x).max() < 35 and -50 < y.min() < y.max() < -20
    assert not resample._is_open_mouth(mean, mean).any()


def test_a_spike_hardly_moves_the_smooth_rise():
    rows, cols = np.indices((21, 21), np.float32).reshape(2, -1) + 50
    rises, ones = np.where((rows == 60) & (cols == 60), 9, 0).astype(np.float32), np.ones_like(rows)
    samples = resample._Samples(np.arange(len(rows)), rows, cols, rises, ones, ones, *np.ones((2, *SHAPE), np.float32))
    # A plain Gaussian mean would rise by 0.73 mm.
    assert 0 < resample._smooth_rise(samples, gap_mm=1.0)[0][60, 60] < 0.01


def test_cover_is_where_the_mean_square_height_is_too_great_and_around_that():
    rng = np.random.default_rng(0)
    rise, cosine, tolerance = rng.uniform(0.5, 1.5, (3, *SHAPE)).astype(np.float32)
    rise[:25, :120], tolerance[:, :4], has_points = 5, 0, rng.random(SHAPE) < 0.9
    seen = has_points & (tolerance > 0)
    squares = np.minimum((rise * cosine / np.maximum(tolerance, 1)) ** 2, 9)
    is_off = seen & (blur(squares * seen, 3.0) > (1.25**2 + 0.6**2) * blur(seen, 3.0))
    covered = seen & (is_off | (blur(is_off, 8.0) > 0.15))
    assert 0.1 < covered.mean() < 0.5
    np.testing.assert_array_equal(skin_and_cover(rise, has_points, cosine, tolerance, 0.6), (seen & ~covered, covered))


def test_a_face_at_rest_is_its_fit_plus_the_rise_around_each_site_in_view():
    face = prepare(SAMPLES / "ada/happy.png")
    vertices, sites = rest.fitted_vertices(face), rest.sites()
    fitted, (x, y, z) = render_depth(vertices), vertices[sites].T
    measured = face.measured & np.isfinite(fitted)
    shares, sums, depths = (
        ndimage.map_coordinates(image, [NOSE_ROW - y, NOSE_COL + x], order=1, cval=np.nan)
        for image in (blur(measured, 1.1), blur(np.where(measured, face.depth - fitted, 0), 1.1), fitted)
    )
    cosines = grid_normals(vertices)[sites, 2]
    in_view = (cosines > 0.15) & (np.abs(depths - z) < 2)
    heights = rest._identity_heights() @ face.fit.coefficients + np.where(in_view, cosines * sums / (shares + 0.02), 0)
    np.testing.assert_allclose(rest.at_rest(face)[:2], (heights, np.where(in_view, shares, 0)), atol=1e-3)


def test_a_frame_is_the_rotation_with_that_normal_whose_x_is_nearest():
    normals, across = np.random.default_rng(0).normal(size=(2, 50, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    x = across - normals * np.sum(across * normals, axis=1, keepdims=True)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    np.testing.assert_allclose(frames(normals, across), np.stack([x, np.cross(normals, x), normals], axis=1), atol=1e-5)


def test_residual_features_are_each_patchs_weighted_means():
    rng = np.random.default_rng(0)
    matches = rng.integers(N_GRID_VERTICES, size=2000, dtype=np.int32)
    errors, weights = rng.normal(0, 3, 2000).astype(np.float32), rng.random(2000, np.float32)
    found = residual_features(Fit(np.eye(4), np.array([10.0]), np.empty((0, 3)), matches, errors, weights), 2.0)

    patches, scaled = matches // GRID[1] // 3 * 19 + matches % GRID[1] // 3, errors / 2
    closeness = 1 / (1 + scaled**2)
    votes = (2 * scaled / (1 + np.abs(scaled)), 4 * scaled * closeness**2, closeness, 0.7)
    sums = np.array([np.bincount(patches, weights * vote, 25 * 19) for vote in votes])
    means = sums / (np.bincount(patches, weights, 25 * 19) + 0.3)
    np.testing.assert_allclose(found, [*means.ravel(), 7, 1], atol=1e-5)
