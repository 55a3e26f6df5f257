"""The bundled samples as coarse meshes."""

import numpy as np

import nasion
from nasion.demo import SAMPLES
from nasion.geometry.mesh import grid_triangles


def coarse_mesh(sample, step):
    """The mesh through every `step`th pixel of a sample's rows and columns."""
    scan = nasion.read(SAMPLES / f"{sample}.png")
    grid = scan.grid[::step, ::step]
    points = np.where(grid[..., None] >= 0, scan.points[grid], np.nan).reshape(-1, 3)
    return nasion.Scan(points, grid_triangles(grid.shape), units="mm", source=f"{sample}.ply")
