"""BU-3DFE's layout: 25 meshes a person, each both whole (RAW) and cropped to the face (F3D)."""

from collections.abc import Sequence
from dataclasses import replace

from nasion.geometry.rigid import head_rotation, move
from nasion.simulation import formats
from nasion.simulation.capturing import FLIP, Capture
from nasion.simulation.collection import Collection, Files, Shot, truth_table
from nasion.simulation.people import Person
from nasion.simulation.takes import EMOTIONS, take_of

_SESSION = [("neutral", 0), *((emotion, level) for emotion in EMOTIONS for level in (1, 2, 3, 4))]
# The names need a sex and an ancestry. They are dealt out in turn, and say nothing about the face.
_SEXES = "FM"
_ANCESTRIES = ("WH", "BL", "AE", "AM", "IN", "LA")
# The share of the head's turn that is left in a cropped mesh: about 1.5 degrees on each axis. This is a guess.
_POSE_LEFT = 0.25


def plan(people: Sequence[Person]) -> Collection:
    """A neutral scan of each person, and six emotions at four levels."""
    shots = []
    for number, person in enumerate(people):
        subject = f"{_SEXES[number % 2]}{number // 2 + 1:04d}"
        for index, (expression, level) in enumerate(_SESSION):
            take = replace(take_of(person, index, "neutral"), expression=expression, strength=level / 4, sensor=None)
            code = f"{expression[:2].upper()}{level:02d}{_ANCESTRIES[number % len(_ANCESTRIES)]}"
            path = f"{subject}/{subject}_{code}_RAW.wrl"
            shots.append(Shot(path, subject, person, take, "expression" if level else "neutral"))
    return Collection(shots, _encode, truth_table)


def _encode(shot: Shot, scan: Capture) -> Files:
    whole = scan.mesh._replace(vertices=scan.points * FLIP)
    # As in the real database, the cropped mesh has a frame of its own, in which the pose is roughly corrected.
    take = shot.take
    turn_left = head_rotation(*(_POSE_LEFT * angle for angle in (take.yaw_deg, take.pitch_deg, take.roll_deg)))
    face = whole._replace(vertices=move(scan.points, scan.scan_to_face) @ turn_left.T).part(scan.on_face)
    face = face._replace(vertices=face.vertices - face.vertices.mean(axis=0))
    return {shot.path: formats.vrml(whole), shot.path.replace("_RAW", "_F3D"): formats.vrml(face)}
