"""Reading text formats, beside NumPy's text parsing and trimesh: `python benchmarks/reading.py`.

Our time runs from a path to a checked `Scan`. NumPy is given the bare numbers that the scan needs, already in
memory, and the faster of its two parsers counts. trimesh loads the file without processing it or its materials.
"""

import io
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import trimesh
from timing import Row, print_rows, seconds

import nasion

# Rows and columns of the range image: a cropped face, an FRGC frame and a clinical scanner's million points.
SHAPES = ((120, 160), (480, 640), (866, 1155))


def rows() -> Iterator[Row]:
    """Time every format at every size."""
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            for work, suffix, content, tables in _files(*shape):
                path = Path(folder) / f"scan{suffix}"
                path.write_text(content)
                if tables:
                    peer, theirs = "NumPy", sum(min(_best(_loadtxt, t), _best(_fromstring, t)) for t in tables)
                else:
                    peer, theirs = "trimesh", _best(_trimesh, path)
                yield Row(f"Read {work}", f"{shape[0] * shape[1]:,} points", _best(nasion.read, path), peer, theirs)


def _best(function: Callable[..., object], *arguments: object) -> float:
    return min(seconds(function, *arguments) for _ in range(3))


def _files(n_rows: int, n_cols: int) -> Iterator[tuple[str, str, str, list[str]]]:
    """One surface in each format: its name, suffix and content, and the tables of numbers for NumPy, if any."""
    y, x = np.mgrid[150 : -150 : n_rows * 1j, -200 : 200 : n_cols * 1j]
    grid = np.stack([x, y, 80 * np.exp(-(x**2 + y**2) / 8000) - 1500], axis=2)
    grid += np.random.default_rng(0).normal(0, 0.1, grid.shape)
    points = grid.reshape(-1, 3)
    corner = np.arange(len(points)).reshape(n_rows, n_cols)[:-1, :-1].reshape(-1, 1)
    triangles = (corner + np.array([0, n_cols, 1, 1, n_cols, n_cols + 1])).reshape(-1, 3)

    flags = (np.hypot(x, y) < 140).ravel()
    planes = _table(flags[None], "%d") + _table(np.where(flags, points.T, -999999), "%.6f")
    yield ".abs", ".abs", f"{n_rows} rows\n{n_cols} columns\npixels (flag X Y Z):\n{planes}", [planes]

    cloud, faces = _table(points, "%.6f"), _table(triangles, "%d %d %d -1")
    mesh = "IndexedFaceSet { coord Coordinate { point [\n" + cloud.replace("\n", ",\n") + "] } coordIndex [\n"
    yield ".wrl", ".wrl", "#VRML V2.0 utf8\nShape { geometry " + mesh + faces + "] } }\n", [cloud, faces]
    yield "a text cloud", ".xyz", cloud, [cloud]
    yield "OBJ", ".obj", _table(points, "v %.6f %.6f %.6f") + _table(triangles + 1, "f %d %d %d"), []

    header = (
        f"ply\nformat ascii 1.0\nelement vertex {len(points)}\nproperty float x\nproperty float y\nproperty float z\n"
        f"element face {len(triangles)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    yield "text PLY", ".ply", header + cloud + _table(triangles, "3 %d %d %d"), []


def _table(array: np.ndarray, number_format: str) -> str:
    text = io.StringIO()
    np.savetxt(text, array, number_format)
    return text.getvalue()


def _loadtxt(table: str) -> np.ndarray:
    return np.loadtxt(io.StringIO(table), dtype=_dtype(table))


def _fromstring(table: str) -> np.ndarray:
    return np.fromstring(table, dtype=_dtype(table), sep=" ")


def _dtype(table: str) -> type:
    return np.float64 if "." in table else np.int32


def _trimesh(path: Path) -> object:
    return trimesh.load(path, process=False, skip_materials=True)


if __name__ == "__main__":
    print_rows(rows())
