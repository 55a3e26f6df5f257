"""The three facial regions and their seed points (Lei et al., section 3.2).

The paper shows its masks only as a picture. Ours are boxes in mm from the nose tip, drawn so that they lie inside
the 80 mm crop on the mean face. Every scan has the same seeds, but for any beyond the paper's crop.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np

from nasion.face import Face, pixel_positions
from nasion.geometry.filters import fill_holes
from nasion.preparation.morphable_model import morphable_model, render_depth

REGIONS = {"N": "non-rigid (mouth)", "S": "semi-rigid (eyes and forehead)", "R": "rigid (nose)"}


def own_surface(face: Face) -> np.ndarray:
    """The face's depth from its own measured pixels alone. NaN means that a seed there is left out.

    The paper's preparation has interpolated its holes already, and nothing beyond its crop counts. The default one
    fills holes and hair from its fitted model, which is put aside: they are interpolated from their rims, as heights
    above the mean face so that a hole beside the nose keeps the nose's slope.
    """
    if face.interpolated is not None:
        return np.where(face.measured | face.interpolated, face.depth, np.float32(np.nan))
    return np.where(face.measured, face.depth, _mean_face() + fill_holes(face.measured_depth - _mean_face()))


def measured_share(face: Face, regions: Iterable[str]) -> float:
    """The share of these regions' seeds that were measured."""
    return float(np.concatenate([face.measured.take(_seeds(region)[0]) for region in regions]).mean())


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


@cache
def _mean_face() -> np.ndarray:
    return fill_holes(render_depth(morphable_model().mean))
