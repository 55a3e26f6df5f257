"""The measured surface around a face, which is what a gallery keeps."""

import numpy as np

from nasion.face import Face
from nasion.geometry.mesh import MAX_EDGE_MM
from nasion.geometry.rigid import motion, move
from nasion.geometry.voxels import voxel_means
from nasion.preparation.skin import skin_of
from nasion.scan import Scan

# An ellipsoid around the face, with a margin for later preparations to work in.
_CENTRE_MM = np.array([0, 0, -45], np.float32)
_RADII_MM = np.array([95, 120, 75], np.float32)
_SPACING_MM = 1.2
# A mesh's points alone would leave gaps if this share of the face is in triangles with a longer edge than this.
_COARSE_SHARE, _COARSE_EDGE_MM = 0.05, 4.0


def measured_surface(scan: Scan, face: Face) -> Scan:
    """What the scan measured around the face that was prepared from it, thinned, with the nose tip at the origin.

    It is turned upright but never stretched, even if preparation had to undo a fault. Nothing is interpolated:
    a coarse mesh keeps its own vertices and triangles, and a fine one its vertices.
    """
    scan, scan_to_upright = scan.at_scale(face.scale), rigid_part(face.scan_to_face)
    scan = skin_of(scan, face.scan_to_face) or scan
    is_near = _is_around_face(move(scan.points, face.scan_to_face))
    points, triangles = move(scan.points, scan_to_upright), None
    if scan.triangles is not None and _is_coarse(points, near := _triangles_near(points, scan.triangles, is_near)):
        points, triangles = _clustered(points, near)
    else:
        points = voxel_means(points[is_near], _SPACING_MM)[0]
    sensor = None if scan.sensor is None else move(scan.sensor, scan_to_upright)
    return Scan(points, triangles, units="mm", sensor=sensor, source=scan.source)


def rigid_part(scan_to_face: np.ndarray) -> np.ndarray:
    """The rotation of an affine map's polar decomposition, about the point that the map takes to the origin."""
    linear, shift = scan_to_face[:3, :3], scan_to_face[:3, 3]
    left, _, right = np.linalg.svd(linear)
    return motion(left @ right, left @ right @ np.linalg.solve(linear, shift))


def _triangles_near(points: np.ndarray, triangles: np.ndarray, is_near: np.ndarray) -> np.ndarray:
    """The triangles that touch the points near the face, but for those that reach out to a wall or across a gap."""
    touching = triangles[is_near[triangles].any(axis=1)]
    return touching[_longest_edges(points[touching]) < MAX_EDGE_MM]


def _is_coarse(points: np.ndarray, triangles: np.ndarray) -> bool:
    """Judged from the front, so that neither noise nor the steep sides of the head count."""
    corners = points[triangles, :2]
    areas = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1]))
    return bool(areas[_longest_edges(corners) > _COARSE_EDGE_MM].sum() > _COARSE_SHARE * areas.sum())


def _longest_edges(corners: np.ndarray) -> np.ndarray:
    return np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)


def _clustered(points: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Thin a mesh where it is dense, by vertex clustering: in each cube, one of its vertices stands for all."""
    used, corners = np.unique_inverse(triangles)
    cubes = np.floor(points[used] / _SPACING_MM)
    _, firsts, clusters = np.unique(cubes, axis=0, return_index=True, return_inverse=True)
    corners = np.sort(clusters.ravel()[corners], axis=1)
    return points[used[firsts]], np.unique(corners[np.diff(corners).all(axis=1)], axis=0)


def _is_around_face(points: np.ndarray) -> np.ndarray:
    scaled = (points - _CENTRE_MM) / _RADII_MM
    return np.einsum("ij,ij->i", scaled, scaled) < 1
