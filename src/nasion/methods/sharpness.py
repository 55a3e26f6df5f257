"""Allowing for smoothing, which makes everyone's face more alike."""

from nasion.face import Face

# Scans that nobody smoothed read as blurred by up to about this much.
SHARP_MM = 2.0
# Tuned so that simulated lookalikes score no higher when they are smoothed.
_LOSS_PER_MM = 0.06


def sharpness(face: Face) -> float:
    """1 for a sharp face, and less for a smoothed one. A method lowers its scores by it."""
    return 1 - _LOSS_PER_MM * max(face.quality.blur_mm - SHARP_MM, 0)
