"""Simulated scans in memory: repeatable, true to their labels, and as alike as was asked."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from nasion.errors import NasionError
from nasion.geometry.rigid import move
from nasion.runtime import parallel
from nasion.simulation import EXPRESSIONS, OCCLUDERS, SENSORS, Person, Sensor, Take, capture, population, random_take
from nasion.simulation.facekit import N_FACE_VERTICES, NOSE_TIP
from nasion.simulation.people import neutral_head
from nasion.simulation.rig import rig_of

ADA = Person(1)
CLEAN = Take(sensor=Sensor())


def posed_landmarks(kit, person, take):
    scan = capture(kit, person, take)
    return move(scan.landmarks, scan.scan_to_face)


def test_a_scan_depends_on_neither_order_nor_threads_nor_pickling(facekit):
    jobs = [(person, random_take("any", seed)) for seed, person in enumerate(population(12, seed=3, group_size=4))]
    alone = [capture(facekit, *job).points for job in jobs]
    kit, backwards = pickle.loads(pickle.dumps((facekit, jobs[::-1])))
    together = list(parallel.each(lambda job: capture(kit, *job).points, backwards))
    for first, second in zip(alone, together[::-1], strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("sensor", SENSORS)
def test_the_true_nose_tip_is_on_the_surface_and_at_the_origin_of_the_true_pose(facekit, sensor):
    scan = capture(facekit, ADA, Take(yaw_deg=30, pitch_deg=-10, roll_deg=15, sensor=SENSORS[sensor]))
    assert KDTree(scan.scan.points).query(scan.nose_tip)[0] < 2
    np.testing.assert_allclose(move(scan.nose_tip, scan.scan_to_face), 0, atol=0.01)


def test_the_true_pose_undoes_the_turn(facekit):
    frontal = capture(facekit, ADA, CLEAN)
    turned = capture(facekit, ADA, replace(CLEAN, yaw_deg=60, pitch_deg=15, roll_deg=-20))
    skin = move(capture(facekit, ADA, Take(sensor=None)).points, frontal.scan_to_face)
    distances, _ = KDTree(skin).query(move(turned.points[turned.on_face], turned.scan_to_face))
    assert np.median(distances) < 2


def test_angles_have_the_documented_signs(facekit):
    def axes(**angles):
        return capture(facekit, ADA, Take(**angles)).scan_to_face[:3, :3]

    right, down = 0, 1
    assert axes(yaw_deg=30)[2, right] == pytest.approx(0.5)
    assert axes(pitch_deg=30)[2, down] == pytest.approx(0.5)
    assert axes(roll_deg=30)[1, right] == pytest.approx(-0.5)


@pytest.mark.parametrize("expression", [*EXPRESSIONS, "jawOpen"])
def test_a_stronger_expression_moves_the_face_further(facekit, expression):
    neutral = posed_landmarks(facekit, ADA, CLEAN)
    mild, full = (
        np.abs(posed_landmarks(facekit, ADA, replace(CLEAN, expression=expression, strength=strength)) - neutral).max()
        for strength in (0.3, 1)
    )
    assert full > max(2 * mild, 2)


def test_shut_eyes_bring_the_lids_together(facekit):
    def opening(take):
        landmarks = posed_landmarks(facekit, ADA, take)
        return landmarks[37, 1] - landmarks[41, 1]

    assert opening(replace(CLEAN, shut_eyes=True)) < opening(CLEAN) / 2


@pytest.mark.parametrize("occluder", OCCLUDERS)
def test_an_occluder_covers_part_of_the_face(facekit, occluder):
    bare = capture(facekit, ADA, CLEAN)
    covered = capture(facekit, ADA, replace(CLEAN, occluder=occluder))
    assert 0.02 < np.mean((bare.depth - covered.depth)[bare.on_face] > 2) < 0.5


def test_the_stated_share_of_the_face_goes_missing(facekit):
    whole, cut = (capture(facekit, ADA, replace(CLEAN, missing=share)).on_face.sum() for share in (0, 0.25))
    assert cut / whole == pytest.approx(0.75, abs=0.01)


def test_a_wall_stands_behind_the_head(facekit):
    scan = capture(facekit, ADA, replace(CLEAN, wall_mm=500))
    assert scan.depth[5, 140] == pytest.approx(scan.nose_tip[2] + 500, abs=1)


def test_lookalikes_share_the_stated_part_of_their_variance(facekit):
    def mean_square_difference(group_size):
        people = population(6, seed=5, group_size=group_size, likeness=0.4)
        faces = np.array([neutral_head(rig_of(facekit), person)[:N_FACE_VERTICES:20] for person in people])
        return np.mean(np.square(faces[::2] - faces[1::2]))

    assert mean_square_difference(2) / mean_square_difference(1) == pytest.approx(0.6, abs=0.001)


def test_people_have_relief_that_the_model_cannot_explain(facekit):
    near = np.flatnonzero(np.linalg.norm(facekit.mean[:N_FACE_VERTICES] - facekit.mean[NOSE_TIP], axis=1) < 80)[::3]
    shapes = np.concatenate([facekit.identity[:, near], facekit.expression[:, near]]).reshape(-1, 3 * len(near)).T
    departure = (neutral_head(rig_of(facekit), ADA)[near] - facekit.mean[near]).ravel()
    residual = departure - shapes @ np.linalg.lstsq(shapes, departure)[0]
    assert 0.1 < residual.std() < 1


@pytest.mark.parametrize("likeness", [-0.1, 40, float("nan")])
def test_likeness_is_a_share(likeness):
    with pytest.raises(NasionError, match="between 0 and 1"):
        population(2, seed=0, group_size=2, likeness=likeness)
