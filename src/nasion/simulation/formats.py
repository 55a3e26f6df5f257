"""Simulated scans as the bytes of the files that sensors and face databases use."""

import gzip
import io
import json
import struct

import numpy as np

from nasion.runtime.jit import kernel
from nasion.simulation.rendering import Mesh
from nasion.simulation.sensors import Sensor

_ABS_FILLER = -999_999
_BNT_BACKGROUND = -1e9

_VRML = """#VRML V2.0 utf8
# Simulated by nasion
Transform {{ children [ Shape {{
  geometry IndexedFaceSet {{
    coord Coordinate {{ point [
{points}    ] }}
    texCoord TextureCoordinate {{ point [
{texture_points}    ] }}
    texCoordIndex [
{corners}    ]
    coordIndex [
{corners}    ]
}} }} ] }}
"""


def depth_png(depth: np.ndarray, sensor: Sensor) -> bytes:
    """A 16-bit image that counts the sensor's depth steps, with 0 for no reading."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(np.rint(np.nan_to_num(depth) / sensor.step_mm).astype(np.uint16)).save(file, "PNG")
    return file.getvalue()


def intrinsic_json(sensor: Sensor) -> bytes:
    """Open3D's camera file for `depth_png`: the matrix column by column, and the depth steps in a metre."""
    height, width = sensor.shape
    matrix = [sensor.focal_px, 0, 0, 0, sensor.focal_px, 0, *sensor.centre_px, 1]
    camera = {"width": width, "height": height, "intrinsic_matrix": matrix, "depth_scale": 1000 / sensor.step_mm}
    return f"{json.dumps(camera)}\n".encode()


def ply(mesh: Mesh) -> bytes:
    """A binary PLY mesh."""
    import trimesh

    return trimesh.exchange.ply.export_ply(trimesh.Trimesh(*mesh, process=False))


def vrml(mesh: Mesh) -> bytes:
    """A VRML 2 mesh with texture coordinates, as BU-3DFE has."""
    flat = mesh.vertices[:, :2]
    return _VRML.format(
        points=_lines("%.3f %.3f %.3f,\n", mesh.vertices),
        texture_points=_lines("%.4f %.4f,\n", (flat - flat.min(axis=0)) / np.ptp(flat, axis=0)),
        corners=_lines("%d, %d, %d, -1,\n", mesh.triangles),
    ).encode()


def bnt(points: np.ndarray, picture: str) -> bytes:
    """Bosphorus's binary grid for (rows, cols, 3) points: planes of x, y, z, u and v, bottom row first."""
    n_rows, n_cols = points.shape[:2]
    u, v = np.meshgrid(np.linspace(0, 1, n_cols), np.linspace(0, 1, n_rows))
    planes = np.array([*np.nan_to_num(points, nan=_BNT_BACKGROUND).transpose(2, 0, 1), u, v], dtype="<f8")
    name = picture.encode()
    header = struct.pack(f"<HHdH{len(name)}sI", n_rows, n_cols, _BNT_BACKGROUND, len(name), name, planes.size)
    return header + planes[:, ::-1].tobytes()


def abs_gz(points: np.ndarray) -> bytes:
    """FRGC's gzipped text grid for (rows, cols, 3) points: a line each of flags, x, y and z."""
    n_rows, n_cols = points.shape[:2]
    measured = np.isfinite(points[..., 2]).ravel()
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1, mtime=0) as file:
        file.write(f"{n_rows} rows\n{n_cols} columns\npixels (flag X Y Z):\n".encode())
        file.write(np.where(measured, b"1 ", b"0 ").tobytes() + b"\n")
        for plane in points.reshape(-1, 3).T:
            hundredths = np.where(measured, np.rint(plane * 100), 0).astype(np.int32)
            hundredths[~measured] = 100 * _ABS_FILLER
            file.writelines([_six_decimals(hundredths).data, b"\n"])
    return packed.getvalue()


def _lines(line: str, rows: np.ndarray) -> str:
    return (line * len(rows)) % tuple(rows.ravel().tolist())


@kernel
def _six_decimals(hundredths: np.ndarray) -> np.ndarray:
    """The text that "%f " gives for each number, written from the last character to the first."""
    text = np.empty(len("-99999999.000000 ") * len(hundredths), dtype=np.uint8)
    start = len(text)
    for value in hundredths[::-1]:
        start -= 5
        text[start : start + 4] = ord("0")
        text[start + 4] = ord(" ")
        rest, n_digits = abs(value), 0
        while rest > 0 or n_digits < 3:
            if n_digits == 2:
                start -= 1
                text[start] = ord(".")
            start -= 1
            text[start] = ord("0") + rest % 10
            rest, n_digits = rest // 10, n_digits + 1
        if value < 0:
            start -= 1
            text[start] = ord("-")
    return text[start:]
