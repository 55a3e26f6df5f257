"""Training every method on simulated people, and calibrating it on simulated lookalikes."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nasion import methods
from nasion.errors import ScanError
from nasion.face import Face
from nasion.methods.base import Method
from nasion.model import FUSIONS, Model, shipped_name
from nasion.model.calibration import Calibration
from nasion.preparation import prepare
from nasion.runtime.parallel import all_of, each
from nasion.shipping.fusions import fit_fusions
from nasion.shipping.people import CALIBRATION_CONDITIONS, Sitting, sittings, varied_people
from nasion.simulation.capturing import capture
from nasion.simulation.facekit import FaceKit

_log = logging.getLogger(__name__)

# The paper's preparation is slower and is not the one to deploy, so it gets fewer people.
_N_TRAINING_PEOPLE = {"default": 2000, "paper": 700}
_N_LOOKALIKES = {"default": 1500, "paper": 675}
_N_WEIGHING_PEOPLE = 100
_GROUP_SIZE = 75
# Thresholds are set for this many times fewer false matches than they promise, in the worst condition.
MARGIN = 2.0


@dataclass(frozen=True, eq=False)
class Crowd:
    """The `faces` that could be prepared, with the number of each one's person and of its take."""

    faces: list[Face]
    people: np.ndarray
    takes: np.ndarray


def make_models(kit: FaceKit, preparation: str, seed: int) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each model file for a preparation. Uses populations `seed` to `seed + 2`."""
    training = varied_people(_N_TRAINING_PEOPLE[preparation], seed)
    lookalikes = varied_people(_N_LOOKALIKES[preparation], seed + 1, _GROUP_SIZE)
    weighing = varied_people(_N_WEIGHING_PEOPLE, seed + 2)
    plans = sittings(training), sittings(lookalikes, CALIBRATION_CONDITIONS), sittings(weighing)
    return train_all(*(scan_crowd(kit, plan, preparation) for plan in plans), preparation=preparation)


def scan_crowd(kit: FaceKit, plan: Sequence[Sitting], preparation: str) -> Crowd:
    """Simulate and prepare sittings that list each person's takes together, the same number for all."""
    results = list(each(partial(_scan, kit, preparation), plan, label="Scanning simulated people"))
    kept = np.flatnonzero([not isinstance(result, ScanError) for result in results])
    _log.info("Prepared %d of %d simulated scans.", len(kept), len(plan))
    n_takes = len(plan) // len({person for person, _ in plan})
    return Crowd([face for face in results if isinstance(face, Face)], *np.divmod(kept, n_takes))


def train_all(training: Crowd, lookalikes: Crowd, weighing: Crowd, *, preparation: str) -> Iterator[tuple[str, bytes]]:
    """Yield the model of each method, and then the file of their fusions."""
    trained, impostors = [], {}
    for name in methods.NAMES:
        method = methods.method_class(name)().train(training.faces, _renumbered(training.people))
        impostors[name] = _impostor_scores(method, lookalikes)
        model = Model(method, Calibration.fit(*impostors[name], margin=MARGIN), preparation)
        _log.info("Trained %s: threshold %.4g.", name, model.calibration.threshold())
        trained.append(method)
        yield shipped_name(name, preparation), model.to_bytes(to_ship=True)
    fusions = fit_fusions(trained, weighing.faces, _renumbered(weighing.people), impostors, margin=MARGIN)
    yield shipped_name(FUSIONS, preparation), fusions


def _scan(kit: FaceKit, preparation: str, sitting: Sitting) -> Face:
    return prepare(capture(kit, *sitting).scan, preparation=preparation)


def _renumbered(people: np.ndarray) -> np.ndarray:
    return np.unique(people, return_inverse=True)[1]


def _impostor_scores(method: Method, crowd: Crowd) -> list[np.ndarray]:
    """For each of the `CALIBRATION_CONDITIONS`, the scores of all pairs within each group."""
    templates = np.stack(all_of(method.encode, crowd.faces, label=f"Encoding for {method.name}"))
    groups = crowd.people // _GROUP_SIZE
    sets = []
    for take in range(len(CALIBRATION_CONDITIONS)):
        alike = (templates[(groups == group) & (crowd.takes == take)] for group in range(groups.max() + 1))
        sets.append(np.concatenate([method.compare(some, some)[np.triu_indices(len(some), 1)] for some in alike]))
    return sets
