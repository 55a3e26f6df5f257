"""The measured surface around a face: what a gallery keeps, and what a burst of frames is fused into."""

import numpy as np

from nasion.errors import ScanError
from nasion.face import Face
from nasion.geometry.mesh import MAX_EDGE_MM, cover_with_points
from nasion.geometry.rigid import inverse, motion, move
from nasion.geometry.voxels import voxel_means
from nasion.parallel import all_of
from nasion.preparation.fit import Step, fit
from nasion.preparation.locate import Located, locate
from nasion.preparation.morphable_model import morphable_model
from nasion.readers import ScanLike, as_scan
from nasion.scan import Scan

# An ellipsoid around the face, with a margin for later preparations to work in.
_CENTRE_MM = np.array([0, 0, -45], np.float32)
_RADII_MM = np.array([95, 120, 75], np.float32)
_SPACING_MM = 1.2
# A mesh's points alone would leave gaps if this share of the face is in triangles with a longer edge than this.
_COARSE_SHARE, _COARSE_EDGE_MM = 0.05, 4.0
_POSE_ONLY = (Step(0, 1.5), Step(0, 0.8), Step(0, 0.6))
# Sharing one fit adds about 0.2 mm to the median error of one person's frames, and 0.5 mm or more to lookalikes'.
_MAX_DISAGREEMENT_MM = 0.35


def measured_surface(scan: Scan, face: Face) -> Scan:
    """What the scan measured around the face that was prepared from it, thinned, with the nose tip at the origin.

    It is turned upright but never stretched, even if preparation had to undo a fault. Nothing is interpolated:
    a coarse mesh keeps its own vertices and triangles, and a fine one its vertices.
    """
    scan, scan_to_upright = scan.at_scale(face.scale), _rigid_part(face.scan_to_face)
    is_near = _is_around_face(move(scan.points, face.scan_to_face))
    points, triangles = move(scan.points, scan_to_upright), None
    if scan.triangles is not None and _is_coarse(points, near := _triangles_near(points, scan.triangles, is_near)):
        points, triangles = _clustered(points, near)
    else:
        points = voxel_means(points[is_near], _SPACING_MM)[0]
    sensor = None if scan.sensor is None else move(scan.sensor, scan_to_upright)
    return Scan(points, triangles, units="mm", sensor=sensor, source=scan.source)


def even_points(scan: Scan, face: Face) -> np.ndarray:
    """(n, 3) points around the face, in its frame: thinned where the scan is dense, and added on large triangles."""
    points = move(scan.at_scale(face.scale).points, face.scan_to_face)
    if scan.triangles is not None:
        near = _is_around_face(points)[scan.triangles].any(axis=1)
        points = cover_with_points(points, scan.triangles[near], _SPACING_MM)
    return voxel_means(points[_is_around_face(points)], _SPACING_MM)[0]


def fuse(*frames: ScanLike) -> Scan:
    """Align frames of one face, taken moments apart, into one denser scan with the first frame's axes.

    Raises
    ------
    ScanError
        If a frame shows no face or several, or the frames do not show the same face with the same expression.
    """
    if not frames:
        raise ScanError("the burst has no frames", "Give at least one scan.")
    located = all_of(_locate_one_face, frames, label="Aligning frames")
    poses = _common_poses(located)
    points = np.concatenate([move(frame.scan.points, pose) for frame, pose in zip(located, poses, strict=True)])
    points = points[_is_around_face(points)]
    first = located[0].scan
    source = f"{first.source} (a burst of {len(frames)})"
    return Scan(move(points, inverse(poses[0])), units="mm", sensor=first.sensor, source=source)


def _locate_one_face(frame: ScanLike) -> Located:
    located = locate(as_scan(frame))
    if located.n_faces > 1:
        raise ScanError(f"the frame shows {located.n_faces} faces", "Record one person alone.", located.scan.source)
    return located


def _common_poses(frames: list[Located]) -> list[np.ndarray]:
    """Align every frame with one face: the mean of their own fits."""
    common = np.mean([frame.face.fit.coefficients for frame in frames], axis=0)
    poses = []
    for frame in frames:
        own = frame.face.fit
        shared = fit(morphable_model(), frame.face.cloud, own.scan_to_model, common, _POSE_ONLY)
        if np.median(np.abs(shared.errors)) ** 2 - np.median(np.abs(own.errors)) ** 2 > _MAX_DISAGREEMENT_MM**2:
            remedy = "Give frames of one person who holds still and keeps one expression."
            raise ScanError("the frame differs from the rest of the burst", remedy, frame.scan.source)
        poses.append(shared.scan_to_model)
    return poses


def _rigid_part(scan_to_face: np.ndarray) -> np.ndarray:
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
