"""Faces in whole rooms, and heads with surfaces under the skin."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import nasion
from nasion.demo import SAMPLES
from nasion.geometry.mesh import grid_triangles
from nasion.preparation import measured_surface
from nasion.preparation.screening import head_places
from nasion.preparation.skin import skin_of
from nasion.scan.depth import Camera, DepthImage
from nasion.simulation import Take, population
from nasion.simulation.rendering import joined, sheet
from nasion.simulation.rooms import WIDE_CAMERA, bust, furnished_room, photograph, placed


@pytest.fixture(scope="module")
def busts(facekit):
    return [bust(facekit, person, Take(person.seed)) for person in population(3, seed=41)]


def room_with(*meshes, seed=0, sensor=WIDE_CAMERA):
    rng = np.random.default_rng(seed)
    return photograph([furnished_room(rng), *meshes], rng, sensor)


def gap_mm(face, other):
    return np.nanmedian(np.abs(face.measured_depth - other.measured_depth))


def test_everyone_in_a_room_is_found_nearest_first(busts):
    noses = [(-40, 30, 520), (330, -60, 700), (-480, 0, 850)]
    frame = room_with(*map(placed, busts, noses))
    for scan in frame, nasion.Scan(frame.points / 1000):
        faces = nasion.prepare_all(scan)
        np.testing.assert_allclose([face.nose_tip_mm for face in faces], noses, atol=6)
        assert [face.n_faces for face in faces] == [3] * 3
    np.testing.assert_allclose(nasion.prepare(frame).nose_tip_mm, noses[0], atol=6)


def test_a_whole_frame_gives_the_face_of_the_head_alone(busts):
    frame = room_with(placed(busts[0], (60, 0, 600), (12, 5, 0)))
    face = nasion.prepare(frame)
    head = frame.points[np.linalg.norm(frame.points - face.nose_tip_mm, axis=1) < 190]
    assert gap_mm(face, nasion.prepare(head)) < 0.1


@pytest.mark.parametrize(
    ("nose", "angles"),
    [((0, 0, 600), (0, 0, 90)), ((490, 0, 600), (-30, 0, 0)), ((0, 0, 600), (65, 0, 0)), ((0, 0, 230), (0, 0, 180))],
    ids=["on its side", "at the edge", "near profile", "close and upside down"],
)
def test_an_awkward_face_is_found(busts, nose, angles):
    mesh = placed(busts[1], nose, angles)
    tip = mesh.vertices[np.linalg.norm(busts[1].vertices, axis=1).argmin()]
    assert np.linalg.norm(nasion.prepare(room_with(mesh, seed=1)).nose_tip_mm - tip) < 8


def test_a_head_sunk_in_a_pillow_is_found(busts):
    pillow = sheet(np.array([[[x, y, -70.0] for x in (-300, 300)] for y in (-300, 300)]))
    frame = room_with(placed(joined([busts[2], pillow]), (0, 0, 700)))
    assert np.linalg.norm(nasion.prepare(frame).nose_tip_mm - [0, 0, 700]) < 6


def test_a_frame_full_of_small_holes_shows_its_face(busts):
    image = room_with(placed(busts[0], (0, 0, 600))).depth
    holed = image.steps * (np.random.default_rng(0).random(image.steps.shape) > 0.4)
    assert np.linalg.norm(nasion.prepare(nasion.Scan.from_depth(holed, image.camera)).nose_tip_mm - [0, 0, 600]) < 6


def test_a_nose_hint_picks_one_person_in_a_room(busts):
    image = room_with(placed(busts[0], (-150, 0, 550)), placed(busts[1], (200, 0, 750))).depth
    face = nasion.prepare(nasion.Scan.from_depth(image.steps, image.camera, nose=(190, 10, 760)))
    assert face.n_faces == 1 and np.linalg.norm(face.nose_tip_mm - [200, 0, 750]) < 6


@pytest.mark.parametrize("seed", range(3))
def test_furniture_is_no_face_and_little_of_it_is_searched(seed):
    frame = room_with(seed=seed, sensor=replace(WIDE_CAMERA, ripple_mm=0.5 * (seed + 1)))
    assert len(head_places(frame)) < 12
    assert nasion.prepare_all(frame) == []
    with pytest.raises(nasion.NoFaceError, match="no face found"):
        nasion.prepare(frame)


@pytest.mark.parametrize("depth", [np.zeros((48, 64), np.uint16), np.full((48, 64), np.nan), np.ones((1, 1), int)])
def test_an_empty_frame_has_no_face(depth):
    frame = nasion.Scan.from_depth(depth, (60, 60, (depth.shape[1] - 1) / 2, (depth.shape[0] - 1) / 2))
    assert nasion.prepare_all(frame) == []
    with pytest.raises(nasion.NoFaceError, match="no face found"):
        nasion.prepare(frame)


def test_a_wall_of_twenty_megapixels_takes_less_memory_than_its_points_would():
    wall = nasion.Scan.from_depth(np.full((4000, 5000), 900, np.uint16), (350, 350, 2499.5, 1999.5))
    tracemalloc.start()
    try:
        with pytest.raises(nasion.NoFaceError, match="no face found"):
            nasion.prepare(wall)
        assert tracemalloc.get_traced_memory()[1] < 12 * 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("distortion", [(), (0.2, -0.1, 0.01, 0.02)])
def test_the_points_around_a_place_include_all_in_its_box(distortion):
    rng = np.random.default_rng(0)
    image = DepthImage(rng.integers(0, 900, (60, 80)).astype(np.uint16), 1.0, Camera(70, 75, 41, 28, distortion))
    points = image.unproject()[0]
    for centre in rng.uniform([-600, -400, -100], [600, 400, 900], (30, 3)):
        inside = points[np.abs(points - centre).max(axis=1) < 120]
        assert set(map(tuple, inside)) <= set(map(tuple, image.points_around(centre, 120)))


@pytest.fixture(scope="module")
def skin():
    """Ada's face as a mesh."""
    face = nasion.prepare(SAMPLES / "ada/neutral.png")
    return nasion.Scan(
        np.where(face.measured[..., None], face.points, np.nan).reshape(-1, 3), grid_triangles(face.depth.shape)
    )


@pytest.mark.parametrize("is_mesh", [True, False], ids=["mesh", "cloud"])
@pytest.mark.parametrize("depths_mm", [[3], [6], [5, 11]])
def test_the_outer_surface_is_used_and_stored(skin, depths_mm, is_mesh):
    layers, turn = [0, *depths_mm], Rotation.random(random_state=len(depths_mm))
    points = turn.apply(np.vstack([skin.points - [0, 0, depth] for depth in layers]))
    triangles = np.vstack([skin.triangles + number * len(skin.points) for number in range(len(layers))])
    head = nasion.Scan(points, triangles if is_mesh else None)
    face = nasion.prepare(head)
    for found in face, nasion.prepare(measured_surface(head, face)):
        assert found.quality.noise_mm < 0.2 and gap_mm(found, nasion.prepare(skin)) < 0.3
    assert np.linalg.norm(face.nose_tip_mm) < 1.5


@pytest.mark.parametrize("noise_mm", [0, 0.5, 1.5, 3])
def test_noise_is_not_taken_for_layers(skin, noise_mm):
    points = skin.points + np.random.default_rng(0).normal(0, [0, 0, noise_mm], skin.points.shape)
    for triangles in None, skin.triangles:
        assert skin_of(nasion.Scan(points, triangles), np.eye(4)) is None
