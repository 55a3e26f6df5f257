"""Finding every face in a scan: vote for poses, fit the morphable model at the best, and keep what fits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nasion.geometry.rigid import inverse, move
from nasion.preparation.cascade import refine_by_regression
from nasion.preparation.cloud import Cloud
from nasion.preparation.confidence import AMPLE_SUPPORT, CERTAIN, LIKELY, face_confidence, is_promising
from nasion.preparation.fit import FINE, ROUGH, Fit, fit
from nasion.preparation.head import HEAD_RADIUS_MM, head_at
from nasion.preparation.morphable_model import morphable_model
from nasion.preparation.voting import vote, vote_table

_MAX_KEYPOINTS = 20_000
_MAX_POSES = 256
_MAX_GUESSES = 12
# Two poses agree if they put these points of a face in nearly the same places.
_ANCHOR_POINTS = np.array([[0, 0, 0], [-45, 30, -45], [45, 30, -45], [0, -60, -20]])
_AGREEMENT_MM = 18.0
_MAX_SQUARES = len(_ANCHOR_POINTS) * _AGREEMENT_MM**2
_HINT_MM = 40.0
_HEAD_CENTRE = np.array([0.0, 0.0, -70.0])
_MIN_APART_MM = 110.0
MIN_SUPPORT, MIN_SUPPORT_OF_ANOTHER = 3.0, 35.0


@dataclass(frozen=True, eq=False)
class Found:
    """A face in a scan: the `fit`, the `cloud` around it, the votes' `support`, and the `confidence`, out of 2."""

    fit: Fit
    cloud: Cloud
    support: float
    confidence: float

    @cached_property
    def centre(self) -> np.ndarray:
        """The middle of the head, in the scan."""
        return head_centre(self.fit.scan_to_model)


def find_faces(cloud: Cloud, *, nose: np.ndarray | None = None) -> list[Found]:
    """All the faces that are certain, or else the likeliest one, or none. With `nose`, only the face near it."""
    found: list[Found] = []
    doubtful: list[Found] = []
    for pose, support in guesses(cloud, nose):
        if support < (MIN_SUPPORT_OF_ANOTHER if found else MIN_SUPPORT) or (found and nose is not None):
            break
        if not is_new(pose, found):
            continue
        if face := examine(cloud, pose, support if nose is None else max(support, AMPLE_SUPPORT)):
            (found if face.confidence >= CERTAIN and is_new(face.fit.scan_to_model, found) else doubtful).append(face)
    return found or sorted(doubtful, key=lambda face: face.confidence)[-1:]


def guesses(
    cloud: Cloud, nose: np.ndarray | None = None, *, within_mm: float = _HINT_MM
) -> list[tuple[np.ndarray, float]]:
    """Motions from scan to face on which several keypoints agree, with their support, best first.

    With `nose`, only those that put the nose tip `within_mm` of it.
    """
    keypoints = cloud.keypoints
    if nose is not None:
        keypoints = keypoints[np.linalg.norm(cloud.points[keypoints] - nose, axis=1) < HEAD_RADIUS_MM]
    poses, votes = vote(cloud, keypoints[:_MAX_KEYPOINTS], vote_table())
    best = np.argsort(-votes)[:_MAX_POSES]
    poses, strength = poses[best], (votes[best] / (1000 * cloud.fullness)) ** 2
    anchor_points = (_ANCHOR_POINTS - poses[:, None, :3, 3]) @ poses[:, :3, :3]
    if nose is not None:
        strength *= np.linalg.norm(anchor_points[:, 0] - nose, axis=1) < within_mm
    return [(poses[leader], support) for leader, support in _leaders(anchor_points, strength)]


def fit_roughly(cloud: Cloud, pose: np.ndarray) -> tuple[Cloud, Fit]:
    """The part of the cloud around a guessed pose, and a quick, stiff fit to it."""
    model = morphable_model()
    head = head_at(cloud, pose)
    return head, fit(model, head, pose, np.zeros(len(model.is_expression)), ROUGH)


def head_centre(pose: np.ndarray) -> np.ndarray:
    """Where in the scan a pose puts the middle of the head."""
    return move(_HEAD_CENTRE, inverse(pose))


def is_new(pose: np.ndarray, known: Sequence[Found]) -> bool:
    """Whether a pose puts its head clear of those of all the `known` faces."""
    return all(np.linalg.norm(head_centre(pose) - face.centre) >= _MIN_APART_MM for face in known)


def examine(cloud: Cloud, pose: np.ndarray, support: float) -> Found | None:
    """Fit the morphable model from this pose, and give up as soon as it is clear that this is no face."""
    head, rough = fit_roughly(cloud, pose)
    if not is_promising(rough, support):
        return None
    fine = refine_by_regression(morphable_model(), head, rough, then=FINE)
    confidence = face_confidence(fine, support)
    return Found(fine, head, support, confidence) if confidence >= LIKELY else None


def _leaders(anchor_points: np.ndarray, strength: np.ndarray) -> Iterator[tuple[int, float]]:
    """Non-maximum suppression: choose the best supported pose, retire those that agree with it, and so on."""
    places = anchor_points.reshape(-1, _ANCHOR_POINTS.size)
    products = places @ places.T
    agree = products.diagonal()[:, None] + products.diagonal() - 2 * products < _MAX_SQUARES
    # A pose's own strength counts twice.
    backing = agree + np.eye(len(places))
    for _ in range(_MAX_GUESSES):
        if not np.count_nonzero(strength):
            return
        supports = np.where(strength, backing @ strength, 0)
        leader = int(supports.argmax())
        yield leader, float(supports[leader])
        strength = np.where(agree[leader], 0, strength)
