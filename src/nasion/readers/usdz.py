"""USDZ, as iPhone scanning apps write it, through OpenUSD: the visible meshes and clouds of its stage."""

import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nasion.errors import ScanError
from nasion.readers.mesh import MAX_NODES, MAX_REFERENCES, NO_TRIANGLES, Part, assemble, stated_scale, triangulate
from nasion.readers.source import Geometry, Source, check_limit, check_size, damaged, library
from nasion.readers.zipped import open_archive

Sdf, Usd, UsdGeom = (library(f"pxr.{name}", "formats") for name in ("Sdf", "Usd", "UsdGeom"))

_LAYERS = (".usd", ".usda", ".usdc")


def parse(source: Source) -> Geometry:
    with open_archive(source.file) as archive:
        names = archive.namelist()
    # OpenUSD reads only from a path. The folder is its owner's alone.
    with tempfile.TemporaryDirectory() as folder:
        package = Path(folder) / "scan.usdz"
        source.file.seek(0)
        with package.open("wb") as copy:
            shutil.copyfileobj(source.file, copy)
        return _read(package, names)


def _read(package: Path, names: list[str]) -> Geometry:
    layers = {name: Sdf.Layer.FindOrOpen(f"{package}[{name}]") for name in names if name.lower().endswith(_LAYERS)}
    check_limit(sum(_n_references(layer, name, layers) for name, layer in layers.items()), MAX_REFERENCES, "references")
    stage = Usd.Stage.Open(str(package))
    return replace(assemble(list(_parts(stage))), scale=stated_scale(1000 * UsdGeom.GetStageMetersPerUnit(stage)))


def _n_references(layer: Any, name: str, layers: dict[str, Any]) -> int:
    """How often a layer draws in other parts of the scene. Any that lies outside the package is refused unopened."""
    prims = list(layer.rootPrims)
    n_references = len(layer.subLayerPaths)
    assets = {posixpath.join(posixpath.dirname(name), path) for path in layer.GetCompositionAssetDependencies() if path}
    is_whole = {posixpath.normpath(asset) for asset in assets} <= layers.keys()
    for prim in prims:
        arcs = prim.referenceList, prim.payloadList, prim.inheritPathList, prim.specializesList
        n_references += sum(len(arc.GetAddedOrExplicitItems()) for arc in arcs)
        is_whole &= not prim.HasInfo("clips")
        variants = (variant.primSpec for choice in prim.variantSets.values() for variant in choice.variantList)
        prims += [*prim.nameChildren, *variants]
        check_limit(len(prims), MAX_NODES, "nodes")
    if not is_whole:
        raise ScanError("the scene refers to another file, which is not followed", "Export it as a single file.")
    return n_references


def _parts(stage: Any) -> Iterator[Part]:
    time, n_points = Usd.TimeCode.EarliestTime(), 0
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        is_mesh, shape = prim.IsA(UsdGeom.Mesh), UsdGeom.PointBased(prim)
        if not (is_mesh or prim.IsA(UsdGeom.Points)) or not _is_drawn(shape, time):
            continue
        points = np.asarray(shape.GetPointsAttr().Get(time) or [], np.float32).reshape(-1, 3)
        check_size(n_points := n_points + len(points))
        # USD's matrices act on rows.
        to_scene = np.array(shape.ComputeLocalToWorldTransform(time)).T
        yield Part(points, _triangles(UsdGeom.Mesh(prim), time) if is_mesh else NO_TRIANGLES, to_scene)


def _is_drawn(shape: Any, time: Any) -> bool:
    return shape.ComputeVisibility(time) != "invisible" and shape.ComputePurpose() in ("default", "render")


def _triangles(mesh: Any, time: Any) -> np.ndarray:
    attributes = mesh.GetFaceVertexIndicesAttr(), mesh.GetFaceVertexCountsAttr()
    corners, counts = (np.array(attribute.Get(time) or [], np.int32) for attribute in attributes)
    if counts.sum() != len(corners) or (counts < 0).any():
        raise damaged("a mesh's faces do not match its corners")
    return triangulate(corners, np.cumsum(counts, dtype=np.int32) - counts, counts)
