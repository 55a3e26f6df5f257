"""Finding faces in a whole scene, by searching a small part of it at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nasion.geometry.rigid import inverse, move
from nasion.preparation.cloud import Cloud, thin, thin_points
from nasion.preparation.confidence import CERTAIN, CONVINCING, is_promising
from nasion.preparation.detection import (
    MIN_SUPPORT,
    MIN_SUPPORT_OF_ANOTHER,
    Found,
    examine,
    find_faces,
    fit_roughly,
    guesses,
    head_centre,
    is_new,
)
from nasion.preparation.screening import HEAD_MM, curved_part, head_places, is_scene, points_around
from nasion.scan import Scan

# A place may be anywhere on a head, so its nose may be this far away, and the rest of its face this far.
_NOSE_REACH_MM, _PLACE_REACH_MM = 140.0, 170.0
_HEAD_REACH_MM = 135.0
# A quick search tries this many guesses, if they have this much support. A face that is less than side on leads.
_QUICK_GUESSES, _QUICK_SUPPORT = 3, 25.0
# If it finds nothing, this many of the nearest places are searched thoroughly.
_MAX_THOROUGH = 8
# A sensor sees nothing of a face that is turned more than about 105 degrees away.
_MIN_FACING = -0.25


class Seen(NamedTuple):
    """A face, and the cloud in which it was found."""

    face: Found
    cloud: Cloud


def search(scan: Scan) -> list[Seen]:
    """All the faces in a scan that are certain, or else the likeliest one, or none."""
    if not is_scene(scan):
        cloud = thin(scan)
    elif scan.nose is not None:
        cloud = thin_points(points_around(scan, scan.nose, _PLACE_REACH_MM))
    elif scan.depth is None:
        cloud = thin_points(curved_part(scan))
    else:
        places = head_places(scan)
        return _search_each(scan, places, is_quick=True) or _search_each(scan, places[:_MAX_THOROUGH], is_quick=False)
    return [Seen(face, cloud) for face in find_faces(cloud, nose=scan.nose)]


def search_at(scan: Scan, place: np.ndarray, known: Sequence[Found], *, is_quick: bool = True) -> Seen | None:
    """The likeliest face around a place, other than the `known` ones. A quick search may miss one in profile."""
    cloud = thin_points(points_around(scan, place, _PLACE_REACH_MM))
    most, least_support = (_QUICK_GUESSES, _QUICK_SUPPORT) if is_quick else (None, MIN_SUPPORT)
    poses = [
        (pose, support)
        for pose, support in guesses(cloud, place if is_quick else None, within_mm=_NOSE_REACH_MM)
        if support >= least_support and _faces_sensor(scan, pose) and is_new(pose, known)
    ]
    doubtful = []
    for pose, support in poses[:most]:
        # The face may have been cut, so it is fitted in the middle of a part of its own.
        seen = search_near(scan, pose, is_guess=True) if is_promising(fit_roughly(cloud, pose)[1], support) else None
        if seen and is_new(seen.face.fit.scan_to_model, known):
            if is_sure(seen.face):
                return seen
            doubtful.append(seen)
    return max(doubtful, key=lambda seen: seen.face.confidence, default=None)


def search_near(scan: Scan, pose: np.ndarray, *, is_guess: bool = False) -> Seen | None:
    """The face that lies within a few centimetres of a pose, if there is one. A mere guess gives way to the votes."""
    cloud = thin_points(points_around(scan, head_centre(pose), _HEAD_REACH_MM))
    voted, support = next(iter(guesses(cloud, inverse(pose)[:3, 3])), (pose, MIN_SUPPORT))
    face = examine(cloud, voted if is_guess else pose, max(support, MIN_SUPPORT))
    return Seen(face, cloud) if face else None


def is_sure(face: Found) -> bool:
    """Whether a face is beyond what the many things in a room can imitate."""
    return face.confidence >= (CERTAIN if face.support >= MIN_SUPPORT_OF_ANOTHER else CONVINCING)


def is_taken(place: np.ndarray, known: Sequence[Found]) -> bool:
    """Whether a place is on the head of a known face."""
    return any(np.linalg.norm(place - face.centre) < HEAD_MM for face in known)


def _search_each(scan: Scan, places: np.ndarray, *, is_quick: bool) -> list[Seen]:
    """The sure faces at these places. If there is none, a thorough search gives the likeliest."""
    sure: list[Seen] = []
    doubtful: list[Seen] = []
    for place in places:
        known = [face for face, _ in sure]
        if not is_taken(place, known) and (seen := search_at(scan, place, known, is_quick=is_quick)):
            (sure if is_sure(seen.face) else doubtful).append(seen)
    return sure if sure or is_quick else sorted(doubtful, key=lambda seen: seen.face.confidence)[-1:]


def _faces_sensor(scan: Scan, pose: np.ndarray) -> bool:
    """Only a depth image is sure to have been seen from its sensor alone."""
    sensor = move(np.zeros(3), pose)
    return scan.depth is None or bool(sensor[2] > _MIN_FACING * np.linalg.norm(sensor))
