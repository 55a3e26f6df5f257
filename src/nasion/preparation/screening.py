"""Picking out the places in a whole scene that are shaped like a head, so that nothing else need be searched."""

import math

import numpy as np

from nasion.geometry import neighbours
from nasion.geometry.mesh import cover_with_points
from nasion.geometry.rigid import inverse
from nasion.geometry.voxels import voxel_means
from nasion.preparation.cloud import SPACING_MM, thin_points
from nasion.preparation.detection import guesses
from nasion.preparation.probing import MAX_SPACING_MM, round_in_image
from nasion.runtime.jit import kernel
from nasion.scan import Scan

# No part of a head is further than the first from its centre. One place stands for all others within the second.
HEAD_MM, _APART_MM = 150.0, 125.0
# A furnished room has up to a dozen, and a frame of noise thousands.
_MAX_PLACES = 64
# From corner to corner, a bust is smaller than this.
_SCENE_MM = 1300.0

# A cloud is thinned to cubes, whose normals are compared over the width of a face.
_CUBE_MM, _NORMAL_MM, _FACE_MM = 20.0, 36.0, 80.0
_MIN_CUBES_ON_FACE = 25
# The least variance of those normals along any axis: 0 on planes, pipes and creases, and 0.03 or more on a face.
_MIN_ROUNDNESS = 0.015
# Of the points of a room, fewer than this share lie on anything as round as this.
_ROUND_IN_ROOM, _HEAD_ROUNDNESS = 0.2, 0.03


def is_scene(scan: Scan) -> bool:
    """Whether a scan shows more than a head and shoulders would fill."""
    return extent_mm(sample_of(scan, 1000)) > _SCENE_MM


def is_room(points: np.ndarray) -> bool:
    """Whether (n, 3) points lie mostly on flat things. If so they are not one head, whatever their scale."""
    _, counts, roundness = _roundness(points * np.float32(_SCENE_MM / extent_mm(points)))
    return bool(counts @ (roundness > _HEAD_ROUNDNESS) < _ROUND_IN_ROOM * len(points))


def sample_of(scan: Scan, n_points: int) -> np.ndarray:
    """Up to about this many of a scan's points, from all over it. A depth image's others are not made."""
    if scan.depth is None:
        return scan.points[:: len(scan.points) // n_points + 1]
    every = slice(None, None, math.ceil(math.sqrt(scan.depth.steps.size / n_points)) or 1)
    return scan.depth.unproject((every, every))[0]


def extent_mm(points: np.ndarray) -> float:
    """The size of (n, 3) points from corner to corner, less a few strays."""
    if not len(points):
        return 0.0
    ordered, n_strays = np.sort(points.T, axis=1), len(points) // 100
    return math.dist(ordered[:, n_strays].tolist(), ordered[:, -1 - n_strays].tolist())


def head_places(scan: Scan) -> np.ndarray:
    """(k, 3) points, one on each thing that may be a head and is measured finely enough, likeliest first."""
    if scan.nose is not None:
        return scan.nose[None]
    points = _voted_noses(scan) if scan.depth is None else round_in_image(scan.depth)
    places: list[np.ndarray] = []
    while len(points) and len(places) < _MAX_PLACES:
        places.append(points[0])
        points = points[np.linalg.norm(points - points[0], axis=1) > _APART_MM]
    return np.array(places, float).reshape(-1, 3)


def points_around(scan: Scan, centre: np.ndarray, reach_mm: float) -> np.ndarray:
    """The (n, 3) points within about `reach_mm` of `centre` along each axis. A mesh's large triangles are filled."""
    if scan.depth is not None:
        return scan.depth.points_around(centre, reach_mm)
    is_near = np.empty(len(scan.points), bool)
    _mark_in_box(scan.points, centre.astype(np.float32), reach_mm, is_near)
    near = scan.points.compress(is_near, axis=0)
    if scan.triangles is None:
        return near
    covered = cover_with_points(scan.points, scan.triangles[is_near[scan.triangles[:, 0]]], SPACING_MM / 2)
    return np.concatenate([near, covered[len(scan.points) :]])


def curved_part(scan: Scan) -> np.ndarray:
    """The (n, 3) points in a box around all that is curved both ways and measured finely enough."""
    cubes, counts, roundness = _roundness(cover_with_points(scan.points, scan.triangles, _CUBE_MM / 4))
    cubes = cubes[(roundness > _MIN_ROUNDNESS) & (counts > (_CUBE_MM / MAX_SPACING_MM) ** 2)]
    if not len(cubes):
        return cubes
    least, most = cubes.min(axis=0), cubes.max(axis=0)
    return points_around(scan, (least + most) / 2, float(np.max(most - least)) / 2 + HEAD_MM)


def _voted_noses(scan: Scan) -> np.ndarray:
    """A cloud has no pixels to probe, so only the votes can tell a head from the furniture."""
    return np.array([inverse(pose)[:3, 3] for pose, _ in guesses(thin_points(curved_part(scan)))]).reshape(-1, 3)


def _roundness(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A point for each cube, its count, and the least eigenvalue of the structure tensor of the normals around it."""
    cubes, counts = voxel_means(points, _CUBE_MM)
    weights = counts.astype(np.float32)
    normals = neighbours.plane_normals(cubes, weights, neighbours.within(cubes, cubes, _NORMAL_MM))
    near = neighbours.within(cubes, cubes, _FACE_MM)
    tensors = np.stack([neighbours.local_means(normals * normals[:, [axis]], weights, near) for axis in range(3)], 1)
    return cubes, counts, np.linalg.eigvalsh(tensors)[:, 0] * (np.diff(near.starts) >= _MIN_CUBES_ON_FACE)


@kernel
def _mark_in_box(points: np.ndarray, centre: np.ndarray, reach: float, is_inside: np.ndarray) -> None:
    for i in range(len(points)):
        x, y, z = points[i, 0] - centre[0], points[i, 1] - centre[1], points[i, 2] - centre[2]
        is_inside[i] = (abs(x) < reach) & (abs(y) < reach) & (abs(z) < reach)
