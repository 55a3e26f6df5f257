"""Searching many templates for one probe, beside FAISS, on one core: `python benchmarks/search.py`.

The templates are drawn from the default method's own model of people, at the grades that scans really have. FAISS
gets an index for each grade, of float32 vectors whose inner products give the same scores. Half of the probes
are enrolled.
"""

from collections.abc import Iterator
from statistics import median

import faiss
import numpy as np
from timing import Row, cores, print_rows, seconds

import nasion
from nasion.gallery.search import Search, _Block
from nasion.methods.regions.plda import N_IDENTITY
from nasion.methods.regions.ratio import N_GRADES
from nasion.methods.regions.scoring import N_FAULTS

SIZES = (10_000, 100_000, 1_000_000)
N_PROBES = 40
GRADES = range(14, 20)
MODEL = nasion.Model.shipped()
SCORER = MODEL.method.scorer


def rows() -> Iterator[Row]:
    with cores(1):
        yield from map(_searching, SIZES)


def _searching(n_people: int) -> Row:
    rng, method, blocks = np.random.default_rng(0), MODEL.method, []
    peers = {grade: faiss.IndexIDMap(faiss.IndexFlatIP(N_IDENTITY + N_FAULTS + N_GRADES)) for grade in GRADES}
    for start in range(0, n_people, method.block_size):
        people = rng.standard_normal((min(method.block_size, n_people - start), N_IDENTITY), np.float32)
        templates, numbers = _templates(people, rng), start + np.arange(len(people))
        blocks.append(_Block(0, list(map(str, numbers)), method.index(templates, np.arange(len(people)))))
        codes, grades, terms = SCORER.rows(templates)
        for grade, peer in peers.items():
            peer.add_with_ids(np.hstack([codes, terms.T], dtype=np.float32)[grades == grade], numbers[grades == grade])
    strangers = rng.standard_normal((N_PROBES // 2, N_IDENTITY))
    probes = _templates(np.vstack([people[: N_PROBES // 2], strangers]), rng)

    def theirs(probe: np.ndarray) -> tuple[float, int]:
        codes, [own], terms = SCORER.rows(probe)
        query, found = np.hstack([codes * SCORER._products, np.eye(N_GRADES)[[own]]], dtype=np.float32), []
        for grade, peer in peers.items():
            products, numbers = peer.search(query, 5)
            z = (products[0, 0] + terms[grade, 0]) / SCORER.lookalike_deviations[own, grade]
            found.append((z * abs(z), numbers[0, 0]))
        return max(found)

    search, threshold = Search(method, blocks), MODEL.calibration.search_threshold(n_people)
    n_same = 0
    for probe in probes[:, None]:
        [[ours]], (score, number) = search.best(probe, 1), theirs(probe)
        n_same += (int(ours.subject), ours.score >= threshold) == (number, score >= threshold)
    return Row(
        "Search for one probe",
        f"{n_people:,} templates",
        median(seconds(search.best, probe, 5) for probe in probes[:, None]),
        "FAISS IndexFlatIP",
        median(seconds(theirs, probe) for probe in probes[:, None]),
        sum(array.nbytes for block in blocks for array in block.index.values()) / 2**20,
        sum(peer.ntotal * peer.d for peer in peers.values()) * 4 / 2**20,
        f"same best match and decision: {n_same} of {N_PROBES}; memory is the index's",
    )


def _templates(people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    grades = rng.choice(GRADES, len(people))
    reliability = SCORER.ratio.reliability[grades]
    seen = np.sqrt(reliability) * people + np.sqrt(1 - reliability) * rng.standard_normal(people.shape, np.float32)
    return SCORER.templates(np.hstack([seen, rng.normal(0, 0.05, (len(people), N_FAULTS))]), grades)


if __name__ == "__main__":
    print_rows(rows())
