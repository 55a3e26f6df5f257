"""The bundled recording in parts, and frames made from them."""

from functools import cache

import numpy as np

import nasion
from nasion.demo import DOOR

# The numbers of the frames in which each walks up, and in which they then stand half a metre away.
WALKING = {"ada": range(12), "stranger": range(36, 51), "ben": range(76, 86)}
STANDING = {"ada": range(12, 20), "stranger": range(51, 60), "ben": range(86, 92)}


@cache
def frame(number):
    return next(nasion.frames(DOOR / f"{number:03d}.png"))


def empty(n_frames):
    return [frame(20)] * n_frames


def walking(name):
    return [frame(number) for number in WALKING[name]]


def standing(name, n_frames=None):
    """Played forwards and backwards, for as long as is asked."""
    numbers = [*STANDING[name], *STANDING[name][-2:0:-1]]
    return [frame(numbers[n % len(numbers)]) for n in range(n_frames or len(STANDING[name]))]


def depth_of(scan):
    return scan.depth.steps.astype(np.float32)


def with_depth(depth, centre_col=None):
    camera = frame(0).depth.camera
    centre_col = camera.cx if centre_col is None else centre_col
    return nasion.Scan.from_depth(depth, (camera.fx, camera.fy, centre_col, camera.cy), depth_unit=1.0)


def side_by_side(left, right):
    """One wider frame, with each person to one side of its middle."""
    depth = np.hstack([depth_of(left), depth_of(right)])
    return with_depth(depth, (depth.shape[1] - 1) / 2)


def without_nose_and_mouth(scan):
    depth, (x, y, z) = depth_of(scan), nasion.prepare(scan).nose_tip_mm
    camera = scan.depth.camera
    rows, cols = np.indices(depth.shape)
    across, down = (cols - camera.cx) * z / camera.fx - x, (rows - camera.cy) * z / camera.fy - y
    depth[np.hypot(across / 32, (down - 8) / 24) < 1] = 0
    return with_depth(depth)
