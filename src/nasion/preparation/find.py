"""Finding every face in a scan: vote for poses, fit the deformable face at the best, and keep what looks like one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nasion.geometry.rigid import inverse, move
from nasion.preparation.cloud import Cloud
from nasion.preparation.fit import FINE, ROUGH, Fit, fit
from nasion.preparation.likeness import AMPLE_SUPPORT, CERTAIN, LIKELY, is_promising, likeness_of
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
_MIN_SUPPORT, _MIN_SUPPORT_OF_ANOTHER = 3.0, 35.0

# A head is seen along a square of rays from a point this far behind its nose. A whole face meets nearly half of them.
_RAYS_FROM_MM, _RAYS_ACROSS = 100, 29
_MIN_SHARE_OF_RAYS = 0.42
_INSIDE_MM = 9.0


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
        if face := _examine(cloud, pose, support if nose is None else max(support, AMPLE_SUPPORT)):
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
    """Drop the inside of a head (nostrils, mouth, eye sockets), whose second layer of points would draw the fit in."""
    x, y, z = move(head.points, pose).T
    z = z + _RAYS_FROM_MM
    radii = np.sqrt(x * x + y * y + z * z)
    in_front = (z > 0.6 * radii) & (head.weights > 0.5)
    rows, cols = (np.rint((part / radii + 1) * (_RAYS_ACROSS // 2)) for part in (x, y))
    rays = np.where(in_front, rows * _RAYS_ACROSS + cols, 0).astype(int)
    outermost = np.zeros(_RAYS_ACROSS**2, np.float32)
    np.maximum.at(outermost, rays, radii)
    # Something that is not a whole face keeps its inside, which speaks against it.
    if np.count_nonzero(outermost) <= _MIN_SHARE_OF_RAYS * len(outermost):
        return head
    return head.part(~in_front | (radii >= outermost[rays] - _INSIDE_MM))


def _same_head(pose: np.ndarray, other: np.ndarray) -> bool:
    """Whether two poses put their heads in overlapping places."""
    middle = np.array([0.0, 0.0, -70.0])
    return bool(np.linalg.norm(move(middle, other @ inverse(pose)) - middle) < 110)


def _examine(cloud: Cloud, pose: np.ndarray, support: float) -> Found | None:
    """Fit the deformable face from this pose, and give up as soon as it is clear that this is no face."""
    head, rough = fit_roughly(cloud, pose)
    if not is_promising(rough, support):
        return None
    steered = steer(face_shape(), head, rough)
    fine = fit(face_shape(), head, steered.scan_to_shape, steered.coefficients, FINE)
    likeness = likeness_of(fine, support)
    return Found(fine, head, likeness) if likeness >= LIKELY else None
