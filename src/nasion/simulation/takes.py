"""What happens in one scan of a person, and random takes for named conditions."""

from dataclasses import dataclass, replace

import numpy as np

from nasion.simulation.faults import NO_FAULTS, Faults
from nasion.simulation.fields import stream
from nasion.simulation.people import Person
from nasion.simulation.sensors import LASER, SENSORS, Sensor, random_sensor

EMOTIONS = ("happy", "sad", "angry", "fear", "disgust", "surprise")
EXPRESSIONS = (*EMOTIONS, "puffed", "talking", "mixed")
OCCLUDERS = ("hand-mouth", "hand-eye", "hand-cheek", "glasses", "hair", "mask")
CONDITIONS = ("neutral", "expression", "turned", "camera", "occluded", "any")


@dataclass(frozen=True)
class Take:
    """One scan's circumstances. `seed` settles the rest, and stays in force when a field is replaced.

    Attributes
    ----------
    expression : "neutral", one of `EXPRESSIONS` or an action unit such as "jawOpen", at a `strength` from 0 to 1
    soft_tissue : whether the flesh bulges and folds too, which ICT-FaceKit's own shapes leave out
    yaw_deg, pitch_deg, roll_deg : positive to the viewer's right, downwards and anticlockwise
    sensor : with None, the result is the head's own mesh
    hair_mm, beard_mm : thickness, 0 for none
    hairline_mm : height above the brows. Below about 20 it is a fringe.
    wall_mm : how far behind the nose a wall stands, if one does
    occluder : one of `OCCLUDERS`, or None
    missing : the share of the face that the sensor loses, beyond a straight line at a random angle
    faults : what the software or the calibration then does to the sensor's image
    """

    seed: int = 0
    expression: str = "neutral"
    strength: float = 0.0
    shut_eyes: bool = False
    yaw_deg: float = 0.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0
    sensor: Sensor | None = LASER
    hair_mm: float = 8.0
    hairline_mm: float = 50.0
    beard_mm: float = 0.0
    wall_mm: float | None = None
    occluder: str | None = None
    missing: float = 0.0
    faults: Faults = NO_FAULTS
    soft_tissue: bool = True


def random_take(condition: str, seed: int) -> Take:
    """Draw a take for one of `CONDITIONS`. Give every scan its own `seed`.

    "neutral" is a roughly frontal laser scan. The next four each change one thing about it, and "any" mixes
    everything, through any sensor or none.
    """
    rng = stream("take", seed)
    take = _neutral(rng, seed)
    match condition:
        case "neutral":
            return take
        case "expression":
            return _expressive(take, rng)
        case "turned":
            return _turned(take, rng)
        case "camera":
            return replace(take, sensor=SENSORS["camera"])
        case "occluded":
            return _occluded(take, rng)
        case "any":
            for change, chance in ((_expressive, 0.55), (_turned, 0.2), (_occluded, 0.1)):
                take = change(take, rng) if rng.random() < chance else take
            wall_mm = rng.uniform(280, 900) if rng.random() < 0.1 else None
            return replace(take, sensor=random_sensor(rng) if rng.random() < 0.9 else None, wall_mm=wall_mm)
    raise ValueError(f"the condition {condition!r} is not one of {CONDITIONS}")


def take_of(person: Person, index: int, condition: str) -> Take:
    """The person's take number `index`, with a seed that no other scan has."""
    return random_take(condition, (person.seed << 16) + index)


def _neutral(rng: np.random.Generator, seed: int) -> Take:
    return Take(
        seed=seed,
        shut_eyes=rng.random() < 0.12,
        yaw_deg=rng.normal(0, 6),
        pitch_deg=rng.normal(0, 7),
        roll_deg=rng.normal(0, 4),
        hair_mm=rng.uniform(3, 20) if rng.random() < 0.9 else 0.0,
        hairline_mm=rng.uniform(30, 65) if rng.random() < 0.82 else rng.uniform(0, 25),
        beard_mm=rng.uniform(0.5, 4) if rng.random() < 0.1 else 0.0,
    )


def _expressive(take: Take, rng: np.random.Generator) -> Take:
    # Smiles are the commonest expression in real collections, and mixtures the most varied.
    expression = str(rng.choice((*EXPRESSIONS, "happy", "mixed")))
    return replace(take, expression=expression, strength=min(1.0, rng.uniform(0.25, 1.15)))


def _turned(take: Take, rng: np.random.Generator) -> Take:
    return replace(take, yaw_deg=float(rng.choice((-1, 1))) * rng.uniform(20, 60), pitch_deg=rng.normal(0, 10))


def _occluded(take: Take, rng: np.random.Generator) -> Take:
    return replace(take, occluder=str(rng.choice(OCCLUDERS)))
