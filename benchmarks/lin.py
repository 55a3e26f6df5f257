"""Lin's invariants and scoring beside NumPy and scikit-learn, on one core: `python benchmarks/lin.py`.

Everything is in float32. NumPy takes the invariants on sliding windows, in the same local form. Our scoring is one
matrix product, so it is set beside that product alone, and beside scikit-learn's cosines region by region.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from timeit import repeat

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity
from threadpoolctl import threadpool_limits
from timing import Row, print_rows

import nasion
from nasion.demo import SAMPLES
from nasion.methods.lin import Lin
from nasion.methods.lin.invariants import summation_invariant

sys.path.append(str(Path(__file__).parents[1] / "tests" / "methods"))
from lin_reference import sliding_invariant


def rows(n_scans: int = 4007) -> list[Row]:
    """Time both. The default is the size of FRGC's validation set."""
    with threadpool_limits(1):
        return [_invariants(), *_all_pairs(n_scans)]


def _invariants() -> Row:
    depth = nasion.prepare(SAMPLES / "ada" / "neutral.png").depth
    curves = [(np.arange(len(image), dtype=np.float32), image) for image in (depth, depth.T)]

    def best(invariant: Callable[..., np.ndarray]) -> float:
        return min(repeat(lambda: [invariant(x, y) for x, y in curves], number=1, repeat=30))

    size = "{} by {} pixels".format(*depth.shape)
    return Row("Lin's invariants", size, best(summation_invariant), "NumPy, float32", best(sliding_invariant))


def _all_pairs(n_scans: int) -> list[Row]:
    lin = Lin().by_sum_rule()
    templates = np.random.default_rng(0).integers(-20, 21, (n_scans, len(lin.regions) * lin.n_components), np.int8)
    references, probes = templates.astype(np.float32), templates.astype(np.float32)
    regions = list(zip(lin.weights, *(np.hsplit(own, len(lin.regions)) for own in (probes, references)), strict=True))

    def best(work: Callable[[], object]) -> float:
        return min(repeat(work, number=1, repeat=3))

    peers = {
        "NumPy, one float32 product": lambda: probes @ references.T,
        "scikit-learn, float32, by region": lambda: sum(weight * cosine_similarity(*own) for weight, *own in regions),
    }
    ours, size = best(lambda: lin.compare(templates, templates)), f"{n_scans:,} scans"
    return [Row("Lin's scores of all pairs", size, ours, peer, best(work)) for peer, work in peers.items()]


if __name__ == "__main__":
    print_rows(rows())
