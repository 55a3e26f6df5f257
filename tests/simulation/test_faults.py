"""What the simulator adds to ICT-FaceKit: soft tissue, and faults that a whole collection can share."""

import numpy as np

from nasion.simulation import Person, Sensor, Take, capture
from nasion.simulation.facekit import N_FACE_VERTICES
from nasion.simulation.faults import Faults
from nasion.simulation.rig import rig_of
from nasion.simulation.tissue import soft_tissue


def test_soft_tissue_depends_on_the_person_and_is_no_mixture_of_the_kits_shapes(facekit):
    rig, weights = rig_of(facekit), np.random.default_rng(0).uniform(0, 0.3, len(facekit.expression))
    motion = np.tensordot(weights, rig.kit.expression, 1)
    ada, ben = (soft_tissue(rig, weights, motion, Person(seed), "mixed")[:N_FACE_VERTICES].ravel() for seed in (1, 2))
    shapes = rig.kit.expression[:, :N_FACE_VERTICES].reshape(len(weights), -1).T
    unexplained = ada - shapes @ np.linalg.lstsq(shapes, ada)[0]
    assert np.linalg.norm(unexplained) > 0.5 * np.linalg.norm(ada)
    assert np.linalg.norm(ada - ben) > 0.5 * np.linalg.norm(ada)
    assert not soft_tissue(rig, 0 * weights, 0 * motion, Person(1), "neutral").any()


def test_a_wrong_focal_length_and_unit_stretch_the_points(facekit):
    true, wrong = (
        capture(facekit, Person(1), Take(sensor=Sensor(), faults=faults)).points
        for faults in (Faults(), Faults(focal=1.25, scale=1.1))
    )
    np.testing.assert_allclose(wrong, true * [1.1 / 1.25, 1.1 / 1.25, 1.1], atol=0.2)
