"""Accuracy that anyone can check, from ICT-FaceKit alone: `python benchmarks/headline.py FACE_MODEL`.

Fresh simulated lookalikes are each enrolled from one neutral laser scan, and probed once in each condition. A scan that
is refused counts as a miss.
"""

import sys

import numpy as np
from decisions import accepted, print_table, scores_of

import nasion
from nasion.runtime import parallel
from nasion.simulation import FaceKit, Person, capture, population
from nasion.simulation.takes import take_of

N_PEOPLE, GROUP_SIZE, SEED = 200, 100, 7004
CONDITIONS = ("neutral", "expression", "turned", "camera")


def main(face_model: str) -> None:
    kit, model = FaceKit.load(face_model), nasion.Model.shipped()
    people, subjects = population(N_PEOPLE, seed=SEED, group_size=GROUP_SIZE), np.arange(N_PEOPLE)

    def faces(index: int, condition: str) -> list[nasion.Face | nasion.ScanError]:
        def face(person: Person) -> nasion.Face:
            return nasion.prepare(capture(kit, person, take_of(person, index, condition)).scan)

        return list(parallel.each(face, people))

    enrolled, rows = faces(0, "neutral"), []
    alike = subjects[:, None] // GROUP_SIZE == subjects // GROUP_SIZE
    for index, condition in enumerate(CONDITIONS, 1):
        scores = scores_of(model, enrolled + faces(index, condition))[N_PEOPLE:, :N_PEOPLE]
        is_first = (scores.argmax(axis=1) == subjects) & np.isfinite(scores.diagonal())
        is_named = is_first & (scores.diagonal() >= model.calibration.search_threshold(N_PEOPLE))
        rows.append([condition, f"{is_first.mean():.1%}", f"{is_named.mean():.1%}"])
        rows[-1].append(accepted(model, scores, subjects, alike))
    print_table(["Probe", "Rank-1", f"Named among {N_PEOPLE}", "Accepted / lookalikes accepted"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
