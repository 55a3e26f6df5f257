"""Simulated recordings: someone walks up to a depth camera, turning a little and changing their expression."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nasion.scan import Scan
from nasion.simulation.capturing import capture
from nasion.simulation.facekit import FaceKit
from nasion.simulation.fields import image_field, stream
from nasion.simulation.people import Person
from nasion.simulation.sensors import Sensor, measure
from nasion.simulation.takes import Take

# The share of the ripple's variance that is the same in every frame, as from a projector's fixed pattern.
_FIXED_SHARE = 0.3
# The head turns there and back in this many frames, and the expression comes and goes in this many.
_TURN_FRAMES, _EXPRESSION_FRAMES = 40, 28


@dataclass(frozen=True)
class Walk:
    """How a take changes from frame to frame.

    Attributes
    ----------
    n_frames : how many the recording has
    start : the first frame's distance over the last one's, which is the sensor's own
    turn_deg : how far the head turns to either side of the take's yaw. It nods by a third of that.
    """

    n_frames: int = 30
    start: float = 1.0
    turn_deg: float = 10.0


def record(kit: FaceKit, person: Person, take: Take, walk: Walk) -> Iterator[np.ndarray]:
    """The depth images of a walk, in mm with NaN for no reading. Their intrinsics are those of the take's sensor."""
    rng, sensor = stream("recording", person.seed, take.seed), take.sensor
    assert sensor is not None
    fixed = sensor.ripple_mm * _FIXED_SHARE**0.5 * _field(rng, sensor, sensor.ripple_width_mm)
    fixed += sensor.warp_mm * _field(rng, sensor, 70.0)
    turn_phase, nod_phase, expression_phase = rng.uniform(0, 2 * math.pi, 3)
    for number, zoom in enumerate(np.linspace(walk.start, 1, walk.n_frames).tolist()):
        turn, expression = (2 * math.pi * number / period for period in (_TURN_FRAMES, _EXPRESSION_FRAMES))
        now = replace(
            take,
            yaw_deg=take.yaw_deg + walk.turn_deg * math.sin(turn + turn_phase),
            pitch_deg=take.pitch_deg + walk.turn_deg / 3 * math.sin(0.7 * turn + nod_phase),
            strength=take.strength * (1 + math.sin(expression + expression_phase)) / 2,
            sensor=_faultless(sensor, zoom),
        )
        yield measure(_from_afar(sensor, zoom), capture(kit, person, now).depth + np.float32(zoom**2) * fixed, rng)


def as_frame(depth: np.ndarray, sensor: Sensor) -> Scan:
    """One of those images as `nasion.frames` would give it."""
    intrinsics = sensor.focal_px, sensor.focal_px, *sensor.centre_px
    return Scan.from_depth(depth, intrinsics, depth_unit=1.0, source="<simulated>")


def _field(rng: np.random.Generator, sensor: Sensor, width_mm: float) -> np.ndarray:
    return image_field(rng, sensor.shape, width_mm / sensor.pixel_mm)


def _faultless(sensor: Sensor, zoom: float) -> Sensor:
    """The same camera `zoom` times as far from the face, with only those errors that last: its scale and its holes."""
    view_mm = zoom * sensor.view_mm[0], zoom * sensor.view_mm[1]
    lens = Sensor(zoom * sensor.pixel_mm, zoom * sensor.distance_mm, view_mm, step_mm=0.01, max_slant_deg=88)
    return replace(lens, scale_error=sensor.scale_error, n_holes=sensor.n_holes)


def _from_afar(sensor: Sensor, zoom: float) -> Sensor:
    """Its errors that are new in each frame. Those of triangulation grow with the square of the distance."""
    ripple_mm = zoom**2 * (1 - _FIXED_SHARE) ** 0.5 * sensor.ripple_mm
    return replace(sensor, noise_mm=zoom**2 * sensor.noise_mm, ripple_mm=ripple_mm, warp_mm=0.0)
