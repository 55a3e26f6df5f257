"""nasion's own layouts: a folder of scans for each subject, and a manifest."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, cycle
from pathlib import PurePosixPath

from nasion.simulation import formats
from nasion.simulation.capturing import Capture
from nasion.simulation.collection import Collection, Files, Shot, manifest
from nasion.simulation.people import Person
from nasion.simulation.sensors import SENSORS
from nasion.simulation.takes import take_of

SAMPLE_NAMES = ("ada", "ben", "cleo", "dev", "eli", "fay", "stranger")
_SAMPLE_EXPRESSIONS = ("neutral", "happy", "surprise", "disgust")


def plan(
    people: Sequence[Person],
    *,
    n_scans: int = 8,
    sensor: str = "laser",
    conditions: Sequence[str] = ("expression", "neutral", "turned", "expression", "camera", "occluded", "expression"),
) -> Collection:
    """A neutral scan of each person to enrol, then probes that go through `conditions` in turn."""
    shots = []
    for number, person in enumerate(people):
        for index, condition in zip(range(n_scans), chain(["neutral"], cycle(conditions)), strict=False):
            used = "camera" if condition == "camera" else sensor
            take = replace(take_of(person, index, condition), sensor=SENSORS[used])
            subject = f"s{number:03d}"
            path = f"{used}/{subject}/{index}.{'png' if take.sensor else 'ply'}"
            shots.append(Shot(path, subject, person, take, condition, "probe" if index else "enrol"))
    return Collection(shots, _encode, manifest)


def plan_samples(people: Sequence[Person]) -> Collection:
    """The samples that come with nasion: six people to enrol and find again, and a stranger."""
    shots = []
    for name, person in zip(SAMPLE_NAMES, people, strict=False):
        for index, expression in enumerate(_SAMPLE_EXPRESSIONS[: 1 if name == "stranger" else None]):
            take = replace(
                take_of(person, index, "neutral"),
                expression=expression,
                strength=0.7,
                shut_eyes=False,
                hair_mm=10,
                hairline_mm=50,
                beard_mm=0,
                soft_tissue=False,
            )
            role = "probe" if index or name == "stranger" else "enrol"
            shots.append(
                Shot(f"{name}/{expression}.png", name, person, take, "expression" if index else "neutral", role)
            )
    return Collection(shots, _encode, manifest)


def _encode(shot: Shot, scan: Capture) -> Files:
    sensor = shot.take.sensor
    if sensor is None:
        return {shot.path: formats.ply(scan.mesh)}
    intrinsics = PurePosixPath(shot.path).parents[1] / "intrinsic.json"
    return {shot.path: formats.depth_png(scan.depth, sensor), str(intrinsics): formats.intrinsic_json(sensor)}
