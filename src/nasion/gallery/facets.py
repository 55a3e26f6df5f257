"""Recovering a coarse mesh from points that were interpolated over it, as galleries of format 1 stored it.

Taken for measurements, such points would pass for a fine scan. But they lie on flat facets with creases between them,
and the share of them that lie on the flat tells how large the triangles were.
"""

import numpy as np
from scipy.spatial import Delaunay, KDTree

from nasion.scan import Scan

# Half-width and half-height of the part of the face that is judged.
_OVAL_MM = (56.0, 72.0)
_MIN_POINTS = 1000
# Points were rounded to 0.02 mm, which scatters them by 0.006 mm about their facet.
_FLAT_MM = 0.009
_N_NEIGHBOURS_FOR_PLANE, _N_NEIGHBOURS_FOR_QUADRIC = 6, 16
# A smoothed scan is as flat from point to point, but has no creases: it lies closer than this to quadrics.
_CREASED_MM = 0.018
# The share of points on the flat, on regular and irregular meshes of these spacings. The coarsest is still accepted.
_FLAT_SHARES, _SPACINGS_MM = (0.1, 0.18, 0.25, 0.35, 0.44), (3.5, 4.9, 6.2, 8.4, 10.6)
# Vertices that are chosen to be at least this share of a spacing apart come out at about that spacing.
_SEPARATION = 0.8
# Seen from here, inside the head, the skin of the face is one layer.
_VIEWPOINT_MM = np.array([0.0, 0.0, -130.0])
# About 2 mm of skin, in the units of `_stereographic`.
_CELL = 0.009
_HIDDEN_MM = 5.0
_HOLE_MM = 2.5


def without_interpolation(surface: Scan) -> Scan:
    """A mesh as coarse as the one that `surface` was interpolated over, or `surface` itself if it shows no facets."""
    points = _outermost(surface.points.astype(np.float64))
    tree = KDTree(points)
    judged = points[np.hypot(*(points[:, :2] / _OVAL_MM).T) < 1][::3]
    if len(judged) < _MIN_POINTS:
        return surface
    flat_share = np.mean(_scatter_about_planes(tree, judged) < _FLAT_MM)
    if flat_share < _FLAT_SHARES[0] or np.median(_scatter_about_quadrics(tree, judged)) < _CREASED_MM:
        return surface
    spacing_mm = float(np.interp(flat_share, _FLAT_SHARES, _SPACINGS_MM))
    vertices = _corners(tree, _SEPARATION * spacing_mm)
    return Scan(vertices, _triangles(vertices, tree), units="mm", sensor=surface.sensor, source=surface.source)


def _stereographic(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 2) directions of points from the viewpoint, in a projection that keeps angles, and their distances."""
    rays = points - _VIEWPOINT_MM
    distances = np.linalg.norm(rays, axis=1)
    return rays[:, :2] / (distances + rays[:, 2])[:, None], distances


def _outermost(points: np.ndarray) -> np.ndarray:
    """Leave out what lies under the skin, such as the inside of a mouth (a z-buffer)."""
    directions, distances = _stereographic(points)
    cells = np.unique_inverse(np.floor(directions / _CELL) @ [1, 1 << 20]).inverse_indices
    furthest = np.zeros(len(points))
    np.maximum.at(furthest, cells, distances)
    return points[distances > furthest[cells] - _HIDDEN_MM]


def _patches(tree: KDTree, centres: np.ndarray, n_points: int) -> np.ndarray:
    """The points nearest to each centre, along their own principal axes: (n, n_points, 3), with the normal first."""
    patches = tree.data[tree.query(centres, n_points)[1]]
    patches -= patches.mean(axis=1, keepdims=True)
    return patches @ np.linalg.eigh(patches.mT @ patches).eigenvectors


def _scatter_about_planes(tree: KDTree, centres: np.ndarray) -> np.ndarray:
    heights = _patches(tree, centres, _N_NEIGHBOURS_FOR_PLANE)[..., 0]
    return np.linalg.norm(heights, axis=1) / np.sqrt(_N_NEIGHBOURS_FOR_PLANE - 3)


def _scatter_about_quadrics(tree: KDTree, centres: np.ndarray) -> np.ndarray:
    heights, u, v = np.moveaxis(_patches(tree, centres, _N_NEIGHBOURS_FOR_QUADRIC), -1, 0)
    basis = np.linalg.qr(np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=-1)).Q
    residuals = heights[..., None] - basis @ (basis.mT @ heights[..., None])
    return np.linalg.norm(residuals, axis=(1, 2)) / np.sqrt(_N_NEIGHBOURS_FOR_QUADRIC - 6)


def _corners(tree: KDTree, separation_mm: float) -> np.ndarray:
    """Non-maximum suppression on how sharply the surface bends, which it does most at the mesh's own vertices."""
    sharpness = np.abs(_patches(tree, tree.data, _N_NEIGHBOURS_FOR_QUADRIC)[:, 0, 0])
    is_free, chosen = np.ones(tree.n, bool), []
    for index in np.argsort(-sharpness).tolist():
        if is_free[index]:
            chosen.append(index)
            is_free[tree.query_ball_point(tree.data[index], separation_mm)] = False
    return tree.data[chosen]


def _triangles(vertices: np.ndarray, tree: KDTree) -> np.ndarray:
    """The Delaunay triangles of the vertices, but for those that span a hole."""
    triangles = Delaunay(_stereographic(vertices)[0]).simplices
    return triangles[tree.query(vertices[triangles].mean(axis=1))[0] < _HOLE_MM]
