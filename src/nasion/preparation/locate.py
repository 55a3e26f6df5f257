"""Settling a scan's unit by the face in it, and choosing among several faces."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nasion.errors import NoFaceError, ScanError
from nasion.geometry.rigid import move
from nasion.preparation.cloud import thin
from nasion.preparation.confidence import CERTAIN, CONVINCING
from nasion.preparation.detection import Found, find_faces, guesses
from nasion.preparation.distortion import Distortion, is_off_centre, undistort
from nasion.preparation.morphable_model import morphable_model
from nasion.preparation.scenes import Seen, search
from nasion.preparation.screening import extent_mm, is_room, is_scene, sample_of
from nasion.preparation.skin import skin_of
from nasion.scan import Scan

# Simulated adults' faces are within 0.86 and 1.14 of the mean size, at 3.5 standard deviations.
_ADULT_SIZES = (0.84, 1.17)
# The sizes that are allowed for. A small child's face has about three quarters of an adult's.
_SIZES_IN_STATED_UNIT, _SIZES_IN_INFERRED_UNIT = (0.68, 1.33), (0.8, 1.2)
# Intrinsics that stretch a face by more are wrong, and so are doubtful ones that stretch it noticeably.
_MAX_STRETCH, _MAX_STRETCH_IN_DOUBT = 1.5, 1.2
# The sizes, from corner to corner, that a scan of unknown scale is tried at: a bare face up to a bust.
_TRIAL_EXTENTS_MM = np.geomspace(170, 900, 9)
_MAX_TRIAL_POINTS = 100_000
_MAX_SKIN_TRIALS = 3
_INTRINSICS_REMEDY = "Give the intrinsics of the depth stream, for this image size and crop."


@dataclass(frozen=True, eq=False)
class Located:
    """A `scan` in its true unit, the `face` in it that is nearest to the sensor, and how many faces it shows."""

    scan: Scan
    face: Found
    distortion: Distortion
    n_faces: int


def locate(scan: Scan) -> Located:
    """Find the face in a scan.

    Raises
    ------
    NoFaceError
        If there is none.
    ScanError
        If there is one, but too far from life size or too distorted, in any unit that the scan might have.
    """
    located = next(_at_a_likely_scale(scan), None)
    # A face of the wrong size can hold a poor likeness of one of the right size, as at its brow or its chin.
    if located is None or located.face.confidence < CONVINCING:
        _check_other_scales(located.scan if located else scan, located.face.confidence + 0.2 if located else 0)
    if located is None:
        raise _no_face(scan)
    if fault := distortion_fault(located):
        raise fault
    return located


def locate_all(scan: Scan) -> list[Located]:
    """Every face in a scan that is near enough to life size and shape, nearest first."""
    return [located for located in _at_a_likely_scale(scan) if not distortion_fault(located)]


def distortion_fault(located: Located) -> ScanError | None:
    """What is wrong with a face that is too far from life size, or too distorted, to be allowed for."""
    scan, distortion = located.scan, located.distortion
    if distortion.stretch > (_MAX_STRETCH_IN_DOUBT if distortion.is_off_centre else _MAX_STRETCH):
        doubt = ", and the principal point is far from the image's centre" * distortion.is_off_centre
        cause = f"the face is stretched by {distortion.stretch - 1:.0%}{doubt}, so the intrinsics seem to be wrong"
        return ScanError(cause, _INTRINSICS_REMEDY, scan.source, "wrong-intrinsics")
    least, most = _SIZES_IN_STATED_UNIT if scan.scale_known else _SIZES_IN_INFERRED_UNIT
    return None if least < distortion.size < most else _wrong_scale(distortion.size, scan)


def _at_a_likely_scale(scan: Scan) -> Iterator[Located]:
    """The faces, nearest first, in the first of the scan's possible units that shows any."""
    for scale in (scan.scale, *scan.other_scales):
        scaled, faces = _search_skin(scan if scale == scan.scale else scan.at_scale(scale))
        if not faces:
            continue
        sensor = np.zeros(3) if scaled.sensor is None else scaled.sensor
        faces.sort(key=lambda seen: np.linalg.norm(move(sensor, seen.face.fit.scan_to_model)))
        nearest = faces[0].face
        # Only the likeliest unit gets the benefit of any doubt.
        if (scale == scan.scale or nearest.confidence >= CERTAIN) and (scan.scale_known or _is_adult(_size(nearest))):
            yield from (Located(scaled, *undistort(scaled, cloud, face), len(faces)) for face, cloud in faces)
            return


def _search_skin(scan: Scan) -> tuple[Scan, list[Seen]]:
    """The scan and its faces. If it is a head with surfaces under the skin, then the skin alone and its face."""
    faces = search(scan)
    if scan.sensor is not None or len(faces) > 1 or (not faces and is_scene(scan)):
        return scan, faces
    # Layers can spoil every fit, but the votes still tell which way the head faces.
    poses = [face.fit.scan_to_model for face, _ in faces] or [pose for pose, _ in guesses(thin(scan), scan.nose)]
    for pose in poses[:_MAX_SKIN_TRIALS]:
        if (skin := skin_of(scan, pose)) and (on_skin := search(skin)):
            return skin, on_skin
    return scan, faces


def _check_other_scales(scan: Scan, least_confidence: float) -> None:
    """Raise ScanError if the scan shows a face with this confidence once it is enlarged or shrunk."""
    points = sample_of(scan, _MAX_TRIAL_POINTS)
    extent = extent_mm(points)
    if not 0 < extent < np.inf or (is_scene(scan) and is_room(points)):
        return
    is_whole = scan.triangles is not None and len(points) == len(scan.points)
    sample = Scan(points, scan.triangles if is_whole else None, units="mm")
    trials = [
        (face.confidence, _size(face) / factor)
        for factor in _TRIAL_EXTENTS_MM / extent
        for face in find_faces(thin(sample.at_scale(factor)))
    ]
    confidence, size = max(trials, default=(0.0, 1.0))
    if confidence >= max(least_confidence, CERTAIN) and not _is_adult(size):
        raise _wrong_scale(size, scan)


def _is_adult(size: float) -> bool:
    return _ADULT_SIZES[0] < size < _ADULT_SIZES[1]


def _wrong_scale(size: float, scan: Scan) -> ScanError:
    times = np.format_float_positional(size, precision=2, fractional=False, trim="-")
    fault = "scale is wrong" if scan.depth is None else "depth unit or focal length is wrong"
    return ScanError(
        f"the scan's {fault if scan.scale_known else 'scale is unknown'}: its face is about {times} times life size",
        "Give its unit with --units or --scale, or a depth image's with --depth-unit and --intrinsics. Measure it: "
        "a face scaled by guesswork may not match its owner.",
        scan.source,
        "scale",
    )


def _no_face(scan: Scan) -> NoFaceError:
    if is_off_centre(scan):
        cause = "no face found, and the principal point is far from the image's centre"
        return NoFaceError(cause, _INTRINSICS_REMEDY, scan.source, "wrong-intrinsics")
    remedy = "Scan a whole, bare face from the front. If there is one, give --units, or point at it with --nose X,Y,Z."
    return NoFaceError("no face found", remedy, scan.source, "no-face")


def _size(face: Found) -> float:
    """The size of the fitted face at rest, relative to the mean face."""
    model = morphable_model()
    at_rest = model.vertices(face.fit.coefficients * ~model.is_expression)
    return _spread(at_rest) / _spread(model.mean)


def _spread(points: np.ndarray) -> float:
    """The root mean square distance of points from their centre."""
    centre = np.einsum("ij->j", points) / len(points)
    return math.sqrt(np.vdot(points, points) / len(points) - centre @ centre)
