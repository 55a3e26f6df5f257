"""The normalised range image and its rectangular regions (Lin et al. 2007, sections 2 and 3)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nasion.face import NOSE_COL, NOSE_ROW, SHAPE, Face, pixel_positions
from nasion.geometry.filters import sample

# The mean of simulated people, in mm, so that a pixel is about a millimetre.
EYE_DISTANCE_PIXELS = 63.0


class Region(NamedTuple):
    """A rectangle with its edges, in pixels from the nose tip: x to the viewer's right and y up."""

    left: int
    right: int
    bottom: int
    top: int

    @property
    def rows(self) -> range:
        return range(NOSE_ROW - self.top, NOSE_ROW - self.bottom + 1)

    @property
    def cols(self) -> range:
        return range(NOSE_COL + self.left, NOSE_COL + self.right + 1)

    def of(self, image: np.ndarray) -> np.ndarray:
        """This part of a normalised image."""
        return image[self.rows.start : self.rows.stop, self.cols.start : self.cols.stop]


# The paper shows its ten only in a figure. Ours were chosen on simulated people.
TEN = {
    "nose": Region(-28, 28, -14, 36),
    "bridge": Region(-34, 34, 8, 66),
    "left-eye": Region(-64, 4, 4, 70),
    "right-eye": Region(-4, 64, 4, 70),
    "forehead": Region(-56, 56, 34, 84),
    "left-cheek": Region(-66, 0, -28, 36),
    "right-cheek": Region(0, 66, -28, 36),
    "cheekbones": Region(-62, 62, -8, 48),
    "nose-and-brow": Region(-46, 46, -14, 80),
    "mouth-and-chin": Region(-44, 44, -80, -2),
}
NAMED = TEN | {"single": Region(-40, 40, -40, 40)}


def region_of(wanted: str | Sequence[int]) -> Region:
    """The region with this name or these edges. Raises ValueError if there is none in the image."""
    if isinstance(wanted, str):
        if wanted not in NAMED:
            raise ValueError(f"the region {wanted!r} is not one of {', '.join(NAMED)}")
        return NAMED[wanted]
    if not isinstance(wanted, Sequence) or [type(edge) for edge in wanted] != [int] * 4:
        raise ValueError(f"the region {wanted!r} is neither a name nor whole numbers [left, right, bottom, top]")
    region = Region(*wanted)
    if not (
        -NOSE_COL <= region.left < region.right <= NOSE_COL and -NOSE_ROW <= region.bottom < region.top <= NOSE_ROW
    ):
        raise ValueError(f"the region {wanted} is not a rectangle within {NOSE_COL} by {NOSE_ROW} pixels of the nose")
    return region


def normalised(face: Face, *, scaled: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The range image with the nose-tip landmark in its middle and, if `scaled`, a fixed distance between the eyes.

    Returns
    -------
    depth : `SHAPE` float32, in pixels, finite everywhere
    measured : `SHAPE` bool
    """
    mm_per_pixel = np.float32(eye_distance_mm(face) / EYE_DISTANCE_PIXELS if scaled else 1)
    (x, y), nose = pixel_positions(), face.landmarks["nose_tip"].astype(np.float32)
    rows = (NOSE_ROW - nose[1] - mm_per_pixel * y).clip(0, SHAPE[0] - 1.001)
    cols = (NOSE_COL + nose[0] + mm_per_pixel * x).clip(0, SHAPE[1] - 1.001)
    measured = sample(face.measured.astype(np.float32), rows, cols) > 0.5
    return (sample(face.depth, rows, cols) - nose[2]) / mm_per_pixel, measured


def eye_distance_mm(face: Face) -> float:
    """The mean of the distances between the outer and between the inner eye corners, seen from the front."""
    marks = face.landmarks
    across = marks["eye_outer_right"] - marks["eye_outer_left"] + marks["eye_inner_right"] - marks["eye_inner_left"]
    return float(np.hypot(*across[:2]) / 2)
