"""A prepared face as files for other tools. Each holds only what was measured, in the face's frame."""

import json

import numpy as np
import trimesh

from nasion.face import NOSE_COL, NOSE_ROW, SHAPE, Face
from nasion.geometry.mesh import grid_triangles
from nasion.report.page import png_bytes

_STEP_MM = 0.01
_NOSE_VALUE = 30_000


def face_ply(face: Face) -> bytes:
    """A binary PLY mesh in mm, with a vertex for each measured pixel that has measured neighbours."""
    triangles = grid_triangles(SHAPE)
    mesh = trimesh.Trimesh(face.points.reshape(-1, 3), triangles[face.measured.take(triangles).all(1)], process=False)
    mesh.remove_unreferenced_vertices()
    return trimesh.exchange.ply.export_ply(mesh)


def face_png(face: Face) -> bytes:
    """An orthographic 16-bit range image, in which nearer is brighter and 0 was not measured."""
    values = np.clip(np.rint(face.depth / _STEP_MM) + _NOSE_VALUE, 1, np.iinfo(np.uint16).max)
    return png_bytes((values * face.measured).astype(np.uint16))


def face_json(face: Face) -> bytes:
    """The landmarks in the mesh and in the image, the motion from the scan, and how to read the image."""
    facts = {
        "scan": face.source,
        "scan_to_face": face.scan_to_face.tolist(),
        "landmarks_mm": {name: point.round(2).tolist() for name, point in face.landmarks.items()},
        "landmarks_row_col": {
            name: np.round([NOSE_ROW - y, NOSE_COL + x], 2).tolist() for name, (x, y, _) in face.landmarks.items()
        },
        "png": {"intrinsics": "ortho:1", "depth_unit": _STEP_MM, "nose_tip_value": _NOSE_VALUE},
    }
    return f"{json.dumps(facts, indent=2)}\n".encode()


EXPORTS = {".ply": face_ply, ".png": face_png, ".json": face_json}
