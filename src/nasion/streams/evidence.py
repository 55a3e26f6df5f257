"""What a stream has shown of one person so far, guarded against frames of anyone else.

A face changes smoothly, however strong its expression, and another person's comes with a jump. So a frame is first
held against the last few, which is cheap, and is encoded only if it lies unusually far from them or follows a gap.
A frame that does not pass is held back, and the held frames are fused apart until they show whose they are.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from nasion.errors import ScanError
from nasion.face import Face
from nasion.preparation import prepare
from nasion.preparation.fusion import Fusion, Layer
from nasion.scan import Scan
from nasion.streams.sameness import POOR_SHARE, SAME_FMR, Sameness, Witness

# The next look is due once the evidence has grown by this factor, or the frames have doubled or grown by this many.
_EVIDENCE_GROWTH, _MOST_FRAMES_BETWEEN_LOOKS = 2.5, 45
# On simulated cameras, 98% of a person's own frames depart by less than this many times the usual, and all but one in
# ten thousand frames of lookalikes by more. A frame that is suspected for nothing costs only time.
_SUSPECT_DEPARTURE, _LEAST_DEPARTURE_MM = 1.3, 0.2
# How many held frames are compared with the rest. If the last comparison settles nothing, they go their own way,
# or are dropped if they are poor.
_HELD_COUNTS = (3, 6, 12)


@dataclass(frozen=True, eq=False)
class Look:
    """The evidence at one moment: the fused `scan`, the `witness` made of it, and how much went into it."""

    scan: Scan
    witness: Witness
    n_frames: int
    evidence: float


class Evidence:
    """The fused frames of one person.

    Attributes
    ----------
    look : the latest. Making one takes several frames' time, so that is left to `catch_up`.
    is_in_doubt : whether the latest frame may be someone else's
    """

    def __init__(self, *layers: Layer) -> None:
        self._fusion, self._source = Fusion(*layers), layers[0].face.source
        self._held: list[Layer] = []
        self._usual_mm, self.is_in_doubt = layers[-1].error_mm, False
        self._last_witness: Witness | None = None
        self.look = self._new_look(otherwise=layers[0].face)

    @classmethod
    def of(cls, face: Face) -> Self:
        """The evidence of a first frame."""
        return cls(Layer.of(face))

    @property
    def n_frames(self) -> int:
        """How many frames have been fused."""
        return self._fusion.n_frames

    @property
    def is_look_due(self) -> bool:
        """Whether enough has come since the last look to make another worth its time."""
        n_fresh = self.n_frames - self.look.n_frames
        has_grown = self._fusion.evidence >= _EVIDENCE_GROWTH * self.look.evidence
        return has_grown or n_fresh >= min(self.look.n_frames, _MOST_FRAMES_BETWEEN_LOOKS)

    def add(self, face: Face, *, wary: bool = False, fmr: float = SAME_FMR) -> "Evidence":
        """Take in the next face. Returns this evidence, or that of the held frames if they have gone their own way.

        If `wary`, as after a gap, the face must be shown to be the same person's however near it lies. At most
        the share `fmr` of other people are taken for the same.
        """
        layer = Layer.of(face)
        departure_mm = self._fusion.departure_mm(layer)
        is_far = departure_mm > _SUSPECT_DEPARTURE * max(self._usual_mm, _LEAST_DEPARTURE_MM)
        is_suspect = wary or is_far or self.is_in_doubt
        # Until the second frame, the usual departure is only a guess.
        if is_suspect or self.n_frames == 1:
            sameness = self._sameness(Witness.of(face), fmr)
            if sameness == "other" or (sameness == "unsure" and is_suspect):
                return self._hold(layer, fmr)
        self._accept([layer], departure_mm)
        return self

    def is_unlike(self, other: "Evidence") -> bool:
        """Whether the two clearly show different people."""
        return self.look.witness.sameness(other.look.witness) == "other"

    def catch_up(self) -> None:
        """Look now, if frames have come since the last look."""
        if self.n_frames > self.look.n_frames:
            self.look = self._new_look(otherwise=self.look.witness.face)

    def _sameness(self, witness: Witness, fmr: float) -> Sameness:
        """By the look, or else by the last frame that was fused, which is likelier to have the same expression."""
        sameness = self.look.witness.sameness(witness, fmr)
        if sameness == "same" or self.n_frames == 1:
            return sameness
        self._last_witness = self._last_witness or Witness.of(self._fusion.last.face)
        return "same" if self._last_witness.sameness(witness, fmr) == "same" else sameness

    def _accept(self, layers: list[Layer], departure_mm: float) -> None:
        if math.isfinite(departure_mm):
            self._usual_mm += max(1 / self.n_frames, 0.3) * (departure_mm - self._usual_mm)
        for layer in layers:
            self._fusion.add(layer)
        self._held, self._last_witness, self.is_in_doubt = [], None, False

    def _hold(self, layer: Layer, fmr: float) -> "Evidence":
        self._held.append(layer)
        self.is_in_doubt = True
        if len(self._held) not in _HELD_COUNTS:
            return self
        self.catch_up()
        theirs = Evidence(*self._held)
        sameness = self._sameness(theirs.look.witness, fmr)
        if sameness == "same":
            self._accept(self._held, self._fusion.departure_mm(layer))
        elif sameness == "other":
            return theirs
        elif len(self._held) == _HELD_COUNTS[-1]:
            if theirs._fusion.best_worth >= POOR_SHARE * self._fusion.best_worth:
                return theirs
            self._held = []
        return self

    def _new_look(self, *, otherwise: Face) -> Look:
        """The face `otherwise` serves for a single frame, and for frames that together make no face."""
        scan, face = self._fusion.scan(f"{self._source} (and on, {self.n_frames} frames fused)"), otherwise
        if self.n_frames > 1:
            with suppress(ScanError):
                face = prepare(scan)
        return Look(scan, Witness.of(face), self.n_frames, self._fusion.evidence)
