"""One simulated scan, from a person and a take to points and the truth about them."""

from dataclasses import dataclass

import numpy as np

from nasion.geometry.rigid import head_rotation, inverse, motion, move
from nasion.runtime.parallel import one_blas_thread
from nasion.scan import Scan
from nasion.simulation import attire
from nasion.simulation.expressions import express
from nasion.simulation.facekit import N_SKIN_VERTICES, NOSE_TIP, FaceKit
from nasion.simulation.fields import stream
from nasion.simulation.people import Person, neutral_head
from nasion.simulation.rendering import Mesh, joined, render
from nasion.simulation.rig import Rig, rig_of
from nasion.simulation.sensors import Sensor, measure
from nasion.simulation.takes import Take

# Negating y and z turns the camera frame into the face frame, and back.
FLIP = np.array([1, -1, -1], dtype=np.float32)
_KIT_NOSE_TIP = np.array([0, 4, 131], dtype=np.float32)
_NECK = np.array([0, -60, -5], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Capture:
    """A simulated scan and its truth, in mm in the camera frame: x right, y down, z away.

    Attributes
    ----------
    points : (rows, cols, 3) float32 with NaN where nothing was measured, or a mesh's (n, 3) vertices
    triangles : (m, 3) int32 for a mesh, or else None
    nose_tip : (3,)
    landmarks : (68, 3), seen or not
    scan_to_face : (4, 4), the motion that puts the nose tip at the origin and the head as ICT-FaceKit has it
    """

    points: np.ndarray
    triangles: np.ndarray | None
    nose_tip: np.ndarray
    landmarks: np.ndarray
    scan_to_face: np.ndarray

    @property
    def depth(self) -> np.ndarray:
        """The depth image. Its intrinsics are those of the take's sensor."""
        return self.points[..., 2]

    @property
    def mesh(self) -> Mesh:
        """The mesh, for a take with no sensor."""
        assert self.triangles is not None
        return Mesh(self.points, self.triangles)

    @property
    def on_face(self) -> np.ndarray:
        """Which of `points` lie in the oval from forehead to chin, in front of the ears."""
        x, y, z = np.moveaxis(move(self.points, self.scan_to_face), -1, 0)
        return (np.hypot(x / 78, y / 102) < 1) & (z > -90)

    @property
    def scan(self) -> Scan:
        """The scan as a reader would give it."""
        sensor = (0, 0, 0) if self.triangles is None else None
        return Scan(self.points, self.triangles, units="mm", sensor=sensor, source="<simulated>")


@one_blas_thread()
def capture(kit: FaceKit, person: Person, take: Take) -> Capture:
    """Scan a person. The result depends on the arguments alone, never on order or threads."""
    rig = rig_of(kit)
    head = express(rig, neutral_head(rig, person), person, take)
    head_to_scan = _placement(head[NOSE_TIP], take, stream("placement", person.seed, take.seed))
    scene = _scene(rig, head, head_to_scan, take, stream("attire", person.seed, take.seed))
    nose_tip, landmarks = move(head[NOSE_TIP], head_to_scan), move(head[rig.kit.landmarks], head_to_scan)
    scan_to_face = motion(np.eye(3), -head[NOSE_TIP]) @ inverse(head_to_scan)
    return _sensed(Capture(*scene, nose_tip, landmarks, scan_to_face), take, person.seed)


@one_blas_thread()
def capture_surface(skin: Mesh, face: np.ndarray, landmarks: np.ndarray, take: Take) -> Capture:
    """Scan a given surface in the take's pose, through its sensor and behind its occluder.

    The surface is in the face frame. So are (n, 3) points over the whole `face` and its (68, 3) `landmarks`, which
    an occluder is fitted to.
    """
    scene, rng = Mesh(skin.vertices + _KIT_NOSE_TIP, skin.triangles), stream("attire", 0, take.seed)
    if take.occluder:
        scene = joined([scene, attire.occluder(take.occluder, face + _KIT_NOSE_TIP, landmarks + _KIT_NOSE_TIP, rng)])
    head_to_scan = _placement(_KIT_NOSE_TIP, take, stream("placement", 0, take.seed))
    face_to_scan = head_to_scan @ motion(np.eye(3), _KIT_NOSE_TIP)
    truth = move(_KIT_NOSE_TIP, head_to_scan), move(landmarks, face_to_scan), inverse(face_to_scan)
    return _sensed(Capture(move(scene.vertices, head_to_scan), scene.triangles, *truth), take, 0)


def _sensed(true: Capture, take: Take, seed: int) -> Capture:
    """What the take's sensor makes of a scene's true mesh."""
    if take.sensor is None:
        return true
    scene, nose_tip, landmarks, scan_to_face = true.mesh, true.nose_tip, true.landmarks, true.scan_to_face
    rng = stream("sensor", seed, take.seed)
    depth = measure(take.sensor, _true_depth(scene, nose_tip, take.sensor, take.wall_mm, rng), rng)
    _punch_holes(depth, landmarks, take.sensor, take.occluder == "glasses", stream("holes", seed, take.seed))
    points = take.faults.rippled(take.sensor.unproject(take.faults.smoothed(depth, take.sensor.pixel_mm)), scan_to_face)
    scan = _stretched(Capture(points, None, nose_tip, landmarks, scan_to_face), take.faults.stretch)
    if take.missing:
        _cut_away(scan.points, scan.on_face, take.missing, stream("missing", take.seed))
    return scan


def _stretched(scan: Capture, stretch: np.ndarray) -> Capture:
    """The scan, and the truth about it, enlarged along each of the camera's axes."""
    points, nose_tip, landmarks = (part * stretch for part in (scan.points, scan.nose_tip, scan.landmarks))
    return Capture(points, None, nose_tip, landmarks, scan.scan_to_face / [*stretch, 1])


def _placement(nose_tip: np.ndarray, take: Take, rng: np.random.Generator) -> np.ndarray:
    """The motion from the kit's frame to the camera's, with the head near the middle of the view."""
    rotation = FLIP[:, None] * head_rotation(take.yaw_deg, take.pitch_deg, take.roll_deg)
    distance_mm = (take.sensor or Sensor()).distance_mm * rng.uniform(0.95, 1.05)
    position = np.array([rng.uniform(-15, 15), rng.uniform(-20, 10), distance_mm + 40])
    return motion(rotation, position - rotation @ (nose_tip - [0, 0, 70]))


def _scene(rig: Rig, head: np.ndarray, head_to_scan: np.ndarray, take: Take, rng: np.random.Generator) -> Mesh:
    """Everything that the sensor faces, in the camera frame."""
    # The shoulders follow the head's yaw part of the way, and neither its pitch nor its roll.
    shoulders = head_rotation(rng.uniform(0.4, 1) * take.yaw_deg, 0, 0)
    lag = head_rotation(take.yaw_deg, take.pitch_deg, take.roll_deg).T @ shoulders
    body_to_head = motion(lag, _NECK - lag @ _NECK)
    skin = attire.with_hair(rig, head, take, rng)
    skin += (1 - rig.turning[:, None]) * (move(skin, body_to_head) - skin)
    bust = Mesh(skin, rig.kit.triangles)
    torso = attire.torso(rng)
    parts = [bust if take.sensor else _outer_surface(bust), Mesh(move(torso.vertices, body_to_head), torso.triangles)]
    if take.occluder:
        parts.append(attire.occluder(take.occluder, head, head[rig.kit.landmarks], rng))
    scene = joined(parts)
    return Mesh(move(scene.vertices, head_to_scan), scene.triangles)


def _outer_surface(bust: Mesh) -> Mesh:
    """The skin, with those parts of the eyes and mouth that show from the front."""
    viewer = Sensor(pixel_mm=1.5)
    vertices = bust.vertices * FLIP + np.array([0, 0, viewer.distance_mm], dtype=np.float32)
    depth = render(Mesh(vertices, bust.triangles), viewer)
    cols, rows = np.rint(viewer.project(vertices[N_SKIN_VERTICES:])).astype(int).T
    showing = vertices[N_SKIN_VERTICES:, 2] < depth[rows, cols] + 2
    return bust.part(np.concatenate([np.ones(N_SKIN_VERTICES, dtype=bool), showing]))


def _true_depth(
    scene: Mesh, nose_tip: np.ndarray, sensor: Sensor, wall_mm: float | None, rng: np.random.Generator
) -> np.ndarray:
    stretch = rng.normal(1, sensor.scale_error, 3).astype(np.float32)
    depth = render(Mesh(scene.vertices * stretch + nose_tip * (1 - stretch), scene.triangles), sensor)
    lean_mm = rng.uniform(-40, 40)
    if wall_mm is None:
        return depth
    return np.fmin(depth, nose_tip[2] + wall_mm + np.linspace(-lean_mm, lean_mm, depth.shape[1]), dtype=np.float32)


def _punch_holes(
    depth: np.ndarray, landmarks: np.ndarray, sensor: Sensor, has_lenses: bool, rng: np.random.Generator
) -> None:
    """Lose ovals where little light comes back: at eyes and brows, behind lenses, and now and then anywhere."""
    pixels = sensor.project(landmarks)
    eyes, brows = ([pixels[part].mean(axis=0) for part in parts] for parts in (attire.EYES, attire.BROWS))
    holes = [(eye, rng.uniform(8, 22)) for eye in eyes if has_lenses and rng.random() < 0.6]
    for _ in range(rng.poisson(sensor.n_holes)):
        anywhere = pixels.mean(axis=0) + rng.normal(0, 40, 2) / sensor.pixel_mm
        holes.append((rng.choice([*eyes, *brows, anywhere, anywhere]), rng.uniform(2, 8)))
    rows, cols = (np.arange(length, dtype=np.float32) for length in depth.shape)
    for centre, radius_mm in holes:
        col, row = (centre + rng.normal(0, 3, 2) / sensor.pixel_mm).tolist()
        across = np.square((cols - col) * sensor.pixel_mm / (radius_mm * rng.uniform(1, 2)))
        down = np.square((rows - row) * sensor.pixel_mm / (radius_mm * rng.uniform(0.6, 1)))
        depth[across < 1 - down[:, None]] = np.nan


def _cut_away(points: np.ndarray, on_face: np.ndarray, share: float, rng: np.random.Generator) -> None:
    """Lose all that lies beyond a straight line, placed so that this is `share` of the face."""
    angle = rng.uniform(0, 2 * np.pi)
    beyond = points[..., 0] * np.cos(angle) + points[..., 1] * np.sin(angle)
    points[beyond > np.quantile(beyond[on_face], 1 - share)] = np.nan
