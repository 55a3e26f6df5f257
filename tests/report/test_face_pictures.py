import numpy as np
import pytest
import trimesh
from PIL import Image

import nasion
from nasion.face import SHAPE, Face, Quality, pixel_positions
from nasion.geometry.rigid import head_rotation
from nasion.report import faces

X, Y = pixel_positions()


def surface(x, y):
    return -(x**2) / 120 - y**2 / 300 + 20 * np.exp(-(x**2) / 200 - y**2 / 600)


def face_of(depth, measured=True):
    return Face(depth.astype(np.float32), np.broadcast_to(measured, SHAPE), {}, np.eye(4), Quality(1, 1, 0, 1, 0))


def moved():
    """The depths of `surface` after a turn of about a degree and a shift of about a millimetre."""
    depth = surface(X, Y)
    for _ in range(10):
        back = (np.stack([X, Y, depth], axis=-1) - [0.8, -0.5, 0.6]) @ head_rotation(1, -0.7, 0.5)
        depth = depth + surface(back[..., 0], back[..., 1]) - back[..., 2]
    return depth


def test_the_difference_shows_a_bump_and_not_the_leftover_pose():
    bump = 4 * np.exp(-(X**2 + (Y + 45) ** 2) / 150)
    gaps = faces.difference(face_of(surface(X, Y)), face_of(moved() + bump, X < 60))
    assert np.array_equal(np.isnan(gaps), X >= 60)
    assert np.nanmax(np.abs(gaps[bump < 0.01])) < 0.1
    assert np.nanmax(gaps) == pytest.approx(4, abs=0.4)


def test_faces_with_nothing_measured_in_common_have_no_difference():
    assert np.isnan(faces.difference(face_of(X, X < 0), face_of(X, X > 0))).all()


def test_what_was_not_measured_is_tinted_blue():
    red, _, blue = faces.shaded(face_of(surface(X, Y), X < 0)).transpose(2, 0, 1)
    assert np.array_equal(blue > red, X >= 0)


@pytest.mark.parametrize("points", [np.stack([X, Y, surface(X, Y) - 900], axis=-1), np.eye(3) * 99, np.zeros((1, 3))])
def test_any_scan_that_can_be_read_can_be_pictured(points):
    picture = faces.shaded_scan(nasion.Scan(points))
    assert picture.dtype == np.uint8
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) > 1


def test_a_mesh_of_few_vertices_is_pictured_as_a_surface():
    box = trimesh.creation.box((100, 150, 60))
    picture = faces.shaded_scan(nasion.Scan(box.vertices, box.faces)).astype(int)
    assert (np.abs(picture - picture[0, 0]).max(axis=2) > 40).mean() == pytest.approx(0.56, abs=0.05)


def test_a_cloud_with_no_grid_is_pictured_upright_and_from_the_front():
    bump = 30 * np.exp(-((X - 30) ** 2 + (Y - 50) ** 2) / 200)
    red = faces.shaded_scan(nasion.Scan(np.stack([X / 2, Y, bump], axis=-1).reshape(-1, 3)))[..., 0]
    row, col = np.argwhere(red == red[red < 240].max()).mean(axis=0) / red.shape
    assert row < 0.4 < 0.5 < col


def test_the_difference_is_drawn_to_a_picture_file_or_refused(tmp_path):
    pair = face_of(surface(X, Y)), face_of(moved())
    faces.draw_difference(*pair, tmp_path / "difference.png")
    assert Image.open(tmp_path / "difference.png").width > 800
    with pytest.raises(nasion.NasionError, match="not the name of a picture"):
        faces.draw_difference(*pair, tmp_path / "difference.docx")
