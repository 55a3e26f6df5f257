"""Distilling ICT-FaceKit into the small morphable model that preparation fits to every scan."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from nasion.preparation.morphable_model import FIELD_CELL_MM, FIELD_CORNER_MM, FIELD_SHAPE, GRID, MorphableModel
from nasion.simulation.facekit import FIRST_EYEBALL_VERTEX, N_SKIN_VERTICES, NOSE_TIP, FaceKit

N_IDENTITY_MODES = 80
N_FREE_MOTION_MODES = 10

# The grid's vertices are where rays from this point inside the head meet the mean face.
_RAY_ORIGIN_MM = np.array([0.0, 0.0, -100.0])
# Among the usual 68 landmarks, those of `face.LANDMARKS`.
_LANDMARK_NUMBERS = [30, 27, 36, 39, 42, 45]
# A grid cannot follow a lid that slides over the eyeball, so the eyes are given a wide tolerance instead.
_LID_SHAPES = ("eyeLook", "eyeBlink", "eyeWide")


def distil(kit: FaceKit, rng: np.random.Generator) -> MorphableModel:
    """Resample the model's face on a grid, and reduce its variation to the modes that matter there."""
    head = kit.mean - kit.mean[NOSE_TIP]
    corners, shares = cast_rays(head, kit.triangles)
    landmarks = kit.landmarks[_LANDMARK_NUMBERS]

    def on_grid(values: np.ndarray) -> np.ndarray:
        vertices = np.einsum("...vcx,vc->...vx", values[..., corners, :], shares)
        return np.concatenate([vertices, values[..., landmarks, :]], axis=-2)

    mean = on_grid(head)
    tolerance = _tolerance(mean)
    # Real faces lie outside any 100 modes, so smooth random fields widen both sets.
    identity = np.concatenate([on_grid(kit.identity), 0.7 * _smooth_fields(mean, rng)])
    mobility = np.exp(-np.sum(((mean - [0, -45, -25]) / [60, 45, 80]) ** 2, axis=1, keepdims=True))
    units, asymmetries = map(on_grid, _expression_shapes(kit))
    free_motion = np.concatenate([asymmetries, 0.7 * mobility * _smooth_fields(mean, rng)])
    identity = _leading_modes(_without_rigid_motion(identity, mean, tolerance), tolerance, N_IDENTITY_MODES)
    free_motion = _leading_modes(free_motion, tolerance, N_FREE_MOTION_MODES)

    modes = np.concatenate([identity, free_motion, units])
    order = np.argsort(-np.linalg.norm((modes / tolerance[:, None]).reshape(len(modes), -1), axis=1))
    return MorphableModel(
        mean=mean.astype(np.float32),
        modes=np.ascontiguousarray(modes[order].transpose(1, 2, 0), np.float32),
        is_expression=order >= N_IDENTITY_MODES,
        is_action_unit=order >= N_IDENTITY_MODES + N_FREE_MOTION_MODES,
        tolerance=tolerance.astype(np.float32),
        nearest=_nearest_vertices(mean[: GRID[0] * GRID[1]]),
    )


def rigid_fields(vertices: np.ndarray) -> np.ndarray:
    """(6, n, 3): how the vertices move under a small turn about each axis, and then a shift along each."""
    turns = [np.cross(axis, vertices) for axis in np.eye(3)]
    return np.stack([*turns, *np.broadcast_to(np.eye(3)[:, None], (3, *vertices.shape))])


def cast_rays(head: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each grid vertex, the corners of the outermost triangle on its ray and its barycentric shares."""
    v, u = np.meshgrid(np.linspace(1, -1, GRID[0]), np.linspace(-1, 1, GRID[1]), indexing="ij")
    # Denser towards the middle, where the nose is, and narrower towards the chin and the hairline.
    azimuth = np.radians(68) * (0.72 * u + 0.28 * u**3) * np.sqrt(1 - np.where(v < 0, 0.6, 0.35) * v**2)
    elevation = np.radians(1.5 + 52 * v)
    rays = np.column_stack([azimuth.ravel(), elevation.ravel()])

    x, y, z = (head - _RAY_ORIGIN_MM).T
    angles = np.column_stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))])
    visible = (triangles < N_SKIN_VERTICES) | (triangles >= FIRST_EYEBALL_VERTEX)
    triangles = triangles[visible.all(axis=1) & (z[triangles] > 0).all(axis=1)]
    nearby = triangles[KDTree(angles[triangles].mean(axis=1)).query(rays, k=96)[1]]
    systems = np.concatenate([angles[nearby], np.ones((*nearby.shape, 1))], axis=-1)
    shares = np.einsum("vx,vtxc->vtc", np.column_stack([rays, np.ones(len(rays))]), np.linalg.pinv(systems))
    reach = np.linalg.norm(head - _RAY_ORIGIN_MM, axis=1)[nearby].mean(axis=-1)
    # A ray through the slit between the lips takes the triangle that it misses most narrowly.
    best = np.argmax(reach + 1000 * np.minimum(shares.min(axis=-1), 0), axis=1)
    chosen = np.arange(len(rays)), best
    return nearby[chosen], shares[chosen]


def _tolerance(mean: np.ndarray) -> np.ndarray:
    """How far, relative to the cheeks, a real face may lie from the fitted one at each vertex."""
    mirrored = np.column_stack([np.abs(mean[:, 0]), mean[:, 1]])

    def patch(centre: list[float], radii: list[float]) -> np.ndarray:
        return np.exp(-(np.sum(((mirrored - centre) / radii) ** 2, axis=1) ** 2))

    return 1 + 1.2 * patch([32, 31], [17, 8]) + 1.0 * patch([0, -39], [28, 10]) + 0.6 * patch([10, -11], [12, 5])


def _expression_shapes(kit: FaceKit) -> tuple[np.ndarray, np.ndarray]:
    """The action units, both sides together, and the differences between their sides, each at a typical strength."""
    shapes = dict(zip(kit.expression_names, kit.expression, strict=True))
    units, asymmetries = [], []
    for name, shape in shapes.items():
        if name.startswith(_LID_SHAPES) or name.endswith(("_R", "Right")):
            continue
        if name.endswith("_L"):
            other = shapes[name.removesuffix("_L") + "_R"]
            units.append(0.3 * (shape + other))
            asymmetries.append(0.05 * (shape - other))
        elif name.endswith("Left"):
            asymmetries.append(0.07 * (shape - shapes[name.removesuffix("Left") + "Right"]))
        else:
            units.append((0.1 if name in ("jawForward", "mouthClose") else 0.25) * shape)
    return np.stack(units), np.stack(asymmetries)


def _smooth_fields(mean: np.ndarray, rng: np.random.Generator, n_fields: int = 400) -> np.ndarray:
    """Random outward displacements whose variances add up to 1 mm² at each vertex."""
    fields = gaussian_filter(rng.normal(size=(n_fields, *GRID)), (0, 5, 5))
    fields = (fields + 0.7 * fields[:, :, ::-1]).reshape(n_fields, -1)
    fields /= np.linalg.norm(fields, axis=0)
    nearest = KDTree(mean[: fields.shape[1]]).query(mean)[1]
    outward = mean - _RAY_ORIGIN_MM
    return fields[:, nearest, None] * outward / np.linalg.norm(outward, axis=1, keepdims=True)


def _without_rigid_motion(modes: np.ndarray, mean: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """Leave to the pose what the pose can do, so that a fit has one answer. The steady middle of the face decides."""
    weights = np.exp(-np.sum(((mean - [0, 20, -25]) / [60, 60, 80]) ** 2, axis=1)) / tolerance
    rigid = rigid_fields(mean)
    weighted_rigid, weighted_modes = ((fields * weights[:, None]).reshape(len(fields), -1) for fields in (rigid, modes))
    amounts = np.linalg.lstsq(weighted_rigid.T, weighted_modes.T)[0]
    return modes - np.tensordot(amounts.T, rigid, axes=1)


def _leading_modes(fields: np.ndarray, tolerance: np.ndarray, n_modes: int) -> np.ndarray:
    """Principal components of the sum of `fields` with unit normal weights, each scaled to one deviation."""
    weighted = (fields / tolerance[:, None]).reshape(len(fields), -1)
    mixtures = np.linalg.eigh(weighted @ weighted.T).eigenvectors[:, ::-1][:, :n_modes]
    return np.tensordot(mixtures.T, fields, axes=1)


def _nearest_vertices(vertices: np.ndarray) -> np.ndarray:
    centres = FIELD_CORNER_MM + FIELD_CELL_MM * (np.moveaxis(np.indices(FIELD_SHAPE), 0, -1) + 0.5)
    distances, nearest = KDTree(vertices).query(centres, distance_upper_bound=25.0)
    return np.where(np.isfinite(distances), nearest, -1).astype(np.int16)
