"""Watching a camera: one decision for each visit.

This is a group sequential test with alpha spending (Lan and DeMets 1983). A visit's evidence is looked at ever more
rarely, and each look may spend a share of `fpir`. The shares sum to 1 however many looks there are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np

from nasion.errors import ScanError
from nasion.face import Advice
from nasion.gallery.decisions import Identification, Probe, Verdict
from nasion.gallery.file import BusyError
from nasion.gallery.roll import Roll
from nasion.model import Model
from nasion.parallel import one_blas_thread
from nasion.readers import ScanLike, as_scan
from nasion.streams.evidence import Evidence, Look
from nasion.streams.guide import WAIT
from nasion.streams.sameness import judge
from nasion.streams.tracking import Sighting, Tracker

# This many looks spend half of `fpir`.
_HALF_SPENT = 5
# While someone is in view, it takes this many frames to call them a stranger,
_STRANGER_FRAMES = 8
# and they must not have come nearer by more than this share of their distance since the look before.
_APPROACH = 0.05


@dataclass(frozen=True, eq=False)
class Visit:
    """One person's stay in view, as it stands after a frame.

    Attributes
    ----------
    id : counts from 1
    verdict : "undecided" until it is "named" or "stranger". It then changes only if the gallery does.
    subject : None unless the visit is named
    score : the best candidate's at the latest look, or None if nobody is enrolled
    threshold : the lowest score that would have got a name at that look
    nose_tip_mm : (3,) float, where the nose tip was last seen, along the frame's axes
    advice : what would help, worst fault first. It is never empty while the visit is undecided.
    first_frame, frame : the frame in which the visit began, and the latest one, counted from 0
    ended : whether this is the last report of the visit
    """

    id: int
    verdict: Verdict
    subject: str | None
    score: float | None
    threshold: float
    nose_tip_mm: np.ndarray
    advice: tuple[Advice, ...]
    first_frame: int
    frame: int
    ended: bool = False


class Watch:
    """Follows the people in one camera's frames. `Gallery.watch` makes one. It is for one thread at a time."""

    def __init__(self, current_roll: Callable[[], Roll]) -> None:
        self._current_roll, self._roll = current_roll, current_roll()
        self._tracker, self._cases = Tracker(), dict[int, _Case]()
        self._ids, self._frame = count(1), -1

    @one_blas_thread()
    def update(self, frame: ScanLike) -> list[Visit]:
        """Take the next frame, and report everyone in view and any visit that has just ended.

        A named visit is left out for the few frames in which its face may have become someone else's.
        """
        sightings = self._tracker.update(as_scan(frame))
        self._frame += 1
        return self._visits(sightings)

    @one_blas_thread()
    def finish(self) -> list[Visit]:
        """End the open visits, and return them."""
        return self._visits(self._tracker.finish())

    def _visits(self, sightings: list[Sighting]) -> list[Visit]:
        if sightings:
            try:
                self._roll = self._current_roll()
            except BusyError:  # Nobody is named from a gallery that may be out of date.
                sightings = [sighting for sighting in sightings if sighting.ended]
        return [visit for sighting in sightings for visit in self._follow(sighting)]

    def _follow(self, sighting: Sighting) -> list[Visit]:
        case, face, visits = self._cases.get(sighting.track), sighting.face, []
        if case is None:
            if face is None:
                return []
            case = self._open(sighting, Evidence(face))
        elif (evidence := case.take(sighting)) is not case.evidence:
            visits.append(case.report(self._roll, self._frame, ended=True))
            case = self._open(sighting, evidence)
        visit = case.report(self._roll, self._frame, ended=sighting.ended)
        if sighting.ended:
            del self._cases[sighting.track]
        elif visit.subject is not None and case.is_in_doubt:
            return visits
        return [*visits, visit]

    def _open(self, sighting: Sighting, evidence: Evidence) -> "_Case":
        first_frame = self._frame + 1 - evidence.n_frames
        self._cases[sighting.track] = _Case(next(self._ids), first_frame, sighting, evidence)
        return self._cases[sighting.track]


class _Case:
    """An open visit: its evidence, and how far the decision has got."""

    def __init__(self, number: int, first_frame: int, sighting: Sighting, evidence: Evidence) -> None:
        self.evidence, self._number, self._first_frame = evidence, number, first_frame
        self._sighting, self._nose_tip_mm = sighting, sighting.nose_tip_mm
        self._verdict: Verdict = "undecided"
        self._n_looks, self._distance_mm = 0, np.inf
        # What the `_found` was made from.
        self._look: Look | None = None
        self._roll: Roll | None = None

    @property
    def is_in_doubt(self) -> bool:
        """Whether what is in view now may be someone else."""
        return self.evidence.n_held > 0 or self._sighting.refusal is not None

    def take(self, sighting: Sighting) -> Evidence:
        """Add what a frame showed. Returns other evidence if that is of someone else."""
        after_gap, self._sighting = self._sighting.face is None, sighting
        evidence = self.evidence.add(sighting.face, after_gap=after_gap) if sighting.face else self.evidence
        if not self.evidence.n_held:
            self._nose_tip_mm = sighting.nose_tip_mm
        return evidence

    def report(self, roll: Roll, frame: int, *, ended: bool) -> Visit:
        """Decide again if there is anything new to go on."""
        if roll != self._roll and self._has_changed(roll):
            self._verdict, self._look = "undecided", None
        self._roll = roll
        if self._verdict == "undecided":
            if ended:
                self.evidence.catch_up()
            self._decide(roll, ended)
        found, is_named = self._found, self._verdict == "named"
        advice = self._advice() if self._verdict == "undecided" else ()
        return Visit(
            self._number, self._verdict, found.subject if is_named else None, found.score, found.threshold,
            self._nose_tip_mm, advice, self._first_frame, frame, ended,
        )  # fmt: skip

    def _has_changed(self, roll: Roll) -> bool:
        """Whether a change to the gallery reopens the decision. A name stands while its owner still matches."""
        if self._roll is None or roll.model is not self._roll.model or self._verdict != "named" or not self._probe:
            return True
        assert self._found.subject is not None
        score = roll.search.score(self._found.subject, self._probe.template)
        return score is None or score < self._found.threshold

    def _decide(self, roll: Roll, ended: bool) -> None:
        is_settled = False
        if self.evidence.look is not self._look:
            self._look, self._n_looks = self.evidence.look, self._n_looks + 1
            self._probe: Probe | None = _probe(roll.model, self._look)
            self._found = _identify(roll, self._probe, _share(self._n_looks))
            distance_mm = float(np.linalg.norm(self._nose_tip_mm))
            is_walking_up = distance_mm < (1 - _APPROACH) * self._distance_mm < np.inf
            self._distance_mm, is_settled = distance_mm, not is_walking_up and self._is_clear_miss(roll)
        if self._found.verdict == "named" or ended or is_settled:
            self._verdict = self._found.verdict

    def _is_clear_miss(self, roll: Roll) -> bool:
        """Whether ample and sound evidence matches nobody, even by the looser threshold of `verify`."""
        is_sound = self.evidence.n_frames >= _STRANGER_FRAMES and not self.evidence.look.witness.face.quality.advice
        return is_sound and (self._found.score is None or self._found.score < roll.calibration.threshold(roll.fmr))

    def _advice(self) -> tuple[Advice, ...]:
        face = self._sighting.face or self.evidence.look.witness.face
        if self._sighting.refusal:
            return (Advice(self._sighting.refusal.cause, "unusable"),)
        return face.quality.advice or ((face.quality.worst_fault,) if self._sighting.ended else (WAIT,))


def _share(n_looks: int) -> float:
    """The share of `fpir` that this look spends: 1/6, 1/8.4, 1/11.2 and so on."""
    return _HALF_SPENT / ((n_looks + _HALF_SPENT - 1) * (n_looks + _HALF_SPENT))


def _probe(model: Model, look: Look) -> Probe | None:
    """The look as this model sees it, or None if it cannot use it. Work that has been done is not done again."""
    witness = look.witness
    if model.fingerprint == judge().fingerprint:
        return Probe(witness.face, witness.template, witness.owner_score)
    try:
        return Probe.of(model, witness.face if model.preparation == witness.face.preparation else look.scan)
    except ScanError:
        return None


def _identify(roll: Roll, probe: Probe | None, share: float) -> Identification:
    if probe is None:
        return Identification("", None, None, roll.threshold(share), (), verdict="undecided")
    return roll.identify(probe, share=share)
