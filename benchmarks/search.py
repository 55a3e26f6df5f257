"""Searching many templates for one probe, beside FAISS, on one core: `python benchmarks/search.py`.

The templates are drawn from the default method's own model of people, at the grades that scans really have. FAISS
gets the float32 vectors whose inner products are the same scores. Half of the probes are enrolled.
"""

from collections.abc import Iterator
from statistics import median

import faiss
import numpy as np
from timing import Row, cores, print_rows, seconds

import nasion
from nasion.gallery.search import Search, _Block
from nasion.methods.regions.ratio import N_GRADES, Ratio

SIZES = (10_000, 100_000, 1_000_000)
N_PROBES = 40
MODEL = nasion.Model.shipped()
RATIO = Ratio.of(MODEL.method.state()[1]["reliability"])


def rows() -> Iterator[Row]:
    with cores(1):
        yield from map(_searching, SIZES)


def _searching(n_people: int) -> Row:
    rng, method = np.random.default_rng(0), MODEL.method
    peer, blocks = faiss.IndexFlatIP(RATIO.gains.shape[1] + 2 * N_GRADES), []
    for start in range(0, n_people, method.block_size):
        people = rng.standard_normal((min(method.block_size, n_people - start), RATIO.gains.shape[1]), np.float32)
        templates = _templates(people, rng)
        names = [str(start + number) for number in range(len(people))]
        blocks.append(_Block(0, names, method.index(templates, np.arange(len(people)))))
        codes, grades, terms = RATIO.rows(templates)
        peer.add(np.hstack([codes, terms.T, np.eye(N_GRADES)[grades]], dtype=np.float32))
    strangers = rng.standard_normal((N_PROBES // 2, people.shape[1]))
    probes = _templates(np.vstack([people[: N_PROBES // 2], strangers]), rng)
    codes, grades, terms = RATIO.rows(probes)
    queries = np.hstack([codes * RATIO.products, np.eye(N_GRADES)[grades], terms.T], dtype=np.float32)

    search, threshold = Search(method, blocks), MODEL.calibration.search_threshold(n_people)
    n_same = 0
    for probe, query in zip(probes, queries, strict=True):
        [[ours]], (score, label) = search.best(probe[None], 1), peer.search(query[None], 1)
        n_same += (int(ours.subject), ours.score >= threshold) == (label.item(), score.item() >= threshold)
    return Row(
        "Search for one probe",
        f"{n_people:,} templates",
        median(seconds(search.best, probe[None], 5) for probe in probes),
        "FAISS IndexFlatIP",
        median(seconds(peer.search, query[None], 5) for query in queries),
        sum(array.nbytes for block in blocks for array in block.index.values()) / 2**20,
        peer.ntotal * peer.d * 4 / 2**20,
        f"same best match and decision: {n_same} of {N_PROBES}; memory is the index's",
    )


def _templates(people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    grades = rng.integers(14, 20, len(people))
    reliability = RATIO.reliability[grades]
    seen = np.sqrt(reliability) * people + np.sqrt(1 - reliability) * rng.standard_normal(people.shape, np.float32)
    return np.column_stack([np.clip(np.rint(seen * RATIO.gains[grades]), -127, 127), grades]).astype(np.int8)


if __name__ == "__main__":
    print_rows(rows())
