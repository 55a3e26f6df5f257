"""The preparation of Lei et al., on a bundled simulated scan."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import nasion
from nasion.face import NOSE_COL, NOSE_ROW, Face
from nasion.geometry.rigid import head_rotation, motion, move
from nasion.methods.lei.regions import region_mask
from nasion.preparation import pipeline
from nasion.preparation.paper import prepare_as_published
from nasion.preparation.paper.matrices import smooth_spikes
from nasion.preparation.paper.patches import fill_bicubic

UPPER_FACE = region_mask("S") | region_mask("R")


@pytest.fixture(scope="module")
def scan():
    return nasion.read(Path(nasion.__file__).parent / "data" / "samples" / "ada" / "neutral.png")


@pytest.fixture(scope="module")
def points(scan):
    return scan.points


def prepared(points, **options):
    return nasion.prepare(nasion.Scan(points, units="mm"), preparation="paper", **options)


@pytest.fixture(scope="module")
def face(points):
    return prepared(points)


def test_the_face_is_cropped_centred_and_on_its_principal_axes(face):
    kept = face.points[face.measured]
    assert face.preparation == "paper"
    assert np.isfinite(face.depth).all()
    assert face.depth[NOSE_ROW, NOSE_COL] == 0
    assert 78 < np.quantile(np.linalg.norm(kept, axis=1), 0.995) < 83
    axes = np.linalg.eigh(np.cov(kept.T))[1]
    assert np.abs(axes[[2, 0, 1], [0, 1, 2]]).min() > np.cos(np.radians(3))


def test_the_motion_puts_the_scan_on_the_range_image(points, face):
    x, y, z = move(points, face.scan_to_face).T
    nose = (np.abs(x) < 8) & (np.abs(y - 15) < 15) & (z > -40)
    depths = face.depth[np.rint(NOSE_ROW - y[nose]).astype(int), np.rint(NOSE_COL + x[nose]).astype(int)]
    assert np.median(np.abs(depths - z[nose])) < 0.5


def test_the_scans_orientation_does_not_matter(points, face):
    turned = prepared(points @ head_rotation(130, -50, 75).T.astype(np.float32))
    assert np.median(np.abs(turned.depth - face.depth)[UPPER_FACE]) < 0.3


def test_a_pixel_grid_and_a_bare_cloud_give_the_same_face(scan, face):
    assert np.median(np.abs(nasion.prepare(scan, preparation="paper").depth - face.depth)[UPPER_FACE]) < 0.5


def test_neither_depth_nor_pose_comes_from_the_morphable_model(scan):
    found = pipeline.run_stages(scan).face
    askew = motion(head_rotation(8, -6, 5), np.zeros(3)) @ found.scan_to_face
    misled = replace(found, depth=0 * found.depth, measured=~found.measured, scan_to_face=askew, fit=None)
    right, other = (prepare_as_published(scan, own, cropped=False) for own in (found, misled))
    np.testing.assert_allclose(other.depth[right.measured], right.depth[right.measured], atol=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_spikes_go_and_holes_are_patched(scan, seed):
    clean = nasion.prepare(scan, preparation="paper")
    x, y, _ = move(scan.points, clean.scan_to_face).T
    points = scan.points.copy()
    points[np.random.default_rng(seed).random(len(points)) < 0.01, 2] -= 12
    points[np.hypot(x - 15, y - 55) < 6] = np.nan
    spoilt = prepared(np.where(scan.grid[..., None] >= 0, points[scan.grid], np.nan))
    errors, hole = np.abs(spoilt.depth - clean.depth), (NOSE_ROW - 55, NOSE_COL + 15)
    assert spoilt.interpolated[hole] and not spoilt.measured[hole]
    assert errors[hole] < 1
    assert np.quantile(errors[UPPER_FACE], 0.99) < 1


def test_a_spike_is_moved_back_in_all_three_coordinates_and_nothing_else_moves():
    rows, cols = np.indices((15, 15), np.float32)
    plane = np.dstack([cols, rows, 0.5 * cols])
    spiked = plane.copy()
    spiked[7, 7] += [3, -2, 9]
    np.testing.assert_allclose(smooth_spikes(spiked), plane, atol=1e-4)


def test_a_patch_restores_a_bicubic_surface_and_stops_at_the_outer_edge():
    x, y = np.meshgrid(*[np.linspace(-1, 1, 41)] * 2)
    surface = (5 * x**3 * y**3 - 4 * x**3 + 3 * x * y**2 + y**2).astype(np.float32)
    bay = (x > 0.8) & (np.abs(y) < 0.2)
    holed = np.where((np.hypot(x + 0.1, 1.5 * y) < 0.5) | bay, np.float32(np.nan), surface)
    np.testing.assert_allclose(fill_bicubic(holed, tension=0), np.where(bay, np.nan, surface), atol=1e-3)


def test_a_patch_across_a_wide_hole_with_a_steep_rim_does_not_plunge():
    radii = np.hypot(*np.indices((61, 61)) - 30)
    mouth = np.where(radii < 20, np.nan, np.minimum(2 * (radii - 24), 0)).astype(np.float32)
    assert fill_bicubic(mouth, tension=0).min() < -25 < -20 < fill_bicubic(mouth).min()


def test_nothing_beyond_the_crop_counts_as_surface_even_in_a_stored_face(face):
    stored = Face.from_bytes(face.to_bytes())
    np.testing.assert_array_equal(stored.interpolated, face.interpolated)
    assert stored.interpolated.any()
    assert np.linalg.norm(stored.points[stored.measured | stored.interpolated], axis=1).max() < 82


def test_a_surface_behind_the_skin_does_not_show_through(points, face):
    posed = move(points, face.scan_to_face)
    inside = posed[np.hypot(posed[:, 0], posed[:, 1] - 10) < 12] + [0.5, 0.5, -12]
    lined, plain = (prepared(each, cropped=True) for each in (np.vstack([posed, inside]), posed))
    assert (
        np.quantile(np.abs(lined.depth - plain.depth)[NOSE_ROW - 18 : NOSE_ROW, NOSE_COL - 6 : NOSE_COL + 7], 0.95) < 1
    )


@pytest.mark.parametrize("axes", [np.eye(3), np.diag([1, -1, -1])])
def test_a_cropped_scan_keeps_its_pose_and_extent(points, face, axes):
    tilted = move(points, face.scan_to_face) @ head_rotation(0, 12, 0).T @ axes
    kept = prepared(tilted, cropped=True)
    np.testing.assert_allclose(kept.scan_to_face[:3, :3], axes, atol=1e-6)
    assert np.linalg.norm(kept.points[kept.measured], axis=1).max() > 90
