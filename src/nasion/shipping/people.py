"""The simulated people that the shipped models learn from and are calibrated on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nasion.simulation.faults import Faults
from nasion.simulation.fields import stream
from nasion.simulation.people import Person, population
from nasion.simulation.sensors import Sensor, random_camera
from nasion.simulation.takes import Take, take_of

Sitting = tuple[Person, Take]

TRAINING_CONDITIONS = ("neutral", "expression", "expression", "any", "any", "any camera")
# Lookalikes must stay apart in each of these. In those that are "shared", a whole group is scanned with one fault.
CALIBRATION_CONDITIONS = (
    *("neutral", "expression", "any camera", "any"),
    *("shared camera", "shared cut", "shared smoothing", "shared distortion", "shared pattern"),
)


def varied_people(n_people: int, seed: int, group_size: int = 1) -> list[Person]:
    """A population in which some groups have smoother faces than others. Nobody knows how smooth real ones are."""
    return [
        replace(person, relief=stream("relief", person.group or person.seed).uniform(0.35, 1.15))
        for person in population(n_people, seed=seed, group_size=group_size)
    ]


def sittings(people: Sequence[Person], conditions: Sequence[str] = TRAINING_CONDITIONS) -> list[Sitting]:
    """One scan of each person in each of the conditions, person by person."""
    return [(person, varied_take(person, *take)) for person in people for take in enumerate(conditions)]


def varied_take(person: Person, index: int, condition: str) -> Take:
    """A take in one of the simulator's conditions, or in one of those above. "any" is widened."""
    if condition.startswith("shared"):
        return _shared_take(person, index, condition)
    take = take_of(person, index, condition.removesuffix(" camera"))
    rng = stream("harder", take.seed)
    if condition == "any camera":
        return replace(take, sensor=random_camera(rng))
    if condition != "any":
        return take
    if rng.random() < 0.08:
        take = replace(take, missing=rng.uniform(0.1, 0.4))
    if rng.random() < 0.08:
        return replace(take, sensor=_coarse(rng.uniform(2.5, 9)))
    if rng.random() < 0.15:
        return replace(take, faults=Faults(smoothing_mm=rng.uniform(1, 5)))
    if rng.random() < 0.15:
        return replace(take, faults=_miscalibrated(rng, 0.07))
    return take


def _shared_take(person: Person, index: int, condition: str) -> Take:
    group, take = person.group or 0, take_of(person, index, "neutral")
    rng = stream(condition, group)
    match condition.removeprefix("shared "):
        case "camera":
            return replace(take, sensor=random_camera(rng))
        case "cut":
            # The seed settles the pose and the line of the cut.
            return replace(take_of(Person(group), index, "neutral"), missing=0.25)
        case "smoothing":
            return replace(take, faults=Faults(smoothing_mm=rng.uniform(1.5, 6)))
        case "distortion":
            return replace(take, faults=_miscalibrated(rng, 0.25))
        case "pattern":
            pattern = Faults(pattern_mm=rng.uniform(0.3, 1.2), pattern_width_mm=rng.uniform(4, 14), pattern_seed=group)
            return replace(take, faults=pattern)
    raise ValueError(f"there is no condition {condition!r}")


def _miscalibrated(rng: np.random.Generator, most: float) -> Faults:
    """A focal length or a depth unit that is wrong by up to this share."""
    factor = float(np.exp(rng.uniform(-most, most)))
    return Faults(focal=factor) if rng.random() < 0.5 else Faults(scale=factor)


def _coarse(pixel_mm: float) -> Sensor:
    """Few points, but good ones, as in a simplified mesh."""
    return Sensor(pixel_mm=pixel_mm, noise_mm=0.1, ripple_mm=0.1, warp_mm=0.2, scale_error=0.002)
