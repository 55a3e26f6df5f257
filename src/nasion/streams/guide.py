"""Guided enrolment: telling someone how to stand and turn, until their frames make one good scan."""

from nasion.errors import NoFaceError, ScanError
from nasion.face import Advice, Face
from nasion.readers import ScanLike, as_scan
from nasion.runtime.parallel import one_blas_thread
from nasion.scan import Scan
from nasion.streams.advice import ALONE, DONE, STEP_IN, TURN_LEFT, TURN_RIGHT, WAIT, advice_on_refusal, corrections
from nasion.streams.evidence import Evidence
from nasion.streams.tracking import Tracker

_TURN_DEG = 8.0
# It takes this many frames that draw no correction, with both turns. Someone who cannot do as asked needs the second.
_ENOUGH_FRAMES, _AMPLE_FRAMES = 20, 300
_LEAST_FRAMES = 3
_MAX_CROWDED_FRAMES = 150


class Guide:
    """Gathers one person's frames into a scan to enrol. Call `update` until `is_done` or the frames end, then `scan`.

    Attributes
    ----------
    source : what the stream is called
    """

    def __init__(self, source: str = "<stream>") -> None:
        self.source, self._tracker = source, Tracker()
        self._evidence: Evidence | None = None
        self._track: int | None = None
        self._turns = [TURN_LEFT, TURN_RIGHT]
        self._n_good = self._n_crowded = 0

    @property
    def n_frames(self) -> int:
        """How many frames have been fused."""
        return self._evidence.n_frames if self._evidence else 0

    @property
    def is_done(self) -> bool:
        """Whether there is enough."""
        return (self._n_good >= _ENOUGH_FRAMES and not self._turns) or self.n_frames >= _AMPLE_FRAMES

    @one_blas_thread()
    def update(self, frame: ScanLike) -> Advice:
        """Take the next frame, and return what to say to the person. Left and right are their own.

        Raises
        ------
        ScanError
            If another person has taken the first one's place, or several people stay in view.
        """
        seen = [one for one in self._tracker.update(as_scan(frame)) if one.face or one.refusal]
        last_track, self._track = self._track, None
        if len(seen) > 1:
            self._n_crowded += 1
            if self._n_crowded > _MAX_CROWDED_FRAMES:
                raise self._unclear("several people are in view")
            return ALONE
        if not seen:
            return STEP_IN
        [sighting] = seen
        if sighting.refusal:
            return advice_on_refusal(sighting)
        assert sighting.face is not None
        self._track = sighting.track
        self._evidence = self._with(sighting.face, after_gap=self._track != last_track)
        if self._evidence.is_look_due:
            self._evidence.catch_up()
        return self._advice(sighting.face, is_fused=not self._evidence.is_in_doubt)

    @one_blas_thread()
    def scan(self) -> Scan:
        """The fused surface, for `Gallery.enrol`, which refuses it if it is too poor.

        Raises
        ------
        ScanError
            If there were too few frames of a face, or more frames of several people than of one alone.
        """
        if self._n_crowded > self.n_frames:
            raise self._unclear("several people are in view")
        if self._evidence is None or self.n_frames < _LEAST_FRAMES:
            cause = f"fewer than {_LEAST_FRAMES} frames show a usable face"
            raise NoFaceError(cause, "Record the face from the front, for a second or more.", self.source, "no-face")
        self._evidence.catch_up()
        scan = self._evidence.look.scan
        source = f"{self.source} ({self.n_frames} frames fused)"
        return Scan(scan.points, units="mm", sensor=scan.sensor, nose=scan.nose, source=source)

    def _with(self, face: Face, *, after_gap: bool) -> Evidence:
        """The evidence with one more face. Poor first frames that nothing can be matched with are given up."""
        if self._evidence is None:
            return Evidence.of(face)
        evidence = self._evidence.add(face, wary=after_gap)
        if evidence is not self._evidence and (self._n_good or evidence.is_unlike(self._evidence)):
            raise self._unclear("one person took another's place")
        return evidence

    def _advice(self, face: Face, *, is_fused: bool) -> Advice:
        faults = corrections(face, face.nose_tip_mm)
        if is_fused and not faults:
            self._n_good += 1
            self._turns = [turn for turn in self._turns if not _shows(turn, face.quality.yaw_deg)]
        return DONE if self.is_done else next(iter([*faults, *self._turns]), WAIT)

    def _unclear(self, why: str) -> ScanError:
        return ScanError(f"{why}, so it is unclear whom to enrol", "Record the person alone.", self.source, "unclear")


def _shows(turn: Advice, yaw_deg: float | None) -> bool:
    """Yaw is towards the viewer's right, which is the person's left. Frames that do not tell it need no turn."""
    return yaw_deg is None or (yaw_deg if turn is TURN_LEFT else -yaw_deg) >= _TURN_DEG
