"""ICT-FaceKit, the statistical head model that simulated people are drawn from."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from nasion.errors import DatasetError

# Vertex numbers, from ICT-FaceKit's README. What follows the eyeballs (tear film, lashes) is not surface.
N_FACE_VERTICES = 9409
N_SKIN_VERTICES = 11248
FIRST_EYEBALL_VERTEX = 21451
N_VERTICES = 24591
NOSE_TIP = 4857
N_IDENTITY_MODES = 100
_MM_PER_UNIT = 10.0


@dataclass(frozen=True, eq=False)
class FaceKit:
    """A head is `mean` plus weighted `identity` and `expression` offsets: in mm, y up, facing +z.

    Attributes
    ----------
    mean : (N_VERTICES, 3) float32
    triangles : (m, 3) int32
    identity : (100, N_VERTICES, 3) float32, one standard deviation of each mode
    expression : (53, N_VERTICES, 3) float32, each shape at full strength
    expression_names : ARKit's name for each shape
    landmarks : (68,) int, the vertices of the usual 68 landmarks
    """

    mean: np.ndarray
    triangles: np.ndarray
    identity: np.ndarray
    expression: np.ndarray
    expression_names: tuple[str, ...]
    landmarks: np.ndarray

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a clone of ICT-FaceKit, or its `FaceXModel` folder. Raises DatasetError for anything else."""
        folder = Path(path) / "FaceXModel" if (Path(path) / "FaceXModel").is_dir() else Path(path)
        try:
            listing = json.loads((folder / "vertex_indices.json").read_bytes())
            neutral = folder / "generic_neutral_mesh.obj"
            mean = _vertices(neutral)
            identity = [_vertices(folder / f"identity{mode:03d}.obj") for mode in range(N_IDENTITY_MODES)]
            expression = [_vertices(folder / f"{name}.obj") for name in listing["expressions"]]
            return cls(
                mean=mean,
                triangles=_triangles(neutral),
                identity=np.stack(identity) - mean,
                expression=np.stack(expression) - mean,
                expression_names=tuple(listing["expressions"]),
                landmarks=np.array(listing["idx_to_landmark_verts"]),
            )
        except (OSError, ValueError, KeyError) as error:
            remedy = "Clone github.com/ICT-VGL/ICT-FaceKit and give its folder."
            raise DatasetError(f"this is not a whole copy of ICT-FaceKit ({error})", remedy, path) from None


def _vertices(path: Path) -> np.ndarray:
    with path.open() as file:
        lines = (line for line in file if line.startswith("v "))
        vertices = np.loadtxt(lines, dtype=np.float32, usecols=(1, 2, 3), max_rows=N_VERTICES)
    return vertices.reshape(N_VERTICES, 3) * np.float32(_MM_PER_UNIT)


def _triangles(path: Path) -> np.ndarray:
    lines = (line for line in path.read_text().splitlines() if line.startswith("f "))
    polygons = ([int(corner.split("/")[0]) - 1 for corner in line.split()[1:]] for line in lines)
    fans = [(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)]
    triangles = np.array(fans, dtype=np.int32)
    return triangles[triangles.max(axis=1) < N_VERTICES]
