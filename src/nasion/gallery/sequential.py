"""One decision on evidence that keeps growing.

This is a group sequential test with alpha spending (Lan and DeMets 1983). Every look at the evidence is another chance
for a stranger to get a name, so each may spend only a share of `fpir`. The shares sum to 1 however many there are.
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

# This many looks spend half of `fpir`.
_HALF_SPENT = 5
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
    """The share of `fpir` that the look with this number spends: 1/6 for the first, then 1/8.4, 1/11.2 and so on."""
    return _HALF_SPENT / ((number + _HALF_SPENT - 1) * (number + _HALF_SPENT))


def _probe(model: Model, look: Look) -> Probe | None:
    """The look as this model sees it, or None if it cannot use it. Work that has been done is not done again."""
    witness = look.witness
    if model.fingerprint == judge().fingerprint:
        return Probe(witness.face, witness.template, witness.owner_score)
    try:
        return Probe.of(model, witness.face if model.preparation == witness.face.preparation else look.scan)
    except ScanError:
        return None
