"""Choosing where to look for newcomers, so that a room's furniture is not searched in every frame."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# A place this near to one that was searched is taken for the same thing. Someone who walks leaves it in a few frames.
_SAME_PLACE_MM = 90.0
# In frames. The memory is long enough to get round a crowded room.
_LONGEST_WAIT, _MEMORY = 12, 60
# Each search that finds nothing costs a token. Each frame earns this much of one, and this many can be saved up.
_TOKENS_A_FRAME, _MOST_TOKENS = 0.5, 2.0


class _Failure(NamedTuple):
    place: list[float]
    frame: int
    wait: int


class Lookout:
    """Looks ever more rarely where no face was found (exponential backoff), and within a budget (a token bucket)."""

    def __init__(self) -> None:
        self._failures: list[_Failure] = []
        self._frame, self._tokens = 0, _MOST_TOKENS

    def due(self, places: list[np.ndarray], frame: int) -> Iterator[np.ndarray]:
        """The places whose turn it is, near and neglected ones first. The nearest of all needs no token."""
        self._tokens = min(self._tokens + _TOKENS_A_FRAME * (frame - self._frame), _MOST_TOKENS)
        self._frame, self._failures = frame, [one for one in self._failures if frame - one.frame < _MEMORY]
        urgencies, nearest = [self._urgency(place) for place in places], min(places, key=np.linalg.norm, default=None)
        for k in np.argsort(urgencies)[::-1]:
            if urgencies[k] > 0 and (self._tokens >= 1 or places[k] is nearest):
                yield places[k]

    def found_nothing(self, place: np.ndarray) -> None:
        wait = min(max(2 * self._latest(place).wait, 1), _LONGEST_WAIT)
        self._failures.append(_Failure(place.tolist(), self._frame, wait))
        self._tokens = max(self._tokens - 1, 0)

    def _urgency(self, place: np.ndarray) -> float:
        """The frames since a place was searched, over its squared distance, or 0 if it has to wait."""
        last = self._latest(place)
        waited = self._frame - last.frame
        return waited / float(place @ place + 1) if waited >= last.wait else 0

    def _latest(self, place: np.ndarray) -> _Failure:
        here = place.tolist()
        near = (one for one in reversed(self._failures) if math.dist(one.place, here) < _SAME_PLACE_MM)
        return next(near, _Failure(here, self._frame - 2 * _LONGEST_WAIT, 0))
