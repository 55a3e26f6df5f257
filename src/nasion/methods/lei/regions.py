"""The three facial regions and their seed points (Lei et al., section 3.2).

The paper shows its masks only as a picture. Ours are boxes in mm from the nose tip, drawn so that they lie inside
the 80 mm crop on the mean face. Every scan has the same seeds, but for those where it has no surface.
"""

from functools import cache

import numpy as np

from nasion.face import Face, pixel_positions
from nasion.geometry.filters import blur, fill_holes

REGIONS = {"N": "non-rigid (mouth)", "S": "semi-rigid (eyes and forehead)", "R": "rigid (nose)"}

# A pixel is in a small hole if most of a Gaussian this wide around it is surface. Holes as large as an eye are.
_SURROUNDINGS_MM = 7.0


def own_surface(face: Face) -> np.ndarray:
    """The face's depth as far as its own scan gives it, and NaN elsewhere.

    The paper interpolates its holes from their rims. What the default preparation filled in from its model is therefore
    put aside: small holes are interpolated afresh, and hair, wide gaps and whatever is beyond the crop stay empty.
    """
    known = face.measured if face.interpolated is None else face.measured | face.interpolated
    patched = fill_holes(np.where(known, face.depth, np.float32(np.nan)))
    return np.where(known | (blur(known, _SURROUNDINGS_MM) > 0.5), patched, np.float32(np.nan))


def region_mask(region: str) -> np.ndarray:
    """The pixels of a range image that belong to one of `REGIONS`."""
    x, y = pixel_positions()
    nose = (np.abs(x) <= 20) & (y >= -10) & (y <= 36)
    inside_crop = (x / 62) ** 2 + (y / 74) ** 2 <= 1
    masks = {"R": nose, "S": (np.abs(x) <= 50) & (y >= 22) & (y <= 70) & ~nose, "N": (np.abs(x) <= 40) & (y <= -15)}
    return masks[region] & inside_crop


def seed_points(depth: np.ndarray, region: str) -> np.ndarray:
    """A region's points at every 2 mm of a range image, row by row: (n, 3) float32, in mm from the nose tip."""
    pixels, x, y = _seeds(region)
    return np.column_stack([x, y, depth.take(pixels)])


@cache
def _seeds(region: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Odd millimetres are symmetric about the nose tip, and never on it.
    x, y = pixel_positions()
    pixels = np.flatnonzero(region_mask(region) & (x % 2 == 1) & (y % 2 == 1))
    return pixels, x.take(pixels), y.take(pixels)
