"""Settling a scan's unit by the face in it, and choosing among several faces."""

import math
from dataclasses import dataclass

import numpy as np

from nasion.errors import NoFaceError, ScanError
from nasion.geometry.rigid import move
from nasion.preparation.cloud import thin
from nasion.preparation.find import Found, find_faces
from nasion.preparation.likeness import CERTAIN
from nasion.preparation.shape import face_shape
from nasion.scan import Scan

# Simulated adults' faces are within 0.86 and 1.14 of the mean size, at 3.5 standard deviations.
_LIFE_SIZES = (0.84, 1.17)
# The sizes, from corner to corner, that a scan of unknown scale is tried at: a bare face up to a bust.
_TRIAL_EXTENTS_MM = np.geomspace(170, 900, 9)
_MAX_TRIAL_POINTS = 100_000


@dataclass(frozen=True, eq=False)
class Located:
    """A `scan` at its true scale, the `face` in it that is nearest to the sensor, and how many faces it shows."""

    scan: Scan
    face: Found
    n_faces: int


def locate(scan: Scan) -> Located:
    """Find the face in a scan.

    Raises
    ------
    NoFaceError
        If there is none.
    ScanError
        If there is one, but not at life size in any unit that the scan might have.
    """
    for scale in (scan.scale, *scan.other_scales):
        scaled = scan if scale == scan.scale else scan.at_scale(scale)
        sensor = np.zeros(3) if scaled.sensor is None else scaled.sensor
        faces = find_faces(thin(scaled), nose=scaled.nose)
        face = min(faces, key=lambda face: np.linalg.norm(move(sensor, face.fit.scan_to_shape)), default=None)
        # Only the likeliest unit gets the benefit of any doubt.
        if face and (scaled is scan or face.likeness >= CERTAIN) and (scan.scale_known or _is_life_size(_size(face))):
            return Located(scaled, face, len(faces))
    if (fitting := _life_size_scale(scan)) and not _is_life_size(scan.scale / fitting):
        size = np.format_float_positional(scan.scale / fitting, precision=2, fractional=False, trim="-")
        raise ScanError(
            f"the scan's scale is unknown: its face is about {size} times life size",
            "Give its unit with --units or --scale, or a depth image's with --depth-unit. Measure it: a face scaled "
            "by guesswork will not match its owner.",
            scan.source,
        )
    remedy = "Scan a whole face from the front. If there is one, give --units, or point at it with --nose X,Y,Z."
    raise NoFaceError("no face found", remedy, scan.source)


def _is_life_size(size: float) -> bool:
    return _LIFE_SIZES[0] < size < _LIFE_SIZES[1]


def _size(face: Found) -> float:
    """The size of the fitted face at rest, relative to the mean face."""
    shape = face_shape()
    at_rest = shape.vertices(face.fit.coefficients * ~shape.is_expression)
    return _spread(at_rest) / _spread(shape.mean)


def _spread(points: np.ndarray) -> float:
    """The root mean square distance of points from their centre."""
    centre = np.einsum("ij->j", points) / len(points)
    return math.sqrt(np.vdot(points, points) / len(points) - centre @ centre)


def _life_size_scale(scan: Scan) -> float | None:
    """The scale that would give the scan a face of average size, if any does."""
    step = len(scan.points) // _MAX_TRIAL_POINTS + 1
    sample = Scan(scan.points[::step], scan.triangles if step == 1 else None, units="mm")
    extent_mm = float(np.linalg.norm(np.subtract(*np.quantile(sample.points, [0.99, 0.01], axis=0))))
    if not 0 < extent_mm < np.inf:
        return None
    trials = [
        (face.likeness, scan.scale * factor / _size(face))
        for factor in _TRIAL_EXTENTS_MM / extent_mm
        for face in find_faces(thin(sample.at_scale(factor)))
    ]
    likeness, scale = max(trials, default=(0.0, None))
    return scale if likeness >= CERTAIN else None
