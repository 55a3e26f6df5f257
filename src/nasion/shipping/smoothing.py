"""Training the regression by which preparation measures blur."""

import math
from functools import partial

import numpy as np
from sklearn.linear_model import Ridge

from nasion.preparation.pipeline import run_stages
from nasion.preparation.rest import at_rest
from nasion.preparation.smoothing import POWER
from nasion.runtime.parallel import each
from nasion.shipping.people import TRAINING_CONDITIONS, Sitting, sittings, varied_people
from nasion.simulation.capturing import capture
from nasion.simulation.facekit import FaceKit

_N_PEOPLE = 600
_CONDITIONS = (*TRAINING_CONDITIONS, "shared smoothing")
_RIDGE = 200.0


def learn_blur(kit: FaceKit, seed: int) -> np.ndarray:
    """A weight for the height at each site, and then a constant."""
    results = each(partial(_example, kit), sittings(varied_people(_N_PEOPLE, seed, group_size=2), _CONDITIONS))
    heights, blurs_mm = zip(*(result for result in results if isinstance(result, tuple)), strict=True)
    regression = Ridge(_RIDGE).fit(np.array(heights, float), np.power(blurs_mm, POWER))
    return np.append(regression.coef_, regression.intercept_).astype(np.float32)


def _example(kit: FaceKit, sitting: Sitting) -> tuple[np.ndarray, float]:
    """The heights of a scan, and its true blur. A sensor's own blur spans five pixels at most."""
    _, take = sitting
    sensor_mm = min(take.sensor.blur_mm, 1.3 * take.sensor.pixel_mm) if take.sensor else 0
    return at_rest(run_stages(capture(kit, *sitting).scan).face).heights, math.hypot(
        take.faults.smoothing_mm, sensor_mm
    )
