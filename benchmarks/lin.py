"""Lin's invariants beside NumPy, and its scoring beside SciPy, on one core: `python benchmarks/lin.py`.

NumPy works in float32 on sliding windows, in the same local form. SciPy's cosine distance is taken region by region,
on `N_TIMED` of the probes, and its time is scaled up to all of them.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from timeit import repeat

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits
from timing import Row, print_rows

import nasion
from nasion.demo import SAMPLES
from nasion.methods.lin import Lin
from nasion.methods.lin.invariants import summation_invariant

sys.path.append(str(Path(__file__).parents[1] / "tests" / "methods"))
from lin_reference import sliding_invariant

N_TIMED = 200


def rows(n_scans: int = 4007) -> list[Row]:
    """Time both. The default is the size of FRGC's validation set."""
    with threadpool_limits(1):
        return [_invariants(), _all_pairs(n_scans)]


def _invariants() -> Row:
    depth = nasion.prepare(SAMPLES / "ada" / "neutral.png").depth
    curves = [(np.arange(len(image), dtype=np.float32), image) for image in (depth, depth.T)]

    def best(invariant: Callable[..., np.ndarray]) -> float:
        return min(repeat(lambda: [invariant(x, y) for x, y in curves], number=1, repeat=30))

    size = "{} by {} pixels".format(*depth.shape)
    return Row("Lin's invariants", size, best(summation_invariant), "NumPy", best(sliding_invariant))


def _all_pairs(n_scans: int) -> Row:
    lin = Lin().by_sum_rule()
    templates = np.random.default_rng(0).integers(-20, 21, (n_scans, len(lin.regions) * lin.n_components), np.int8)
    regions = np.hsplit(templates.astype(float), len(lin.regions))

    def by_region() -> object:
        return sum(w * (1 - cdist(own[:N_TIMED], own, "cosine")) for w, own in zip(lin.weights, regions, strict=True))

    ours = min(repeat(lambda: lin.compare(templates, templates), number=1, repeat=3))
    theirs = min(repeat(by_region, number=1, repeat=3)) * n_scans / min(N_TIMED, n_scans)
    return Row("Lin's scores of all pairs", f"{n_scans:,} scans", ours, "SciPy", theirs)


if __name__ == "__main__":
    print_rows(rows())
