"""Measuring ripple: the error, several millimetres wide, that a depth camera's neighbouring pixels share.

Points scatter little about a rippled surface, and ripple is as wide as a face's own relief. But that relief is nearly
the same on both sides of the face, and ripple is not.
"""

import math

import numpy as np

from nasion.geometry.filters import local_mean, median

# Ripple is looked for in the difference of Gaussians with these deviations.
_BAND_MM = (2.0, 6.0)
_MIN_MIRRORED_PIXELS = 1500
# What the band holds of a face's own asymmetry, and of a millimetre of expression, of ripple, and of grain on points
# a millimetre apart. All were fitted on simulated depth cameras.
_OWN_MM, _PER_EXPRESSION, _PER_RIPPLE, _PER_GRAIN = 0.07, 0.024, 0.166, 0.02


def ripple_of(
    heights: np.ndarray, is_skin: np.ndarray, *, noise_mm: float, spacing_mm: float, expression_mm: float
) -> float:
    """The standard deviation of ripple in mm, given an image of `heights` above the fitted face."""
    fine, coarse = (local_mean(heights, is_skin, sigma) for sigma in _BAND_MM)
    band, is_mirrored = fine - coarse, is_skin & is_skin[:, ::-1]
    if np.count_nonzero(is_mirrored) >= _MIN_MIRRORED_PIXELS:
        sizes = np.abs(band - band[:, ::-1])[is_mirrored][::3] / math.sqrt(2)
    else:
        sizes = np.abs(band[is_skin][::3])
    # The cap keeps hair and folds from counting.
    band_mm = float(np.minimum(sizes, 2.5 * median(sizes)).sum()) / max(len(sizes), 1)
    explained_mm = math.hypot(_OWN_MM, _PER_EXPRESSION * expression_mm, _PER_GRAIN * noise_mm * spacing_mm)
    return math.sqrt(max(band_mm**2 - explained_mm**2, 0)) / _PER_RIPPLE
