"""A scan thinned to an even cloud, with normals and the bumps and hollows at which a face might be recognised."""

from dataclasses import dataclass

import numpy as np

from nasion.geometry import neighbours
from nasion.geometry.mesh import cover_with_points
from nasion.geometry.voxels import voxel_means
from nasion.scan import Scan

SPACING_MM = 5.5
_NEAR_MM = 10.0
_SPARSE_NEAR_MM = 16.0
_FULL_SPARSE_NEIGHBOURS = 40
# However dense its neighbours, a cube with this many points is surface.
_FULL_COUNT = 5
# How far smoothing must move a point for it to count as a bump. The curve of a forehead moves it 0.8 mm.
_MIN_RELIEF_MM = 1.2


@dataclass(frozen=True, eq=False)
class Cloud:
    """One point for each cube of side `SPACING_MM` that the scan passes through.

    Attributes
    ----------
    points : (n, 3) float32
    weights : (n,) float32, small for a cube that holds only a spike or a corner of the surface
    normals : (n, 3) float32, pointing the way that the surface bulges; zero where there is no surface
    keypoints : (k,) int, the points where the surface bulges more than all around, strongest first
    fullness : the share of the cubes on the surface that hold a point: 1 unless the scan is sparse
    """

    points: np.ndarray
    weights: np.ndarray
    normals: np.ndarray
    keypoints: np.ndarray
    fullness: float = 1.0

    def part(self, kept: np.ndarray) -> "Cloud":
        """The points with these indices, without keypoints."""
        return Cloud(self.points.take(kept, axis=0), self.weights[kept], self.normals.take(kept, axis=0), kept[:0])


def thin(scan: Scan) -> Cloud:
    """Thin a scan. Neither the winding of its triangles nor the position of its sensor is needed."""
    return thin_points(cover_with_points(scan.points, scan.triangles, SPACING_MM / 2))


def thin_points(measured: np.ndarray) -> Cloud:
    """Thin (n, 3) points, in mm."""
    points, counts = voxel_means(measured, SPACING_MM)
    if len(points) == 0:
        return Cloud(points, np.empty(0, np.float32), points, np.empty(0, int))
    near = neighbours.within(points, points, _NEAR_MM)
    fullness = 1.0
    if np.count_nonzero(np.diff(near.starts) >= 10) < 300:
        near = neighbours.within(points, points, _SPARSE_NEAR_MM)
        fullness = min(len(near.indices) / len(points) / _FULL_SPARSE_NEIGHBOURS, 1.0)
    counts = counts.astype(np.float32)
    weights = np.minimum(counts / np.minimum(neighbours.greatest(counts, near) / 2, _FULL_COUNT), 1)
    normals = neighbours.plane_normals(points, weights, near)

    smoothed = points
    for _ in range(3):
        smoothed = neighbours.local_means(smoothed, weights, near)
    bulges = np.einsum("ij,ij->i", points - smoothed, normals)
    normals *= np.sign(bulges)[:, None]
    relief = np.abs(bulges) * (weights > 0.3)
    peaks = np.flatnonzero(relief == neighbours.greatest(relief, near))
    peaks = peaks[relief[peaks] > _MIN_RELIEF_MM]
    return Cloud(points, weights, normals, peaks[np.argsort(-relief[peaks])], fullness)
