"""A scan as it was measured: points in millimetres, with whatever else the source knew."""

import copy
import math
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from nasion.errors import ScanError

Units = Literal["mm", "cm", "m", "in"]
MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}

MAX_POINTS = 20_000_000
# Beyond this a coordinate is a filler for a missing point, like NaN.
_MAX_COORDINATE = 1e12
# From corner to corner, half of a small face is larger than this.
_MIN_EXTENT_MM = 90.0
_MAX_EXTENT_MM = 30_000.0


class Scan:
    """The points of one 3D scan, in any position and orientation. Treat it as immutable.

    Parameters
    ----------
    points : (n, 3) or (rows, cols, 3) float
        Points that are not finite are dropped. The second shape keeps the sensor's pixel grid.
    triangles : (m, 3) int, optional
        Indices into `points`, wound either way.
    units : "mm", "cm", "m" or "in", optional
    scale : float, optional
        Millimetres in one unit of `points`. With neither this nor `units`, the unit is inferred.
    sensor : (3,) float, optional
        Where the sensor stood, in the unit of `points`.
    nose : (3,) float, optional
        Roughly where the nose tip is, in the unit of `points`: the face is looked for there alone.
    source : str
        What to call the scan in messages.

    Attributes
    ----------
    points : (n, 3) float32, in mm, along the source's own axes
    triangles : (m, 3) int32 or None
    grid : (rows, cols) int32 or None
        Each pixel's index into `points`, or -1 where nothing was measured.
    sensor, nose : (3,) float or None, in mm
    scale : float
        Millimetres in one unit of the source.
    other_scales : tuple of float
        Where the unit was inferred, the others that fit the scan's size. Preparation tries them too.
    scale_known : bool

    Raises
    ------
    ScanError
        If the arrays have the wrong shape or hold no point.
    """

    def __init__(
        self,
        points: ArrayLike,
        triangles: ArrayLike | None = None,
        *,
        units: Units | None = None,
        scale: float | None = None,
        sensor: ArrayLike | None = None,
        nose: ArrayLike | None = None,
        source: str = "<array>",
    ) -> None:
        self.source = source
        given = _checked_points(points, source)
        flat = given.reshape(-1, 3)
        finite = _is_measured(flat)
        if not finite.any():
            raise ScanError("the scan holds no measured point", "Capture or export it again.", source)
        kept = flat if finite.all() else flat.compress(finite, axis=0)
        self.grid = _new_indices(finite).reshape(given.shape[:2]) if given.ndim == 3 else None
        self.triangles = None if triangles is None else _renumbered(triangles, _new_indices(finite), source)

        stated = _stated_scale(units, scale, source)
        self.scale_known = stated is not None
        scales = _plausible_scales(kept) if stated is None else (stated,)
        self.scale, self.other_scales = scales[0], scales[1:]
        self.points = np.ascontiguousarray(kept * np.float32(self.scale))
        self.sensor = _position(sensor, self.scale, "sensor", source)
        self.nose = _position(nose, self.scale, "nose", source)

    def __repr__(self) -> str:
        return f"<Scan {self.source}: {len(self.points):,} points>"

    def at_scale(self, scale: float) -> Self:
        """The same scan, read with `scale` millimetres to a unit of the source."""
        factor = scale / self.scale
        other = copy.copy(self)
        other.scale, other.other_scales = scale, ()
        other.points = self.points * np.float32(factor)
        other.sensor = None if self.sensor is None else self.sensor * factor
        other.nose = None if self.nose is None else self.nose * factor
        return other


def _checked_points(points: ArrayLike, source: str) -> np.ndarray:
    remedy = "Give numbers as an (n, 3) or (rows, cols, 3) array."
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            array = np.asarray(points, dtype=np.float32)
    except (TypeError, ValueError):
        raise ScanError("the points are not an array of numbers", remedy, source) from None
    if array.ndim not in (2, 3) or array.shape[-1] != 3:
        raise ScanError(f"the points have shape {array.shape}", remedy, source)
    if array.size > 3 * MAX_POINTS:
        raise ScanError(f"the scan has more than {MAX_POINTS:,} points", "Crop or thin it.", source)
    return array


def _is_measured(points: np.ndarray) -> np.ndarray:
    # Most clouds have no gap, which their extremes show in a fifth of the time. A NaN would be both.
    if points.min(initial=0) > -_MAX_COORDINATE and points.max(initial=0) < _MAX_COORDINATE:
        return np.ones(len(points), bool)
    in_range = np.abs(points) < _MAX_COORDINATE
    return in_range[:, 0] & in_range[:, 1] & in_range[:, 2]


def _new_indices(is_kept: np.ndarray) -> np.ndarray:
    """Each point's place among those that are kept, or -1."""
    return np.where(is_kept, np.cumsum(is_kept, dtype=np.int32) - 1, np.int32(-1))


def _renumbered(triangles: ArrayLike, new_index: np.ndarray, source: str) -> np.ndarray | None:
    """The triangles whose corners were all kept, as indices into the kept points."""
    corners = np.asarray(triangles)
    if corners.size == 0:
        return None
    if corners.ndim != 2 or corners.shape[1] != 3 or corners.dtype.kind not in "iu":
        raise ScanError("the triangles are not an (m, 3) array of integers", "Triangulate the mesh.", source)
    if corners.min() < 0 or corners.max() >= len(new_index):
        raise ScanError("a triangle refers to a point that is not there", "Export the mesh again.", source)
    if new_index[-1] == len(new_index) - 1:
        return np.ascontiguousarray(corners, dtype=np.int32)
    corners = new_index[corners]
    corners = corners[corners.min(axis=1) >= 0]
    return corners if len(corners) else None


def _stated_scale(units: str | None, scale: float | None, source: str) -> float | None:
    if units is not None and scale is not None:
        raise ScanError("both a unit and a scale were given", "Give one of them.", source)
    if units is not None and units.lower() not in MM_PER_UNIT:
        raise ScanError(f"the unit {units!r} is unknown", f"Use one of {', '.join(MM_PER_UNIT)}.", source)
    if scale is not None and not 1e-9 < scale < 1e9:
        raise ScanError(f"the scale is {scale}", "Give the millimetres in one unit of the scan.", source)
    return scale if units is None else MM_PER_UNIT[units.lower()]


def _plausible_scales(points: np.ndarray) -> tuple[float, ...]:
    """The metric units that make the scan between a face and a hall in size, likeliest first."""
    sample = np.sort(points[:: max(1, len(points) // 2000)].T, axis=1)
    n_strays = sample.shape[1] // 100
    extent = math.dist(sample[:, n_strays].tolist(), sample[:, -1 - n_strays].tolist())
    fitting = tuple(scale for scale in (1.0, 10.0, 1000.0) if _MIN_EXTENT_MM <= extent * scale <= _MAX_EXTENT_MM)
    return fitting or ((1000.0,) if extent < 1 else (1.0,))


def _position(position: ArrayLike | None, scale: float, name: str, source: str) -> np.ndarray | None:
    if position is None:
        return None
    array = np.asarray(position, dtype=np.float64)
    if array.shape != (3,) or not np.isfinite(array).all():
        raise ScanError(f"the {name} position is not three numbers", "Give it as X,Y,Z.", source)
    return array * scale
