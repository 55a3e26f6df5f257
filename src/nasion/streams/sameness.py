"""Telling whether two parts of one recording show the same person.

The default shipped model is the judge, whatever model will then recognise the person.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from nasion.face import Face
from nasion.model import Model

Sameness = Literal["same", "other", "unsure"]

# Two faces are the same person's at a score that this share of lookalikes reach,
SAME_FMR = 0.003
# and another's this far below `Method.owner_score`, which one in fifty of a person's own noisy frames falls short of.
_OTHER_MARGIN = 3.0
# Frames that are worth less than this share of the rest, as when the head has turned away, may fail to match by their
# own fault.
POOR_SHARE = 0.6


@dataclass(frozen=True, eq=False)
class Witness:
    """A face of the default preparation, with the judge's `template` and `Method.owner_score` for it."""

    face: Face
    template: np.ndarray
    owner_score: float

    @classmethod
    def of(cls, face: Face) -> Self:
        template = judge().encode(face)
        return cls(face, template, judge().method.owner_score(face, template))

    def sameness(self, other: "Witness", fmr: float = SAME_FMR) -> Sameness:
        """A low score means another person only if one person's faces of these qualities would have done better.

        A lower `fmr` asks for more before they count as the same.
        """
        score = scores([self], [other]).item()
        if score >= judge().calibration.threshold(min(fmr, SAME_FMR)):
            return "same"
        return "other" if score < min(self.owner_score, other.owner_score) - _OTHER_MARGIN else "unsure"


def judge() -> Model:
    """The model that tells people apart within a recording."""
    return Model.shipped()


def scores(rows: list[Witness], cols: list[Witness]) -> np.ndarray:
    """The judge's score for each pair: (n_rows, n_cols)."""
    return judge().method.compare(*(np.stack([one.template for one in side]) for side in (cols, rows)))
