"""Lei's histograms beside NumPy, and its SVMs beside scikit-learn, on one core: `python benchmarks/lei.py`.

Both SVM searches cover the same grid in 5 folds and then train on everything. The whole of scikit-learn's would take
half an hour, so it trains `N_TIMED` of the one-against-all machines and its time is scaled up to all of them.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from timeit import repeat

import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from timing import Row, cores, print_rows

import nasion
from nasion.face import Face
from nasion.learning.scaling import Scaling
from nasion.learning.search import CS, GAMMAS, deal_folds
from nasion.methods.lei import Lei
from nasion.methods.lei.features import FIXED_RANGES, histograms
from nasion.methods.lei.regions import seed_points

sys.path.append(str(Path(__file__).parents[1] / "tests" / "methods"))
from lei_reference import count, triangle_features

N_TIMED = 2
SAMPLES = Path(nasion.__file__).parent / "data" / "samples"


def rows(n_people: int = 466, n_scans: int = 2410, clock: Callable[[], float] = time.perf_counter) -> list[Row]:
    """Time both. The defaults are the size of FRGC's neutral scans."""
    with cores(1):
        face = nasion.prepare(SAMPLES / "ada" / "neutral.png")
        return [_histograms(face, clock), _training(n_people, n_scans, clock)]


def _histograms(face: Face, clock: Callable[[], float]) -> Row:
    regions = [(seed_points(face, region), np.array(FIXED_RANGES[region])) for region in "SR"]
    wide = [(seeds.astype(np.float64), ranges) for seeds, ranges in regions]
    ours = repeat(
        lambda: [histograms(seeds, 180, ranges) for seeds, ranges in regions], timer=clock, number=1, repeat=50
    )
    theirs = repeat(lambda: [count(triangle_features(s), 180, ranges) for s, ranges in wide], timer=clock, number=1)
    n_triangles = sum(len(seeds) * (len(seeds) - 1) // 2 for seeds, _ in regions)
    return Row("Lei's histograms", f"{n_triangles:,} triangles", min(ours), "NumPy", min(theirs))


def _training(n_people: int, n_scans: int, clock: Callable[[], float]) -> Row:
    templates, labels = _templates(n_people, n_scans)
    Lei().index(templates[:20], labels[:20])  # Compiles.
    start = clock()
    Lei().index(templates, labels)
    ours = clock() - start

    grid = {"estimator__C": CS, "estimator__gamma": GAMMAS}
    search = GridSearchCV(OneVsRestClassifier(SVC()), grid, cv=PredefinedSplit(deal_folds(labels)))
    vectors = Scaling.standardising(templates)(templates)
    start = clock()
    search.fit(vectors, labels[:, None] == np.arange(N_TIMED))
    theirs = (clock() - start) * n_people / N_TIMED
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
