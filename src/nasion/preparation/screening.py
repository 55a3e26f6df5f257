"""Picking out the places in a whole scene that are shaped like a head, so that nothing else need be searched."""

import math

import numpy as np

from nasion.depth import DepthImage
from nasion.geometry import neighbours
from nasion.geometry.mesh import cover_with_points
from nasion.geometry.voxels import voxel_means
from nasion.jit import kernel
from nasion.preparation.cloud import SPACING_MM
from nasion.scan import Scan

# Two places this close are on one head.
HEAD_MM = 150.0
# From corner to corner, a bust is smaller than this.
_SCENE_MM = 1300.0
# What is so far away that its points are further apart than this is left alone.
_MAX_SPACING_MM = 7.0

# A depth image is probed at every few pixels, on one ring that stays on a head and one that clears it.
_STRIDE = 4
_INNER_MM, _OUTER_MM = 40.0, 135.0
_DIRECTIONS = tuple((math.sin(k * math.pi / 4), math.cos(k * math.pi / 4)) for k in range(4))
# The inner ring lies 9 mm behind its centre on a forehead, and 30 mm behind a nose.
_MIN_BULGE_MM, _MAX_BULGE_MM = 6.0, 70.0
_LEVEL_MM = 30.0
# Of the outer ring's eight probes, the straight edge of a thing leaves four in the clear, and a head six or more.
_MIN_CLEAR = 5.0

# A cloud is thinned to cubes, whose normals are compared over the width of a face.
_CUBE_MM, _NORMAL_MM, _FACE_MM = 20.0, 36.0, 80.0
_MIN_CUBES_ON_FACE = 25
# The least variance of those normals along any axis: 0 on planes, pipes and creases, and 0.1 or more on a face.
_MIN_ROUNDNESS = 0.06
# Of the points of a room, fewer than this share lie on anything round.
_ROUND_IN_ROOM = 0.2


def is_scene(scan: Scan) -> bool:
    """Whether a scan shows more than a head and shoulders would fill."""
    return extent_mm(sample_of(scan, 1000)) > _SCENE_MM


def is_room(points: np.ndarray) -> bool:
    """Whether (n, 3) points lie mostly on flat things. If so they are not one head, whatever their scale."""
    _, counts, roundness = _roundness(points * np.float32(_SCENE_MM / extent_mm(points)))
    return bool(counts @ (roundness > _MIN_ROUNDNESS / 2) < _ROUND_IN_ROOM * len(points))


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
    points, merits = _round_in_cloud(scan) if scan.depth is None else _round_in_image(scan.depth)
    points, places = points[np.argsort(-merits, kind="stable")], []
    while len(points):
        places.append(points[0])
        points = points[np.linalg.norm(points - points[0], axis=1) > HEAD_MM]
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


def _round_in_image(image: DepthImage) -> tuple[np.ndarray, np.ndarray]:
    """The points of a depth image that bulge and stand clear of what is around them, and how well they do."""
    lattice = (slice(None, None, _STRIDE),) * 2
    points, grid = image.unproject(lattice)
    merits, camera = np.zeros(len(points), np.float32), image.camera
    _probe(image.steps, image.step_mm, image.limit, camera.fx, camera.fy, grid, merits)
    return points[merits > 0], merits[merits > 0]


def _round_in_cloud(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    """The places at which a cloud or a mesh is curved both ways, and how strongly."""
    cubes, counts, roundness = _roundness(cover_with_points(scan.points, scan.triangles, _CUBE_MM / 2))
    is_kept = (roundness > _MIN_ROUNDNESS) & (counts > (_CUBE_MM / _MAX_SPACING_MM) ** 2)
    return cubes[is_kept], roundness[is_kept]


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


@kernel
def _probe(
    steps: np.ndarray, step_mm: float, limit: float, fx: float, fy: float, grid: np.ndarray, merits: np.ndarray
) -> None:
    """Give a merit to each pixel of the lattice that passes both rings."""
    for i, j in np.ndindex(grid.shape):
        row, col = i * _STRIDE, j * _STRIDE
        z = steps[row, col] * step_mm
        if grid[i, j] < 0 or z > _MAX_SPACING_MM * min(fx, fy):
            continue
        inner, n_pairs = 0.0, 0
        for down, across in _DIRECTIONS:
            a, b = _opposite(steps, step_mm, limit, row, col, _INNER_MM * down * fy / z, _INNER_MM * across * fx / z)
            if abs(a - z) < _MAX_BULGE_MM and abs(b - z) < _MAX_BULGE_MM:
                inner, n_pairs = inner + _between(a, b), n_pairs + 1
        if n_pairs < 3 or inner / n_pairs - z < _MIN_BULGE_MM:
            continue
        # The outer ring is compared with the inner one, since the pixel itself may be a peak of the noise.
        inner, clear = inner / n_pairs, 0.0
        for down, across in _DIRECTIONS:
            a, b = _opposite(steps, step_mm, limit, row, col, _OUTER_MM * down * fy / z, _OUTER_MM * across * fx / z)
            if not abs(_between(a, b) - inner) < _LEVEL_MM / 2:
                clear += _clearance(a - inner) + _clearance(b - inner)
        if clear >= _MIN_CLEAR:
            merits[grid[i, j]] = clear + n_pairs + (inner - z) / _LEVEL_MM


@kernel
def _opposite(
    steps: np.ndarray, step_mm: float, limit: float, row: int, col: int, down: float, across: float
) -> tuple[float, float]:
    """The depths in mm at an offset to either side of a pixel: infinite where none was measured, NaN out of view."""
    rows, cols = int(down), int(across)
    one, other = _steps_at(steps, limit, row + rows, col + cols), _steps_at(steps, limit, row - rows, col - cols)
    return one * step_mm, other * step_mm


@kernel
def _steps_at(steps: np.ndarray, limit: float, row: int, col: int) -> float:
    if not (0 <= row < steps.shape[0] and 0 <= col < steps.shape[1]):
        return math.nan
    return float(steps[row, col]) if 0 < steps[row, col] < limit else math.inf


@kernel
def _between(a: float, b: float) -> float:
    """The depth, half way between two pixels, of a plane through both: their harmonic mean."""
    return 2 * a * b / (a + b)


@kernel
def _clearance(behind_mm: float) -> float:
    """1 for a probe that passes behind a head, and less for one that cannot tell: out of view, or hidden."""
    if math.isnan(behind_mm):
        return 0.75
    return 1.0 if behind_mm > _LEVEL_MM else 0.5 if behind_mm < -_LEVEL_MM else 0.0
