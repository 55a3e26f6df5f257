"""The Bosphorus layout: cropped `.bnt` grids of expressions, action units, poses and occlusions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from nasion.simulation import formats
from nasion.simulation.capturing import FLIP, Capture
from nasion.simulation.collection import Collection, Files, Shot, truth_table
from nasion.simulation.people import Person
from nasion.simulation.sensors import SENSORS
from nasion.simulation.takes import take_of

_EXPRESSIONS = {
    "E_ANGER": "angry", "E_DISGUST": "disgust", "E_FEAR": "fear", "E_HAPPY": "happy", "E_SADNESS": "sad",
    "E_SURPRISE": "surprise", "LFAU_9": "noseSneer", "LFAU_10": "mouthUpperUp", "LFAU_12": "mouthSmile",
    "LFAU_14": "mouthDimple", "LFAU_15": "mouthFrown", "LFAU_16": "mouthLowerDown", "LFAU_17": "mouthShrugLower",
    "LFAU_18": "mouthPucker", "LFAU_20": "mouthStretch", "LFAU_22": "mouthFunnel", "LFAU_24": "mouthPress",
    "LFAU_27": "jawOpen", "LFAU_28": "mouthRollLower", "LFAU_34": "cheekPuff", "UFAU_1": "browInnerUp",
    "UFAU_2": "browOuterUp", "UFAU_4": "browDown", "UFAU_44": "eyeSquint", "CAU_A22A25": "talking",
}  # fmt: skip
_YAW_AND_PITCH_DEG = {
    "YR_R10": (-10, 0), "YR_R20": (-20, 0), "YR_R30": (-30, 0), "YR_R45": (-45, 0), "YR_R90": (-90, 0),
    "YR_L45": (45, 0), "YR_L90": (90, 0), "PR_U": (0, -25), "PR_SU": (0, -12), "PR_SD": (0, 12), "PR_D": (0, 25),
    "CR_RU": (-45, -20), "CR_RD": (-45, 20),
}  # fmt: skip
_OCCLUDERS = {"O_EYE": "hand-eye", "O_MOUTH": "hand-mouth", "O_GLASSES": "glasses", "O_HAIR": "hair"}

# The end of each file's name, its condition, and how it differs from a neutral take.
_SESSION: list[tuple[str, str, dict[str, Any]]] = [
    *((f"N_N_{repeat}", "neutral", {}) for repeat in range(3)),
    ("UFAU_43_0", "expression", {"shut_eyes": True}),
    *((f"{code}_0", "expression", {"expression": name, "strength": 0.9}) for code, name in _EXPRESSIONS.items()),
    *((f"{code}_0", "turned", {"yaw_deg": y, "pitch_deg": p}) for code, (y, p) in _YAW_AND_PITCH_DEG.items()),
    *((f"{code}_0", "occluded", {"occluder": name}) for code, name in _OCCLUDERS.items()),
]


def plan(people: Sequence[Person]) -> Collection:
    """46 scans of each person, from every class."""
    shots = []
    for number, person in enumerate(people):
        subject = f"bs{number:03d}"
        for index, (code, condition, changes) in enumerate(_SESSION):
            take = replace(take_of(person, index, "neutral"), sensor=SENSORS["structured-light"], **changes)
            shots.append(Shot(f"{subject}/{subject}_{code}.bnt", subject, person, take, condition))
    return Collection(shots, _encode, truth_table)


def _encode(shot: Shot, scan: Capture) -> Files:
    on_face = scan.on_face
    rows, cols = np.nonzero(on_face)
    face = np.where(on_face[..., None], scan.points * FLIP, np.nan)
    cropped = face[rows.min() : rows.max() + 1, cols.min() : cols.max() + 1]
    return {shot.path: formats.bnt(cropped, f"{PurePosixPath(shot.path).stem}.png")}
