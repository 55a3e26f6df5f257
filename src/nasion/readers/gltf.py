"""glTF 2, as `.gltf` or `.glb`: the meshes and clouds of its scene, placed by their nodes."""

import base64
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np

from nasion.errors import ScanError
from nasion.geometry.rigid import motion
from nasion.readers.mesh import MAX_NESTING, MAX_NODES, NO_TRIANGLES, Part, assemble
from nasion.readers.source import (
    MAX_FILE_BYTES,
    Geometry,
    ReadOptions,
    Source,
    bytes_left,
    check_limit,
    check_size,
    cut_short,
    damaged,
    library,
    read_array,
)

_Json = dict[str, Any]

_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_DRACO = "KHR_draco_mesh_compression"
_MESHOPT = {"EXT_meshopt_compression", "KHR_meshopt_compression"}


def parse(source: Source) -> Geometry:
    document, embedded = _chunks(source.file)
    if _MESHOPT.intersection(document.get("extensionsRequired", ())):
        raise ScanError("the mesh is compressed with meshopt", "Export it without compression, or with Draco.")
    buffers = [_buffer(buffer["uri"], source) if "uri" in buffer else embedded for buffer in document["buffers"]]
    placed = _placed_primitives(document)
    # Many nodes may draw one mesh, so a small file can describe a huge scene.
    sizes = [_size(primitive, document) for primitive, _ in placed]
    check_size(sum(n_points for n_points, _ in sizes), sum(n_triangles for _, n_triangles in sizes))
    return assemble([Part(*_mesh(primitive, document, buffers), to_scene) for primitive, to_scene in placed])


def companions(path: Path, options: ReadOptions) -> list[Path]:
    """The files that hold the buffers, but none outside the scan's own folder."""
    check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
    with path.open("rb") as file:
        uris = {buffer.get("uri", "data:") for buffer in _chunks(file)[0]["buffers"]}
    named = {path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")}
    return sorted(side for side in named if side.resolve().is_relative_to(path.parent.resolve()))


def _chunks(file: BinaryIO) -> tuple[_Json, bytes]:
    """The JSON document and, from a `.glb`, the buffer that follows it."""
    if not file.read(12).startswith(b"glTF"):
        file.seek(0)
        return json.load(file), b""
    return json.loads(_next_chunk(file)), _next_chunk(file) if bytes_left(file) else b""


def _next_chunk(file: BinaryIO) -> bytes:
    size, _kind = read_array(file, "<u4", 2).tolist()
    return read_array(file, "u1", size).tobytes()


def _buffer(uri: str, source: Source) -> bytes:
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    content = source.side_files.get(source.path.parent / unquote(uri))
    if content is None:
        raise ScanError(
            f"the scan refers to {uri[:100]!r}, which is not a file in its own folder", "Export it as a single .glb."
        )
    return content


def _placed_primitives(document: _Json) -> list[tuple[_Json, np.ndarray]]:
    """Each cloud or surface that the scene draws, with its 4 x 4 matrix."""
    if "scenes" in document:
        root = {"children": document["scenes"][document.get("scene", 0)].get("nodes", ())}
        nodes = list(islice(_descend(root, np.eye(4), document, 0), MAX_NODES + 1))
    else:
        nodes = [({"mesh": mesh}, np.eye(4)) for mesh in range(len(document["meshes"]))]
    meshes = [(document["meshes"][node["mesh"]]["primitives"], matrix) for node, matrix in nodes if "mesh" in node]
    check_limit(len(nodes) + sum(len(primitives) for primitives, _ in meshes), MAX_NODES, "nodes")
    return [
        (primitive, matrix)
        for primitives, matrix in meshes
        for primitive in primitives
        if primitive.get("mode", _TRIANGLES) in (_POINTS, _TRIANGLES, _STRIP, _FAN)
    ]


def _descend(node: _Json, parent: np.ndarray, document: _Json, depth: int) -> Iterator[tuple[_Json, np.ndarray]]:
    check_limit(depth, MAX_NESTING, "levels of nodes")
    to_scene = parent @ _placement(node)
    yield node, to_scene
    for child in node.get("children", ()):
        yield from _descend(document["nodes"][child], to_scene, document, depth + 1)


def _placement(node: _Json) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    x, y, z, w = map(float, node.get("rotation", (0, 0, 0, 1)))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    rotation = np.eye(3) + 2 * (w * cross + cross @ cross)
    return motion(rotation * node.get("scale", 1), node.get("translation", 0))


def _size(primitive: _Json, document: _Json) -> tuple[int, int]:
    """At most how many points and triangles a primitive has."""
    positions = primitive["attributes"]["POSITION"]
    n_points, n_corners = (
        abs(document["accessors"][i]["count"]) for i in (positions, primitive.get("indices", positions))
    )
    return n_points, n_corners // (3 if primitive.get("mode", _TRIANGLES) == _TRIANGLES else 1)


def _mesh(primitive: _Json, document: _Json, buffers: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    if _DRACO in document.get("extensionsRequired", ()) and _DRACO in primitive.get("extensions", ()):
        return _draco_mesh(primitive, document, buffers)
    points = _values(primitive["attributes"]["POSITION"], 3, document, buffers).astype(np.float32)
    mode = primitive.get("mode", _TRIANGLES)
    if mode == _POINTS:
        return points, NO_TRIANGLES
    corners = np.arange(len(points))
    if "indices" in primitive:
        corners = _values(primitive["indices"], 1, document, buffers)[:, 0]
    if mode == _TRIANGLES:
        return points, corners.reshape(-1, 3)
    first = corners[:-2] if mode == _STRIP else corners[:1].repeat(len(corners[2:]))
    return points, np.stack([first, corners[1:-1], corners[2:]], axis=1)


def _draco_mesh(primitive: _Json, document: _Json, buffers: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    draco = library("DracoPy", "formats")
    view = document["bufferViews"][primitive["extensions"][_DRACO]["bufferView"]]
    start = view.get("byteOffset", 0)
    try:
        mesh = draco.decode(buffers[view["buffer"]][start : start + view["byteLength"]])
    except draco.FileTypeException:
        raise damaged("the Draco mesh is damaged") from None
    triangles = mesh.faces if isinstance(mesh, draco.DracoMesh) else NO_TRIANGLES
    return np.asarray(mesh.points, np.float32), np.asarray(triangles, np.int32).reshape(-1, 3)


def _values(index: int, width: int, document: _Json, buffers: list[bytes]) -> np.ndarray:
    """The (n, width) numbers of an accessor."""
    accessor = document["accessors"][index]
    if "sparse" in accessor:
        raise ScanError("the mesh is stored in a sparse accessor", "Export it without sparse accessors.")
    view = document["bufferViews"][accessor["bufferView"]]
    dtype = np.dtype(_COMPONENTS[accessor["componentType"]])
    buffer, start = buffers[view["buffer"]], view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
    stride = view.get("byteStride") or width * dtype.itemsize
    end = start + (accessor["count"] - 1) * stride + width * dtype.itemsize
    if start < 0 or stride < 0 or end > len(buffer):
        raise cut_short()
    values = np.ndarray((accessor["count"], width), dtype, buffer, start, (stride, dtype.itemsize))
    return values / np.iinfo(dtype).max if accessor.get("normalized") else values
