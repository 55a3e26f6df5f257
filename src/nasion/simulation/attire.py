"""What a scan holds besides skin: hair, beard, clothes, hands, glasses and masks. All in the kit's frame."""

import numpy as np
from scipy.spatial import KDTree

from nasion.simulation.facekit import N_FACE_VERTICES, N_SKIN_VERTICES
from nasion.simulation.fields import field, ramp
from nasion.simulation.rendering import Mesh, joined, sheet
from nasion.simulation.rig import Rig
from nasion.simulation.takes import Take

# Among the usual 68 landmarks.
EYES = (slice(36, 42), slice(42, 48))
BROWS = (slice(17, 22), slice(22, 27))
MOUTH = slice(48, 60)
_BRIDGE, _NOSE_TIP = 27, 30

_BROW_HEIGHT_MM = 62.0
# Rings around the body, from the collar down: height, half the width and half the depth.
_TORSO_MM = np.array([[-112, 66, 64], [-132, 130, 78], [-160, 190, 86], [-205, 220, 102], [-340, 225, 122]])
_HAND_CURVATURE_MM = 110.0


def with_hair(rig: Rig, head: np.ndarray, take: Take, rng: np.random.Generator) -> np.ndarray:
    """The head's vertices, raised into a rough layer wherever hair grows."""
    skin = rig.kit.mean[:N_SKIN_VERTICES]
    x, y, z = skin.T  # The heights and depths below were read off the mean head.
    # Squashing y draws the features out into strands.
    strands, edge = field(rng, skin * [1, 0.35, 1], (2.5, 12), 2).T
    hairline = _BROW_HEIGHT_MM + take.hairline_mm + rng.normal(0, 0.15) * x + 4 * edge
    hairline += (55 - hairline) * ramp(z, 75, 40) - 110 * ramp(z, 0, -35)
    height_mm = take.hair_mm * ramp(y - hairline, -3, 40) ** 0.5
    height_mm += np.minimum(height_mm, 7) * 0.25 * strands
    if take.beard_mm:
        stubble = 1 + 0.25 * rng.standard_normal(len(skin))
        height_mm += take.beard_mm * _beard(x, y, z, reach_mm=rng.choice((0, 35, 90))) * stubble
    hairy = head.copy()
    hairy[:N_SKIN_VERTICES] += height_mm[:, None] * rig.outward[:N_SKIN_VERTICES]
    return hairy


def torso(rng: np.random.Generator) -> Mesh:
    """Shoulders and chest under folded cloth."""
    rings = np.linspace(0, len(_TORSO_MM) - 1, 25)[:, None]
    y, half_width, half_depth = (np.interp(rings, np.arange(len(_TORSO_MM)), column) for column in _TORSO_MM.T)
    around = np.linspace(-2.6, 2.6, 64)
    neckline = rng.uniform(0, 45) * np.maximum(np.cos(around), 0) ** 2
    build = rng.uniform(0.95, 1.15)
    grid = np.stack([half_width * np.sin(around), y - neckline, build * half_depth * np.cos(around) - 22], axis=2)
    cloth = sheet(grid)
    return cloth._replace(vertices=cloth.vertices + rng.uniform(1, 4) * field(rng, cloth.vertices, (6, 30), 3))


def occluder(kind: str, head: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> Mesh:
    """One of `OCCLUDERS`, fitted to a head and its (68, 3) landmarks."""
    face = head[:N_FACE_VERTICES]
    which = int(rng.integers(2))
    side = 2 * which - 1
    mirror = np.array([side, 1, 1])
    eye, mouth = landmarks[EYES[which]].mean(axis=0), landmarks[MOUTH].mean(axis=0)
    match kind:
        case "glasses":
            return _glasses(landmarks, rng)
        case "hair":
            return _locks(face, eye, side, rng)
        case "mask":
            return _mask(face, landmarks[_NOSE_TIP], rng)
        case "hand-mouth":
            return _hand(face, mouth - [0, 22, 0], facing=(0, -0.3, 1), wrist=(side, -0.35, 0), rng=rng)
        case "hand-eye":
            return _hand(
                face, eye + [16, 0, 0] * mirror, facing=(0.45 * side, 0, 1), wrist=(0.4 * side, -1, 0), rng=rng
            )
        case "hand-cheek":
            return _hand(face, mouth + [50, 5, -35] * mirror, facing=(side, -0.1, 0.6), wrist=(0, -1, 0), rng=rng)
    raise ValueError(f"there is no occluder {kind!r}")


def _beard(x: np.ndarray, y: np.ndarray, z: np.ndarray, *, reach_mm: float) -> np.ndarray:
    """From 0 to 1: a moustache, and a beard that reaches so far to each side."""
    off_the_lips = ramp(np.hypot(x / 27, (y + 35) / 11), 0.9, 1.3)
    moustache = ramp(np.abs(x), 34, 26) * ramp(y, -38, -30)
    beard = ramp(np.abs(x), reach_mm, reach_mm - 12) * ramp(y, -105, -85) * ramp(z, 20, 40)
    return np.maximum(moustache, beard) * off_the_lips * ramp(y, -12, -19)


def _glasses(landmarks: np.ndarray, rng: np.random.Generator) -> Mesh:
    bridge = landmarks[_BRIDGE] + [0, rng.uniform(-4, 2), rng.uniform(4, 9)]
    half_width, half_height, radius_mm = rng.uniform(23, 27), rng.uniform(14, 22), rng.uniform(1.2, 3)
    around = np.linspace(0, 2 * np.pi, 25)
    x = 8 + half_width * (1 + np.cos(around))
    rim = np.column_stack([x, half_height * np.sin(around) - 4, -(x**2) / 350])
    arm = rim[0] + np.linspace([0, 4, 0], [20, 4, -95], 5) + np.outer([0, 8, 8, 4, 0], [1, 0, 0])
    crossbar = np.linspace([0, 2, 0], [9, 0, 0], 3)
    paths = [bridge + path * [side, 1, 1] for path in (rim, arm, crossbar) for side in (-1, 1)]
    return joined([_tube(path, radius_mm) for path in paths])


def _mask(face: np.ndarray, nose_tip: np.ndarray, rng: np.random.Generator) -> Mesh:
    """A cup over nose and mouth, pushed back until it rests on the face. Some are pleated."""
    down, around = np.meshgrid(np.linspace(0, 1, 40), np.linspace(-1, 1, 41), indexing="ij")
    half_width_mm, top_mm = rng.uniform(55, 72), rng.uniform(2, 24)
    x = half_width_mm * around * (1 - 0.25 * down**2)
    y = (top_mm - rng.uniform(0, 16) * around**2) * (1 - down) - rng.uniform(80, 98) * down
    z = -rng.uniform(38, 68) * np.abs(around) ** rng.uniform(1.5, 2.6)
    z -= np.square(y + rng.uniform(5, 35)) / rng.uniform(110, 300)
    z += rng.choice([0, 1.5]) * np.sin(y / rng.uniform(2, 4))
    cup = sheet(nose_tip + np.stack([x, y, z], axis=2))
    gaps_mm, beneath = KDTree(cup.vertices[:, :2]).query(face[:, :2])
    poking_mm = (face[:, 2] - cup.vertices[beneath, 2])[(gaps_mm < 2) & (np.abs(face[:, 0] - nose_tip[0]) < 25)]
    cup.vertices[:, 2] += poking_mm.max() + rng.uniform(-1, 4)
    return cup


def _locks(face: np.ndarray, eye: np.ndarray, side: int, rng: np.random.Generator) -> Mesh:
    """Long hair that falls from a parting over one side of the face."""
    heights = eye[1] + np.linspace(85, -rng.uniform(20, 110), 10)
    locks = []
    for across_mm in np.arange(rng.uniform(-15, 15), 48, 6):
        x = eye[0] + side * (across_mm - 30 * ramp(heights - eye[1], 10, 100))
        beneath = (np.abs(face[:, 0] - x[:, None]) < 8) & (np.abs(face[:, 1] - heights[:, None]) < 14)
        hanging = np.maximum.accumulate(np.where(beneath, face[:, 2], 30).max(axis=1))
        locks.append(_tube(np.column_stack([x, heights, hanging + 2]) + rng.normal(0, 1.2, (10, 3)), rng.uniform(4, 7)))
    return joined(locks)


def _hand(
    face: np.ndarray,
    target: np.ndarray,
    *,
    facing: tuple[float, float, float],
    wrist: tuple[float, float, float],
    rng: np.random.Generator,
) -> Mesh:
    """A cupped hand whose fingers rest on the face at `target`, its arm leaving towards `wrist`."""
    across = np.cross(facing, wrist + rng.normal(0, 0.15, 3))
    axes = np.array([np.cross(across, facing), across, facing])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    target = target + rng.normal(0, 5, 3)

    def sag(along: np.ndarray, aside: np.ndarray) -> np.ndarray:
        return (np.minimum(along, 60) ** 2 + aside**2) / (2 * _HAND_CURVATURE_MM)

    along, aside, height = ((face - target) @ axes.T).T
    lift_mm = (height + sag(along, aside))[(np.abs(along - 25) < 65) & (np.abs(aside) < 34)].max()

    def limb(start: tuple[float, float], end: tuple[float, float], radius_mm: float) -> Mesh:
        along, aside = np.linspace(start, end, 10).T
        return _tube(target + np.column_stack([along, aside, lift_mm + 7 - sag(along, aside)]) @ axes, radius_mm)

    spread = rng.uniform(16, 21)
    fingers = [limb((-45 + 8 * i * i, spread * i), (55, 17 * i), 9) for i in (-1.5, -0.5, 0.5, 1.5)]
    palm = [limb((35, 15 * i), (135, 9 * i), 14) for i in (-1.5, -0.5, 0.5, 1.5)]
    return joined([*fingers, *palm, limb((25, 58), (110, 20), 11), limb((110, 0), (260, 0), 26)])


def _tube(path: np.ndarray, radius_mm: float) -> Mesh:
    """A tube with blunt ends around an (n, 3) path that never runs along (1, 1, 3)."""
    forward = np.gradient(path, axis=0)
    forward /= np.linalg.norm(forward, axis=1, keepdims=True)
    sideways = np.cross(forward, [1, 1, 3])
    sideways *= radius_mm / np.linalg.norm(sideways, axis=1, keepdims=True)
    around = np.linspace(0, 2 * np.pi, 11)[:, None]
    rings = sideways[:, None] * np.cos(around) + np.cross(forward, sideways)[:, None] * np.sin(around)
    centres = np.vstack([path[0] - 0.6 * radius_mm * forward[0], path, path[-1] + 0.6 * radius_mm * forward[-1]])
    return sheet(centres[:, None] + np.pad(rings, ((1, 1), (0, 0), (0, 0))))
