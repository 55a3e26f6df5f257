"""Estimating and undoing a wrong scale or wrong intrinsics.

A wrong unit enlarges a scan, a wrong focal length stretches it across the line of sight, and a wrong principal point
shears it. All are linear strains. The morphable model can imitate them, but only by making an unlikely person, so a fit
that may also strain the scan tells how much of each there is. A child's face is enlarged in the same way.
"""

from dataclasses import dataclass

import numpy as np

from nasion.geometry.rigid import motion
from nasion.preparation.cloud import Cloud
from nasion.preparation.detection import Found, examine
from nasion.preparation.fit import best_strain
from nasion.scan import Scan

# Size, depth against the other two axes, width against height, and three shears, in the model's frame.
_STRAINS = np.array(
    [
        np.diag([1, 1, 1]),
        np.diag([-0.5, -0.5, 1]),
        np.diag([1, -1, 0]),
        [[0, 1, 0], [1, 0, 0], [0, 0, 0]],
        [[0, 0, 1], [0, 0, 0], [1, 0, 0]],
        [[0, 0, 0], [0, 0, 1], [0, 1, 0]],
    ]
)
# The mean and the deviation of the amounts that a fit asks for, on simulated adults whose scans have no fault. The last
# four deviations are widened by half, since real faces are less symmetric.
_USUAL_AMOUNTS = np.array([-0.048, -0.015, 0, 0, 0, 0])
_DEVIATIONS = np.array([0.029, 0.026, 0.02, 0.012, 0.016, 0.022])
# A face is left as it is within this Mahalanobis distance of the usual, as 99% of those adults are.
_USUAL_DISTANCE = 4.0
# As a share of the image's side. Real cameras stay within a tenth.
_MAX_OFF_CENTRE = 0.2
_SETTLED = 0.015
_MAX_ROUNDS = 3


@dataclass(frozen=True)
class Distortion:
    """How a scan shows a face, against the adult whom it is likeliest to show.

    Attributes
    ----------
    size : 1 for the size that a face of its shape usually has
    stretch : how many times more it is enlarged in one direction than in another: 1 or more
    is_off_centre : whether the camera's principal point gives reason to doubt its intrinsics
    """

    size: float
    stretch: float
    is_off_centre: bool


def undistort(scan: Scan, cloud: Cloud, face: Found) -> tuple[Found, Distortion]:
    """Fit the face again, without as much of its strain as cannot be the person's own.

    Unless that is none, the fit's `scan_to_model` is then affine and no longer rigid.
    """
    undone = np.zeros(len(_STRAINS))
    for _ in range(_MAX_ROUNDS):
        amounts = undone + best_strain(face.cloud, face.fit, _STRAINS) - _USUAL_AMOUNTS
        wanted = amounts * _share_to_undo(amounts)
        if np.abs(wanted - undone).max() < _SETTLED:
            break
        change = motion(_exponential(wanted) @ _exponential(-undone), np.zeros(3))
        if not (refitted := examine(cloud, change @ face.fit.scan_to_model, face.support)):
            break
        face, undone = refitted, wanted
    least, _, most = np.linalg.eigvalsh(np.tensordot(amounts, _STRAINS, 1))
    return face, Distortion(float(np.exp(-amounts[0])), float(np.exp(most - least)), is_off_centre(scan))


def is_off_centre(scan: Scan) -> bool:
    """Whether a depth image's principal point is far from its centre, as when the intrinsics are for another size."""
    if scan.depth is None:
        return False
    (n_rows, n_cols), camera = scan.depth.steps.shape, scan.depth.camera
    return max(abs(camera.cx / n_cols - 0.5), abs(camera.cy / n_rows - 0.5)) > _MAX_OFF_CENTRE


def _share_to_undo(amounts: np.ndarray) -> float:
    """Firm thresholding: nothing of a usual strain, all of one twice as large, and no jump between."""
    distance = float(np.linalg.norm(amounts / _DEVIATIONS))
    return min(2 * (1 - _USUAL_DISTANCE / distance), 1) if distance > _USUAL_DISTANCE else 0


def _exponential(amounts: np.ndarray) -> np.ndarray:
    """The (3, 3) map that these amounts of the strains make."""
    values, axes = np.linalg.eigh(np.tensordot(amounts, _STRAINS, 1))
    return (axes * np.exp(values)) @ axes.T
