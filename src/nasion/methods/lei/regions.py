"""The three facial regions and their seed points (Lei et al., section 3.2).

The paper shows its masks only as a picture. Ours are boxes in mm from the nose tip, drawn so that they lie inside
the 80 mm crop on the mean face. Every scan has the same seeds.
"""

from functools import cache

import numpy as np

from nasion.face import Face, pixel_positions

REGIONS = {"N": "non-rigid (mouth)", "S": "semi-rigid (eyes and forehead)", "R": "rigid (nose)"}


def region_mask(region: str) -> np.ndarray:
    """The pixels of a range image that belong to one of `REGIONS`."""
    x, y = pixel_positions()
    nose = (np.abs(x) <= 20) & (y >= -10) & (y <= 36)
    inside_crop = (x / 62) ** 2 + (y / 74) ** 2 <= 1
    masks = {"R": nose, "S": (np.abs(x) <= 50) & (y >= 22) & (y <= 70) & ~nose, "N": (np.abs(x) <= 40) & (y <= -15)}
    return masks[region] & inside_crop


def seed_points(face: Face, region: str) -> np.ndarray:
    """A region's points at every 2 mm, row by row from the top left: (n, 3) float32, in mm from the nose tip."""
    pixels, x, y = _seeds(region)
    return np.column_stack([x, y, face.depth.take(pixels)])


@cache
def _seeds(region: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Odd millimetres are symmetric about the nose tip, and never on it.
    x, y = pixel_positions()
    pixels = np.flatnonzero(region_mask(region) & (x % 2 == 1) & (y % 2 == 1))
    return pixels, x.take(pixels), y.take(pixels)
