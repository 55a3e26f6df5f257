"""Rigid motions, as 4 x 4 matrices that act on column vectors."""

import math

import numpy as np


def motion(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """The motion that turns by the (3, 3) `rotation` and then moves by the (3,) `translation`."""
    matrix = np.zeros((4, 4))
    matrix[:3, :3], matrix[:3, 3], matrix[3, 3] = rotation, translation, 1
    return matrix


def inverse(matrix: np.ndarray) -> np.ndarray:
    """The map that undoes `matrix`, which may be any affine one."""
    return np.linalg.inv(matrix)


def move(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a motion to (..., 3) float points, keeping their dtype."""
    return points @ matrix[:3, :3].T.astype(points.dtype) + matrix[:3, 3].astype(points.dtype)


def rotation_about(vector: np.ndarray) -> np.ndarray:
    """The (3, 3) rotation about `vector` by its length in radians (Rodrigues' formula)."""
    x, y, z = vector.tolist()
    angle = math.hypot(x, y, z) or 1e-12
    x, y, z, c, s = x / angle, y / angle, z / angle, math.cos(angle), math.sin(angle)
    t = 1 - c
    return np.array(
        [
            [t * x * x + c, t * x * y - s * z, t * x * z + s * y],
            [t * x * y + s * z, t * y * y + c, t * y * z - s * x],
            [t * x * z - s * y, t * y * z + s * x, t * z * z + c],
        ]
    )


def head_rotation(yaw_deg: float, pitch_deg: float, roll_deg: float) -> np.ndarray:
    """The (3, 3) rotation about y (yaw), then x (pitch), then z (roll)."""
    pitch, yaw, roll = np.diag(np.radians([pitch_deg, yaw_deg, roll_deg]))
    return rotation_about(roll) @ rotation_about(pitch) @ rotation_about(yaw)
