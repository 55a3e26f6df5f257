"""Lei's histograms beside NumPy, and its SVMs beside scikit-learn, on one core: `python benchmarks/lei.py`.

Both SVM searches cover the same grid in 5 folds and then train on everything. The whole of scikit-learn's would take
half an hour, so it trains `N_TIMED` of the one-against-all machines and its time is scaled up to all of them.
"""

import ctypes
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from timeit import repeat

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from timing import Row, cores, print_rows, seconds

import nasion
from nasion.demo import SAMPLES
from nasion.learning.scaling import Scaling
from nasion.learning.search import CS, GAMMAS, deal_folds
from nasion.methods.lei import Lei
from nasion.methods.lei.features import FIXED_RANGES, histograms
from nasion.methods.lei.regions import seed_points

sys.path.append(str(Path(__file__).parents[1] / "tests" / "methods"))
from lei_reference import count, triangle_features

N_TIMED = 2
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


def rows() -> Iterator[Row]:
    with cores(1):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            yield from fresh.map(_histograms, (False, True))
        yield _training(n_people=466, n_scans=2410)


def _histograms(keep_memory: bool) -> Row:
    """A third of NumPy's time goes on getting back the memory that it freed, unless the allocator keeps it."""
    if keep_memory:
        for option, n_bytes in ((M_TRIM_THRESHOLD, 1 << 30), (M_MMAP_THRESHOLD, 32 << 20)):
            ctypes.CDLL(None).mallopt(option, n_bytes)
    face = nasion.prepare(SAMPLES / "ada" / "neutral.png")
    regions = [(seed_points(face, region), np.array(FIXED_RANGES[region])) for region in "SR"]
    wide = [(seeds.astype(np.float64), ranges) for seeds, ranges in regions]
    with cores(1):
        ours = repeat(lambda: [histograms(seeds, 180, ranges) for seeds, ranges in regions], number=1, repeat=50)
        theirs = repeat(lambda: [count(triangle_features(s), 180, ranges) for s, ranges in wide], number=1, repeat=20)
    size = f"{sum(len(seeds) * (len(seeds) - 1) // 2 for seeds, _ in regions):,} triangles"
    note = "The allocator is tuned to keep freed memory" if keep_memory else "A new process"
    return Row("Lei's histograms", size, min(ours), "NumPy", min(theirs), note=note)


def _training(n_people: int, n_scans: int) -> Row:
    templates, labels = _templates(n_people, n_scans)
    Lei().index(templates[:20], labels[:20])  # Compiles.
    ours = seconds(Lei().index, templates, labels)

    grid = {"estimator__C": CS, "estimator__gamma": GAMMAS}
    search = GridSearchCV(OneVsRestClassifier(SVC()), grid, cv=PredefinedSplit(deal_folds(labels)))
    vectors = Scaling.standardising(templates)(templates)
    theirs = seconds(search.fit, vectors, labels[:, None] == np.arange(N_TIMED)) * n_people / N_TIMED
    size, note = f"{n_people} people, {n_scans:,} scans", f"The peer is scaled up from {N_TIMED} people's machines"
    return Row("Lei's SVMs, with the grid search", size, ours, "scikit-learn", theirs, note=note)


def _templates(n_people: int, n_scans: int) -> tuple[np.ndarray, np.ndarray]:
    """Made-up histograms with the decaying spectrum of real ones, which sets how many support vectors there are."""
    rng, labels = np.random.default_rng(0), np.arange(n_scans) % n_people
    modes = rng.normal(size=(100, 1440)) / np.arange(1, 101)[:, None] ** 0.7
    weights = rng.normal(size=(n_people, 100))[labels] + rng.normal(0, 0.4, (n_scans, 100))
    return (weights @ modes + rng.normal(0, 0.5, (n_scans, 1440))).astype(np.float32), labels


if __name__ == "__main__":
    print_rows(rows())
