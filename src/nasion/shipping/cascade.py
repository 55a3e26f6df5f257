"""Training the cascade of regressions that refines a rough fit."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from nasion.geometry.rigid import inverse, motion, move, rotation_about
from nasion.preparation.cascade import STAGES_MM, corrected, residual_features
from nasion.preparation.cloud import Cloud, thin
from nasion.preparation.detection import fit_roughly, guesses
from nasion.preparation.fit import Fit
from nasion.preparation.morphable_model import morphable_model
from nasion.runtime.parallel import each
from nasion.shipping.morphable_model import rigid_fields
from nasion.shipping.people import Sitting, sittings
from nasion.simulation.capturing import capture
from nasion.simulation.expressions import express
from nasion.simulation.facekit import N_FACE_VERTICES, NOSE_TIP, FaceKit
from nasion.simulation.people import neutral_head, population
from nasion.simulation.rig import rig_of

_N_PEOPLE = 2400
_CONDITIONS = ("expression", "any", "any", "any camera")
_RIDGE = 300.0
# A fit that is further off than this is lost, and would only drag the regression with it.
_MAX_TURN = 0.25


@dataclass(frozen=True, eq=False)
class _Example:
    cloud: Cloud
    rough: Fit
    true_pose: np.ndarray
    true_coefficients: np.ndarray

    def change_to_truth(self, fitted: Fit) -> np.ndarray:
        change = self.true_pose @ inverse(fitted.scan_to_model)
        turn = Rotation.from_matrix(change[:3, :3]).as_rotvec()
        return np.concatenate([turn, change[:3, 3], self.true_coefficients - fitted.coefficients], dtype=np.float32)


def learn_cascade(kit: FaceKit, seed: int) -> np.ndarray:
    """One ridge regression for each stage, from the residuals that the stages before it leave."""
    # The truth about a distorted scan is no rigid pose, which is all that a correction can give.
    planned = [
        one for one in sittings(population(_N_PEOPLE, seed=seed), _CONDITIONS) if all(one[1].faults.stretch == 1)
    ]
    examples = [one for one in each(partial(_example, kit), planned) if isinstance(one, _Example)]
    fits = [example.rough for example in examples]
    regressions = []
    for error_mm in STAGES_MM:
        seen = np.stack([residual_features(fitted, error_mm) for fitted in fits])
        wanted = np.stack([example.change_to_truth(fitted) for example, fitted in zip(examples, fits, strict=True)])
        seen[np.linalg.norm(wanted[:, :3], axis=1) > _MAX_TURN] = 0
        solver = np.linalg.inv(seen.T @ seen + _RIDGE * np.eye(seen.shape[1])).astype(np.float32) @ seen.T
        regressions.append(solver @ wanted)
        # Each example moves as if it had been left out, so that the next stage meets errors of a true size.
        leverage = np.einsum("ij,ji->i", seen, solver)[:, None]
        changes = (seen @ regressions[-1] - leverage * wanted) / (1 - leverage)
        fits = list(map(partial(corrected, morphable_model()), [one.cloud for one in examples], fits, changes))
    return np.stack(regressions)


def _example(kit: FaceKit, sitting: Sitting) -> _Example | None:
    """A scan with its rough fit from the first guess that is about right, if there is one."""
    truth = capture(kit, *sitting)
    cloud = thin(truth.scan)
    for pose, _ in guesses(cloud):
        if np.linalg.norm(move(truth.nose_tip, pose)) < 25:
            face_to_model, coefficients = _true_fit(kit, sitting)
            return _Example(*fit_roughly(cloud, pose), face_to_model @ truth.scan_to_face, coefficients)
    return None


def _true_fit(kit: FaceKit, sitting: Sitting) -> tuple[np.ndarray, np.ndarray]:
    """The motion from the simulator's face frame, and the coefficients, that best give the true vertices."""
    model, rig = morphable_model(), rig_of(kit)
    nearest, from_identity, from_expression = _projections(kit)
    neutral = neutral_head(rig, sitting[0])
    head = express(rig, neutral, *sitting)
    at_rest = model.mean + (neutral - rig.kit.mean)[nearest] + kit.mean[NOSE_TIP] - head[NOSE_TIP]
    pose = np.eye(4)
    for _ in range(3):
        amounts = from_identity @ (move(at_rest, pose) - model.mean).ravel()
        pose = inverse(motion(rotation_about(amounts[:3]), amounts[3:6])) @ pose
    coefficients = np.empty(len(model.is_expression))
    coefficients[~model.is_expression] = amounts[6:]
    coefficients[model.is_expression] = from_expression @ ((head - neutral)[nearest] @ pose[:3, :3].T).ravel()
    return pose, coefficients


@cache
def _projections(kit: FaceKit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The kit's vertex for each of the shape's, and least squares from offsets to pose, identity and expression."""
    model = morphable_model()
    nearest = KDTree(kit.mean[:N_FACE_VERTICES] - kit.mean[NOSE_TIP]).query(model.mean)[1]
    modes = np.moveaxis(model.modes, 2, 0)

    def projection(fields: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
        flat = fields.reshape(len(fields), -1).astype(np.float64)
        weighted = flat / np.repeat(model.tolerance, 3) ** 2
        return np.linalg.solve(weighted @ flat.T + np.diag(stiffness), weighted).astype(np.float32)

    identity = np.concatenate([rigid_fields(model.mean), modes[~model.is_expression]])
    expression = modes[model.is_expression]
    return (
        nearest,
        projection(identity, 20.0 * (np.arange(len(identity)) >= 6)),
        projection(expression, np.full(len(expression), 40.0)),
    )
