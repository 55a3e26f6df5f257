"""The preparation of Lei et al., on a bundled simulated scan."""

from pathlib import Path

import numpy as np
import pytest

import nasion
from nasion.face import NOSE_COL, NOSE_ROW
from nasion.geometry.rigid import head_rotation, move
from nasion.methods.lei.regions import region_mask

UPPER_FACE = region_mask("S") | region_mask("R")


@pytest.fixture(scope="module")
def points():
    return nasion.read(Path(nasion.__file__).parent / "data" / "samples" / "ada" / "neutral.png").points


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


def test_spikes_go_and_holes_are_filled(points, face):
    posed, rng = move(points, face.scan_to_face), np.random.default_rng(0)
    posed[rng.random(len(posed)) < 0.01, 2] += 12
    spoilt = prepared(posed[np.hypot(posed[:, 0] - 15, posed[:, 1] - 60) > 6])
    assert not spoilt.measured[NOSE_ROW - 60, NOSE_COL + 15]
    assert abs(spoilt.depth - face.depth)[NOSE_ROW - 60, NOSE_COL + 15] < 1
    assert np.quantile(np.abs(spoilt.depth - face.depth)[UPPER_FACE], 0.99) < 1.5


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
