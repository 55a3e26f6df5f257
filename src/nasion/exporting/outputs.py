"""What each kind of export makes of one scan. This runs on the workers, and touches no output file."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nasion.errors import NoFaceError
from nasion.exporting.augmentation import augmented
from nasion.exporting.images import face_images
from nasion.exporting.meshes import FaceMesh, face_mesh
from nasion.face import Face
from nasion.geometry.rigid import move
from nasion.scan import Scan
from nasion.simulation.takes import Take

_QUALITY = ("score", "coverage", "noise_mm", "ripple_mm", "blur_mm", "spacing_mm", "expression_mm")


@dataclass(frozen=True)
class Outputs:
    """One scan's part of an export.

    Attributes
    ----------
    rows : its cells in the manifest, beside the dataset's own
    files : their contents, by path within the export
    failures : the augmented copies that could not be made, by number
    """

    rows: list[dict[str, str]]
    files: dict[str, bytes] = field(default_factory=dict)
    failures: Mapping[int, NoFaceError] = field(default_factory=dict)


def images(face: Face, stem: str, *, size: int, n_copies: int, vary: tuple[str, ...], seed: int) -> Outputs:
    """An `.npz` of the face, and one of each augmented copy."""
    made: dict[int, tuple[Face, Take | None]] = {0: (face, None)}
    failures, mesh = {}, face_mesh(face) if n_copies else None
    for copy in range(1, n_copies + 1):
        assert mesh is not None
        try:
            made[copy] = augmented(face, mesh, vary=vary, seed=seed, name=f"{stem}#{copy}")
        except NoFaceError as error:
            failures[copy] = NoFaceError(*error.args)
    rows, files = [], {}
    for copy, (one, take) in made.items():
        path, file = f"{stem}+{copy}.npz" if copy else f"{stem}.npz", io.BytesIO()
        np.savez(file, **face_images(one, size=size)._asdict())
        files[path] = file.getvalue()
        rows.append({"path": path, "copy": str(copy), "augmentation": _described(take), **quality_cells(one)})
    return Outputs(rows, files, failures)


def mesh(face: Face, stem: str, *, at_rest: bool) -> Outputs:
    """The registered face as a PLY mesh, and its landmarks."""
    found = face_mesh(face, at_rest=at_rest)
    return _surface(face, found, stem, _ply(found.vertices, found.triangles, found.measured))


def aligned(scan: Scan, face: Face, stem: str, *, mirrored: bool) -> Outputs:
    """Every point and triangle of the scan in the face's frame, and its landmarks."""
    found = face_mesh(face)
    points = move(scan.at_scale(face.scale).points, found.scan_to_face)
    # Undoing a mirror has turned each triangle inside out.
    triangles = scan.triangles[:, ::-1] if mirrored and scan.triangles is not None else scan.triangles
    return _surface(face, found, stem, _ply(points, triangles))


def quality_cells(face: Face) -> dict[str, str]:
    """How good the scan is, for the manifest."""
    return {f"quality_{name}": f"{getattr(face.quality, name):.3g}" for name in _QUALITY}


def _surface(face: Face, found: FaceMesh, stem: str, ply: bytes) -> Outputs:
    marks = zip(found.landmark_names, found.landmarks.astype(float).round(2).tolist(), strict=True)
    facts = {
        "landmarks_mm": dict(marks),
        "landmarks_measured": dict(zip(found.landmark_names, found.landmarks_measured.tolist(), strict=True)),
        "mm_per_scan_unit": face.scale,
        "scan_to_face": found.scan_to_face.tolist(),
    }
    row = {"path": f"{stem}.ply", "landmarks": f"{stem}.json", "units": "mm", **quality_cells(face)}
    return Outputs([row], {row["path"]: ply, row["landmarks"]: f"{json.dumps(facts)}\n".encode()})


def _ply(points: np.ndarray, triangles: np.ndarray | None, measured: np.ndarray | None = None) -> bytes:
    import trimesh

    flags: dict[str, Any] = {} if measured is None else {"measured": measured.astype(np.uint8)}
    if triangles is None:
        return trimesh.exchange.ply.export_ply(trimesh.PointCloud(points))
    return trimesh.exchange.ply.export_ply(trimesh.Trimesh(points, triangles, process=False, vertex_attributes=flags))


def _described(take: Take | None) -> str:
    if take is None or take.sensor is None:
        return ""
    pose = f"yaw {take.yaw_deg:.0f}, pitch {take.pitch_deg:.0f}, roll {take.roll_deg:.0f}"
    sensor = f"pixels {take.sensor.pixel_mm:.1f} mm, noise {take.sensor.noise_mm:.1f} mm"
    return "; ".join(filter(None, [pose, sensor, take.occluder]))
