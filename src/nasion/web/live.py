"""The live view's part of the API. No request chooses the source: it was fixed when the service started."""

import base64
import io
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from fastapi import APIRouter, Depends, Query, Request
from PIL import Image

from nasion.errors import ScanError
from nasion.gallery import Gallery, NoGalleryError, NotEnrolledError, Visit
from nasion.gallery.decisions import Verdict
from nasion.report.faces import shaded_scan
from nasion.scan import Scan
from nasion.web.feed import Capture, Feed, required
from nasion.web.refusals import Refusal
from nasion.web.shading import shaded_depth

router = APIRouter(prefix="/api/live")

_HEAD_WIDTH_MM = 170.0


async def _served_feed(request: Request) -> Feed:
    return required(request.app.state.feed)


_Feed = Annotated[Feed, Depends(_served_feed)]


@dataclass(frozen=True)
class Place:
    """Where a nose tip is in the picture, and how wide a head is there, as shares of the picture's sides."""

    x: float
    y: float
    width: float

    @classmethod
    def of(cls, nose_tip_mm: np.ndarray, frame: Scan | None) -> Self | None:
        """None unless the frame is a depth image."""
        if frame is None or frame.depth is None:
            return None
        (x, y, z), camera, (rows, cols) = nose_tip_mm.tolist(), frame.depth.camera, frame.depth.steps.shape
        col, row = camera.fx * x / z + camera.cx, camera.fy * y / z + camera.cy
        return cls((col + 0.5) / cols, (row + 0.5) / rows, camera.fx * _HEAD_WIDTH_MM / z / cols)


@dataclass(frozen=True)
class Seen:
    """One person's stay in view. `subject` is null unless they are named, and `n_frames` is how long it has lasted."""

    visit: int
    verdict: Verdict
    subject: str | None
    score: float | None
    threshold: float
    n_frames: int
    advice: tuple[str, ...]
    place: Place | None

    @classmethod
    def of(cls, visit: Visit, frame: Scan | None = None) -> Self:
        n_frames, place = visit.frame - visit.first_frame + 1, Place.of(visit.nose_tip_mm, frame)
        return cls(visit.id, visit.verdict, visit.subject, visit.score, visit.threshold, n_frames, visit.advice, place)


@dataclass(frozen=True)
class Progress:
    """A guided capture. `advice` is for the person. Once it is done, send its `id` as `capture` in place of a scan."""

    id: str
    state: Literal["guiding", "done", "failed"]
    advice: str
    n_frames: int
    fault: Refusal | None

    @classmethod
    def of(cls, capture: Capture) -> Self:
        outcome, n_frames = capture.outcome, capture.guide.n_frames
        if isinstance(outcome, ScanError):
            return cls(capture.id, "failed", "", n_frames, Refusal.of(outcome))
        return cls(capture.id, "guiding" if outcome is None else "done", capture.advice, n_frames, None)


@dataclass(frozen=True)
class View:
    """The source now. `picture` is the frame as a JPEG in a data URL, and `visits` are the people in that frame.

    `n_frames` counts the frames since the service started, and `n_visits` the visits that have ended in this playing.
    """

    source: str
    camera: bool
    state: Literal["waiting", "playing", "ended"]
    n_frames: int
    n_visits: int
    picture: str | None
    visits: list[Seen]
    capture: Progress | None
    fault: Refusal | None


@router.get("")
def look(
    feed: _Feed, seen: Annotated[int, Query(description="The last `n_frames`, to be spared the same picture.")] = 0
) -> View:
    """Show the latest frame and the people in it."""
    now, capture = feed.moment, feed.capture
    return View(
        source=feed.name,
        camera=feed.is_camera,
        state=now.state,
        n_frames=now.n_frames,
        n_visits=now.n_visits,
        picture=_picture(now.frame) if now.frame and now.n_frames != seen else None,
        visits=[Seen.of(visit, now.frame) for visit in now.visits],
        capture=Progress.of(capture) if capture else None,
        fault=Refusal.of(now.fault) if now.fault else None,
    )


@router.get("/visits")
def list_visits(feed: _Feed, request: Request) -> list[Seen]:
    """List the last visits to have ended, newest first, but for those of people who have since been erased."""
    gallery = request.app.state.gallery
    visits = feed.moment.recent
    return [Seen.of(visit) for visit in visits if visit.subject is None or _is_enrolled(gallery, visit.subject)]


@router.post("/play")
def play(feed: _Feed) -> None:
    """Play the recording from its start, or open the camera again. Nothing changes if it is playing."""
    feed.play()


@router.post("/capture")
def start_capture(feed: _Feed) -> Progress:
    """Start to guide the person in view, until their frames make one good scan. Nobody is enrolled by this."""
    return Progress.of(feed.start_capture())


@router.delete("/capture")
def cancel_capture(feed: _Feed) -> None:
    """Stop the capture, and forget its frames."""
    feed.capture = None


def _picture(frame: Scan) -> str:
    file = io.BytesIO()
    Image.fromarray(shaded_scan(frame) if frame.depth is None else shaded_depth(frame.depth)).save(file, "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"


def _is_enrolled(gallery: Gallery, subject: str) -> bool:
    try:
        return bool(gallery.scans(subject))
    except (NoGalleryError, NotEnrolledError):
        return False
