"""A scan as it was measured: points in millimetres, with whatever else the source knew."""

import copy
import math
from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from nasion.errors import ScanError
from nasion.scan.depth import MAX_COORDINATE, Camera, DepthImage, checked_step

Units = Literal["mm", "cm", "m", "in"]
MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}

MAX_POINTS = 20_000_000
# From corner to corner, half of a small face is larger than this.
_MIN_EXTENT_MM = 90.0
_MAX_EXTENT_MM = 30_000.0
# Fewer than this in a sample of 2,000 points are left out anyway, as strays.
_MIN_FILLERS = 15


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
    mirrored : bool
        The source shows the world as a mirror does, like Kinect v2 and selfie cameras. x is negated to undo that.
    source : str
        What to call the scan in messages.

    Attributes
    ----------
    points : (n, 3) float32, in mm, along the source's own axes
    triangles : (m, 3) int32 or None
    grid : (rows, cols) int32 or None
        Each pixel's index into `points`, or -1 where nothing was measured.
    depth : DepthImage or None
        The image and camera of a scan that came from one. `points` and `grid` are then made when they are first used.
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

    depth: DepthImage | None

    def __init__(
        self,
        points: ArrayLike,
        triangles: ArrayLike | None = None,
        *,
        units: Units | None = None,
        scale: float | None = None,
        sensor: ArrayLike | None = None,
        nose: ArrayLike | None = None,
        mirrored: bool = False,
        source: str = "<array>",
    ) -> None:
        self.source, self.depth = source, None
        given = _checked_points(points, source)
        flat = given.reshape(-1, 3)
        finite = _is_measured(flat)
        if not finite.any():
            raise nothing_measured(source)
        kept = flat if finite.all() else flat.compress(finite, axis=0)
        self.triangles = None if triangles is None else _renumbered(triangles, _new_indices(finite), source)
        grid = _new_indices(finite).reshape(given.shape[:2]) if given.ndim == 3 else None

        stated = _stated_scale(units, scale, source)
        self.scale_known = stated is not None
        self._place(_plausible_scales(kept) if stated is None else (stated,), sensor, nose, mirrored)
        self.points = np.ascontiguousarray(kept * np.float32(self.scale))
        self.grid = grid[:, ::-1].copy() if mirrored and grid is not None else grid
        if mirrored:
            self.points[:, 0] *= -1

    @classmethod
    def from_depth(
        cls,
        depth: ArrayLike,
        intrinsics: ArrayLike | Camera,
        *,
        depth_unit: float | None = None,
        distortion: ArrayLike = (),
        mirrored: bool = False,
        units: Units | None = None,
        scale: float | None = None,
        nose: ArrayLike | None = None,
        source: str = "<depth>",
    ) -> Self:
        """A scan from a depth camera's image, with x to the right, y down and z away from the camera.

        The image is copied, so its buffer may be used again. One in which nothing was measured gives a scan with no
        points, and does not end a loop over frames. The options not listed here are those of `Scan`.

        Parameters
        ----------
        depth : (rows, cols) int or float
            Distances along the camera's axis. 0, NaN and infinity mean that nothing was measured, as does 65535 in
            16 bits.
        intrinsics : (fx, fy, cx, cy) in pixels, or the (3, 3) camera matrix
        depth_unit : float, optional
            Millimetres in one step. By default 1 for integers, and inferred for floats.
        distortion : k1, k2, p1, p2, k3, k4, k5, k6 of OpenCV's lens model, or the first few of them

        Raises
        ------
        ScanError
            If `depth` is not such an image, or the intrinsics are not a camera's.
        """
        given = _checked_depth(depth, source)
        camera = intrinsics if isinstance(intrinsics, Camera) else Camera.of(intrinsics, distortion)
        steps = given.astype(np.uint16 if np.can_cast(given.dtype, np.uint16) else np.float32, order="C")
        image = DepthImage(steps, checked_step(1.0 if depth_unit is None else depth_unit), camera)

        scan = cls.__new__(cls)
        scan.source, scan.triangles = source, None
        stated = _stated_scale(units, scale, source)
        scan.scale_known = stated is not None or depth_unit is not None or given.dtype.kind != "f"
        scales = (stated or 1.0,) if scan.scale_known else _plausible_scales(image.unproject()[0])
        scan._place(scales, (0, 0, 0), nose, mirrored)
        scan.depth = replace(image.mirror() if mirrored else image, step_mm=image.step_mm * scan.scale)
        return scan

    def _place(
        self, scales: tuple[float, ...], sensor: ArrayLike | None, nose: ArrayLike | None, mirrored: bool
    ) -> None:
        self.scale, self.other_scales = scales[0], scales[1:]
        source_to_mm = np.array([-self.scale if mirrored else self.scale, self.scale, self.scale])
        self.sensor = _position(sensor, source_to_mm, "sensor", self.source)
        self.nose = _position(nose, source_to_mm, "nose", self.source)

    @cached_property
    def points(self) -> np.ndarray:
        return self._unprojected[0]

    @cached_property
    def grid(self) -> np.ndarray | None:
        return self._unprojected[1]

    @cached_property
    def _unprojected(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.depth is not None
        return self.depth.unproject()

    def __repr__(self) -> str:
        return f"<Scan {self.source}: {len(self.points):,} points>"

    def at_scale(self, scale: float) -> Self:
        """The same scan, read with `scale` millimetres to a unit of the source."""
        factor = scale / self.scale
        other = copy.copy(self)
        other.scale, other.other_scales = scale, ()
        other.points, other.grid = self.points * np.float32(factor), self.grid
        other.depth = None if self.depth is None else replace(self.depth, step_mm=self.depth.step_mm * factor)
        other.sensor = None if self.sensor is None else self.sensor * factor
        other.nose = None if self.nose is None else self.nose * factor
        return other


def nothing_measured(source: str) -> ScanError:
    return ScanError("the scan holds no measured point", "Capture or export it again.", source)


def _checked_depth(depth: ArrayLike, source: str) -> np.ndarray:
    remedy = "Give the camera's depths as a (rows, cols) array of 16-bit integers or of floats."
    try:
        array = np.asarray(depth)
    except ValueError:
        raise ScanError("the depths are not an array of numbers", remedy, source) from None
    if array.dtype.kind not in "fiu" or array.dtype.itemsize == 1:
        raise ScanError(f"the image holds {array.dtype} values, not depths", remedy, source)
    if array.ndim < 2 or math.prod(array.shape[2:]) != 1:
        raise ScanError(f"the depths have shape {array.shape}", remedy, source)
    if array.size > MAX_POINTS:
        raise ScanError(f"the image has more than {MAX_POINTS:,} pixels", "Crop or shrink it.", source)
    return array.reshape(array.shape[:2])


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
    if points.min(initial=0) > -MAX_COORDINATE and points.max(initial=0) < MAX_COORDINATE:
        return np.ones(len(points), bool)
    in_range = np.abs(points) < MAX_COORDINATE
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
    if not len(points):
        return (1.0,)
    sample = np.sort(_without_fillers(points[:: max(1, len(points) // 2000)]).T, axis=1)
    n_strays = sample.shape[1] // 100
    extent = math.dist(sample[:, n_strays].tolist(), sample[:, -1 - n_strays].tolist())
    fitting = tuple(scale for scale in (1.0, 10.0, 1000.0) if _MIN_EXTENT_MM <= extent * scale <= _MAX_EXTENT_MM)
    return fitting or ((1000.0,) if extent < 1 else (1.0,))


def _without_fillers(points: np.ndarray) -> np.ndarray:
    """Leave out a camera's stand-in for "not measured", such as a depth of 65.535 or 0: an extreme that many share."""
    is_filler = np.zeros(len(points), bool)
    for column in np.ascontiguousarray(points.T):
        for is_extreme in (column == column.min(), column == column.max()):
            if np.count_nonzero(is_extreme) > _MIN_FILLERS:
                is_filler |= is_extreme
    return points if np.count_nonzero(~is_filler) < _MIN_FILLERS else points[~is_filler]


def _position(position: ArrayLike | None, source_to_mm: np.ndarray, name: str, source: str) -> np.ndarray | None:
    if position is None:
        return None
    array = np.asarray(position, dtype=np.float64)
    if array.shape != (3,) or not np.isfinite(array).all():
        raise ScanError(f"the {name} position is not three numbers", "Give it as X,Y,Z.", source)
    return array * source_to_mm
