"""3MF, through trimesh: the meshes that its build places."""

from dataclasses import replace

import numpy as np
import trimesh

from nasion.readers.mesh import MAX_REFERENCES, Part, assemble, stated_scale
from nasion.readers.source import Geometry, Source, check_limit, library
from nasion.readers.zipped import open_archive

_MM_PER_UNIT = {"micron": 0.001, "inch": 25.4, "foot": 304.8}


def parse(source: Source) -> Geometry:
    for name in ("lxml", "networkx"):
        library(name, "formats")
    with open_archive(source.file) as archive:
        n_references = sum(archive.read(member).count(b"objectid") for member in archive.infolist())
        check_limit(n_references, MAX_REFERENCES, "components")
    source.file.seek(0)
    scene = trimesh.load_scene(source.file, file_type="3mf", process=False)
    placed = [(scene.geometry[name], to_scene) for to_scene, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    parts = [Part(np.asarray(mesh.vertices), np.asarray(mesh.faces), to_scene) for mesh, to_scene in placed]
    return replace(assemble(parts), scale=stated_scale(_MM_PER_UNIT.get(scene.units or "", 1.0)))
