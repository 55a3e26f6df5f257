"""The measured surface around a face: what a gallery keeps, and what a burst of frames is fused into."""

import numpy as np

from nasion.errors import ScanError
from nasion.face import Face
from nasion.geometry.mesh import cover_with_points
from nasion.geometry.rigid import inverse, move
from nasion.geometry.voxels import voxel_means
from nasion.parallel import all_of
from nasion.preparation.fit import Step, fit
from nasion.preparation.locate import Located, locate
from nasion.preparation.shape import face_shape
from nasion.readers import ScanLike, as_scan
from nasion.scan import Scan

# An ellipsoid around the face, with a margin for later preparations to work in.
_CENTRE_MM = np.array([0, 0, -45], np.float32)
_RADII_MM = np.array([95, 120, 75], np.float32)
_SPACING_MM = 1.2
_POSE_ONLY = (Step(0, 1.5), Step(0, 0.8), Step(0, 0.6))
# Sharing one fit adds about 0.2 mm to the median error of one person's frames, and 0.5 mm or more to lookalikes'.
_MAX_DISAGREEMENT_MM = 0.35


def measured_surface(scan: Scan, face: Face) -> Scan:
    """The scan's points around the face that was prepared from it, thinned, in the face's frame."""
    scan = scan.at_scale(face.scale)
    points = _around_face(scan, face.scan_to_face)
    sensor = None if scan.sensor is None else move(scan.sensor, face.scan_to_face)
    return Scan(voxel_means(points, _SPACING_MM)[0], units="mm", sensor=sensor, source=scan.source)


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
    points = np.concatenate([_around_face(frame.scan, pose) for frame, pose in zip(located, poses, strict=True)])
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
        shared = fit(face_shape(), frame.face.cloud, own.scan_to_shape, common, _POSE_ONLY)
        if np.median(np.abs(shared.errors)) ** 2 - np.median(np.abs(own.errors)) ** 2 > _MAX_DISAGREEMENT_MM**2:
            remedy = "Give frames of one person who holds still and keeps one expression."
            raise ScanError("the frame differs from the rest of the burst", remedy, frame.scan.source)
        poses.append(shared.scan_to_shape)
    return poses


def _around_face(scan: Scan, scan_to_face: np.ndarray) -> np.ndarray:
    points = move(scan.points, scan_to_face)
    if scan.triangles is not None:
        near = _is_around_face(points)[scan.triangles].any(axis=1)
        points = cover_with_points(points, scan.triangles[near], _SPACING_MM)
    return points[_is_around_face(points)]


def _is_around_face(points: np.ndarray) -> np.ndarray:
    scaled = (points - _CENTRE_MM) / _RADII_MM
    return np.einsum("ij,ij->i", scaled, scaled) < 1
