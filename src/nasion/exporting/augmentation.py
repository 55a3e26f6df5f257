"""Data augmentation: a user's face, scanned again by the simulator in another pose, sensor or cover."""

import hashlib
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from nasion.errors import NoFaceError, ScanError
from nasion.exporting.meshes import FaceMesh
from nasion.face import Face
from nasion.preparation import prepare
from nasion.simulation.capturing import capture_surface
from nasion.simulation.fields import stream
from nasion.simulation.rendering import Mesh, sheet
from nasion.simulation.sensors import Sensor, random_camera, random_sensor
from nasion.simulation.takes import OCCLUDERS, Take

VARIATIONS = ("pose", "sensor", "occlusion")

_POSE_SPREAD_DEG = (16.0, 10.0, 5.0)
_OCCLUDED_SHARE = 0.25
# A draw may hide too much of the face, or leave it looking the wrong size. It is then drawn again.
_N_DRAWS = 4


def augmented(face: Face, mesh: FaceMesh, *, vary: Collection[str], seed: int, name: str) -> tuple[Face, Take]:
    """Scan what was measured of a face again, and prepare that. The result depends on the arguments alone.

    Parameters
    ----------
    mesh : the face's own, on which hands, glasses and masks rest
    vary : some of `VARIATIONS`
    name : tells this copy from all others that have the same `seed`

    Raises
    ------
    NoFaceError
        If no draw leaves enough of the face.
    """
    skin: Mesh = sheet(face.points).part(face.measured.ravel())
    rng = stream("augmentation", seed, int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8]))
    for _ in range(_N_DRAWS):
        take = _random_take(rng, vary)
        scan = capture_surface(skin, mesh.vertices, mesh.landmarks, take).scan
        try:
            return replace(prepare(scan, preparation=face.preparation), source=face.source), take
        except ScanError:
            continue
    remedy = "The scan itself was exported. Vary less, or use a fuller scan."
    raise NoFaceError("too little of the face is left once it is augmented", remedy, face.source, "augmentation")


def _random_take(rng: np.random.Generator, vary: Collection[str]) -> Take:
    take = Take(seed=int(rng.integers(1 << 62)), sensor=Sensor(step_mm=0.01))
    if "pose" in vary:
        yaw, pitch, roll = (np.clip(rng.normal(size=3), -2.5, 2.5) * _POSE_SPREAD_DEG).tolist()
        take = replace(take, yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll)
    if "sensor" in vary:
        take = replace(take, sensor=(random_camera if rng.random() < 0.5 else random_sensor)(rng))
    # With nothing else to vary, a copy without a cover would be no different.
    if "occlusion" in vary and (rng.random() < _OCCLUDED_SHARE or len(vary) == 1):
        take = replace(take, occluder=str(rng.choice(OCCLUDERS)))
    return take
