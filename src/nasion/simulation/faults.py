"""Faults that all the scans of a collection can share, because they come from its software or its calibration."""

from dataclasses import dataclass

import numpy as np

from nasion.geometry.filters import local_mean
from nasion.geometry.rigid import move
from nasion.simulation.fields import field, stream


@dataclass(frozen=True)
class Faults:
    """What goes wrong after the sensor has measured. The default is nothing.

    Attributes
    ----------
    smoothing_mm : the standard deviation of a Gaussian filter on the depth image
    focal : the stated focal length over the true one
    scale : the stated depth unit over the true one
    pattern_mm, pattern_width_mm : a ripple that falls on the same place of every face, and the width of its features
    pattern_seed : which ripple that is
    """

    smoothing_mm: float = 0.0
    focal: float = 1.0
    scale: float = 1.0
    pattern_mm: float = 0.0
    pattern_width_mm: float = 8.0
    pattern_seed: int = 0

    def smoothed(self, depth: np.ndarray, pixel_mm: float) -> np.ndarray:
        """A depth image after smoothing. Its holes stay holes."""
        if not self.smoothing_mm:
            return depth
        known = np.isfinite(depth)
        return np.where(known, local_mean(depth, known, self.smoothing_mm / pixel_mm), depth)

    def rippled(self, points: np.ndarray, scan_to_face: np.ndarray) -> np.ndarray:
        """(..., 3) points in the camera frame, with the pattern added to their depth."""
        if not self.pattern_mm:
            return points
        on_face = move(points.reshape(-1, 3), scan_to_face) * [1, 1, 0]
        widths_mm = 0.8 * self.pattern_width_mm, 1.25 * self.pattern_width_mm
        pattern = field(stream("pattern", self.pattern_seed), on_face, widths_mm, 1).reshape(*points.shape[:-1], 1)
        return points * (1 + np.float32(self.pattern_mm) * pattern / points[..., 2:])

    @property
    def stretch(self) -> np.ndarray:
        """How much the wrong focal length and unit enlarge the scan along the camera's x, y and z."""
        return np.array([self.scale / self.focal, self.scale / self.focal, self.scale], np.float32)


NO_FAULTS = Faults()
