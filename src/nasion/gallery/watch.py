"""Watching a camera: a visit for each person who comes into view, and one decision on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from nasion.face import Advice
from nasion.gallery.decisions import Verdict
from nasion.gallery.file import BusyError
from nasion.gallery.roll import Roll
from nasion.gallery.sequential import SequentialTest, share_of_look
from nasion.readers import ScanLike, as_scan
from nasion.runtime.parallel import one_blas_thread
from nasion.streams.advice import WAIT, advice_on, advice_on_refusal
from nasion.streams.evidence import Evidence
from nasion.streams.tracking import Sighting, Tracker

# A face that cannot be used, as behind a mask, makes a visit once it has been seen this often.
_REFUSALS_FOR_A_VISIT = 5
# A stranger could also get a name by taking over its owner's visit. That is held to this share of `fpir`.
_TAKEOVER_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Visit:
    """One person's stay in view, as it stands after a frame.

    Attributes
    ----------
    id : counts from 1
    verdict : "undecided" until it is "named" or "stranger". It then changes only if the gallery does.
    subject : None unless the visit is named
    score : the best candidate's at the latest look, or None if nobody is enrolled or no frame was usable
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
        self._tracker, self._stays = Tracker(), dict[int, _Stay]()
        self._ids, self._frame = count(1), -1

    @one_blas_thread()
    def update(self, frame: ScanLike) -> list[Visit]:
        """Take the next frame, and report everyone in view and any visit that has just ended.

        An open visit is left out while its face is not seen. A named one is also left out for as long as the face may
        be someone else's, so that a name always belongs to a face in this very frame, unless the visit has `ended`.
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
                sightings = [Sighting(one.track, None, one.nose_tip_mm, ended=one.ended) for one in sightings]
        return [visit for sighting in sightings for visit in self._follow(sighting)]

    def _follow(self, sighting: Sighting) -> Iterator[Visit]:
        stay = self._stays.setdefault(sighting.track, _Stay(self._frame))
        if successor := stay.take(sighting, self._frame, self._roll.fpir):
            yield self._report(stay, ended=True)
            stay = self._stays[sighting.track] = successor
        if sighting.ended:
            del self._stays[sighting.track]
        if stay.is_visit and (sighting.ended or sighting.face or sighting.refusal):
            visit = self._report(stay, ended=sighting.ended)
            if visit.subject is None or visit.ended or stay.is_sure:
                yield visit

    def _report(self, stay: "_Stay", *, ended: bool) -> Visit:
        stay.id = stay.id or next(self._ids)
        verdict: Verdict = "undecided"
        subject, score, threshold = None, None, self._roll.threshold(share_of_look(1))
        if test := stay.test:
            test.update(self._roll, stay.nose_tip_mm, is_last=ended)
            if (found := test.found) is not None:
                verdict, subject, score, threshold = test.verdict, found.subject, found.score, found.threshold
        advice = stay.advice(ended=ended) if verdict == "undecided" else ()
        frames = stay.first_frame, self._frame
        return Visit(stay.id, verdict, subject, score, threshold, stay.nose_tip_mm, advice, *frames, ended)


class _Stay:
    """What a track has shown of one person.

    Attributes
    ----------
    id : the visit's, or 0 before its first report
    test : None until there has been a usable face
    is_sure : whether the last frame showed this person, usably and beyond doubt
    """

    def __init__(self, first_frame: int, test: SequentialTest | None = None) -> None:
        self.id, self.first_frame, self.test, self.is_sure = 0, first_frame, test, False
        self.nose_tip_mm = np.zeros(3)
        self._n_refusals = 0
        self._last_seen: Sighting | None = None

    @property
    def is_visit(self) -> bool:
        return self.test is not None or self._n_refusals >= _REFUSALS_FOR_A_VISIT

    def take(self, sighting: Sighting, frame: int, fpir: float) -> "_Stay | None":
        """Add what a frame showed. Returns the stay of someone else, if they have taken this person's place."""
        if sighting.face and self.test is None:
            self.test = SequentialTest(Evidence.of(sighting.face))
        elif sighting.face and (test := self.test):
            # A name that rests on one frame has no usual departure yet to hold the next one against.
            is_wary = not self.is_sure or (test.verdict == "named" and test.evidence.n_frames == 1)
            evidence = test.evidence.add(sighting.face, wary=is_wary, fmr=_TAKEOVER_SHARE * fpir)
            if evidence is not test.evidence and (test.verdict != "undecided" or evidence.is_unlike(test.evidence)):
                successor = _Stay(frame + 1 - evidence.n_frames, SequentialTest(evidence))
                successor._note(sighting)
                return successor
            # If the earlier frames were too poor to tell whom they showed, the visit goes on without them.
            test.evidence = evidence
        self._note(sighting)
        return None

    def advice(self, *, ended: bool) -> tuple[Advice, ...]:
        """For the person as they were last seen, or in the end for all that was seen of them."""
        assert self._last_seen is not None
        face = self.test.evidence.look.witness.face if self.test and ended else self._last_seen.face
        if face is None:
            return (advice_on_refusal(self._last_seen),)
        return advice_on(face, self.nose_tip_mm) or (WAIT,)

    def _note(self, sighting: Sighting) -> None:
        self.is_sure = sighting.face is not None and self.test is not None and not self.test.evidence.is_in_doubt
        self._n_refusals += sighting.refusal is not None
        if sighting.face or sighting.refusal:
            self._last_seen, self.nose_tip_mm = sighting, sighting.nose_tip_mm
