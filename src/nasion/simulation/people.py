"""Simulated people: the lasting shape of each one's head."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nasion.errors import NasionError
from nasion.simulation.fields import folded, stream, waves
from nasion.simulation.rig import Rig

# Real faces lie outside any hundred modes. Relief is as high as this at the narrowest and widest scale.
_RELIEF_WIDTHS_MM = (4.0, 30.0)
_RELIEF_HEIGHTS_MM = (0.15, 0.8)
_RESTING_EXPRESSION = 0.04


@dataclass(frozen=True)
class Person:
    """Someone whose head follows from `seed` alone, and from `group` if they have one.

    People with the same `group` resemble each other: they share the part `likeness` of their shape's variance.
    `relief` is how strong their bumps outside ICT-FaceKit's modes are, against the usual.
    """

    seed: int
    group: int | None = None
    likeness: float = 0.4
    relief: float = 1.0


def population(n_people: int, *, seed: int, group_size: int = 1, likeness: float = Person.likeness) -> list[Person]:
    """People in consecutive groups of lookalikes. Different seeds have no person and no group in common."""
    if not 0 <= likeness <= 1:
        raise NasionError(f"the likeness is {likeness}", "Give a share between 0 and 1.")
    first = seed << 32
    return [Person(first + i, first + i // group_size if group_size > 1 else None, likeness) for i in range(n_people)]


def neutral_head(rig: Rig, person: Person) -> np.ndarray:
    """The (n, 3) float32 vertices of the person's head at rest, in the kit's frame."""
    own = _departure(rig, "person", person.seed, person.relief)
    if person.group is None:
        return rig.kit.mean + own
    shared = _departure(rig, "group", person.group, person.relief)
    return rig.kit.mean + (1 - person.likeness) ** 0.5 * own + person.likeness**0.5 * shared


@lru_cache(maxsize=128)
def _departure(rig: Rig, kind: str, seed: int, relief: float) -> np.ndarray:
    """One random departure from the mean head: the model's modes, a resting expression, and relief."""
    rng = stream(kind, seed)
    modes = rng.standard_normal(len(rig.kit.identity), dtype=np.float32)
    resting = _RESTING_EXPRESSION * rng.standard_normal(len(rig.kit.expression), dtype=np.float32)
    modelled = np.tensordot(modes, rig.kit.identity, 1) + np.tensordot(resting, rig.kit.expression, 1)
    return modelled + relief * _relief(rig, rng)


def _relief(rig: Rig, rng: np.random.Generator) -> np.ndarray:
    """Bumps that are mostly the same on both sides. They displace space, so eyeballs and teeth follow the skin."""
    symmetric = _bumps(rng, folded(rig.kit.mean), n_waves=128)
    symmetric[:, 0] *= np.tanh(rig.kit.mean[:, 0] / 10)
    relief = symmetric + 0.45 * _bumps(rng, rig.kit.mean, n_waves=48)
    return 0.6 * relief[:, :3] + relief[:, 3:] * rig.outward


def _bumps(rng: np.random.Generator, points: np.ndarray, *, n_waves: int) -> np.ndarray:
    """Four fields, for displacement along x, y, z and outwards."""
    heights = np.geomspace(*_RELIEF_HEIGHTS_MM, n_waves) * np.sqrt(3 / n_waves)
    weights = (heights[:, None] * rng.standard_normal((n_waves, 4))).astype(np.float32)
    return waves(rng, points, np.geomspace(*_RELIEF_WIDTHS_MM, n_waves)) @ weights
