"""Simulated recordings: someone walks up to a depth camera, turning a little and changing their expression.

A recording is a take for each frame. Each is captured without noise, and `sense` then adds the camera's errors, of
which a part is the same in every frame and for every person.
"""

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

# The share of the ripple's variance that is fixed to the camera, as a projector's pattern is.
_FIXED_SHARE = 0.3
_WARP_WIDTH_MM = 70.0
# The head turns there and back in this many frames, and the expression comes and goes in this many.
_TURN_FRAMES, _EXPRESSION_FRAMES = 40, 28
# The person stands still once this share of the frames has passed.
_WALKING_SHARE = 0.6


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

    def takes(self, take: Take) -> Iterator[Take]:
        """The take of each frame. Its sensor makes none of the errors that `sense` adds."""
        assert take.sensor is not None
        turn_phase, nod_phase, expression_phase = stream("walk", take.seed).uniform(0, 2 * math.pi, 3)
        for number in range(self.n_frames):
            turn, expression = (2 * math.pi * number / period for period in (_TURN_FRAMES, _EXPRESSION_FRAMES))
            zoom = float(np.interp(number, [0, _WALKING_SHARE * self.n_frames], [self.start, 1]))
            yield replace(
                take,
                yaw_deg=take.yaw_deg + self.turn_deg * math.sin(turn + turn_phase),
                pitch_deg=take.pitch_deg + self.turn_deg / 3 * math.sin(0.7 * turn + nod_phase),
                strength=take.strength * (1 + math.sin(expression + expression_phase)) / 2,
                sensor=_noiseless(take.sensor, zoom),
            )


def record(kit: FaceKit, person: Person, take: Take, walk: Walk) -> Iterator[Scan]:
    """The frames of a walk up to the take's sensor, as `nasion.frames` would give them."""
    camera = take.sensor
    assert camera is not None
    for number, now in enumerate(walk.takes(take)):
        depth = sense(camera, now, capture(kit, person, now).depth, number)
        intrinsics = camera.focal_px, camera.focal_px, *camera.centre_px
        yield Scan.from_depth(depth, intrinsics, depth_unit=1.0, source=f"<simulated>, frame {number}")


def sense(camera: Sensor, take: Take, depth: np.ndarray, number: int) -> np.ndarray:
    """What the camera reports, in mm, for the `depth` that was captured with frame `number` of `Walk.takes`."""
    assert take.sensor is not None
    # The errors of triangulation grow with the square of the distance.
    growth = (take.sensor.distance_mm / camera.distance_mm) ** 2
    ripple_mm = growth * (1 - _FIXED_SHARE) ** 0.5 * camera.ripple_mm
    changing = replace(camera, noise_mm=growth * camera.noise_mm, ripple_mm=ripple_mm, warp_mm=0.0)
    return measure(changing, depth + np.float32(growth) * _fixed_error(camera), stream("frame", take.seed, number))


def _fixed_error(camera: Sensor) -> np.ndarray:
    rng, widths_mm = stream("projector"), (camera.ripple_width_mm, _WARP_WIDTH_MM)
    ripple, warp = (image_field(rng, camera.shape, width_mm / camera.pixel_mm) for width_mm in widths_mm)
    return _FIXED_SHARE**0.5 * camera.ripple_mm * ripple + camera.warp_mm * warp


def _noiseless(camera: Sensor, zoom: float) -> Sensor:
    """The same lens `zoom` times as far from the face, with only the errors that last a visit: scale and holes."""
    view_mm = zoom * camera.view_mm[0], zoom * camera.view_mm[1]
    lens = Sensor(zoom * camera.pixel_mm, zoom * camera.distance_mm, view_mm, step_mm=0.01, max_slant_deg=88)
    return replace(lens, scale_error=camera.scale_error, n_holes=camera.n_holes)
