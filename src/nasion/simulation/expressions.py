"""Expressions: the model's shapes, mixed in each person's own way, and motion that the model lacks."""

import numpy as np

from nasion.simulation.fields import field, stream
from nasion.simulation.people import Person
from nasion.simulation.rig import Rig
from nasion.simulation.takes import Take
from nasion.simulation.tissue import soft_tissue

# Weights of ARKit's shapes at full strength, after the action units usual for each emotion.
_RECIPES: dict[str, dict[str, float]] = {
    "neutral": {},
    "happy": {
        "mouthSmile": 0.95, "cheekSquint": 0.6, "eyeSquint": 0.35, "mouthUpperUp": 0.3, "mouthLowerDown": 0.3,
        "mouthDimple": 0.2, "jawOpen": 0.12,
    },
    "sad": {"mouthFrown": 0.9, "browInnerUp": 0.8, "browDown": 0.4, "mouthShrugLower": 0.6, "eyeSquint": 0.25},
    "angry": {
        "browDown": 0.95, "eyeSquint": 0.5, "mouthPress": 0.7, "noseSneer": 0.35, "mouthShrugLower": 0.35,
        "jawForward": 0.25, "mouthRollLower": 0.2,
    },
    "fear": {
        "browInnerUp": 0.85, "browOuterUp": 0.35, "browDown": 0.3, "eyeWide": 0.8, "mouthStretch": 0.8,
        "mouthLowerDown": 0.4, "jawOpen": 0.25,
    },
    "disgust": {
        "noseSneer": 0.9, "mouthUpperUp": 0.7, "browDown": 0.7, "cheekSquint": 0.5, "eyeSquint": 0.5,
        "mouthFrown": 0.4, "mouthLowerDown": 0.2,
    },
    "surprise": {"browInnerUp": 0.9, "browOuterUp": 0.9, "eyeWide": 0.85, "jawOpen": 0.7, "mouthFunnel": 0.15},
    "puffed": {"cheekPuff": 0.95, "mouthPucker": 0.25, "mouthPress": 0.25},
    "talking": {"jawOpen": 0.3, "mouthFunnel": 0.35, "mouthPucker": 0.3, "mouthLowerDown": 0.3, "mouthUpperUp": 0.15},
}  # fmt: skip
_N_MIXED_UNITS = 5
_STILL_MOTION_MM = 0.2
_SOFT_MOTION_MM = 0.15
_EXPRESSIVE_MOTION_MM = 0.8
# Without soft tissue, more of this motion stands in for it.
_EXPRESSIVE_MOTION_ALONE_MM = 1.0


def express(rig: Rig, head: np.ndarray, person: Person, take: Take) -> np.ndarray:
    """The (n, 3) vertices of `head` with the take's expression."""
    rng = stream("expression", person.seed, take.seed)
    weights = _weights(rig.kit.expression_names, person, take, rng)
    strength = 0.0 if take.expression == "neutral" else float(take.strength)
    expressive_mm = _EXPRESSIVE_MOTION_MM if take.soft_tissue else _EXPRESSIVE_MOTION_ALONE_MM
    motion_mm = _STILL_MOTION_MM + (_SOFT_MOTION_MM + expressive_mm * strength) * rig.mobility
    moved = head + motion_mm[:, None] * field(rng, rig.kit.mean, (9, 35), 3)
    used = np.flatnonzero(weights)
    motion = np.tensordot(weights[used], rig.kit.expression[used], 1)
    flesh = soft_tissue(rig, weights, motion, person, take.expression) if take.soft_tissue else 0
    return moved + motion + flesh


def _weights(names: tuple[str, ...], person: Person, take: Take, rng: np.random.Generator) -> np.ndarray:
    units = [name.partition("_")[0] for name in names]
    sides = np.array([name.endswith("_L") - name.endswith("_R") for name in names])
    distinct, unit_of = np.unique(units, return_inverse=True)
    levels = _unit_levels(distinct.tolist(), person, take, rng)
    lopsidedness = rng.normal(0, 0.35 if take.expression == "mixed" else 0.12, len(distinct))
    weights = dict(zip(names, levels[unit_of] * (1 + sides * lopsidedness[unit_of]), strict=True))
    weights |= _eyes(take, rng)
    # mouthClose only undoes an open jaw. Alone, it pushes the lips through each other.
    weights["mouthClose"] = min(weights["mouthClose"], weights["jawOpen"])
    return np.clip(np.array([weights[name] for name in names], dtype=np.float32), 0, 1)


def _unit_levels(units: list[str], person: Person, take: Take, rng: np.random.Generator) -> np.ndarray:
    """How far each action unit is engaged, both sides alike."""
    n_units = len(units)
    if take.expression == "mixed":
        full = _some(rng, n_units, _N_MIXED_UNITS) * rng.uniform(0.3, 1, n_units)
    else:
        levels = {take.expression: 1.0} if take.expression in units else _RECIPES[take.expression]
        recipe = np.array([levels.get(unit, 0.0) for unit in units])
        style = stream(take.expression, person.seed)
        habits = _some(style, n_units, 2) * style.uniform(0, 0.25, n_units) * recipe.any()
        full = (recipe * style.lognormal(0, 0.3, n_units) + habits) * rng.lognormal(0, 0.2, n_units)
    fidgets = _some(rng, n_units, 4) * np.abs(rng.normal(0, 0.06, n_units))
    return take.strength * np.minimum(full, 1) + fidgets


def _some(rng: np.random.Generator, n_units: int, n_chosen: int) -> np.ndarray:
    return rng.permutation(n_units) < n_chosen


def _eyes(take: Take, rng: np.random.Generator) -> dict[str, float]:
    across, up, droop = rng.normal(0, 0.15, 3)
    both = {"eyeBlink": droop, "eyeLookUp": up, "eyeLookDown": -up}
    if take.shut_eyes:
        both = {"eyeBlink": 1, "eyeLookUp": 0, "eyeLookDown": 0, "eyeWide": 0}
    gaze = {"eyeLookIn_L": across, "eyeLookOut_R": across, "eyeLookOut_L": -across, "eyeLookIn_R": -across}
    return gaze | {f"{unit}_{side}": level for unit, level in both.items() for side in "LR"}
