"""Errors of the shipped default against yaw, noise, resolution and occlusion, on fresh simulated people.

python benchmarks/accuracy.py FACE_MODEL FIGURE

Each person is enrolled from one neutral laser scan and probed with another, which differs in the one respect. A
scan that is refused counts as a miss. The people come in groups of lookalikes, whose pairs give the false matches.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.figure import Figure

import nasion
from nasion.runtime import parallel
from nasion.simulation import SENSORS, FaceKit, Person, Take, capture, population
from nasion.simulation.takes import OCCLUDERS, take_of

N_PEOPLE, GROUP_SIZE, SEED = 200, 100, 7002
LASER = SENSORS["laser"]
MODEL = nasion.Model.shipped()

SWEEPS: dict[str, dict[object, dict[str, object]]] = {
    "Yaw, degrees": {yaw: {"yaw_deg": yaw} for yaw in (0, 30, 45, 60, 75, 90)},
    "Noise, mm": {mm: {"sensor": replace(LASER, noise_mm=mm, ripple_mm=mm / 2)} for mm in (0.5, 1, 1.5, 2, 3)},
    "Point spacing, mm": {mm: {"sensor": replace(LASER, pixel_mm=mm)} for mm in (2, 4, 6, 8, 10)},
    "Face cut away, %": {share: {"missing": share / 100} for share in (10, 25, 40, 50)},
    "Covered by": {name: {"occluder": name} for name in OCCLUDERS},
}


def main(face_model: str, figure_path: str) -> None:
    templates = partial(_templates, FaceKit.load(face_model), population(N_PEOPLE, seed=SEED, group_size=GROUP_SIZE))
    references, enrolled = templates(lambda person: take_of(person, 0, "neutral"))
    same, groups = np.eye(N_PEOPLE, dtype=bool), np.arange(N_PEOPLE) // GROUP_SIZE
    alike = (groups[:, None] == groups) & ~same
    figure = Figure(figsize=(15, 3.2), layout="constrained")
    print("| Sweep | Value | Refused | Not rank 1 | Not accepted | Lookalikes accepted |\n" + "|---" * 6 + "|")
    for axes, (name, sweep) in zip(figure.subplots(1, len(SWEEPS), sharey=True), SWEEPS.items(), strict=True):
        rates = []
        for value, change in sweep.items():
            probes, usable = templates(lambda person, change=change: replace(take_of(person, 1, "neutral"), **change))
            scores = np.where(usable[:, None] & enrolled, MODEL.method.compare(references, probes), -np.inf)
            first = scores[same] > np.where(same, -np.inf, scores).max(axis=1)
            accepted = scores >= MODEL.calibration.threshold()
            rates.append(
                100 * np.array([np.mean(part) for part in (~usable, ~first, ~accepted[same], accepted[alike])])
            )
            print("| {} | {} | {:.1f}% | {:.1f}% | {:.1f}% | {:.3f}% |".format(name, value, *rates[-1]), flush=True)
        labels = ["refused", "not rank 1", "not accepted", "lookalikes accepted"]
        axes.plot(list(sweep), rates, "o" if name == "Covered by" else "o-", label=labels)
        axes.set(xlabel=name)
        axes.tick_params("x", labelrotation=20 * (name == "Covered by"))
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="Errors, % (simulated)")
    figure.axes[0].legend(frameon=False)
    figure.savefig(figure_path, dpi=90)


def _templates(kit: FaceKit, people: list[Person], take: Callable[[Person], Take]) -> tuple[np.ndarray, np.ndarray]:
    """Everyone's template, with another's standing in for a refused scan, and who was not refused."""
    results = list(parallel.each(lambda person: MODEL.encode(capture(kit, person, take(person)).scan), people))
    usable = np.array([isinstance(result, np.ndarray) for result in results])
    stand_in = results[usable.argmax()]
    return np.stack([result if ok else stand_in for result, ok in zip(results, usable, strict=True)]), usable


if __name__ == "__main__":
    main(*sys.argv[1:])
