"""Simulated people and the scanners that measure them."""

from nasion.simulation.capturing import Capture, capture
from nasion.simulation.facekit import FaceKit
from nasion.simulation.faults import Faults
from nasion.simulation.people import Person, population
from nasion.simulation.sensors import SENSORS, Sensor, random_sensor
from nasion.simulation.takes import CONDITIONS, EXPRESSIONS, OCCLUDERS, Take, random_take

__all__ = [
    "CONDITIONS",
    "EXPRESSIONS",
    "OCCLUDERS",
    "SENSORS",
    "Capture",
    "FaceKit",
    "Faults",
    "Person",
    "Sensor",
    "Take",
    "capture",
    "population",
    "random_sensor",
    "random_take",
]
