"""Recordings as folders of depth frames: one for each person's visit, or the door that comes with nasion."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import PurePosixPath

import numpy as np

from nasion.errors import NasionError
from nasion.simulation import formats
from nasion.simulation.capturing import Capture
from nasion.simulation.collection import Collection, Files, Shot, Truth, manifest
from nasion.simulation.layouts.folders import SAMPLE_NAMES
from nasion.simulation.people import Person
from nasion.simulation.recordings import Walk, sense
from nasion.simulation.sensors import LASER, SENSORS, Sensor
from nasion.simulation.takes import Take, take_of

_START = 1.5
_DOOR_CAMERA = Sensor(
    pixel_mm=1.6, distance_mm=520, view_mm=(230, 280), noise_mm=0.4, ripple_mm=0.7, warp_mm=0.5, blur_mm=1.5,
    step_mm=1, max_slant_deg=74, flying=0.3, n_holes=1,
)  # fmt: skip
# Who comes to the door, with which expression and for how many frames. The camera sees nothing in between.
_DOOR_VISITS = (("ada", "talking", 20), ("stranger", "neutral", 24), ("ben", "happy", 16))
_EMPTY_FRAMES = 16


def plan(
    people: Sequence[Person],
    *,
    n_frames: int = 30,
    sensor: str = "camera",
    conditions: Sequence[str] = ("expression",),
) -> Collection:
    """A neutral laser scan of each person to enrol, and a recording. The people go through `conditions` in turn."""
    if (camera := SENSORS[sensor]) is None:
        raise NasionError("a recording needs a depth sensor", "Give another --sensor.")
    shots = []
    for number, (person, condition) in enumerate(zip(people, cycle(conditions))):
        subject, take = f"s{number:03d}", replace(take_of(person, 1, condition), sensor=camera)
        shots.append(Shot(f"laser/{subject}/0.png", subject, person, take_of(person, 0, "neutral"), "neutral", "enrol"))
        visit = Shot(f"visits/{subject}", subject, person, take, condition)
        shots.extend(_frames(visit, Walk(n_frames, _START), first=0))
    return Collection(shots, partial(_encode, camera), _describe)


def plan_door(people: Sequence[Person]) -> Collection:
    """The recording that comes with nasion: two of the sample people and their stranger walk up in turn."""
    by_name, shots, first = dict(zip(SAMPLE_NAMES, people, strict=False)), list[Shot](), 0
    if len(by_name) < len(SAMPLE_NAMES):
        raise NasionError(f"the door layout needs {len(SAMPLE_NAMES)} people", "Leave out --people.")
    for name, expression, n_frames in _DOOR_VISITS:
        seed = take_of(by_name[name], 9, "neutral").seed
        take = Take(seed, expression, strength=0.7, sensor=_DOOR_CAMERA, hair_mm=10)
        shots.extend(_frames(Shot("", name, by_name[name], take, expression), Walk(n_frames, 1.9, 12), first))
        first += n_frames + _EMPTY_FRAMES
    return Collection(shots, partial(_encode, _DOOR_CAMERA), _describe_door)


def _frames(visit: Shot, walk: Walk, first: int) -> Iterator[Shot]:
    for number, take in enumerate(walk.takes(visit.take), start=first):
        yield visit._replace(path=_path(visit.path, number), take=take)


def _path(folder: str, number: int) -> str:
    return str(PurePosixPath(folder, f"{number:03d}.png"))


def _encode(camera: Sensor, shot: Shot, scan: Capture) -> Files:
    path = PurePosixPath(shot.path)
    is_frame = shot.role != "enrol"
    sensor, depth = (camera, sense(camera, shot.take, scan.depth, int(path.stem))) if is_frame else (LASER, scan.depth)
    intrinsics = path.parent.parent / "intrinsic.json"
    return {shot.path: formats.depth_png(depth, sensor), str(intrinsics): formats.intrinsic_json(sensor)}


def _describe(shots: Sequence[Shot], truths: Sequence[Truth]) -> Files:
    """A manifest of the scans to enrol, and a table like it of the frames."""
    files: Files = {}
    for name, role in ("manifest.csv", "enrol"), ("truth.csv", ""):
        if chosen := [(shot, truth) for shot, truth in zip(shots, truths, strict=True) if shot.role == role]:
            [files[name]] = manifest(*zip(*chosen, strict=True)).values()
    return files


def _describe_door(shots: Sequence[Shot], truths: Sequence[Truth]) -> Files:
    """The table of the frames that show someone, and the empty frames between them."""
    paths = {_path("", number) for number in range(int(PurePosixPath(shots[-1].path).stem))}
    empty = formats.depth_png(np.zeros(_DOOR_CAMERA.shape), _DOOR_CAMERA)
    return _describe(shots, truths) | dict.fromkeys(paths - {shot.path for shot in shots}, empty)
