"""Cutting the outside of one head out of a cloud, given a guess at its pose."""

import math

import numpy as np

from nasion.geometry.rigid import move
from nasion.preparation.cloud import Cloud
from nasion.runtime.jit import kernel

HEAD_RADIUS_MM = 115.0
_CENTRE_Y_MM, _CENTRE_Z_MM = -5.0, -35.0
# A head is seen along a square of rays from a point this far behind its nose. A whole face meets nearly half of them.
_RAYS_FROM_MM, _RAYS_ACROSS = 100, 29
_MIN_RAYS_MET = int(0.42 * _RAYS_ACROSS**2)
_INSIDE_MM = 9.0


def head_at(cloud: Cloud, scan_to_face: np.ndarray) -> Cloud:
    """The points around a pose, less the nostrils, mouth and eye sockets, whose second layer would draw the fit in."""
    n_points = len(cloud.points)
    in_head, rays, radii = np.empty(n_points, bool), np.zeros(n_points, np.intp), np.empty(n_points, np.float32)
    outermost = np.zeros(1 + _RAYS_ACROSS**2, np.float32)
    _cast_rays(move(cloud.points, scan_to_face), cloud.weights, in_head, rays, radii, outermost)
    # Something that is not a whole face keeps its inside, which speaks against it.
    if np.count_nonzero(outermost) >= _MIN_RAYS_MET:
        in_head &= radii >= outermost[rays] - _INSIDE_MM
    return cloud.part(np.flatnonzero(in_head))


@kernel
def _cast_rays(
    points: np.ndarray,
    weights: np.ndarray,
    in_head: np.ndarray,
    rays: np.ndarray,
    radii: np.ndarray,
    outermost: np.ndarray,
) -> None:
    """Note whether each point is in the head, its ray (from 1, or 0 for none) and radius, and each ray's greatest."""
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2] + _RAYS_FROM_MM
        above, before = y - _CENTRE_Y_MM, points[i, 2] - _CENTRE_Z_MM
        in_head[i] = x * x + above * above + before * before < HEAD_RADIUS_MM * HEAD_RADIUS_MM
        radius = radii[i] = np.float32(math.sqrt(x * x + y * y + z * z))
        if in_head[i] and z > 0.6 * radius and weights[i] > 0.5:
            row, col = round((x / radius + 1) * (_RAYS_ACROSS // 2)), round((y / radius + 1) * (_RAYS_ACROSS // 2))
            ray = rays[i] = 1 + row * _RAYS_ACROSS + col
            outermost[ray] = max(outermost[ray], radius)
