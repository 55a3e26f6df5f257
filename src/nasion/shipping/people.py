"""The simulated people that the shipped models learn from and are calibrated on."""

from collections.abc import Sequence
from dataclasses import replace

from nasion.simulation.fields import stream
from nasion.simulation.people import Person
from nasion.simulation.sensors import SENSORS, Sensor
from nasion.simulation.takes import Take, take_of

Sitting = tuple[Person, Take]

_TRAINING_CONDITIONS = ("neutral", "expression", "any", "any", "any", "any")
# Lookalikes must stay apart in each of these, where both scans of a pair share the fault.
CALIBRATION_CONDITIONS = ("neutral", "camera", "cut", "any")


def training_sittings(people: Sequence[Person]) -> list[Sitting]:
    """Six scans of each person: a neutral and an expressive laser scan, and four of any kind."""
    return [
        (person, varied_take(person, index, condition))
        for person in people
        for index, condition in enumerate(_TRAINING_CONDITIONS)
    ]


def calibration_sittings(people: Sequence[Person]) -> list[Sitting]:
    """One scan of each person in each of the `CALIBRATION_CONDITIONS`."""
    return [
        (person, varied_take(person, index, condition))
        for person in people
        for index, condition in enumerate(CALIBRATION_CONDITIONS)
    ]


def varied_take(person: Person, index: int, condition: str) -> Take:
    """A take in one of the simulator's conditions, or "cut": with a quarter of the face lost. "any" is widened."""
    if condition == "cut":
        # A group's takes share a seed, and with it the pose and the line of the cut.
        return replace(take_of(Person(person.group or 0), index, "neutral"), missing=0.25)
    take = take_of(person, index, condition)
    if condition != "any":
        return take
    rng = stream("harder", take.seed)
    if rng.random() < 0.08:
        take = replace(take, missing=rng.uniform(0.1, 0.4))
    if rng.random() < 0.08:
        take = replace(take, sensor=_coarse(rng.uniform(2.5, 9)))
    elif rng.random() < 0.1:
        take = replace(take, sensor=SENSORS["phone"])
    return take


def _coarse(pixel_mm: float) -> Sensor:
    """Few points, but good ones, as in a simplified mesh."""
    return Sensor(pixel_mm=pixel_mm, noise_mm=0.1, ripple_mm=0.1, warp_mm=0.2, scale_error=0.002)
