import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from nasion.geometry import filters, mesh, neighbours, rigid
from nasion.geometry.linear import least_squares
from nasion.geometry.voxels import voxel_means

seeds = st.integers(0, 1000)


def cloud(seed, n=400, spread=30.0):
    rng = np.random.default_rng(seed)
    return (rng.normal(0, spread, (n, 3)) + rng.normal(0, 2000, 3)).astype(np.float32)


@given(seeds)
def test_rotation_agrees_with_scipy_and_inverse_undoes_it(seed):
    vector, shift = np.random.default_rng(seed).normal(size=(2, 3))
    matrix = rigid.motion(rigid.rotation_about(vector), shift)
    np.testing.assert_allclose(matrix[:3, :3], Rotation.from_rotvec(vector).as_matrix(), atol=1e-12)
    np.testing.assert_allclose(rigid.move(rigid.move(vector, matrix), rigid.inverse(matrix)), vector, atol=1e-12)


@given(seeds, st.integers(1, 40))
def test_least_squares_agrees_with_numpy_given_the_prior_as_equations(seed, size):
    rng = np.random.default_rng(seed)
    rows, roots, rest = (
        rng.normal(size=(60, size + 1)).astype(np.float32),
        rng.uniform(1, 3, size),
        rng.normal(size=size),
    )
    expected = np.linalg.lstsq(np.vstack([rows[:, :-1], np.diag(roots)]), np.append(rows[:, -1], roots * rest))[0]
    np.testing.assert_allclose(least_squares(rows.T @ rows, roots**2, rest), expected, atol=1e-4)


@given(seeds)
def test_sparse_unknowns_are_reweighted_as_in_plain_numpy(seed):
    rng = np.random.default_rng(seed)
    rows, rest, is_sparse = rng.normal(size=(30, 9)).astype(np.float32), rng.normal(0, 0.3, 8), rng.random(8) < 0.5
    products, given_stiffness = rows.T @ rows, np.ones(8)
    stiffness = np.where(is_sparse & (rest > 0), 200, 1)
    for _ in range(3):
        x = np.linalg.solve(products[:-1, :-1] + np.diag(stiffness), products[:-1, -1] + stiffness * rest)
        stiffness = np.where(is_sparse, np.where(x < rest, 200, 2 / (x - rest + 0.15)), 1)
    np.testing.assert_allclose(least_squares(products, given_stiffness, rest, is_sparse), x, atol=1e-4)
    assert (given_stiffness == 1).all()


def test_equations_that_are_not_positive_definite_have_no_solution():
    assert np.isnan(least_squares(-2 * np.eye(3, dtype=np.float32), np.ones(2), np.zeros(2))).all()


@given(seeds)
def test_voxel_means_agree_with_grouping_by_cube(seed):
    points = cloud(seed)
    cubes = np.unique(np.floor(points / 16), axis=0, return_inverse=True)[1]
    expected = np.array([points[cubes == cube].mean(axis=0) for cube in dict.fromkeys(cubes.tolist())])
    means, counts = voxel_means(points, 16.0)
    np.testing.assert_allclose(means, expected, atol=0.01)
    assert counts.sum() == len(points)


def test_voxel_means_keep_any_number_of_cubes_and_leave_out_what_is_too_far():
    points = np.indices((70, 70, 70)).reshape(3, -1).T - 34.5
    means, counts = voxel_means(np.vstack([points, [[0, 3e6, 0], [np.nan, 0, 0]], points + 0.25]), 1.0)
    np.testing.assert_array_equal(means, points + 0.125)
    assert (counts == 2).all()
    assert voxel_means(points[:0], 1.0)[0].shape == (0, 3)


@given(seeds, st.sampled_from([5.0, 12.0, 300.0]))
def test_neighbours_agree_with_a_kd_tree(seed, radius_mm):
    points = cloud(seed, n=600)
    near = neighbours.within(points, points, radius_mm)
    surely, possibly = (KDTree(points).query_ball_point(points, radius_mm + slack) for slack in (-1e-3, 1e-3))
    for found, inner, outer in zip(np.split(near.indices, near.starts[1:-1]), surely, possibly, strict=True):
        assert set(inner) <= set(found.tolist()) <= set(outer)
        assert len(set(found.tolist())) == len(found)
    values = points[:, 0].astype(np.float32)
    np.testing.assert_array_equal(
        neighbours.greatest(values, near), np.maximum.reduceat(values[near.indices], near.starts[:-1])
    )


def test_normals_of_a_sphere_point_along_its_radii_and_a_line_has_none():
    radii = Rotation.random(3000, random_state=0).apply([0, 0, 1]).astype(np.float32)
    line = np.linspace([200, 0, 0], [300, 50, 0], 50, dtype=np.float32)
    points = np.vstack([50 * radii, line])
    normals = neighbours.plane_normals(points, np.ones(3050, np.float32), neighbours.within(points, points, 10.0))
    assert np.abs(np.sum(normals[:3000] * radii, axis=1)).min() > 0.99
    assert not normals[3000:].any()


@pytest.mark.parametrize("sigma", [0.8, 3.0])
def test_blur_agrees_with_scipy(sigma):
    image = np.random.default_rng(0).normal(size=(31, 20))
    expected = ndimage.gaussian_filter(image, sigma, mode="constant", radius=int(np.ceil(2.5 * sigma)))
    np.testing.assert_allclose(filters.blur(image, sigma), expected, atol=1e-5)


def test_sample_agrees_with_scipy_and_splat_is_its_transpose():
    rng = np.random.default_rng(0)
    image = rng.normal(size=(12, 9)).astype(np.float32)
    rows, cols, values = (rng.random((3, 50)) * [[11], [8], [1]]).astype(np.float32)
    sampled = filters.sample(image, rows, cols)
    np.testing.assert_allclose(sampled, ndimage.map_coordinates(image, [rows, cols], order=1), atol=1e-5)
    sums, weights = filters.splat(rows, cols, values, np.ones_like(values), image.shape)
    assert np.sum(sums * image) == pytest.approx(sampled @ values, abs=1e-4)
    assert weights.sum() == pytest.approx(50)
    assert np.isnan(filters.sample(image, rows - 20, cols)).all()


def test_filling_keeps_what_is_known_and_continues_a_slope():
    slope = np.add.outer(np.arange(40), np.arange(50)).astype(np.float32) / 10
    holed = slope.copy()
    holed[15:22, 20:28] = np.nan
    filled = filters.fill_holes(holed)
    np.testing.assert_allclose(filled[np.isfinite(holed)], slope[np.isfinite(holed)], atol=1e-5)
    np.testing.assert_allclose(filled, slope, atol=0.25)


def test_rasterising_keeps_the_upper_of_two_planes_wound_either_way():
    corners = np.array([[0, 0], [8, 0], [0, 8]] * 2, float)
    heights = np.array([0, 8, 0, 3, 3, 3.0])
    image = mesh.rasterise(corners, heights, np.array([[0, 1, 2], [5, 4, 3]], np.int32), (10, 10))
    rows, cols = np.indices((10, 10))
    np.testing.assert_allclose(image, np.where(rows + cols <= 8, np.maximum(cols, 3), np.nan), atol=1e-5)


def test_covering_leaves_no_gap_on_a_triangle_and_skips_a_wall():
    points = np.array([[0, 0, 0], [20, 0, 0], [0, 20, 0], [0, 0, 900]], np.float32)
    covered = mesh.cover_with_points(points, np.array([[0, 1, 2], [0, 1, 3]], np.int32), 1.0)
    inside = np.random.default_rng(0).dirichlet([1, 1, 1], 500) @ points[:3]
    assert KDTree(covered).query(inside)[0].max() < 1
    assert not covered[4:, 2].any()
