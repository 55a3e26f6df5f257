"""The 3D morphable model (Blanz and Vetter 1999) that is fitted to every scan.

It is a grid of vertices over the face, with linear modes of identity and of expression.
"""

import math
from dataclasses import dataclass, fields
from functools import cache
from importlib import resources
from typing import Self

import numpy as np

from nasion.face import NOSE_COL, NOSE_ROW, SHAPE
from nasion.geometry.mesh import grid_triangles, rasterise
from nasion.runtime import archive
from nasion.runtime.jit import kernel

FILE_NAME = "morphable_model.npz"

GRID = (73, 57)
N_GRID_VERTICES = GRID[0] * GRID[1]

# The box around the mean face in which `MorphableModel.nearest` answers.
FIELD_CORNER_MM = np.array([-92.0, -112.0, -108.0])
FIELD_CELL_MM = 4.0
FIELD_SHAPE = (46, 56, 33)


@dataclass(frozen=True, eq=False)
class MorphableModel:
    """A face is `mean + modes @ coefficients`, with unit normal coefficients. The mean's nose tip is the origin.

    The vertices are the `GRID`, row by row from the forehead down, and then the `face.LANDMARKS`.

    Attributes
    ----------
    mean : (n, 3) float32, in mm
    modes : (n, 3, n_modes) float32, in mm, largest first
    is_expression : (n_modes,) bool
    is_action_unit : (n_modes,) bool
        The expression modes that are a muscle's pull: never negative, and mostly zero.
    tolerance : (n,) float32
        How far a real face may lie from the fitted one, relative to the cheeks.
    nearest : `FIELD_SHAPE` int16
        The mean's vertex nearest to each cell of space, or -1 far from the face.
    """

    mean: np.ndarray
    modes: np.ndarray
    is_expression: np.ndarray
    is_action_unit: np.ndarray
    tolerance: np.ndarray
    nearest: np.ndarray

    def vertices(self, coefficients: np.ndarray) -> np.ndarray:
        """The (n, 3) vertices of the face with these coefficients."""
        # A rough fit uses only the first few modes, and reading the rest would take most of the time.
        used = coefficients.reshape(self.modes.shape[2]).nonzero()[0]
        vertices = np.empty_like(self.mean)
        _deform(self.mean, self.modes, coefficients[: used[-1] + 1 if len(used) else 0].astype(np.float32), vertices)
        return vertices

    def surface(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its `vertices` and their `grid_normals`."""
        vertices = self.vertices(coefficients)
        return vertices, grid_normals(vertices)

    def to_bytes(self) -> bytes:
        """The model, for `from_bytes`, with its modes rounded to 16 bits."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        step = float(np.abs(self.modes).max()) / np.iinfo(np.int16).max
        return archive.pack({"step_mm": step}, arrays | {"modes": np.round(self.modes / step).astype(np.int16)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        header, arrays = archive.unpack(data)
        return cls(**arrays | {"modes": arrays["modes"] * np.float32(header["step_mm"])})


@cache
def morphable_model() -> MorphableModel:
    """The model that ships with nasion, distilled from ICT-FaceKit."""
    return MorphableModel.from_bytes((resources.files("nasion") / "data" / FILE_NAME).read_bytes())


def render_depth(vertices: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """The range image of vertices in a face's frame, or an image of their `values`: NaN outside the grid."""
    x, y, z = vertices[:N_GRID_VERTICES].T
    pixels = np.column_stack([NOSE_COL + x, NOSE_ROW - y])
    return rasterise(pixels, z if values is None else values, grid_triangles(GRID), SHAPE)


def grid_normals(vertices: np.ndarray) -> np.ndarray:
    """The outward unit normal at each grid vertex, (N_GRID_VERTICES, 3) float32: zero along the border."""
    normals = np.zeros((N_GRID_VERTICES, 3), np.float32)
    _grid_normals(vertices, normals)
    return normals


@kernel
def _deform(mean: np.ndarray, modes: np.ndarray, coefficients: np.ndarray, vertices: np.ndarray) -> None:
    for v in range(len(mean)):
        x, y, z = mean[v, 0], mean[v, 1], mean[v, 2]
        for mode in range(len(coefficients)):
            amount = coefficients[mode]
            x, y, z = x + amount * modes[v, 0, mode], y + amount * modes[v, 1, mode], z + amount * modes[v, 2, mode]
        vertices[v, 0], vertices[v, 1], vertices[v, 2] = x, y, z


@kernel
def _grid_normals(vertices: np.ndarray, normals: np.ndarray) -> None:
    n_rows, n_cols = GRID
    for row in range(1, n_rows - 1):
        for v in range(row * n_cols + 1, (row + 1) * n_cols - 1):
            left, right, up, down = vertices[v - 1], vertices[v + 1], vertices[v - n_cols], vertices[v + n_cols]
            ax, ay, az = right[0] - left[0], right[1] - left[1], right[2] - left[2]
            bx, by, bz = up[0] - down[0], up[1] - down[1], up[2] - down[2]
            x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
            scale = np.float32(1) / math.sqrt(x * x + y * y + z * z + np.float32(1e-9))
            normals[v, 0], normals[v, 1], normals[v, 2] = x * scale, y * scale, z * scale
