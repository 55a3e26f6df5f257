"""What `regions` sees of a face: its heights at rest, and how far each of them can be trusted."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from nasion.face import Face, Quality
from nasion.methods.sharpness import SHARP_MM
from nasion.preparation.morphable_model import morphable_model
from nasion.preparation.rest import at_rest, sites

_DENSE_ENOUGH_MM = 4.5
# The variance that a site gains from a millimetre of each, squared. Tuned on simulated lookalikes.
_PER_TRAVEL, _PER_RIPPLE, _PER_GRAIN, _PER_BLUR = 0.015, 0.1, 0.003, 0.03
# Lashes, lids and wisps of hair spoil these places more than the simulator can show.
_AT_EYES_MM2, _AT_HAIRLINE_MM2 = 0.8, 0.6


@dataclass(frozen=True, eq=False)
class Observation:
    """One scan at the sites of `preparation.rest`. The arrays are (n_sites,) float32.

    Attributes
    ----------
    heights : in mm above the mean face
    weights : 1 for a site that was fully measured, down to 0 for one that was not
    variances : in mm², of the errors that this scan's expression and sensor add
    quality : the face's
    """

    heights: np.ndarray
    weights: np.ndarray
    variances: np.ndarray
    quality: Quality


def observe(face: Face) -> Observation:
    """Skin is trusted as far as it stayed still. A site weighs less at a hole's edge, and where points are scarce."""
    (heights, shares, travel_mm), quality = at_rest(face), face.quality
    sites_per_point = max(quality.spacing_mm / _DENSE_ENOUGH_MM, 1) ** 2
    sensor_mm2 = (
        _PER_RIPPLE * quality.ripple_mm**2
        + _PER_GRAIN * (quality.noise_mm * min(quality.spacing_mm, 3)) ** 2
        + _PER_BLUR * max(quality.blur_mm - SHARP_MM, 0) ** 2
    )
    variances = _PER_TRAVEL * travel_mm**2 + sensor_mm2 + _doubtful_places()
    return Observation(heights, (shares > 0.5) * shares**2 / sites_per_point, variances, quality)


@cache
def _doubtful_places() -> np.ndarray:
    x, y, _ = morphable_model().mean[sites()].T
    eyes = np.exp(-(np.hypot((np.abs(x) - 29) / 21, (y - 31) / 10) ** 4))
    return _AT_EYES_MM2 * eyes + _AT_HAIRLINE_MM2 * np.clip((y - 55) / 25, 0, 1) ** 2
