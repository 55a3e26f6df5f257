"""What to say to someone in front of a camera. It differs from a single scan's advice, since more frames will come."""

import numpy as np

from nasion.face import Advice, Face
from nasion.streams.tracking import Sighting

STEP_IN = Advice("step in front of the sensor", "step-in")
ALONE = Advice("one person at a time, please", "alone")
CLOSER = Advice("come closer", "closer")
TURN_LEFT = Advice("turn a little to the left", "turn-left")
TURN_RIGHT = Advice("turn a little to the right", "turn-right")
WAIT = Advice("keep facing the sensor, and turn your head a little", "wait")
DONE = Advice("that is enough, thank you", "done")

# The faults that coming closer cures. Much nearer than `_NEAR_MM` many cameras measure nothing, so frames are the cure.
_RANGE_FAULTS, _NEAR_MM = {"coarse", "noisy", "rippled", "blurred"}, 600.0
# The faults that the person can put right. The rest are for whoever set up the camera.
_OWN_FAULTS = {"closer", "turned", "tilted", "covered", "expression"}


def advice_on(face: Face, nose_tip_mm: np.ndarray) -> tuple[Advice, ...]:
    """The advice on a frame's face or a fused one, worst fault first, for a person whose nose tip is now here."""
    is_far = face.quality.yaw_deg is not None and np.linalg.norm(nose_tip_mm) > _NEAR_MM
    lines = (CLOSER if line.code in _RANGE_FAULTS else line for line in face.quality.advice)
    return tuple(line for line in dict.fromkeys(lines) if is_far or line is not CLOSER)


def corrections(face: Face, nose_tip_mm: np.ndarray) -> list[Advice]:
    """The lines of `advice_on` that the person can act on."""
    return [line for line in advice_on(face, nose_tip_mm) if line.code in _OWN_FAULTS]


def advice_on_refusal(sighting: Sighting) -> Advice:
    """What would make a face usable that was seen and refused."""
    assert sighting.refusal is not None
    code, worst = sighting.refusal.code, next(iter(sighting.advice), None)
    if code == "partial" and isinstance(worst, Advice):
        return worst
    if code in _RANGE_FAULTS and np.linalg.norm(sighting.nose_tip_mm) > _NEAR_MM:
        return CLOSER
    return Advice(sighting.refusal.cause, code)
