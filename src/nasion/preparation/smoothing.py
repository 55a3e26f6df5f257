"""Measuring blur: how much a sensor or its software has smoothed the face.

Smoothing fills the creases beside the nose and between the lips, and blunts the nose, in the same way on everyone. So
a linear regression on the face at rest, trained on simulated scans, tells how much there is.
"""

from functools import cache
from importlib import resources

import numpy as np

from nasion.runtime import archive

FILE_NAME = "blur.npz"
# The heights change with about this power of the filter's width: its square at first, and then less.
POWER = 1.5


def blur_of(heights: np.ndarray) -> float:
    """The standard deviation, in mm, of the Gaussian filter that would leave a face with these `heights` at rest."""
    weights = _regression()
    return max(float(heights @ weights[:-1] + weights[-1]), 0) ** (1 / POWER)


@cache
def _regression() -> np.ndarray:
    return archive.unpack((resources.files("nasion") / "data" / FILE_NAME).read_bytes())[1]["weights"]
