"""The confidence that what lies under a fit is a face, out of 2.

Of simulated faces, half of them partly covered, 99% pass 1.2. Of wrong poses and other objects, 99% stay under 1.
"""

import math
from functools import cache

import numpy as np

from nasion.geometry.filters import median
from nasion.preparation.fit import Fit
from nasion.preparation.morphable_model import morphable_model
from nasion.runtime.jit import kernel

LIKELY, CERTAIN, CONVINCING = 1.15, 1.2, 1.35

# The votes' support for a pose. A simulated face has 300 from the front and 25 in profile; a shoulder has about 20.
AMPLE_SUPPORT = 60.0
# Up to this support, a fit gets no slack. Tuned on simulated depth cameras.
_STRICT_SUPPORT = 40.0


def is_promising(rough: Fit, support: float) -> bool:
    """Whether a rough fit is worth finishing."""
    return _agreement(rough, tolerance_mm=3.0 * _slack(support)) >= 1


def face_confidence(fine: Fit, support: float) -> float:
    """How well the points agree with a finished fit, less what speaks against it."""
    if len(fine.errors) == 0:
        return 0.0
    return _agreement(fine, tolerance_mm=1.5 * _slack(support)) - _doubt(fine, support)


def _slack(support: float) -> float:
    """A noisy face lies loosely about any fit, but nothing else gets so many votes."""
    return min(max(math.sqrt(support / _STRICT_SUPPORT), 1), 2.5)


def _doubt(fitted: Fit, support: float) -> float:
    """What gives away the things that agree with a face by chance."""
    # Enough modes can be bent to fit an ear, but only by making a very unlikely person.
    strangeness = np.sum(fitted.coefficients[~morphable_model().is_expression] ** 2) / 500
    # Folds of cloth can come close, but few keypoints vote for them.
    unpopularity = 0.15 * max(math.log(AMPLE_SUPPORT / support), 0)
    # A spout can pass for a nose, but not the pot for the rest.
    looseness = 0.3 * max(median(np.abs(fitted.errors)) / _slack(support) - 0.8, 0)
    return float(strangeness + unpopularity + looseness)


def _agreement(fitted: Fit, *, tolerance_mm: float) -> float:
    """The share of points that lie on the fitted surface over the middle of the face, plus that over the nose."""
    return sum(
        _share_close(fitted.matches, fitted.errors, fitted.weights, part, tolerance_mm, least_points)
        for part, least_points in _parts()
    )


@cache
def _parts() -> list[tuple[np.ndarray, int]]:
    """The vertices of the middle of the face and of the nose, and how many points a profile has on each."""
    flat = morphable_model().mean[:, :2]
    ellipses = (5, [52, 50], 110), (12, [20, 28], 30)
    return [(np.linalg.norm((flat - [0, y]) / radii, axis=1) < 1, least) for y, radii, least in ellipses]


@kernel
def _share_close(
    matches: np.ndarray, errors: np.ndarray, weights: np.ndarray, part: np.ndarray, tolerance_mm: float, least: int
) -> float:
    close = expected = 0.0
    for i in range(len(matches)):
        if part[matches[i]]:
            error = errors[i] / tolerance_mm
            close += weights[i] / (1 + error * error) ** 2
            # What lies well above a face may be hair or a hand, so it counts less against it.
            expected += weights[i] * (0.3 if error > 2.5 else 1)
    return close / max(expected, least)
