"""Telling skin from what covers it, such as hair or a hand, by how patches lie off the fitted face.

A cheek can bulge several millimetres beyond the fit, but it does so smoothly. What lies on the skin has an edge or a
rough surface, and so does not pass for a swelling.
"""

from functools import cache

import numpy as np

from nasion.face import pixel_positions
from nasion.geometry.filters import blur, local_mean

# A patch lies off the face if its height, as a root mean square over the tolerance, is above this. Tuned on simulated
# hair, like the rest.
_OFF_MM = 1.25
_CHEEK_SWELLING_MM, _BROW_SWELLING_MM = 7.0, 1.5
_SWELLING_SIGMA_MM = 3.5
_ROUGH_MM = 0.7


def skin_and_cover(
    rise: np.ndarray, has_points: np.ndarray, cosine: np.ndarray, tolerance: np.ndarray, error_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two masks: where the points lie on the skin, and where they lie on something else, with a margin.

    Parameters
    ----------
    rise : (rows, cols) float32, in mm along z above the fitted face
    has_points : (rows, cols) bool
    cosine, tolerance : (rows, cols) float32, the fitted face's. The tolerance is 0 where it has no skin.
    error_mm : how far the sensor's own errors may put the rise off
    """
    seen = has_points & (tolerance > 0)
    heights = rise * cosine / np.maximum(tolerance, 1)
    is_off = seen & _exceeds(heights, seen, _OFF_MM**2 + error_mm**2)
    if not is_off.any():
        return seen, is_off
    swelling = np.clip(local_mean(heights, seen, _SWELLING_SIGMA_MM), -_most_swelling_mm(), _most_swelling_mm())
    is_rough = is_off & _exceeds(heights - swelling, seen, _ROUGH_MM**2 + error_mm**2 / 2)
    is_cover = is_off & (blur(is_rough, 8.0) > 0.05)
    # The fit bends to meet thin hair, so what lies between large patches, or beside them, is not skin either.
    covered = is_cover | (seen & (blur(is_cover, 8.0) > 0.15))
    return seen ^ covered, covered


def _exceeds(heights: np.ndarray, seen: np.ndarray, mean_square: float) -> np.ndarray:
    """Where the heights around a pixel have more than this mean square. The cap keeps a small patch's margin narrow."""
    return blur((np.minimum(heights * heights, 9) - np.float32(mean_square)) * seen, 3.0) > 0


@cache
def _most_swelling_mm() -> np.ndarray:
    """How far flesh can swell at each pixel: far on cheeks, lips and chin, a little at the brows, and not over bone."""
    x, y = pixel_positions()
    cheeks = np.clip((24 - y) / 8, 0, 1) * np.clip(np.hypot(x / 8, (y - 10) / 16) - 1, 0, 1)
    brows = np.clip((10 - np.abs(y - 47)) / 4, 0, 1)
    return _CHEEK_SWELLING_MM * cheeks + _BROW_SWELLING_MM * brows
