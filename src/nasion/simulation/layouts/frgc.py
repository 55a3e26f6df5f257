"""FRGC v2's layout: three folders of `.abs.gz` grids, with the BEE files of experiment 3."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from xml.etree import ElementTree

import numpy as np

from nasion.simulation import formats
from nasion.simulation.attire import EYES, MOUTH
from nasion.simulation.capturing import FLIP, Capture
from nasion.simulation.collection import Collection, Files, Shot, Truth, table, truth_table
from nasion.simulation.fields import stream
from nasion.simulation.people import Person
from nasion.simulation.sensors import LASER
from nasion.simulation.takes import take_of

_SENSOR = replace(LASER, pixel_mm=0.8, view_mm=(640 * 0.8, 480 * 0.8))
_N_VALIDATION_PEOPLE = 466
# At full size: each folder's first subject, the one after its last, and its number of scans.
# Subjects from 466 on are in the training folder alone.
_PARTITIONS = {
    "Spring2003range": (328, 603, 943),
    "Fall2003range": (0, 370, 1893),
    "Spring2004range": (121, 466, 2114),
}
_NEUTRAL_SHARE = 0.6
_BEE = "BEE_DIST/FRGC2.0"
_SIGNATURE_SET = "FRGC_Exp_2.0.3_{}.xml"
_GENUINE, _IMPOSTOR = 0xFF, 0x7F


def plan(people: Sequence[Person]) -> Collection:
    """FRGC in proportion: 466 `people` give 4,007 validation scans, and 943 for training that add 137 others."""
    scale = len(people) / _N_VALIDATION_PEOPLE
    everyone = [*people, *(Person(person.seed + len(people)) for person in people)]
    rng = stream("frgc", people[0].seed)
    visits = []
    for order, (folder, (first, end, n_scans)) in enumerate(_PARTITIONS.items()):
        numbers = np.arange(int(first * scale), np.ceil(round(end * scale, 6)), dtype=int)
        # Everyone comes once, and some far more often than others.
        returns = rng.choice(numbers, round(n_scans * scale) - len(numbers), p=rng.dirichlet(np.full(len(numbers), 2)))
        visits += [(int(number), order, folder) for number in (*numbers, *returns)]

    shots = []
    n_taken: Counter[int] = Counter()
    for number, _, folder in sorted(visits):
        index = n_taken[number]
        n_taken[number] += 1
        condition = "neutral" if index == 0 or rng.random() < _NEUTRAL_SHARE else "expression"
        take = replace(take_of(everyone[number], index, condition), sensor=_SENSOR)
        subject = f"{9001 + number:05d}"
        # The numbers pass from two digits to three, as the real ones do.
        shots.append(
            Shot(f"nd1/{folder}/{subject}d{92 + 4 * index}.abs.gz", subject, everyone[number], take, condition)
        )
    return Collection(shots, _encode, _describe)


def _encode(shot: Shot, scan: Capture) -> Files:
    return {shot.path: formats.abs_gz(scan.points * FLIP)}


def _describe(shots: Sequence[Shot], truths: Sequence[Truth]) -> Files:
    recordings = {f"nd1R{number:06d}": shot for number, shot in enumerate(shots, 1)}
    training = {name: shot for name, shot in recordings.items() if "Spring2003" in shot.path}
    validation = {name: shot for name, shot in recordings.items() if name not in training}
    lists = {"Training": training, "Target": validation, "Query": validation, "Orig": recordings}
    files = truth_table(shots, truths)
    files["labels.csv"] = table(
        {"stem": PurePosixPath(shot.path).name.partition(".")[0], "label": shot.take.expression} for shot in shots
    )
    files[f"{_BEE}/metadata/FRGC_2.0_Metadata.xml"] = _metadata(recordings, truths)
    for name, listed in lists.items():
        suffix = "abs" if name == "Orig" else "sfi"
        files[f"{_BEE}/signature_sets/experiments/{_SIGNATURE_SET.format(name)}"] = _signature_set(listed, suffix)
    for name, mask in _masks(list(validation.values())).items():
        files[f"{_BEE}/Experiment3/output/mask{name}.mtx"] = _mask_file(mask)
    return files


def _signature_set(recordings: dict[str, Shot], suffix: str) -> bytes:
    root = ElementTree.Element("biometric-signature-set", xmlns="http://www.bee-biometrics.org/schemas/sigset/0.1")
    for name, shot in recordings.items():
        signature = ElementTree.SubElement(root, "biometric-signature", name=f"nd1S{shot.subject}")
        file = {"file-name": shot.path.replace("abs.gz", suffix), "file-format": suffix}
        ElementTree.SubElement(signature, "presentation", file, name=name, modality="face")
    return _xml(root)


def _metadata(recordings: dict[str, Shot], truths: Sequence[Truth]) -> bytes:
    """The pixels at which the eyes, nose and mouth appear. Left is the subject's own."""
    root = ElementTree.Element("CoordinateData")
    for (name, shot), truth in zip(recordings.items(), truths, strict=True):
        recording = ElementTree.SubElement(root, "Recording", recording_id=name, subject_id=f"nd1S{shot.subject}")
        right, left, mouth = (truth.landmarks[part].mean(axis=0) for part in (*EYES, MOUTH))
        pixels = _SENSOR.project(np.array([left, right, truth.nose_tip, mouth]))
        for tag, (col, row) in zip(("LeftEyeCenter", "RightEyeCenter", "Nose", "Mouth"), pixels, strict=True):
            ElementTree.SubElement(recording, tag, x=f"{col:.0f}", y=f"{row:.0f}")
    return _xml(root)


def _xml(root: ElementTree.Element) -> bytes:
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="UTF-8", xml_declaration=True)


def _masks(shots: Sequence[Shot]) -> dict[str, np.ndarray]:
    """Queries by targets, for ROC I, II and III. A subject's nth scan of a semester is from its nth week."""
    subjects = np.array([int(shot.subject) for shot in shots])
    semesters = np.array(["Spring2004" in shot.path for shot in shots])
    _, first_visit, series = np.unique(2 * subjects + semesters, return_index=True, return_inverse=True)
    weeks = np.arange(len(shots)) - first_visit[series]
    within = (semesters[:, None] == semesters) & (weeks[:, None] > weeks)
    across = semesters[:, None] > semesters
    cells = np.where(subjects[:, None] == subjects, np.uint8(_GENUINE), np.uint8(_IMPOSTOR))
    return {"I": cells * within, "II": cells * (within | across), "III": cells * across}


def _mask_file(mask: np.ndarray) -> bytes:
    target, query = (_SIGNATURE_SET.format(name) for name in ("Target", "Query"))
    header = f"S2\n{target}\n{query}\nMB {mask.shape[0]} {mask.shape[1]} "
    return header.encode() + (0x12345678).to_bytes(4, "little") + b"\n" + mask.tobytes()
