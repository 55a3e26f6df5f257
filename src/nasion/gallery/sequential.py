"""One decision on evidence that keeps growing.

This is a group sequential test. Every look at the evidence is another chance for a stranger to get a name, so each is
held to a share of `fpir`. Looks share most of their frames, so those chances add up to far less than the shares do, as
with Pocock's boundary. The shares of late looks fall so fast that staying for ever gains a stranger little more.
"""

from collections import deque

import numpy as np

from nasion.errors import ScanError
from nasion.gallery.decisions import Identification, Probe, Verdict
from nasion.gallery.roll import Roll
from nasion.model import Model
from nasion.streams.advice import corrections
from nasion.streams.evidence import Evidence, Look
from nasion.streams.sameness import judge

# No look has more than this share. On simulated cameras, a visit's looks give a stranger two to three times the
# chances of its last look alone, and the shipped thresholds keep a margin of two.
_LARGEST_SHARE = 0.5
# The share rises over the first looks, whose few frames make them the least alike, and falls after this many.
_RISING_LOOKS, _LEVEL_LOOKS = 3, 8
# While someone is in view, it takes this many frames to call them a stranger,
_STRANGER_FRAMES = 8
# and over that many they must not have come nearer by more than this share of their distance.
_APPROACH = 0.03


class SequentialTest:
    """Decides whom some evidence shows. Once it has, only a change to the gallery changes the verdict.

    Attributes
    ----------
    evidence : what is tested. It may be replaced, and the looks that were spent stay spent.
    verdict : the decision so far
    found : the search that it rests on, or None if the model could make nothing of the evidence
    """

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.verdict: Verdict = "undecided"
        self.found: Identification | None = None
        self._n_looks, self._distances_mm = 0, deque[float](maxlen=_STRANGER_FRAMES)
        # What the last search was made from.
        self._look: Look | None = None
        self._roll: Roll | None = None
        self._probe: Probe | None = None
        self._was_walking_up = False

    def update(self, roll: Roll, nose_tip_mm: np.ndarray, *, is_last: bool) -> None:
        """Search again if there is anything new to go on. If this `is_last`, use all that there is."""
        has_changed = roll != self._roll
        if self.verdict == "named" and has_changed and not self._name_stands(roll):
            self.verdict = "undecided"
        self._roll = roll
        if self.verdict == "named" or (self.verdict == "stranger" and not has_changed):
            return
        self._distances_mm.append(float(np.linalg.norm(nose_tip_mm)))
        has_arrived = self._was_walking_up and not self._is_walking_up
        if is_last or has_changed or has_arrived or self.evidence.is_look_due:
            self.evidence.catch_up()
        if is_fresh := has_changed or self.evidence.look is not self._look:
            self._search(roll)
        if self.found is None:
            return
        if self.found.verdict == "named":
            self.verdict = "named"
        elif self.found.verdict == "stranger" and (is_last or (is_fresh and self._is_clear_miss(roll, nose_tip_mm))):
            self.verdict = "stranger"

    @property
    def _is_walking_up(self) -> bool:
        return self._distances_mm[-1] < (1 - _APPROACH) * self._distances_mm[0]

    def _search(self, roll: Roll) -> None:
        self._n_looks += self.evidence.look is not self._look
        self._look, self._was_walking_up = self.evidence.look, self._is_walking_up
        self._probe = _probe(roll.model, self._look)
        self.found = None if self._probe is None else roll.identify(self._probe, share=share_of_look(self._n_looks))

    def _is_clear_miss(self, roll: Roll, nose_tip_mm: np.ndarray) -> bool:
        """Whether the person could do nothing to show more, and matches nobody even by the threshold of `verify`."""
        assert self.found is not None
        look = self.evidence.look
        if look.n_frames < _STRANGER_FRAMES or self._is_walking_up or corrections(look.witness.face, nose_tip_mm):
            return False
        return self.found.score is None or self.found.score < roll.calibration.threshold(roll.fmr)

    def _name_stands(self, roll: Roll) -> bool:
        """Whether, in a gallery that has changed, the one who was named is still there and still matches."""
        assert self.found is not None and self.found.subject is not None and self._probe and self._roll
        score = roll.search.score(self.found.subject, self._probe.template) if roll.model is self._roll.model else None
        return score is not None and score >= self.found.threshold


def share_of_look(number: int) -> float:
    """The share of `fpir` that the look with this number is held to, counting from 1."""
    return _LARGEST_SHARE * min(number / _RISING_LOOKS, 1, (_LEVEL_LOOKS / number) ** 3)


def _probe(model: Model, look: Look) -> Probe | None:
    """The look as this model sees it, or None if it cannot use it. Work that has been done is not done again."""
    witness = look.witness
    if model.fingerprint == judge().fingerprint:
        return Probe(witness.face, witness.template, witness.owner_score)
    try:
        return Probe.of(model, witness.face if model.preparation == witness.face.preparation else look.scan)
    except ScanError:
        return None
