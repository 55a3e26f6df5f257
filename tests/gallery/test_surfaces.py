"""A stored surface is worth what the scan was worth, and no more."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import polar
from scipy.ndimage import gaussian_filter, zoom
from scipy.spatial import KDTree
from stored.meshes import coarse_mesh

import nasion
from nasion.demo import SAMPLES
from nasion.gallery.facets import without_interpolation
from nasion.gallery.surface import StoredSurface, pack_surface
from nasion.geometry.mesh import cover_with_points
from nasion.geometry.rigid import motion, move
from nasion.geometry.voxels import voxel_means
from nasion.preparation import measured_surface
from nasion.preparation.surface import _is_around_face
from nasion.runtime import archive


def stored(surface):
    return StoredSurface(*archive.unpack(pack_surface(surface)), "stored").scan()


def pixels(name="ada/neutral"):
    scan = nasion.read(SAMPLES / f"{name}.png")
    return np.where(scan.grid[..., None] >= 0, scan.points[scan.grid], np.nan)


def as_in_format_1(scan):
    """Thinned where the scan is dense, and with points added on large triangles."""
    points = move(scan.points, nasion.prepare(scan).scan_to_face)
    if scan.triangles is not None:
        points = cover_with_points(points, scan.triangles[_is_around_face(points)[scan.triangles].any(axis=1)], 1.2)
    return stored(nasion.Scan(voxel_means(points[_is_around_face(points)], 1.2)[0], units="mm"))


@pytest.mark.parametrize("step", [1, 2, 4, 7])
def test_a_mesh_is_stored_as_coarse_as_it_was(step):
    mesh = coarse_mesh("ada/neutral", step)
    face = nasion.prepare(mesh)
    surface = measured_surface(mesh, face)
    quality = nasion.prepare(stored(surface)).quality
    assert quality.spacing_mm == pytest.approx(face.quality.spacing_mm, rel=0.1)
    assert quality.coverage == pytest.approx(face.quality.coverage, abs=0.03)
    assert len(surface.points) < len(mesh.points) and len(pack_surface(surface)) < 60_000


def test_a_mesh_that_is_dense_in_one_half_leaves_no_gaps_in_the_other():
    fine, coarse = coarse_mesh("ada/neutral", 1), coarse_mesh("ada/neutral", 8)
    middle = nasion.prepare(fine).nose_tip_mm[0]
    dense_half = fine.triangles[(fine.points[fine.triangles, 0] < middle + 15).all(axis=1)]
    triangles = np.vstack([dense_half, coarse.triangles + len(fine.points)])
    used, corners = np.unique_inverse(triangles)
    mesh = nasion.Scan(np.vstack([fine.points, coarse.points])[used], corners, units="mm")
    face = nasion.prepare(mesh)
    assert nasion.prepare(stored(measured_surface(mesh, face))).quality.coverage > face.quality.coverage - 0.03


def test_triangles_survive_packing_even_among_more_than_65536_points():
    rng = np.random.default_rng(0)
    mesh = nasion.Scan(rng.uniform(-100, 100, (70_000, 3)), rng.permutation(69_999)[:3000].reshape(-1, 3), units="mm")
    again = stored(mesh)
    distances, originals = KDTree(mesh.points).query(again.points)
    assert distances.max() < 0.018
    assert set(map(frozenset, originals[again.triangles].tolist())) == set(map(frozenset, mesh.triangles.tolist()))


def test_a_fault_that_preparation_undid_stays_in_the_stored_surface():
    mesh = coarse_mesh("ada/neutral", 5)
    face = nasion.prepare(mesh)
    rigid = motion(polar(face.scan_to_face[:3, :3])[0], np.zeros(3)) @ motion(np.eye(3), -face.nose_tip_mm)
    stretch = motion(np.array([[1.1, 0.02, 0], [0.02, 1.1, 0], [0, 0, 0.85]]), np.zeros(3))
    surface = measured_surface(mesh, replace(face, scan_to_face=stretch @ rigid))
    assert KDTree(move(mesh.points, rigid)).query(surface.points)[0].max() < 0.01


@pytest.mark.parametrize(("density", "noise_mm"), [(1, 0.5), (1, 1.5), (2, 0.5), (2, 1.5)])
def test_thinning_does_not_hide_noise(density, noise_mm):
    points = zoom(pixels(), (density, density, 1), order=1)
    points[..., 2] += np.random.default_rng(0).normal(0, noise_mm, points.shape[:2])
    scan = nasion.Scan(points, units="mm")
    face = nasion.prepare(scan)
    quality = nasion.prepare(stored(measured_surface(scan, face))).quality
    assert quality.noise_mm > 0.85 * face.quality.noise_mm and quality.score < face.quality.score + 0.03


def test_a_burst_of_coarse_meshes_is_no_finer_than_their_vertices():
    mesh = coarse_mesh("ada/neutral", 4)
    assert len(nasion.fuse(mesh, mesh).points) < 2 * len(mesh.points)


@pytest.mark.parametrize("step", [4, 6, 8])
def test_points_interpolated_over_a_mesh_give_back_one_as_coarse(step):
    mesh = coarse_mesh("eli/neutral", step)
    restored = without_interpolation(as_in_format_1(mesh))
    before, after = nasion.prepare(mesh).quality, nasion.prepare(restored).quality
    assert after.spacing_mm == pytest.approx(before.spacing_mm, rel=0.2)
    assert after.coverage == pytest.approx(before.coverage, abs=0.05)


@pytest.mark.parametrize("smoothing_px", [0, 1, 2])
def test_a_fine_scan_is_not_taken_for_facets_however_smooth(smoothing_px):
    points, sigmas = pixels("eli/neutral"), (smoothing_px, smoothing_px, 0)
    weights = np.where(np.isnan(points), np.nan, gaussian_filter(np.isfinite(points).astype(float), sigmas))
    surface = as_in_format_1(nasion.Scan(gaussian_filter(np.nan_to_num(points), sigmas) / weights, units="mm"))
    assert without_interpolation(surface) is surface
