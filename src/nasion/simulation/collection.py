"""A planned collection of scans, and the writing of it to a folder."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nasion.errors import DatasetError, ScanError
from nasion.runtime import parallel
from nasion.simulation.capturing import FLIP, Capture, capture
from nasion.simulation.facekit import FaceKit
from nasion.simulation.people import Person
from nasion.simulation.takes import Take

# The contents of files, by their path within the collection.
Files = dict[str, bytes]

_NOTICE = b"Every scan here was simulated by nasion from ICT-FaceKit. None is of a real person or a real database.\n"


class Shot(NamedTuple):
    """One scan to be made, and its labels."""

    path: str
    subject: str
    person: Person
    take: Take
    condition: str
    role: str = ""


class Truth(NamedTuple):
    """What is kept of a `Capture` once it is written, in its frame."""

    nose_tip: np.ndarray
    landmarks: np.ndarray


@dataclass(frozen=True)
class Collection:
    """Scans to be made, and how to store them.

    Attributes
    ----------
    encode : gives the files of one scan. It runs on the workers, so it is a module-level function.
    describe : gives the files that describe the whole, from each shot's truth
    """

    shots: Sequence[Shot]
    encode: Callable[[Shot, Capture], Files]
    describe: Callable[[Sequence[Shot], Sequence[Truth]], Files]

    def write(self, face_model: str | os.PathLike[str], out: str | os.PathLike[str]) -> None:
        """Make every scan from the ICT-FaceKit at `face_model`. Raises DatasetError unless `out` is new or empty."""
        out = Path(out)
        if out.exists() and any(out.iterdir()):
            raise DatasetError("this folder is not empty", "Give a new folder, or empty this one.", out)
        make = partial(_make, FaceKit.load(face_model), self.encode)
        _save({"SIMULATED.txt": _NOTICE}, out)
        truths = []
        for made in parallel.each(make, self.shots, label="Simulating"):
            if isinstance(made, ScanError):
                raise made
            _save(made[0], out)
            truths.append(made[1])
        _save(self.describe(self.shots, truths), out)


def table(rows: Iterable[Mapping[str, object]]) -> bytes:
    """Rows with the same keys as CSV, less any column that is empty throughout."""
    rows = list(rows)
    columns = [name for name in rows[0] if any(row[name] not in ("", None) for row in rows)]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def manifest(shots: Sequence[Shot], truths: Sequence[Truth]) -> Files:
    """A dataset manifest for scans that are stored in the camera frame."""
    return {"manifest.csv": table(_row(shot, truth.nose_tip) for shot, truth in zip(shots, truths, strict=True))}


def truth_table(shots: Sequence[Shot], truths: Sequence[Truth]) -> Files:
    """The same for a database, whose scans are in the face frame and which has no manifest of its own."""
    return {"truth.csv": table(_row(shot, truth.nose_tip * FLIP) for shot, truth in zip(shots, truths, strict=True))}


def _row(shot: Shot, nose_tip: np.ndarray) -> dict[str, object]:
    take = shot.take
    angles = {"yaw": take.yaw_deg, "pitch": take.pitch_deg, "roll": take.roll_deg}
    position = dict(zip(("nose_x", "nose_y", "nose_z"), nose_tip, strict=True))
    return {
        "path": shot.path,
        "subject": shot.subject,
        "role": shot.role,
        "condition": shot.condition,
        "expression": take.expression,
        "intensity": "" if take.expression == "neutral" else "low" if take.strength <= 0.6 else "high",
        "occluder": take.occluder,
        "group": shot.person.group,
    } | {name: f"{value:.1f}" for name, value in (angles | position).items()}


def _make(kit: FaceKit, encode: Callable[[Shot, Capture], Files], shot: Shot) -> tuple[Files, Truth]:
    scan = capture(kit, shot.person, shot.take)
    return encode(shot, scan), Truth(scan.nose_tip, scan.landmarks)


def _save(files: Files, out: Path) -> None:
    for name, content in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
