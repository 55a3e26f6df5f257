"""Choosing where to look for newcomers, so that a room's furniture is not searched in every frame."""

import math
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

    def due(self, places: np.ndarray, frame: int) -> list[np.ndarray]:
        """Begin a frame, and list the (k, 3) places whose turn it is: near and neglected ones first."""
        self._tokens = min(self._tokens + _TOKENS_A_FRAME * (frame - self._frame), _MOST_TOKENS)
        self._frame, self._failures = frame, [one for one in self._failures if frame - one.frame < _MEMORY]
        urgencies = np.array([self._urgency(place) for place in places])
        return [places[k] for k in np.argsort(-urgencies) if urgencies[k] > 0]

    @property
    def is_spent(self) -> bool:
        """Whether the other places must wait for a later frame."""
        return self._tokens < 1

    def found_nothing(self, place: np.ndarray) -> None:
        wait = min(max(2 * self._latest(place).wait, 1), _LONGEST_WAIT)
        self._failures.append(_Failure(place.tolist(), self._frame, wait))
        self._tokens -= 1

    def _urgency(self, place: np.ndarray) -> float:
        """The frames since a place was searched, over its squared distance, or 0 if it has to wait."""
        last = self._latest(place)
        waited = self._frame - last.frame
        return waited / float(place @ place + 1) if waited >= last.wait else 0

    def _latest(self, place: np.ndarray) -> _Failure:
        here = place.tolist()
        near = (one for one in reversed(self._failures) if math.dist(one.place, here) < _SAME_PLACE_MM)
        return next(near, _Failure(here, self._frame - 2 * _LONGEST_WAIT, 0))
