"""The preparation of Lei et al. (section 3.1), for `--prepare paper`.

The paper cites its nose tip finder and gives no rule for spikes. We take the nose tip, and which way is up, from the
default preparation. The paper smooths a scanner's pixel grid; we use each point's neighbours, which every scan has.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import interpolate, ndimage

from nasion.face import NOSE_COL, NOSE_ROW, SHAPE, Face, pixel_positions
from nasion.geometry import neighbours
from nasion.geometry.filters import blur, fill_holes, local_mean, splat
from nasion.geometry.rigid import motion, move
from nasion.preparation.surface import even_points
from nasion.scan import Scan

CROP_RADIUS_MM = 80.0

_SPIKE_DEVIATIONS = 3.0
_MIN_NEIGHBOURS = 5
_GAUSSIAN_MM = 1.0
# A point this far behind another in its pixel is hidden, like the inside of a nostril.
_HIDDEN_MM = 3.0
# A cubic overshoots across a wide hole with a steep rim, such as an open mouth. It is held this near a smooth fill.
_MAX_BULGE_MM = 4.0
_MIN_RIM_PIXELS = 20
_SETTLED_DEG = 0.1
_MAX_TURNS = 20


def prepare_as_published(scan: Scan, face: Face, *, cropped: bool) -> Face:
    """Prepare `scan` again, given its default `face`. A scan that is `cropped` keeps its extent and its pose."""
    start = _provider_pose(face) if cropped else np.eye(4)
    surface = move(even_points(scan, face), start)
    spacing_mm = 1.2 if scan.triangles is not None else max(face.quality.spacing_mm, 1.2)
    points = _mean_filter(_remove_spikes(surface, spacing_mm), spacing_mm)
    depth, measured = _range_image(points, spacing_mm)
    depth = _gaussian_filter(_fill_bicubic(depth))
    if cropped:
        return _in_frame(face, start, depth, measured)
    cropped_points = _crop(_pixels(depth))
    pose = _principal_pose(cropped_points)
    depth, _ = _range_image(move(cropped_points, pose), 1.0)
    _, measured = _range_image(move(_crop(points), pose), spacing_mm)
    return _in_frame(face, pose, _fill_bicubic(depth), measured)


def _provider_pose(face: Face) -> np.ndarray:
    """The turn from the face's frame back to the scan's own axes, named so that the face looks along z with y up."""
    return motion(_nearest_axes(face.scan_to_face[:3, :3].T), np.zeros(3))


def _nearest_axes(axes: np.ndarray) -> np.ndarray:
    """The rotation whose x, y and z are those three orthogonal rows of `axes`, or their opposites, nearest to them."""
    z = axes[np.abs(axes[:, 2]).argmax()]
    y = axes[(np.abs(axes[:, 1]) - np.abs(axes @ z)).argmax()]
    y, z = y * math.copysign(1, y[1]), z * math.copysign(1, z[2])
    return np.array([np.cross(y, z), y, z])


def _remove_spikes(points: np.ndarray, spacing_mm: float) -> np.ndarray:
    """Drop the points with hardly a neighbour, or unusually far from their neighbours' mean."""
    near = neighbours.within(points, points, 2.5 * spacing_mm)
    strays = np.linalg.norm(points - neighbours.local_means(points, _ones(points), near), axis=1)
    is_usual = strays <= strays.mean() + _SPIKE_DEVIATIONS * strays.std()
    return points[is_usual & (np.diff(near.starts) > _MIN_NEIGHBOURS)]


def _mean_filter(points: np.ndarray, spacing_mm: float) -> np.ndarray:
    return neighbours.local_means(points, _ones(points), neighbours.within(points, points, 1.5 * spacing_mm))


def _range_image(points: np.ndarray, spacing_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """The depth of the front surface at every millimetre, NaN in its holes, and where it has none."""
    rows, cols, depths = NOSE_ROW - points[:, 1], NOSE_COL + points[:, 0], np.ascontiguousarray(points[:, 2])
    pixels = np.ravel_multi_index((np.rint(rows).astype(int), np.rint(cols).astype(int)), SHAPE, mode="clip")
    front = np.full(math.prod(SHAPE), -np.inf, np.float32)
    np.maximum.at(front, pixels, depths)
    # Closing the gaps between the front's points keeps a hidden layer from showing through them.
    front = ndimage.grey_closing(front.reshape(SHAPE), size=2 * round(spacing_mm) + 1)
    is_visible = (depths > front.take(pixels) - _HIDDEN_MM).astype(np.float32)
    sums, weights = (blur(image, 0.4 * spacing_mm) for image in splat(rows, cols, depths, is_visible, SHAPE))
    seen = weights * spacing_mm**2 > 0.2
    return np.divide(sums, weights, out=np.full(SHAPE, np.nan, np.float32), where=seen), seen


def _fill_bicubic(depth: np.ndarray) -> np.ndarray:
    """Fill the holes that have surface all around them with a cubic patchwork through their rims."""
    known = np.isfinite(depth)
    holes = ndimage.binary_fill_holes(known) & ~known
    # The pixels at a hole's very edge have points on one side only, and would start the cubic off at a wrong slope.
    rims = ndimage.binary_dilation(holes, iterations=4) & ~ndimage.binary_dilation(holes) & known
    if np.count_nonzero(rims) < _MIN_RIM_PIXELS:
        return depth
    patches = interpolate.griddata(np.argwhere(rims), depth[rims], np.argwhere(holes), method="cubic")
    filled, smooth = depth.copy(), fill_holes(depth)[holes]
    filled[holes] = np.clip(patches, smooth - _MAX_BULGE_MM, smooth + _MAX_BULGE_MM)
    return filled


def _gaussian_filter(depth: np.ndarray) -> np.ndarray:
    known = np.isfinite(depth)
    return np.where(known, local_mean(depth, known, _GAUSSIAN_MM), depth)


def _crop(points: np.ndarray) -> np.ndarray:
    return points[np.einsum("ij,ij->i", points, points) <= CROP_RADIUS_MM**2]


def _principal_pose(points: np.ndarray) -> np.ndarray:
    """Turn the face to its principal axes and sample it evenly again, until it stays put (Mian et al. 2007)."""
    pose = np.eye(4)
    for _ in range(_MAX_TURNS):
        even = _pixels(_range_image(move(points, pose), 1.0)[0])
        turn = _nearest_axes(np.linalg.eigh(np.cov(even.T))[1].T)
        pose = motion(turn, np.zeros(3)) @ pose
        if np.trace(turn) > 1 + 2 * math.cos(math.radians(_SETTLED_DEG)):
            break
    return pose


def _in_frame(face: Face, turn: np.ndarray, depth: np.ndarray, measured: np.ndarray) -> Face:
    """The default `face` with another range image, which is turned from its frame about the nose tip."""
    depth = fill_holes(depth)
    lift = depth[NOSE_ROW, NOSE_COL]
    change = motion(np.eye(3), np.array([0, 0, -lift])) @ turn
    return replace(
        face,
        depth=depth - lift,
        measured=measured,
        landmarks={name: move(point, change) for name, point in face.landmarks.items()} | {"nose_tip": np.zeros(3)},
        scan_to_face=change @ face.scan_to_face,
        preparation="paper",
    )


def _pixels(depth: np.ndarray) -> np.ndarray:
    known = np.isfinite(depth)
    return np.column_stack([image[known] for image in (*pixel_positions(), depth)])


def _ones(points: np.ndarray) -> np.ndarray:
    return np.ones(len(points), np.float32)
