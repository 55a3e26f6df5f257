"""Images, meshes and landmarks, against the truth of simulated scans."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

import nasion
from nasion.demo import SAMPLES
from nasion.exporting import landmarks
from nasion.exporting.augmentation import augmented
from nasion.face import pixel_positions
from nasion.geometry.mesh import cover_with_points
from nasion.geometry.rigid import move
from nasion.runtime import archive
from nasion.shipping.landmarks import learn_anchors
from nasion.simulation import Faults, Person, Sensor, Take, capture, population
from nasion.simulation.takes import take_of


@pytest.fixture(scope="module")
def ada():
    return nasion.prepare(SAMPLES / "ada/neutral.png")


def distances_to_surface(points, surface):
    """From each point to the plane through its six nearest in a dense cloud."""
    near = surface[KDTree(surface).query(points, 6)[1]]
    centres = near.mean(axis=1)
    normals = np.linalg.svd(near - centres[:, None])[2][:, 2]
    return np.abs(np.sum((points - centres) * normals, axis=1))


def test_landmarks_and_mesh_lie_where_they_should(facekit):
    misses, gaps = [], []
    for person in population(6, seed=1718):
        for index, condition in enumerate(["neutral", "expression", "turned"]):
            truth = capture(facekit, person, take_of(person, index, condition))
            mesh = nasion.face_mesh(truth.scan)
            misses.append(np.linalg.norm(mesh.landmarks - move(truth.landmarks, mesh.scan_to_face), axis=1))
            gaps.append(distances_to_surface(mesh.vertices[mesh.measured], move(truth.scan.points, mesh.scan_to_face)))
            assert mesh.measured.mean() > 0.4
    assert np.median(misses) < 2
    assert np.median(np.concatenate(gaps)) < 0.1 and np.quantile(np.concatenate(gaps), 0.9) < 0.3


def test_the_shipped_anchors_are_those_that_the_code_makes(facekit):
    made = archive.unpack(archive.pack({}, learn_anchors(facekit)._asdict()))[1]
    mean = np.random.default_rng(0).normal(size=(4161, 3))
    np.testing.assert_allclose(landmarks.Anchors(**made).place(mean), landmarks.anchors().place(mean), atol=0.01)


def test_each_name_says_where_its_landmark_is(ada):
    mesh = nasion.face_mesh(ada)
    at = dict(zip(mesh.landmark_names, mesh.landmarks, strict=True))
    assert len(at) == 68 and np.linalg.norm(at["nose_tip"]) < 1.5
    for name, point in at.items():
        if name.startswith("subject_right"):
            assert point[0] < -2
            assert np.linalg.norm(at[name.replace("right", "left")] * [-1, 1, 1] - point) < 6, name
            if name[-1] in "2345678":  # Numbers rise away from the midline.
                assert point[0] < at[f"{name[:-1]}{int(name[-1]) - 1}"][0] + 1, name
        if "upper_l" in name:
            assert point[1] > at[name.replace("upper", "lower")][1] - 1, name
    assert np.linalg.norm(at["subject_right_eye_outer"] - ada.landmarks["eye_outer_left"]) < 3


def test_what_a_hand_covers_is_not_called_measured(facekit):
    bare, covered = (
        nasion.face_mesh(capture(facekit, Person(5), Take(occluder=kind)).scan) for kind in (None, "hand-mouth")
    )
    mouth = np.linalg.norm(bare.vertices - bare.landmarks[57], axis=1) < 15
    assert bare.measured[mouth].mean() > 0.7 and covered.measured[mouth].mean() < 0.1
    assert bare.landmarks_measured[57] and not covered.landmarks_measured[57]
    assert np.abs(covered.vertices - bare.vertices)[mouth].mean() < 4


def test_at_rest_an_expression_is_gone(ada):
    surprised = nasion.prepare(SAMPLES / "ada/surprise.png")

    def apart(**options):
        first, second = (nasion.face_mesh(face, **options) for face in (ada, surprised))
        return np.linalg.norm(first.landmarks[8] - second.landmarks[8]), np.abs(first.vertices - second.vertices).mean()

    (chin, mean), (chin_at_rest, mean_at_rest) = apart(), apart(at_rest=True)
    assert chin > 8 and chin_at_rest < chin / 3 and mean_at_rest < mean / 2


def test_a_mesh_keeps_the_size_that_was_measured(facekit):
    truth = capture(facekit, Person(5), Take(faults=Faults(scale=0.8)))
    face = nasion.prepare(truth.scan)
    mesh = nasion.face_mesh(face)
    assert np.linalg.det(face.scan_to_face) > 1.2 and np.linalg.det(mesh.scan_to_face) == pytest.approx(1)
    assert (
        np.median(distances_to_surface(mesh.vertices[mesh.measured], move(truth.scan.points, mesh.scan_to_face))) < 0.1
    )


def test_triangles_face_outwards(ada):
    mesh = nasion.face_mesh(ada)
    assert trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False).face_normals[:, 2].mean() > 0.5


@pytest.mark.parametrize("size", [45, 128, 360])
def test_a_planted_slope_is_recovered_at_any_size(ada, size):
    x, y = pixel_positions()
    depth, normals, measured = nasion.face_images(replace(ada, depth=0.3 * x - 0.4 * y, measured=y > 20.5), size=size)
    across = (np.arange(size) - (size - 1) / 2) * 180 / size
    inner = np.ix_(*[np.abs(across) < 75] * 2)
    np.testing.assert_allclose(depth[inner], (0.3 * across + 0.4 * across[:, None])[inner], atol=0.05)
    np.testing.assert_allclose(normals[inner] - np.array([-0.3, 0.4, 1]) / 1.25**0.5, 0, atol=2e-3)
    assert np.array_equal(measured, (-across[:, None] > 20.5) & (np.abs(across) <= 80))


def test_an_augmented_copy_is_the_same_person_with_only_what_was_asked_for(ada):
    mesh = nasion.face_mesh(ada)
    copies = {kind: augmented(ada, mesh, vary=[kind], seed=3, name="ada") for kind in ("pose", "sensor", "occlusion")}
    for kind, (face, take) in copies.items():
        changed = {
            "pose": take.yaw_deg != 0,
            "sensor": take.sensor != Sensor(step_mm=0.01),
            "occlusion": bool(take.occluder),
        }
        assert changed == {name: name == kind for name in changed}
        assert not nasion.compare(face, SAMPLES / "ben/neutral.png")
    turned, take = copies["pose"]
    assert nasion.compare(ada, turned) and turned.quality.yaw_deg == pytest.approx(take.yaw_deg, abs=4)
    assert copies["sensor"][0].quality.noise_mm > turned.quality.noise_mm
    assert copies["occlusion"][0].measured.sum() < 0.97 * ada.measured.sum()


@pytest.mark.parametrize("name", ["menpo.obj", "meshmonk_10k.obj", "tub_head.ply"])
def test_the_mesh_lies_on_real_heads(shared, name):
    scan = nasion.read(shared / "real" / name)
    face = nasion.prepare(scan)
    mesh = nasion.face_mesh(face)
    points = cover_with_points(move(scan.at_scale(face.scale).points, mesh.scan_to_face), scan.triangles, 1.5)
    assert mesh.measured.mean() > 0.6
    assert np.median(distances_to_surface(mesh.vertices[mesh.measured], points)) < 0.15
