"""A depth camera's whole view as a picture, quickly enough for every frame."""

import math

import numpy as np
from scipy.ndimage import uniform_filter

from nasion.scan.depth import DepthImage

_MAX_WIDTH = 640
# The brightness has halved at this distance. It is fixed, so that the picture does not flicker as people come and go.
_HALF_LIGHT_MM = 1800.0
_FAR_MM = 10_000.0


def shaded_depth(image: DepthImage) -> np.ndarray:
    """(rows, cols) uint8 grey: lit from the camera and darker with distance, and black where nothing was measured."""
    stride = math.ceil(image.steps.shape[1] / _MAX_WIDTH)
    depth = image.steps[stride // 2 :: stride, stride // 2 :: stride].astype(np.float32) * np.float32(image.step_mm)
    is_measured = (depth > 0) & (depth < _FAR_MM)
    if min(depth.shape) < 2:
        return np.zeros((1, 1), np.uint8)
    # Slopes magnify noise, so take them from the mean of the measured neighbours.
    share = uniform_filter(is_measured.astype(np.float32), 3)
    smooth = np.maximum(uniform_filter(np.where(is_measured, depth, 0), 3) / np.maximum(share, 0.1), 1)
    down, right = np.gradient(smooth)
    pixel_mm = smooth * (stride / image.camera.fx)
    facing = pixel_mm / np.sqrt(pixel_mm**2 + down**2 + right**2)
    light = (0.25 + 0.75 * facing) / (1 + (smooth / _HALF_LIGHT_MM) ** 2)
    return (255 * light * is_measured).astype(np.uint8)
