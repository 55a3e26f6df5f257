"""Whole frames of a furnished room with people in it. Meshes are in mm in the camera frame: x right, y down, z away."""

from dataclasses import replace

import numpy as np

from nasion.geometry.rigid import head_rotation, move
from nasion.scan import Scan
from nasion.simulation.capturing import FLIP, capture
from nasion.simulation.facekit import FaceKit
from nasion.simulation.fields import field, image_field
from nasion.simulation.people import Person
from nasion.simulation.rendering import Mesh, joined, render, sheet
from nasion.simulation.sensors import Sensor, measure
from nasion.simulation.takes import Take

# 848 x 480 pixels, over 85 degrees.
WIDE_CAMERA = Sensor(
    pixel_mm=1.3, distance_mm=600, view_mm=(848 * 1.3, 480 * 1.3), noise_mm=0.4, ripple_mm=0.7, ripple_width_mm=6,
    blur_mm=1.5, step_mm=1, max_slant_deg=76, flying=0.2,
)  # fmt: skip
_PIVOT = np.array([0, 0, -90], np.float32)


def bust(kit: FaceKit, person: Person, take: Take) -> Mesh:
    """A person's head and chest in the face's frame, for `placed`."""
    captured = capture(kit, person, replace(take, sensor=None))
    return Mesh(move(captured.points, captured.scan_to_face), captured.mesh.triangles)


def placed(mesh: Mesh, nose: tuple[float, float, float], angles_deg: tuple[float, float, float] = (0, 0, 0)) -> Mesh:
    """A bust that faces the camera with its `nose` there, and is then turned on the spot by yaw, pitch and roll."""
    turned = (mesh.vertices - _PIVOT) @ head_rotation(*angles_deg).T + _PIVOT
    return Mesh((turned * FLIP + nose).astype(np.float32), mesh.triangles)


def furnished_room(rng: np.random.Generator, *, n_things: int = 12, wall_mm: float = 2400.0) -> Mesh:
    """A corner of two walls, and in front of it cupboards, plants and lumps, some of them as large as a head."""
    parts = [_box(rng.uniform(-800, 800, 3) * [1, 0, 0] + [0, 0, wall_mm + 3000], np.full(3, 3000.0), rng.normal(0, 9))]
    for number in range(n_things):
        centre = rng.uniform(0.5, 0.95) * wall_mm * np.array([rng.uniform(-0.85, 0.85), rng.uniform(-0.3, 0.5), 1])
        if number % 3 == 0:
            parts.append(_box(centre, rng.uniform(60, 250, 3), rng.uniform(0, 90)))
        else:
            parts.append(_lump(centre, rng) if number % 3 == 1 else _plant(centre, rng))
    return joined(parts)


def photograph(meshes: list[Mesh], rng: np.random.Generator, sensor: Sensor = WIDE_CAMERA) -> Scan:
    """A frame of these meshes. The sensor's errors grow with the square of the distance, as in triangulation."""
    depth = measure(replace(sensor, noise_mm=0, ripple_mm=0, step_mm=0.01), render(joined(meshes), sensor), rng)
    errors = sensor.noise_mm * rng.standard_normal(sensor.shape, dtype=np.float32)
    errors += sensor.ripple_mm * image_field(rng, sensor.shape, sensor.ripple_width_mm / sensor.pixel_mm)
    steps = np.nan_to_num((depth + errors * (depth / sensor.distance_mm) ** 2) / sensor.step_mm).round()
    intrinsics = sensor.focal_px, sensor.focal_px, *sensor.centre_px
    return Scan.from_depth(steps.astype(np.uint16), intrinsics, depth_unit=sensor.step_mm, source="<simulated>")


def _box(centre: np.ndarray, half_sides: np.ndarray, yaw_deg: float) -> Mesh:
    """Four rings of four corners, of which the first and last are shrunk to close it."""
    ring = np.array([[-1, 0, -1], [1, 0, -1], [1, 0, 1], [-1, 0, 1], [-1, 0, -1]])
    grid = np.stack([ring * width + [0, y, 0] for width, y in ((0, -1), (1, -1), (1, 1), (0, 1))])
    return sheet((grid * half_sides) @ head_rotation(yaw_deg, 0, 0).T + centre)


def _lump(centre: np.ndarray, rng: np.random.Generator) -> Mesh:
    """A cushion, a bag or a lamp."""
    down, around = np.meshgrid(np.linspace(0, np.pi, 30), np.linspace(0, 2 * np.pi, 60), indexing="ij")
    ball = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], axis=2)
    mesh = sheet(ball * rng.uniform(60, 170, 3) + centre)
    return mesh._replace(vertices=mesh.vertices + rng.uniform(0, 8) * field(rng, mesh.vertices, (15, 50), 3))


def _plant(centre: np.ndarray, rng: np.random.Generator) -> Mesh:
    leaves = centre + rng.normal(0, 90, (150, 1, 3)) + rng.normal(0, 28, (150, 3, 3))
    return Mesh(leaves.reshape(-1, 3).astype(np.float32), np.arange(450, dtype=np.int32).reshape(-1, 3))
