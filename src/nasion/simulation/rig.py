"""The part of ICT-FaceKit that a scanner can see, and the maps over it that every simulated head uses."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from nasion.simulation.facekit import N_FACE_VERTICES, NOSE_TIP, FaceKit
from nasion.simulation.fields import ramp

_END_OF_MOUTH_SOCKET = 13294
# Teeth, gums and eyeballs further back than this on the mean head never show.
_HIDDEN_BEHIND_MM = 84.0
# Flesh that is squeezed spreads this far.
_FLESH_MM = 12.0
_HEAD_CENTRE = np.array([0, 20, 10], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Rig:
    """A `FaceKit` cut down to n vertices, those of the skin keeping their numbers.

    Attributes
    ----------
    kit : FaceKit
    outward : (n, 3) float32, unit vectors away from the middle of the head
    mobility : (n,) float32, near 1 around mouth, cheeks and brows, and near 0 on nose and skull
    squeeze : (n_shapes, n) float32, the share of its area that fleshy skin loses under each expression shape
    turning : (n,) float32, 1 where the skin turns with the head, and 0 where it stays with the shoulders
    """

    kit: FaceKit
    outward: np.ndarray
    mobility: np.ndarray
    squeeze: np.ndarray
    turning: np.ndarray


@lru_cache(maxsize=2)
def rig_of(kit: FaceKit) -> Rig:
    """Build the rig, once for each kit."""
    visible = _visible_part(kit)
    mean = visible.mean
    outward = mean - _HEAD_CENTRE
    travel_mm = np.linalg.norm(visible.expression, axis=2).max(axis=0)
    off_the_nose = ramp(np.linalg.norm((mean - mean[NOSE_TIP] - [0, 10, -10]) / [1, 1.5, 1], axis=1), 12, 35)
    mobility = (ramp(travel_mm, 0, 7) * off_the_nose).astype(np.float32)
    return Rig(
        kit=visible,
        outward=outward / np.linalg.norm(outward, axis=1, keepdims=True),
        mobility=mobility,
        squeeze=_squeeze(visible) * mobility,
        turning=ramp(mean[:, 1] + 0.4 * mean[:, 2], -130, -65),
    )


def _squeeze(kit: FaceKit) -> np.ndarray:
    """The loss of area around each vertex, under each shape but those of the eyelids, which have no flesh."""
    triangles = kit.triangles[(kit.triangles < N_FACE_VERTICES).all(axis=1)]
    centres = kit.mean[triangles].mean(axis=1)
    reach = KDTree(kit.mean).sparse_distance_matrix(KDTree(centres), _FLESH_MM, output_type="coo_matrix").tocsr()
    reach.data = np.square(1 - np.square(reach.data / _FLESH_MM))

    def areas(vertices: np.ndarray) -> np.ndarray:
        a, b, c = vertices[triangles.T]
        return reach @ np.linalg.norm(np.cross(b - a, c - a), axis=1) + 1

    losses = [1 - areas(kit.mean + shape) / areas(kit.mean) for shape in kit.expression]
    is_fleshy = [not name.startswith("eye") for name in kit.expression_names]
    return np.array(losses, np.float32) * np.array(is_fleshy)[:, None]


def _visible_part(kit: FaceKit) -> FaceKit:
    keep = kit.mean[:, 2] > _HIDDEN_BEHIND_MM
    keep[:_END_OF_MOUTH_SOCKET] = True
    new_index = np.cumsum(keep, dtype=np.int32) - 1
    return FaceKit(
        mean=kit.mean[keep],
        triangles=new_index[kit.triangles[keep[kit.triangles].all(axis=1)]],
        identity=kit.identity.compress(keep, axis=1),
        expression=kit.expression.compress(keep, axis=1),
        expression_names=kit.expression_names,
        landmarks=new_index[kit.landmarks],
    )
