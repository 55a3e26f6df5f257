"""Finding every face in a scan: vote for poses, fit the deformable face at the best, and keep what looks like one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from nasion.geometry.rigid import inverse, move
from nasion.preparation.cloud import Cloud
from nasion.preparation.fit import FINE, ROUGH, Fit, fit
from nasion.preparation.shape import face_shape
from nasion.preparation.steering import steer
from nasion.preparation.voting import vote, vote_table

_MAX_KEYPOINTS = 20_000
_MAX_POSES = 256
_MAX_GUESSES = 12
# Two poses agree if they put these points of a face in nearly the same places.
_TRIPOD = np.array([[0, 0, 0], [-45, 30, -45], [45, 30, -45], [0, -60, -20]])
_AGREEMENT_MM = 18.0
_HEAD_CENTRE = np.array([0.0, -5.0, -35.0])
_HEAD_RADIUS_MM = 115.0
_HINT_MM = 40.0
_RAYS_FROM_MM = 100
_MIN_SHARE_INSIDE, _MIN_SHARE_OF_RAYS = 0.17, 0.42

# Support for a pose. A simulated face has 300 from the front and 25 in profile; a shoulder has about 20.
_MIN_SUPPORT, _MIN_SUPPORT_OF_ANOTHER, _AMPLE_SUPPORT, _OVERWHELMING_SUPPORT = 3.0, 35.0, 60.0, 130.0
# Likeness to a face, out of 2. Of simulated faces, half covered, 99% pass 1.2; of wrong poses, 99% stay under 1.
_WORTH_FITTING, _LIKELY, CERTAIN = 1.0, 1.15, 1.2


@dataclass(frozen=True, eq=False)
class Found:
    """A face in a scan: the `fit`, the part of the `cloud` around it, and its `likeness` to a face, out of 2."""

    fit: Fit
    cloud: Cloud
    likeness: float


def find_faces(cloud: Cloud, *, nose: np.ndarray | None = None) -> list[Found]:
    """All the faces that are certain, or else the likeliest one, or none. With `nose`, only the face near it."""
    found: list[Found] = []
    doubtful: list[Found] = []
    for pose, support in guesses(cloud, nose):
        if support < (_MIN_SUPPORT_OF_ANOTHER if found else _MIN_SUPPORT) or (found and nose is not None):
            break
        if any(_same_head(pose, other.fit.scan_to_shape) for other in found):
            continue
        if face := _examine(cloud, pose, support if nose is None else max(support, _AMPLE_SUPPORT)):
            is_new = not any(_same_head(face.fit.scan_to_shape, other.fit.scan_to_shape) for other in found)
            (found if face.likeness >= CERTAIN and is_new else doubtful).append(face)
    return found or sorted(doubtful, key=lambda face: face.likeness)[-1:]


def guesses(cloud: Cloud, nose: np.ndarray | None = None) -> Iterator[tuple[np.ndarray, float]]:
    """Motions from scan to face on which several keypoints agree, with their support, best first."""
    keypoints = cloud.keypoints
    if nose is not None:
        keypoints = keypoints[np.linalg.norm(cloud.points[keypoints] - nose, axis=1) < _HEAD_RADIUS_MM]
    poses, votes = vote(cloud, keypoints[:_MAX_KEYPOINTS], vote_table())
    best = np.argsort(-votes)[:_MAX_POSES]
    poses, strength = poses[best], (votes[best] / (1000 * cloud.fullness)) ** 2
    feet = (_TRIPOD - poses[:, None, :3, 3]) @ poses[:, :3, :3]
    if nose is not None:
        strength *= np.linalg.norm(feet[:, 0] - nose, axis=1) < _HINT_MM
    feet = feet.reshape(-1, _TRIPOD.size)
    squares = np.einsum("ij,ij->i", feet, feet)
    agree = squares[:, None] + squares - 2 * feet @ feet.T < len(_TRIPOD) * _AGREEMENT_MM**2
    for _ in range(_MAX_GUESSES):
        if not strength.any():
            return
        support = (agree @ strength + strength) * (strength > 0)
        leader = support.argmax()
        yield poses[leader], support[leader]
        strength = np.where(agree[leader], 0, strength)


def fit_roughly(cloud: Cloud, pose: np.ndarray) -> tuple[Cloud, Fit]:
    """The part of the cloud around a guessed pose, and a quick, stiff fit to it."""
    shape = face_shape()
    head = _outside(cloud.around(move(_HEAD_CENTRE, inverse(pose)), _HEAD_RADIUS_MM), pose)
    return head, fit(shape, head, pose, np.zeros(len(shape.is_expression)), ROUGH)


def _outside(head: Cloud, pose: np.ndarray) -> Cloud:
    """Drop the inside of a modelled head (mouth, eye sockets), whose second layer of points would draw the fit in."""
    x, y, z = move(head.points, pose).T
    z = z + _RAYS_FROM_MM
    radii = np.sqrt(x * x + y * y + z * z)
    in_front = (z > 0.6 * radii) & (head.weights > 0.5)
    rays = np.where(in_front, np.rint(14 * x / radii + 14) * 29 + np.rint(14 * y / radii + 14), 0).astype(int)
    outermost = np.zeros(29 * 29, np.float32)
    np.maximum.at(outermost, rays, radii)
    inside = in_front & (radii < outermost[rays] - 9)
    # A scan from one side has a few such points too, under the nose or behind a hand, and they are skin.
    is_modelled = inside.sum() > _MIN_SHARE_INSIDE * in_front.sum() and np.mean(outermost > 0) > _MIN_SHARE_OF_RAYS
    return head.part(~inside) if is_modelled else head


def _same_head(pose: np.ndarray, other: np.ndarray) -> bool:
    """Whether two poses put their heads in overlapping places."""
    middle = np.array([0.0, 0.0, -70.0])
    return bool(np.linalg.norm(move(middle, other @ inverse(pose)) - middle) < 110)


def _examine(cloud: Cloud, pose: np.ndarray, support: float) -> Found | None:
    """Fit the deformable face from this pose, and give up as soon as it is clear that this is no face."""
    # A noisy face lies loosely about any fit, but no other thing gets so many votes.
    slack = min(max(support / _OVERWHELMING_SUPPORT, 1), 2.5)
    head, rough = fit_roughly(cloud, pose)
    if _agreement(rough, tolerance_mm=3.0 * slack) < _WORTH_FITTING:
        return None
    steered = steer(face_shape(), head, rough)
    fine = fit(face_shape(), head, steered.scan_to_shape, steered.coefficients, FINE)
    likeness = _agreement(fine, tolerance_mm=1.5 * slack) - _doubt(fine, support, slack) if len(fine.errors) else 0
    return Found(fine, head, likeness) if likeness >= _LIKELY else None


def _doubt(fitted: Fit, support: float, slack: float) -> float:
    """What gives away the things that agree with a face by chance."""
    # Enough modes can be bent to fit an ear, but only by making a very unlikely person.
    strangeness = np.sum(fitted.coefficients[~face_shape().is_expression] ** 2) / 500
    # Folds of cloth can come close, but few keypoints vote for them.
    unpopularity = 0.15 * max(np.log(_AMPLE_SUPPORT / support), 0)
    # A spout can pass for a nose, but not the pot for the rest.
    looseness = 0.3 * max(np.median(np.abs(fitted.errors)) / slack - 0.8, 0)
    return float(strangeness + unpopularity + looseness)


def _agreement(fitted: Fit, *, tolerance_mm: float) -> float:
    """The share of points that lie on the fitted surface over the middle of the face, plus that over the nose."""
    errors = fitted.errors / tolerance_mm
    close = fitted.weights / (1 + errors * errors) ** 2
    # What lies well above a face may be hair or a hand, so it counts less against it.
    expected = fitted.weights * np.where(errors > 2.5, 0.3, 1)
    parts, least_points = _parts()
    over = parts[:, fitted.matches]
    return float(np.sum(over @ close / np.maximum(over @ expected, least_points)))


@cache
def _parts() -> tuple[np.ndarray, np.ndarray]:
    """The vertices of the middle of the face and of the nose, and how many points a profile has on each."""
    flat = face_shape().mean[:, :2]
    middle, nose = (np.linalg.norm((flat - [0, y]) / radii, axis=1) < 1 for y, radii in ((5, [52, 50]), (12, [20, 28])))
    return np.stack([middle, nose]).astype(np.float32), np.array([110, 30])
