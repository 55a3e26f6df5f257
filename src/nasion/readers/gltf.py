"""Meshes, through trimesh."""

import io

import numpy as np
import trimesh

from nasion.readers.source import Geometry, Source


def parse(source: Source) -> Geometry:
    kind = source.name.rsplit(".", 1)[-1].lower()
    mesh = trimesh.load_scene(io.BytesIO(source.data), kind, skip_materials=True).to_geometry()
    return Geometry(np.asarray(mesh.vertices), getattr(mesh, "faces", None))
