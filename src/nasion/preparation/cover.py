"""Telling skin from what covers it, such as hair or a hand, by how far patches lie off the fitted face."""

import numpy as np

from nasion.geometry.filters import blur
from nasion.jit import kernel

# A patch is not skin if its height, as a root mean square over the tolerance, is above this. Tuned on simulated hair.
_COVERED_MM = 1.25


def skin_and_cover(
    rise: np.ndarray, has_points: np.ndarray, cosine: np.ndarray, tolerance: np.ndarray, noise_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two masks: where the points lie on the skin, and where they lie on something else, with a margin.

    Parameters
    ----------
    rise : (rows, cols) float32, in mm along z above the fitted face
    has_points : (rows, cols) bool
    cosine, tolerance : (rows, cols) float32, the fitted face's. The tolerance is 0 where it has no skin.
    """
    seen, excess = np.empty_like(has_points), np.empty_like(rise)
    _excess_squares(rise, has_points, cosine, tolerance, _COVERED_MM**2 + noise_mm**2, seen, excess)
    is_off = seen & (blur(excess, 3.0) > 0)
    # The fit bends to meet thin hair, so what lies between large patches, or beside them, is not skin either.
    covered = is_off | (seen & (blur(is_off, 8.0) > 0.15))
    return seen ^ covered, covered


@kernel
def _excess_squares(
    rise: np.ndarray,
    has_points: np.ndarray,
    cosine: np.ndarray,
    tolerance: np.ndarray,
    allowed: float,
    seen: np.ndarray,
    excess: np.ndarray,
) -> None:
    """Each seen pixel's squared height, less what is allowed. The cap keeps a small patch's margin narrow."""
    for row in range(rise.shape[0]):
        for col in range(rise.shape[1]):
            seen[row, col] = has_points[row, col] and tolerance[row, col] > 0
            height = rise[row, col] * cosine[row, col] / max(tolerance[row, col], np.float32(1))
            excess[row, col] = min(height * height, 9) - allowed if seen[row, col] else 0
