"""Following each face from frame to frame."""

from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from nasion.errors import NoFaceError
from nasion.face import Face
from nasion.parallel import one_blas_thread
from nasion.preparation.locate import locate_all
from nasion.preparation.pipeline import measure
from nasion.scan import Scan

_MAX_STEP_MM = 150.0
_MAX_MISSES = 5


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
    refusal: NoFaceError | None = None
    ended: bool = False


class Tracker:
    """Follows every face through the frames of one camera."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self._noses: dict[int, np.ndarray] = {}
        self._misses: dict[int, int] = {}

    @one_blas_thread()
    def update(self, frame: Scan) -> list[Sighting]:
        """Take the next frame, and report every live track and any that has just ended."""
        unseen, sightings = dict(self._noses), []
        for stages in map(measure, locate_all(frame)):
            face, nose = stages.face, stages.face.nose_tip_mm
            near = [track for track in unseen if np.linalg.norm(unseen[track] - nose) < _MAX_STEP_MM]
            track = near[0] if near else next(self._numbers)
            unseen.pop(track, None)
            self._noses[track], self._misses[track] = nose, 0
            usable = None if stages.refusal else face
            sightings.append(Sighting(track, usable, nose, face.quality.advice, stages.refusal))
        for track, nose in unseen.items():
            self._misses[track] += 1
            sightings.append(Sighting(track, None, nose))
            if self._misses[track] > _MAX_MISSES:
                del self._noses[track], self._misses[track]
                sightings[-1] = replace(sightings[-1], ended=True)
        return sightings

    def finish(self) -> list[Sighting]:
        """End every live track."""
        noses, self._noses, self._misses = self._noses, {}, {}
        return [Sighting(track, None, nose, ended=True) for track, nose in noses.items()]
