"""The thread behind the live view. It follows one source, and keeps the latest state for requests to read.

Each piece of state is immutable and is replaced whole, so a request never waits for a frame.
"""

import secrets
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Literal, Self

from starlette.exceptions import HTTPException

from nasion.errors import NasionError, ScanError
from nasion.face import Advice
from nasion.gallery import Gallery, Visit
from nasion.gallery.watch import Watch
from nasion.readers import ReadOptions
from nasion.scan import Scan
from nasion.sources import is_live, open_frames
from nasion.streams.advice import STEP_IN
from nasion.streams.guide import Guide

# Frames carry no time, so a recording is played at the rate of most depth cameras.
FRAMES_PER_S = 30
N_RECENT_VISITS = 20


@dataclass(frozen=True, eq=False)
class Moment:
    """The source as it stands.

    Attributes
    ----------
    state : a recording is "waiting" until someone looks. Any source is "ended" after its last frame, or a `fault`.
    n_frames : how many have been taken since the start, over all playings
    frame : the latest, while the source is playing
    visits : the people in it
    n_visits, recent : how many visits have ended in this playing, and the last of them, newest first
    fault : why the source has ended, or why nobody is being followed
    """

    state: Literal["waiting", "playing", "ended"] = "waiting"
    n_frames: int = 0
    frame: Scan | None = None
    visits: tuple[Visit, ...] = ()
    n_visits: int = 0
    recent: tuple[Visit, ...] = ()
    fault: NasionError | None = None

    def next(self, frame: Scan | None, visits: list[Visit], fault: NasionError | None) -> "Moment":
        """The moment after a frame, or after the source's end if that is None."""
        ended = [visit for visit in reversed(visits) if visit.ended]
        return Moment(
            state="ended" if frame is None else "playing",
            n_frames=self.n_frames + (frame is not None),
            frame=frame,
            visits=tuple(visit for visit in visits if not visit.ended),
            n_visits=self.n_visits + len(ended),
            recent=(*ended, *self.recent)[:N_RECENT_VISITS],
            fault=fault,
        )


@dataclass(eq=False)
class Capture:
    """One guided capture: what to tell the person, and at last the `outcome`. Only the feed's thread changes it."""

    id: str
    guide: Guide
    advice: Advice = STEP_IN
    outcome: Scan | ScanError | None = None

    def take(self, frame: Scan | None) -> None:
        """Take the next frame, or None if there will be no more."""
        if self.outcome is not None:
            return
        try:
            if frame is not None:
                self.advice = self.guide.update(frame)
            if frame is None or self.guide.is_done:
                self.outcome = self.guide.scan()
        except ScanError as error:
            # Not under its own code, whose remedy is worded for an upload.
            self.outcome = ScanError(error.cause, error.remedy, code="capture")


class Feed:
    """Watches a source for a gallery, inside a `with` block.

    A camera is watched from the start. A recording waits for `play`, so that it is not over before anyone looks.

    Attributes
    ----------
    moment : the latest state
    capture : the latest guided capture, unless it was cancelled
    """

    def __init__(
        self, gallery: Gallery, frames: Callable[[], Generator[Scan, None, None]], *, name: str, is_camera: bool
    ) -> None:
        self.name, self.is_camera, self.moment = name, is_camera, Moment()
        self.capture: Capture | None = None
        self._gallery, self._frames = gallery, frames
        self._watch: Watch | None = None
        self._thread: threading.Thread | None = None
        self._stopping, self._turn = threading.Event(), threading.RLock()

    @classmethod
    def of(cls, gallery: Gallery, source: str, options: ReadOptions) -> Self:
        """The feed of a source as `nasion.frames` takes it. Raises ScanError now if it cannot give a frame."""
        frames = partial(open_frames, source, options)
        with closing(frames()) as trial:
            next(trial)
        return cls(gallery, frames, name=Path(source).absolute().name, is_camera=is_live(source))

    def __enter__(self) -> Self:
        if self.is_camera:
            self.play()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def play(self) -> None:
        """Open the source, unless it is playing."""
        with self._turn:
            if self.moment.state != "playing":
                self.moment = Moment("playing", self.moment.n_frames)
                self._thread = threading.Thread(target=self._run, name="feed", daemon=True)
                self._thread.start()

    def start_capture(self) -> Capture:
        """Start to guide whoever is in view, in place of any other capture."""
        with self._turn:
            self.capture = Capture(secrets.token_hex(8), Guide(self.name))
            self.play()
            return self.capture

    def captured(self, capture_id: str) -> Scan:
        """The scan that a capture has made."""
        capture = self.capture
        if capture is None or capture.id != capture_id or not isinstance(capture.outcome, Scan):
            raise ScanError("the capture is unfinished, or was replaced", "Capture the person again.", code="capture")
        return capture.outcome

    def _run(self) -> None:
        fault: NasionError | None = NasionError("the live view has failed", "See the service's output.")
        last_visits: list[Visit] = []
        try:
            fault = self._follow()
            last_visits, _ = self._visits(Watch.finish) if self._watch else ([], None)
        finally:  # Whatever has happened, no name may stay on show.
            with self._turn:
                self._watch, self.moment = None, self.moment.next(None, last_visits, fault)
                if capture := self.capture:
                    capture.take(None)

    def _follow(self) -> NasionError | None:
        """Take frames until they end. Returns what was wrong with the source, if anything."""
        due = time.monotonic()
        try:
            with closing(self._frames()) as frames:
                for frame in frames:
                    if capture := self.capture:
                        capture.take(frame)
                    self.moment = self.moment.next(frame, *self._visits(partial(Watch.update, frame=frame)))
                    now = time.monotonic()
                    due = now if self.is_camera else max(now, due + 1 / FRAMES_PER_S)
                    if self._stopping.wait(due - now):
                        break
        except NasionError as error:
            # Its own remedy is for whoever starts the service, and its source is a path there.
            return NasionError(error.cause, "Check the source, and start it again.")
        return None

    def _visits(self, step: Callable[[Watch], list[Visit]]) -> tuple[list[Visit], NasionError | None]:
        """What a `step` of the watch reports, or else why there is no watch: the gallery may not exist yet."""
        try:
            self._watch = self._watch or self._gallery.watch()
            return step(self._watch), None
        except NasionError as error:
            self._watch = None
            return [], error


def required(feed: Feed | None) -> Feed:
    """The service's feed, or a refusal if it has none."""
    if feed is None:
        raise HTTPException(HTTPStatus.NOT_FOUND, "the service has no live view. Start it again with a source.")
    return feed
