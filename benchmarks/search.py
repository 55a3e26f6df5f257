"""Searching a large gallery for one probe, beside FAISS, on one core: `python benchmarks/search.py`.

The gallery is a real file, of 5 GB for a million people. Their templates are drawn from the default method's own model
of people, at the grades that scans really have. FAISS gets an index for each grade, of vectors whose inner products
give the same scores. Half of the probes are enrolled.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import faiss
import numpy as np
from timing import Row, cores, print_rows, seconds

import nasion
from nasion.demo import SAMPLES
from nasion.gallery.file import GalleryFile
from nasion.gallery.search import Indexes
from nasion.methods.regions.plda import N_IDENTITY
from nasion.methods.regions.ratio import N_GRADES
from nasion.methods.regions.scoring import N_FAULTS

SIZES = (10_000, 100_000, 1_000_000)
N_PROBES = 40
GRADES = range(14, 20)
MODEL = nasion.Model.shipped()
SCORER = MODEL.method.scorer
# FAISS is fastest on a multiple of 16 dimensions.
N_SPARE = -(N_IDENTITY + N_FAULTS + N_GRADES) % 16
INDEXES = {"FAISS, float32": "IDMap,Flat", "FAISS, 8-bit": "IDMap,SQ8"}


class Faiss:
    """Each vector holds a template's codes, and then its own term against each grade of probe."""

    def __init__(self, templates: np.ndarray, recipe: str) -> None:
        self.indexes = {}
        for grade in GRADES:
            numbers = np.flatnonzero(templates[:, -1] == grade)
            codes, _, terms = SCORER.rows(templates[numbers])
            vectors = np.hstack([codes, terms.T, np.zeros((len(codes), N_SPARE))], dtype=np.float32)
            index = self.indexes[grade] = faiss.index_factory(vectors.shape[1], recipe, faiss.METRIC_INNER_PRODUCT)
            index.train(vectors)
            index.add_with_ids(vectors, numbers)

    def best(self, probe: np.ndarray) -> tuple[float, int]:
        codes, [own], terms = SCORER.rows(probe)
        query, found = np.hstack([codes * SCORER._products, np.eye(1, N_GRADES + N_SPARE, own)], dtype=np.float32), []
        for grade, index in self.indexes.items():
            products, numbers = index.search(query, 5)
            z = (products[0, 0] + terms[grade, 0]) / SCORER.lookalike_deviations[own, grade]
            found.append((z * abs(z), numbers[0, 0]))
        return max(found)

    @property
    def megabytes(self) -> float:
        return sum(len(faiss.serialize_index(index)) for index in self.indexes.values()) / 2**20


def rows() -> Iterator[Row]:
    for n_people in SIZES:
        with tempfile.TemporaryDirectory() as folder, cores(1):
            yield from _searching(Path(folder) / "people.db", n_people)


def _searching(path: Path, n_people: int) -> Iterator[Row]:
    rng, size = np.random.default_rng(0), f"{n_people:,} people"
    people = rng.standard_normal((n_people + N_PROBES // 2, N_IDENTITY), np.float32)
    templates = np.vstack([_templates(some, rng) for some in np.array_split(people[:n_people], 50)])
    probes, file = _templates(people[-N_PROBES:], rng)[:, None], GalleryFile(path)
    file.create(MODEL, carry=False)
    with file.writing() as tables:
        for number, template in enumerate(templates):
            tables.add(str(number), "", rng.bytes(32), template, b"")
        search = Indexes().search(tables, MODEL.method)

    threshold = MODEL.calibration.search_threshold(n_people)
    answers = [(best.score >= threshold, int(best.subject)) for [best] in search.best(probes[:, 0], 1)]
    megabytes = sum(array.nbytes for block in search.blocks for array in block.index.values()) / 2**20
    fastest = []
    for name, recipe in INDEXES.items():
        peer = Faiss(templates, recipe)
        theirs = [(score >= threshold, number) for score, number in map(peer.best, probes)]
        note = f"same match and decision: {sum(map(tuple.__eq__, answers, theirs))} of {N_PROBES}"
        times = [median(seconds(best, one) for one in probes) for best in (lambda one: search.best(one, 5), peer.best)]
        yield Row("Search for one template", size, times[0], name, times[1], megabytes, peer.megabytes, note)
        fastest.append((times[1], name, peer))

    _, name, peer = min(fastest)
    gallery, scans = nasion.Gallery(path), [nasion.read(scan) for scan in sorted(SAMPLES.glob("*/*.png"))]
    sides = gallery.identify, lambda scan: peer.best(MODEL.encode(scan)[None])
    times = [median(seconds(identify, scan) for scan in scans) for identify in sides]
    yield Row("`Gallery.identify`", size, times[0], f"our template, then {name}", times[1])


def _templates(people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    grades = rng.choice(GRADES, len(people))
    reliability = SCORER.ratio.reliability[grades]
    seen = np.sqrt(reliability) * people + np.sqrt(1 - reliability) * rng.standard_normal(people.shape, np.float32)
    return SCORER.templates(np.hstack([seen, rng.normal(0, 0.05, (len(people), N_FAULTS))]), grades)


if __name__ == "__main__":
    print_rows(rows())
