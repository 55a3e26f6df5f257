"""What a stream has shown of one person so far, guarded against frames of anyone else.

Encoding every frame would take too long. So a frame is first held against the fused surface, which is cheap, and is
encoded only if it lies unusually far from it, follows a gap, or its turn has come. A frame that does not pass is held
back, and the held frames are fused apart until they show whose they are.
"""

import math
from dataclasses import dataclass

from nasion.errors import ScanError
from nasion.face import Face
from nasion.preparation import prepare
from nasion.preparation.fusion import Fusion, Layer
from nasion.scan import Scan
from nasion.streams.sameness import Witness

# The next look is due once the evidence, or the number of frames, has grown by this factor.
_EVIDENCE_GROWTH, _FRAME_GROWTH = 2.5, 2
_CHECK_EVERY = 8
# On simulated cameras, 98% of a person's own frames depart by less than 1.55 times the usual, and 98% of a
# lookalike's by more. A frame that is suspected for nothing costs only time.
_SUSPECT_DEPARTURE, _LEAST_DEPARTURE_MM = 1.4, 0.3
# How many held frames are compared with the rest. If the last comparison settles nothing, they go their own way.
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
    look : the latest. Looks come ever more rarely, as the evidence grows.
    """

    def __init__(self, *faces: Face) -> None:
        self._fusion, self._source = Fusion(*map(Layer.of, faces)), faces[0].source
        self._held: list[Layer] = []
        self._usual_mm, self._n_unchecked = math.inf, 0
        self.look = self._look_at(self._scan(), faces[-1])
        if len(faces) > 1:
            self.catch_up(force=True)

    @property
    def n_frames(self) -> int:
        return self._fusion.n_frames

    @property
    def n_held(self) -> int:
        """How many of the latest frames may be someone else's."""
        return len(self._held)

    def add(self, face: Face, *, after_gap: bool = False) -> "Evidence":
        """Take in the next face. Returns this evidence, or that of another person if it has become theirs."""
        layer = Layer.of(face)
        departure_mm = self._fusion.departure_mm(layer)
        is_suspect = departure_mm > _SUSPECT_DEPARTURE * max(self._usual_mm, _LEAST_DEPARTURE_MM)
        self._n_unchecked += 1
        is_due = self._is_look_due(layer)
        is_turn = self._n_unchecked >= _CHECK_EVERY or self._usual_mm == math.inf
        if is_suspect or after_gap or self._held or is_turn or is_due:
            self._n_unchecked, sameness = 0, self.look.witness.sameness(Witness.of(face))
            if sameness == "other" or (sameness == "unsure" and (is_suspect or after_gap or self._held)):
                return self._hold(layer)
        self._held.clear()
        self._fusion.add(layer)
        self._usual_mm = departure_mm if self._usual_mm == math.inf else 0.7 * self._usual_mm + 0.3 * departure_mm
        if is_due:
            self.catch_up()
        return self

    def catch_up(self, *, force: bool = False) -> None:
        """Look now, if frames have come since the last look."""
        if force or self.n_frames > self.look.n_frames:
            scan = self._scan()
            try:
                face = prepare(scan)
            except ScanError:  # The frames have too little in common to make a face.
                scan, face = self.look.scan, self.look.witness.face
            self.look = self._look_at(scan, face)

    def _is_look_due(self, layer: Layer) -> bool:
        has_grown = self._fusion.evidence + layer.worth / 2 >= _EVIDENCE_GROWTH * self.look.evidence
        return has_grown or self.n_frames + 1 >= _FRAME_GROWTH * self.look.n_frames

    def _hold(self, layer: Layer) -> "Evidence":
        self._held.append(layer)
        if self.n_held not in _HELD_COUNTS:
            return self
        self.catch_up()
        theirs = Evidence(*(held.face for held in self._held))
        sameness = self.look.witness.sameness(theirs.look.witness)
        if sameness == "same":
            while self._held:
                self._usual_mm = self._fusion.departure_mm(self._held[0])
                self._fusion.add(self._held.pop(0))
        return theirs if sameness == "other" or self.n_held == _HELD_COUNTS[-1] else self

    def _scan(self) -> Scan:
        return self._fusion.scan(f"{self._source} (and on, {self.n_frames} frames fused)")

    def _look_at(self, scan: Scan, face: Face) -> Look:
        return Look(scan, Witness.of(face), self.n_frames, self._fusion.evidence)
