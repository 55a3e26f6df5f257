"""Depth images, and the pinhole cameras that turn their pixels into points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nasion.errors import ScanError
from nasion.runtime.jit import kernel

# Beyond this a coordinate is a filler for a missing point, like NaN.
MAX_COORDINATE = 1e12
# Cameras with 16 bits mark what is out of range with their largest value.
_SATURATED = np.iinfo(np.uint16).max
_WHOLE = (slice(None), slice(None))
_NEAREST_MM = 1e-3


@dataclass(frozen=True)
class Camera:
    """A pinhole camera, in pixels. The centre of the first pixel is (0, 0).

    Attributes
    ----------
    distortion : k1, k2, p1, p2, k3, k4, k5, k6 of OpenCV's rational lens model, or the first few of them
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        # A focal length below this is a fraction of the image, or in metres.
        if not (min(self.fx, self.fy) > 10 and math.isfinite(self.fx + self.fy + self.cx + self.cy)):
            raise bad_intrinsics(f"the focal lengths {self.fx:g} and {self.fy:g} or the centre are not in pixels")
        if any(self.distortion[8:]):
            raise ScanError("the lens model has more than eight terms", "Undistort the image, or export a point cloud.")

    @classmethod
    def of(cls, numbers: ArrayLike, distortion: ArrayLike = ()) -> Self:
        """The camera with this fx, fy, cx and cy, or with this matrix, which may be padded to 3 x 4 or 4 x 4."""
        try:
            given, terms = (np.asarray(each, float).ravel() for each in (numbers, distortion))
        except (TypeError, ValueError):
            raise bad_intrinsics("the intrinsics are not numbers") from None
        if len(given) in (9, 12, 16):
            matrix = given.reshape(-1, 3 if len(given) == 9 else 4)[:3, :3]
            # Open3D and Apple write it column by column, and most other people row by row.
            matrix = matrix.T if matrix[2, :2].any() else matrix
            if matrix[2].tolist() != [0, 0, 1]:
                raise bad_intrinsics("the matrix is not a camera's: its last row is not 0, 0, 1")
            given = matrix[[0, 1, 0, 1], [0, 1, 2, 2]]
        if len(given) != 4:
            raise bad_intrinsics("the intrinsics are neither four numbers nor a 3 x 3 matrix")
        fx, fy, cx, cy = given.tolist()
        return cls(fx, fy, cx, cy, tuple(terms.tolist()))

    def resized(self, factor: float) -> Self:
        """The camera of the same view with `factor` times as many pixels along each side."""
        cx, cy = ((centre + 0.5) * factor - 0.5 for centre in (self.cx, self.cy))
        return replace(self, fx=self.fx * factor, fy=self.fy * factor, cx=cx, cy=cy)


@dataclass(frozen=True, eq=False)
class DepthImage:
    """What a depth camera saw.

    Attributes
    ----------
    steps : (rows, cols) uint16 or float32
        Distances along the camera's axis. Nothing was measured where one is zero or less, not finite, or saturated.
    step_mm : millimetres in one step
    """

    steps: np.ndarray
    step_mm: float
    camera: Camera

    @property
    def limit(self) -> float:
        """The number of steps from which on a pixel holds no measurement."""
        return float(_SATURATED if self.steps.dtype == np.uint16 else MAX_COORDINATE / self.step_mm)

    def unproject(
        self, window: tuple[slice, slice] = _WHOLE, *, between_mm: tuple[float, float] = (0, math.inf)
    ) -> tuple[np.ndarray, np.ndarray]:
        """The measured pixels as (n, 3) float32 points, and each pixel's index into them or -1.

        The points are in mm: x to the right, y down and z away from the camera. They can be limited to a `window` of
        rows and columns, and to the depths `between_mm`.
        """
        steps = np.ascontiguousarray(self.steps[window])
        ray_x, ray_y = (rays[window] for rays in _rays(self.camera, self.steps.shape))
        least, limit = np.clip(np.divide(between_mm, self.step_mm), 0, self.limit).astype(np.float32)
        points, grid = np.empty((steps.size, 3), np.float32), np.empty(steps.shape, np.int32)
        return points[: _unproject(steps, np.float32(self.step_mm), least, limit, ray_x, ray_y, points, grid)], grid

    def points_around(self, centre: np.ndarray, reach_mm: float) -> np.ndarray:
        """The points within `reach_mm` of `centre` along each axis, and a few more. Other pixels are not read."""
        depths = max(centre[2] - reach_mm, _NEAREST_MM), max(centre[2] + reach_mm, _NEAREST_MM)
        return self.unproject(self._window(centre, reach_mm, depths), between_mm=depths)[0]

    def depths_towards(self, point: np.ndarray, reach_mm: float) -> np.ndarray:
        """The (n,) depths in mm that were measured along the rays that pass within about `reach_mm` of a point."""
        return self.unproject(self._window(point, reach_mm, [max(point[2], _NEAREST_MM)]))[0][:, 2]

    def _window(self, centre: np.ndarray, reach_mm: float, depths: Sequence[float]) -> tuple[slice, slice]:
        """The rows and columns that see a square about the x and y of `centre`, at any of these depths."""
        spans = []
        for middle, (lowest, highest) in zip(centre[1::-1], _ray_ranges(self.camera, self.steps.shape), strict=True):
            corners = [(middle + side) / depth for side in (-reach_mm, reach_mm) for depth in depths]
            seen = np.flatnonzero((highest >= min(corners)) & (lowest <= max(corners)))
            spans.append(slice(seen[0], seen[-1] + 1) if len(seen) else slice(0))
        return spans[0], spans[1]

    def shrunk(self, factor: int) -> Self:
        """A pixel for each square of `factor` by `factor`: its first measured depth in mm, or else infinity."""
        depths = np.full([-(-length // factor) for length in self.steps.shape], np.inf, np.float32)
        _shrink(self.steps, np.float32(self.step_mm), np.float32(self.limit), factor, depths)
        return replace(self, steps=depths, step_mm=1.0, camera=self.camera.resized(1 / factor))

    def mirror(self) -> Self:
        """The image flipped from left to right, whose points are these with x negated."""
        # Of the lens's terms only the fourth, p2, tells left from right.
        terms = tuple(-term if place == 3 else term for place, term in enumerate(self.camera.distortion))
        camera = replace(self.camera, cx=self.steps.shape[1] - 1 - self.camera.cx, distortion=terms)
        return replace(self, steps=self.steps[:, ::-1].copy(), camera=camera)


def bad_intrinsics(cause: str) -> ScanError:
    remedy = "Give the camera's intrinsics file, or its fx,fy,cx,cy in pixels, with --intrinsics."
    return ScanError(cause, remedy, code="intrinsics")


def checked_step(step_mm: float) -> float:
    if not 0 < step_mm < math.inf:
        remedy = "Give the millimetres in one step with --depth-unit."
        raise ScanError(f"the depth unit is {step_mm:g}", remedy, code="depth-unit")
    return step_mm


@lru_cache(maxsize=4)
def _rays(camera: Camera, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's x and y at a depth of 1. x is NaN where the lens model cannot be inverted."""
    rows, cols = np.indices(shape, np.float32, sparse=True)
    x, y = (cols - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    if any(camera.distortion):
        with np.errstate(all="ignore"):
            x, y = _undistorted(x, y, camera)
    return np.broadcast_to(x, shape), np.broadcast_to(y, shape)


@lru_cache(maxsize=4)
def _ray_ranges(camera: Camera, shape: tuple[int, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The least and the greatest y of the rays in each row, and then x of those in each column."""
    x, y = _rays(camera, shape)
    return [
        (np.fmin.reduce(rays, axis, initial=np.inf), np.fmax.reduce(rays, axis, initial=-np.inf))
        for rays, axis in ((y, 1), (x, 0))
    ]


def _undistorted(seen_x: np.ndarray, seen_y: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Invert the lens model by fixed-point iteration."""
    k1, k2, p1, p2, k3, k4, k5, k6 = (*camera.distortion, *[0.0] * 8)[:8]
    x, y = seen_x, seen_y
    for _ in range(30):
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        miss_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) - seen_x
        miss_y = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) - seen_y
        x, y = x - miss_x / radial, y - miss_y / radial
        is_close = (abs(miss_x) + abs(miss_y)) * camera.fx < 0.02
        if is_close.all():
            break
    return np.where(is_close, x, np.nan), y


@kernel
def _unproject(
    steps: np.ndarray,
    step_mm: np.float32,
    least: np.float32,
    limit: np.float32,
    ray_x: np.ndarray,
    ray_y: np.ndarray,
    points: np.ndarray,
    grid: np.ndarray,
) -> int:
    """Fill `grid` and the start of `points`, and return the number of points."""
    n_points = 0
    for row in range(steps.shape[0]):
        for col in range(steps.shape[1]):
            depth = np.float32(steps[row, col])
            z = depth * step_mm
            at = np.uint64(n_points)
            # Every pixel is written and only some are kept, since holes fall where no branch predictor expects them.
            points[at, 0], points[at, 1], points[at, 2] = ray_x[row, col] * z, ray_y[row, col] * z, z
            is_measured = (depth > least) & (depth < limit) & (ray_x[row, col] == ray_x[row, col])
            grid[row, col] = (n_points + 1) * is_measured - 1
            n_points += is_measured
    return n_points


@kernel
def _shrink(steps: np.ndarray, step_mm: np.float32, limit: np.float32, factor: int, depths: np.ndarray) -> None:
    for row in range(steps.shape[0] - 1, -1, -1):
        line = depths[row // factor]
        for first in range(factor - 1, -1, -1):
            source = steps[row, first::factor]
            for col in range(len(source)):
                depth = np.float32(source[col])
                line[col] = depth * step_mm if (depth > 0) & (depth < limit) else line[col]
