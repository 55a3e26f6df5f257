"""Triangle meshes, and the true depth image of one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nasion.jit import kernel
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
    nearness = np.zeros(sensor.shape, dtype=np.float32)
    _rasterise(sensor.project(mesh.vertices), 1 / mesh.vertices[:, 2], mesh.triangles, nearness)
    return 1 / np.where(nearness > 0, nearness, np.float32(np.nan))


@kernel
def _rasterise(pixels: np.ndarray, nearness: np.ndarray, triangles: np.ndarray, image: np.ndarray) -> None:
    """Keep the greatest inverse depth at each pixel. Unlike depth, it is linear across a projected triangle."""
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, ay, bx, by, cx, cy = pixels[a, 0], pixels[a, 1], pixels[b, 0], pixels[b, 1], pixels[c, 0], pixels[c, 1]
        left, right = max(0, int(np.ceil(min(ax, bx, cx)))), min(image.shape[1] - 1, int(max(ax, bx, cx)))
        top, bottom = max(0, int(np.ceil(min(ay, by, cy)))), min(image.shape[0] - 1, int(max(ay, by, cy)))
        per_area = 1 / ((bx - ax) * (cy - ay) - (cx - ax) * (by - ay))
        at_a, towards_b, towards_c = nearness[a], nearness[b] - nearness[a], nearness[c] - nearness[a]
        for row in range(top, bottom + 1):
            for col in range(left, right + 1):
                u = ((col - ax) * (cy - ay) - (cx - ax) * (row - ay)) * per_area
                v = ((bx - ax) * (row - ay) - (col - ax) * (by - ay)) * per_area
                inside = (u >= -1e-4) & (v >= -1e-4) & (u + v <= 1 + 1e-4)
                image[row, col] = max(image[row, col], at_a + u * towards_b + v * towards_c if inside else 0.0)
