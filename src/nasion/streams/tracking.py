"""Following each face from frame to frame.

A face is fitted again where its last fit and its speed put it. While it cannot be seen, its track stays with the head,
or coasts behind whatever hides it. Tracks go by position alone, and start afresh wherever that leaves any doubt.
Whether a face that comes back in the same place is the same person's is for `evidence.py` to judge.
"""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np

from nasion.errors import ScanError
from nasion.face import Face
from nasion.geometry.rigid import inverse, motion
from nasion.preparation.detection import head_centre, is_new
from nasion.preparation.distortion import undistort
from nasion.preparation.locate import Located, distortion_fault
from nasion.preparation.pipeline import measure
from nasion.preparation.scenes import Seen, is_sure, is_taken, search_at, search_near
from nasion.preparation.screening import HEAD_MM, head_places
from nasion.runtime.parallel import one_blas_thread
from nasion.scan import Scan
from nasion.streams.newcomers import Lookout

# For how many frames a track outlasts its face: if the camera sees through the head's place, if it measures nothing
# there, and if the head is turned away or hidden.
_FRAMES_VACANT, _FRAMES_BLANK, _FRAMES_HIDDEN = 3, 15, 60
# The surface of a head lies about this far from its centre, and no further than this.
_SURFACE_MM, _BEHIND_MM = 70.0, 120.0
# While a head is out of sight, it keeps this share of its speed from frame to frame.
_COASTING = 0.95
# A track has a claim to a face unless another one is less than half as far from it, by this margin.
_CLAIM_MARGIN_MM = 30.0
# While every face is where it was expected, newcomers are looked for in one frame of so many.
_CALM_LOOK_EVERY = 3


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one frame showed of one track.

    Attributes
    ----------
    track : a number that stays with one person while they are in view, and is never used again
    face : the face, or None if this frame gave no usable one
    nose_tip_mm : (3,) float, where the nose tip was last seen, along the frame's axes
    advice : what would make the face better, worst fault first; empty if it was not seen
    refusal : why a face that was seen cannot be used
    ended : whether the track has been given up. It is then reported for the last time, and has no face.
    """

    track: int
    face: Face | None
    nose_tip_mm: np.ndarray
    advice: tuple[str, ...] = ()
    refusal: ScanError | None = None
    ended: bool = False


class Tracker:
    """Follows every face through the frames of one camera."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._numbers, self._lookout = count(1), Lookout()
        self._scale, self._frame = math.nan, -1

    @one_blas_thread()
    def update(self, frame: Scan) -> list[Sighting]:
        """Take the next frame, and report every live track and any that has just ended."""
        self._frame += 1
        frame = self._in_its_unit(frame)
        seen = self._follow(frame)
        is_calm = 0 < len(seen) == len(self._tracks) and self._frame % _CALM_LOOK_EVERY
        places = np.empty((0, 3)) if is_calm else head_places(frame)
        self._assign(self._search(frame, places, seen), seen)
        faces = [one.face for one in seen.values()]
        free = [place for place in places if not is_taken(place, faces)]
        sightings = []
        for track in self._tracks:
            if track in seen:
                sightings.append(track.sight(frame, seen[track], len(seen)))
                self._scale = frame.scale
            else:
                sightings.append(track.miss(frame, free, is_displaced=not is_new(track.expected, faces)))
        self._tracks = [track for track, sighting in zip(self._tracks, sightings, strict=True) if not sighting.ended]
        return sightings

    def finish(self) -> list[Sighting]:
        """End every live track."""
        tracks, self._tracks = self._tracks, []
        return [Sighting(track.number, None, track.nose_tip_mm, ended=True) for track in tracks]

    def _in_its_unit(self, frame: Scan) -> Scan:
        """Where a frame's size leaves several units possible, they take turns until one has shown a face."""
        scales = frame.scale, *frame.other_scales
        scale = self._scale if self._scale in scales else scales[self._frame % len(scales)]
        return frame if scale == frame.scale else frame.at_scale(scale)

    def _follow(self, frame: Scan) -> dict["_Track", Seen]:
        """The faces that are where they were expected. The track that saw its face last has the first claim."""
        seen: dict[_Track, Seen] = {}
        for track in sorted(self._tracks, key=lambda track: track.n_misses):
            faces = [one.face for one in seen.values()]
            found = search_near(frame, track.expected) if is_new(track.expected, faces) else None
            if found and is_new(found.face.fit.scan_to_model, faces) and self._claimants(found, seen) == [track]:
                seen[track] = found
        return seen

    def _search(self, frame: Scan, places: np.ndarray, seen: dict["_Track", Seen]) -> list[Seen]:
        """The other faces: on the heads of the tracks that were not followed, and wherever the lookout suggests."""
        faces, found = [one.face for one in seen.values()], []

        def is_face_at(place: np.ndarray) -> bool:
            if is_taken(place, faces):
                return True
            if (one := search_at(frame, place, faces)) is None or not is_sure(one.face):
                return False
            found.append(one)
            faces.append(one.face)
            return True

        unowned = []
        for place in places:
            if any(track not in seen and track.owns(place) for track in self._tracks):
                is_face_at(place)
            elif not is_taken(place, faces):
                unowned.append(place)
        for place in self._lookout.due(unowned, self._frame):
            if not is_face_at(place):
                self._lookout.found_nothing(place)
        return found

    def _assign(self, found: list[Seen], seen: dict["_Track", Seen]) -> None:
        """Give each face to a track that alone could have reached it and no other face, or else to a new one."""
        claims = [self._claimants(one, seen) for one in found]
        for one, claimants in zip(found, claims, strict=True):
            if len(claimants) == 1 and sum(claimants[0] in others for others in claims) == 1:
                seen[claimants[0]] = one
            else:
                self._tracks.append(_Track(next(self._numbers), one.face.fit.scan_to_model))
                seen[self._tracks[-1]] = one

    def _claimants(self, found: Seen, seen: dict["_Track", Seen]) -> list["_Track"]:
        """The tracks, still without a face, that this one could continue. Those seen a frame ago shut out the rest."""
        centre = found.face.centre
        near = [track for track in self._tracks if track not in seen and track.distance_mm(centre) < HEAD_MM]
        near = [track for track in near if track.n_misses == 0] or near
        least_mm = min((track.distance_mm(centre) for track in near), default=0)
        return [track for track in near if track.distance_mm(centre) < 2 * least_mm + _CLAIM_MARGIN_MM]


class _Track:
    """Where one head is, and how it moves."""

    def __init__(self, number: int, pose: np.ndarray) -> None:
        self.number, self.n_misses, self.nose_tip_mm = number, 0, inverse(pose)[:3, 3]
        self._velocity, self._wear = np.zeros(3), 0.0
        self._seen_at = head_centre(pose)
        self._move_to(pose)

    def distance_mm(self, centre: np.ndarray) -> float:
        """How far a head's centre is from where this one should be. One that was just seen may also have stopped."""
        places = [self._expected_centre] if self.n_misses else [self._expected_centre, self._seen_at]
        return min(math.dist(centre.tolist(), place.tolist()) for place in places)

    def owns(self, place: np.ndarray) -> bool:
        """Whether a place could be on this head."""
        return self.distance_mm(_behind(place)) < HEAD_MM

    def sight(self, frame: Scan, seen: Seen, n_faces: int) -> Sighting:
        """Move to a face, and measure it."""
        self._velocity = (seen.face.centre - self._seen_at) / (self.n_misses + 1)
        self._seen_at, self.n_misses, self._wear = seen.face.centre, 0, 0.0
        self._move_to(seen.face.fit.scan_to_model)
        located = Located(frame, *undistort(frame, seen.cloud, seen.face), n_faces)
        stages = measure(located)
        face, refusal = stages.face, distortion_fault(located) or stages.refusal
        self.nose_tip_mm = face.nose_tip_mm
        return Sighting(self.number, None if refusal else face, self.nose_tip_mm, face.quality.advice, refusal)

    def miss(self, frame: Scan, places: list[np.ndarray], *, is_displaced: bool) -> Sighting:
        """Go on without a face: with the head at one of the `places`, or else by dead reckoning."""
        self.n_misses += 1
        shifts = [_behind(place) - self._expected_centre for place in places if self.owns(place)]
        self._wear += 1 / (_FRAMES_HIDDEN if shifts else _frames_to_wait(frame, self._expected_centre))
        self._velocity = self._velocity * _COASTING
        self._move_to(_shifted(self.expected, min(shifts, key=np.linalg.norm, default=np.zeros(3)) / 2))
        return Sighting(self.number, None, self.nose_tip_mm, ended=is_displaced or self._wear > 0.999)

    def _move_to(self, pose: np.ndarray) -> None:
        self.expected = _shifted(pose, self._velocity)
        self._expected_centre = head_centre(self.expected)


def _shifted(pose: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The pose of a head that has moved by `shift` along the frame's axes."""
    return pose @ motion(np.eye(3), -shift)


def _behind(place: np.ndarray) -> np.ndarray:
    """The centre of a head whose surface a camera at the origin sees at this place."""
    return place * (1 + _SURFACE_MM / max(float(np.linalg.norm(place)), _SURFACE_MM))


def _frames_to_wait(frame: Scan, centre: np.ndarray) -> int:
    """How long to wait for a head, by what the camera sees in the direction of its centre."""
    depths = np.empty(0) if frame.depth is None else frame.depth.depths_towards(centre, _SURFACE_MM / 2)
    if not len(depths):
        return _FRAMES_BLANK
    return _FRAMES_VACANT if np.median(depths) > centre[2] + _BEHIND_MM else _FRAMES_HIDDEN
