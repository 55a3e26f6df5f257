"""Finding faces in a whole scene, by searching a small part of it at a time."""

from typing import NamedTuple

import numpy as np

from nasion.preparation.cloud import Cloud, thin, thin_points
from nasion.preparation.confidence import CERTAIN, CONVINCING
from nasion.preparation.detection import MIN_SUPPORT_OF_ANOTHER, Found, examine, find_faces, head_centre, is_new
from nasion.preparation.screening import HEAD_MM, head_places, is_scene, points_around
from nasion.scan import Scan

# A place may be anywhere on a head, and so this far from the other side of its face.
_PLACE_REACH_MM = 190.0
_HEAD_REACH_MM = 135.0


class Seen(NamedTuple):
    """A face, and the cloud in which it was found."""

    face: Found
    cloud: Cloud


def search(scan: Scan) -> list[Seen]:
    """All the faces in a scan that are certain, or else the likeliest one, or none."""
    if not is_scene(scan):
        cloud = thin(scan)
        return [Seen(face, cloud) for face in find_faces(cloud, nose=scan.nose)]
    if scan.nose is not None:
        cloud = thin_points(points_around(scan, scan.nose, _PLACE_REACH_MM))
        return [Seen(face, cloud) for face in find_faces(cloud, nose=scan.nose)]
    sure: list[Seen] = []
    doubtful: list[Seen] = []
    for place in head_places(scan):
        for seen in search_at(scan, place, [face for face, _ in sure]):
            (sure if is_sure(seen.face) else doubtful).append(seen)
    return sure or sorted(doubtful, key=lambda seen: seen.face.confidence)[-1:]


def search_at(scan: Scan, place: np.ndarray, known: list[Found]) -> list[Seen]:
    """The faces around a place, other than the `known` ones."""
    if is_taken(place, known):
        return []
    faces = find_faces(thin_points(points_around(scan, place, _PLACE_REACH_MM)), known=known)
    # A face at the edge of what was searched has been cut, so each is fitted again in the middle of its own part.
    refitted = (refit(scan, face.fit.scan_to_model, face.support) for face in faces)
    return [seen for seen in refitted if seen and is_new(seen.face.fit.scan_to_model, known)]


def refit(scan: Scan, pose: np.ndarray, support: float) -> Seen | None:
    """The face that lies near a pose, if there is one, without voting."""
    cloud = thin_points(points_around(scan, head_centre(pose), _HEAD_REACH_MM))
    face = examine(cloud, pose, support)
    return face and Seen(face, cloud)


def is_sure(face: Found) -> bool:
    """Whether a face is beyond what the many things in a room can imitate."""
    return face.confidence >= (CERTAIN if face.support >= MIN_SUPPORT_OF_ANOTHER else CONVINCING)


def is_taken(place: np.ndarray, known: list[Found]) -> bool:
    """Whether a place is on the head of a known face."""
    return any(np.linalg.norm(place - head_centre(face.fit.scan_to_model)) < HEAD_MM for face in known)
