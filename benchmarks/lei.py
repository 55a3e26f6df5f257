"""Lei's histograms beside NumPy, and its SVMs beside scikit-learn, on one core: `python benchmarks/lei.py`.

NumPy counts in float32 as we do, but with the exact arccos. `SVC` gets the same precomputed kernel matrices, and in the
search the same shortcut: a larger C is skipped once the smaller held no weight back. It trains `N_TIMED` of the
one-against-all machines, and that time is scaled up to all of them.
"""

import ctypes
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from timeit import repeat

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC
from timing import Row, cores, print_rows, seconds

import nasion
from nasion.demo import SAMPLES
from nasion.learning.scaling import Scaling
from nasion.learning.search import CS, GAMMAS, N_FOLDS, deal_folds
from nasion.learning.svm import kernel_matrix, one_against_all
from nasion.methods.lei import Lei
from nasion.methods.lei.features import FIXED_RANGES, histograms
from nasion.methods.lei.regions import seed_points

sys.path.append(str(Path(__file__).parents[1] / "tests" / "methods"))
from lei_reference import count, triangle_features

N_TIMED = 20
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


def rows() -> Iterator[Row]:
    with cores(1):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            yield from fresh.map(_histograms, (False, True))
        yield from _training(n_people=466, n_scans=2410)


def _histograms(keep_memory: bool) -> Row:
    """A third of NumPy's time goes on getting back the memory that it freed, unless the allocator keeps it."""
    if keep_memory:
        for option, n_bytes in ((M_TRIM_THRESHOLD, 1 << 30), (M_MMAP_THRESHOLD, 32 << 20)):
            ctypes.CDLL(None).mallopt(option, n_bytes)
    face = nasion.prepare(SAMPLES / "ada" / "neutral.png")
    regions = [(seed_points(face.depth, region), np.array(FIXED_RANGES[region])) for region in "SR"]
    with cores(1):
        ours = repeat(lambda: [histograms(seeds, 180, ranges) for seeds, ranges in regions], number=1, repeat=50)
        theirs = repeat(lambda: [count(triangle_features(s), 180, r) for s, r in regions], number=1, repeat=20)
    size = f"{sum(len(seeds) * (len(seeds) - 1) // 2 for seeds, _ in regions):,} triangles"
    note = "The allocator is tuned to keep freed memory" if keep_memory else "A new process"
    return Row("Lei's histograms", size, min(ours), "NumPy, float32", min(theirs), note=note)


def _training(n_people: int, n_scans: int) -> Iterator[Row]:
    templates, labels = _templates(n_people, n_scans)
    vectors = Scaling.standardising(templates)(templates)
    Lei().index(templates[:20], labels[:20])  # Compiles.
    size, note = f"{n_people} people, {n_scans:,} scans", f"The peer is scaled up from {N_TIMED} people's machines"
    peer = "`SVC`, precomputed kernel"

    gram = kernel_matrix(vectors, vectors, "rbf", GAMMAS[0])
    ours = min(repeat(lambda: one_against_all(gram, labels, CS[0]), number=1, repeat=3))
    once = seconds(_fit_some, gram.astype(float), labels, CS[0]) * n_people / N_TIMED
    yield Row("Lei's SVMs, on a given kernel matrix", size, ours, peer, once, note=note)

    ours, theirs = seconds(Lei().index, templates, labels), once + _search_seconds(vectors, labels)
    yield Row("Lei's SVMs, with the grid search", size, ours, peer, theirs, note=note)


def _search_seconds(vectors: np.ndarray, labels: np.ndarray) -> float:
    """The peer's time for its kernel matrices and its fits. Scoring the held-out scans is left out, in its favour."""
    folds, shared, fitting = deal_folds(labels), 0.0, 0.0
    for gamma in GAMMAS:
        shared += seconds(kernel_matrix, vectors, vectors, "rbf", gamma)
        gram = kernel_matrix(vectors, vectors, "rbf", gamma).astype(float)
        for kept in (folds != fold for fold in range(N_FOLDS)):
            fitting += seconds(_fit_each_c, gram[np.ix_(kept, kept)], labels[kept])
    return shared + fitting * (labels.max() + 1) / N_TIMED


def _fit_each_c(gram: np.ndarray, labels: np.ndarray) -> None:
    for c in sorted(CS):
        if max(np.abs(machine.dual_coef_).max() for machine in _fit_some(gram, labels, c)) < c:
            return


def _fit_some(gram: np.ndarray, labels: np.ndarray, c: float) -> list[SVC]:
    with config_context(assume_finite=True):
        return [SVC(kernel="precomputed", C=c).fit(gram, labels == label) for label in range(N_TIMED)]


def _templates(n_people: int, n_scans: int) -> tuple[np.ndarray, np.ndarray]:
    """Made-up histograms with the decaying spectrum of real ones, which sets how many support vectors there are."""
    rng, labels = np.random.default_rng(0), np.arange(n_scans) % n_people
    modes = rng.normal(size=(100, 1440)) / np.arange(1, 101)[:, None] ** 0.7
    weights = rng.normal(size=(n_people, 100))[labels] + rng.normal(0, 0.4, (n_scans, 100))
    return (weights @ modes + rng.normal(0, 0.5, (n_scans, 1440))).astype(np.float32), labels


if __name__ == "__main__":
    print_rows(rows())
