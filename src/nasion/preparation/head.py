"""Cutting the outside of one head out of a cloud, given a guess at its pose."""

import math

import numpy as np

from nasion.geometry.rigid import move
from nasion.jit import kernel
from nasion.preparation.cloud import Cloud

HEAD_RADIUS_MM = 115.0
_CENTRE_Y_MM, _CENTRE_Z_MM = -5.0, -35.0
# A head is seen along a square of rays from a point this far behind its nose. A whole face meets nearly half of them.
_RAYS_FROM_MM, _RAYS_ACROSS = 100, 29
_MIN_RAYS_MET = int(0.42 * _RAYS_ACROSS**2)
_INSIDE_MM = 9.0


def head_at(cloud: Cloud, scan_to_face: np.ndarray) -> Cloud:
    """The points around a pose, less the nostrils, mouth and eye sockets, whose second layer would draw the fit in."""
    n_points = len(cloud.points)
    rays, radii, kept = np.empty(n_points, np.int32), np.empty(n_points, np.float32), np.empty(n_points, np.intp)
    outermost = np.empty(_RAYS_ACROSS**2, np.float32)
    n = _keep_outside(move(cloud.points, scan_to_face), cloud.weights, rays, radii, outermost, kept)
    return cloud.part(kept[:n])


@kernel
def _keep_outside(
    points: np.ndarray,
    weights: np.ndarray,
    rays: np.ndarray,
    radii: np.ndarray,
    outermost: np.ndarray,
    kept: np.ndarray,
) -> int:
    """List the points to keep, and return their number."""
    outermost.fill(0)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2] + _RAYS_FROM_MM
        rays[i], radii[i] = -1, math.sqrt(x * x + y * y + z * z)
        if z > 0.6 * radii[i] and weights[i] > 0.5 and _is_in_head(points[i]):
            row, col = round((x / radii[i] + 1) * (_RAYS_ACROSS // 2)), round((y / radii[i] + 1) * (_RAYS_ACROSS // 2))
            rays[i] = row * _RAYS_ACROSS + col
            outermost[rays[i]] = max(outermost[rays[i]], radii[i])
    n_met = 0
    for radius in outermost:
        n_met += radius > 0
    # Something that is not a whole face keeps its inside, which speaks against it.
    is_whole = n_met >= _MIN_RAYS_MET
    n = 0
    for i in range(len(points)):
        is_inside = is_whole and rays[i] >= 0 and radii[i] < outermost[rays[i]] - _INSIDE_MM
        if _is_in_head(points[i]) and not is_inside:
            kept[n] = i
            n += 1
    return n


@kernel
def _is_in_head(point: np.ndarray) -> bool:
    return point[0] ** 2 + (point[1] - _CENTRE_Y_MM) ** 2 + (point[2] - _CENTRE_Z_MM) ** 2 < HEAD_RADIUS_MM**2
