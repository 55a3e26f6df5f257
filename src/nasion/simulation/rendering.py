"""Triangle meshes, and the true depth image of one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nasion.geometry.mesh import rasterise
from nasion.simulation.sensors import Sensor


class Mesh(NamedTuple):
    """(n, 3) float32 vertices in mm and (m, 3) int32 triangles."""

    vertices: np.ndarray
    triangles: np.ndarray

    def part(self, keep: np.ndarray) -> "Mesh":
        """The triangles whose vertices are all marked in the (n,) `keep`, and no other vertex."""
        triangles = self.triangles[keep[self.triangles].all(axis=1)]
        used = np.bincount(triangles.ravel(), minlength=len(keep)) > 0
        return Mesh(self.vertices[used], (np.cumsum(used, dtype=np.int32) - 1)[triangles])


def joined(meshes: Sequence[Mesh]) -> Mesh:
    """Several meshes as one, their vertices in order."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    triangles = [mesh.triangles + np.int32(start) for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(triangles))


def sheet(grid: np.ndarray) -> Mesh:
    """The surface through a (rows, cols, 3) grid of points."""
    n_rows, n_cols = grid.shape[:2]
    corners = np.arange(n_rows * n_cols).reshape(n_rows, n_cols)[:-1, :-1].reshape(-1, 1)
    triangles = corners + np.array([0, n_cols, 1, 1, n_cols, n_cols + 1])
    return Mesh(grid.reshape(-1, 3).astype(np.float32), triangles.reshape(-1, 3).astype(np.int32))


def render(mesh: Mesh, sensor: Sensor) -> np.ndarray:
    """The float32 depth of the nearest surface at each pixel, or NaN. The mesh is in the camera frame."""
    # Unlike depth, its inverse is linear across a projected triangle.
    return 1 / rasterise(sensor.project(mesh.vertices), 1 / mesh.vertices[:, 2], mesh.triangles, sensor.shape)
