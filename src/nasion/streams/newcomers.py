"""Choosing where to look for newcomers, so that a room's furniture is not searched in every frame."""

import math
from typing import NamedTuple

import numpy as np

# A place this near to one that was searched is taken for the same thing. Someone who walks leaves it in a few frames.
_SAME_PLACE_MM = 90.0
_LONGEST_WAIT = 12
# Long enough to get round a crowded room.
_MEMORY_FRAMES = 60
# After this many searches that find nothing, the other places wait for the next frame.
_MAX_FAILURES = 2


class _Failure(NamedTuple):
    place: np.ndarray
    frame: int
    wait: int


class Lookout:
    """Remembers where no face was found, and looks there again ever more rarely (exponential backoff)."""

    def __init__(self) -> None:
        self._failures: list[_Failure] = []
        self._frame = self._n_failed = 0

    def due(self, places: np.ndarray, frame: int) -> list[np.ndarray]:
        """Begin the frame of this number, and list the (k, 3) places whose turn it is, longest neglected first."""
        self._frame, self._n_failed = frame, 0
        self._failures = [failure for failure in self._failures if frame - failure.frame < _MEMORY_FRAMES]
        latest = [(self._latest(place), place) for place in places]
        due = [(last.frame, place) for last, place in latest if last.frame + last.wait <= frame]
        return [place for _, place in sorted(due, key=lambda pair: pair[0])]

    @property
    def is_spent(self) -> bool:
        """Whether this frame has had its share of searching."""
        return self._n_failed >= _MAX_FAILURES

    def found_nothing(self, place: np.ndarray) -> None:
        wait = min(max(2 * self._latest(place).wait, 1), _LONGEST_WAIT)
        self._failures.append(_Failure(place, self._frame, wait))
        self._n_failed += 1

    def _latest(self, place: np.ndarray) -> _Failure:
        here = place.tolist()
        near = (one for one in reversed(self._failures) if math.dist(one.place.tolist(), here) < _SAME_PLACE_MM)
        return next(near, _Failure(place, -1, 0))
