"""Made-up prepared faces that are quick to draw: each person is a smooth random relief."""

from functools import cache

import numpy as np

from nasion.face import LANDMARKS, SHAPE, Face, Quality, pixel_positions
from nasion.geometry.filters import blur

_MARKS = [(0, 0, 0), (0, 33, -24), (-45, 30, -44), (-18, 28, -39), (18, 28, -39), (45, 30, -44)]


@cache
def bumpy_face(person, take):
    """Below the nose, each take differs as much as two people do, as if by expression."""
    own, slight, strong = (
        25 * blur(np.random.default_rng(seed).normal(size=SHAPE), 6)
        for seed in ([person], [person, take, 1], [person, take, 2])
    )
    x, y = pixel_positions()
    depth = own + 0.3 * slight + 2 * strong / (1 + np.exp((y + 20) / 4)) - (x**2 + y**2) / 200
    landmarks = dict(zip(LANDMARKS, np.array(_MARKS, float), strict=True))
    return Face(depth, np.ones(SHAPE, bool), landmarks, np.eye(4), Quality(1, 1, 0.1, 1, 0))


def bumpy_people(first, n_people, n_takes=3):
    """Faces, and their labels from 0."""
    faces = [bumpy_face(first + person, take) for person in range(n_people) for take in range(n_takes)]
    return faces, np.repeat(np.arange(n_people), n_takes)


def encoded(method, faces):
    return np.stack([method.encode(face) for face in faces])
