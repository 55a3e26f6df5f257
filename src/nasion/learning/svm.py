"""Support vector machines that share one kernel matrix, and are scored from plain arrays.

The solver is LIBSVM's (Fan, Chen and Lin 2005), run on a working set that grows. One subject against everybody
else has a few dozen support vectors among thousands of samples, so most samples never enter it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from nasion.runtime.jit import kernel

KERNELS = ("rbf", "linear", "polynomial")

_TOLERANCE = 1e-3
_ADDED_EACH_ROUND = 16
_MAX_ROUNDS = 2000
_STEPS_PER_SAMPLE = 50


def kernel_matrix(a: np.ndarray, b: np.ndarray, name: str, gamma: float) -> np.ndarray:
    """One of `KERNELS` between (n, d) and (m, d) float32 vectors: (n, m) float32. The polynomial is cubic."""
    values = a @ b.T
    if name == "rbf":
        values -= np.einsum("ij,ij->i", a, a)[:, None] / 2
        values -= np.einsum("ij,ij->i", b, b) / 2
        values *= 2 * gamma
        np.exp(values, out=values)
    elif name == "polynomial":
        values = gamma * values + 1
        values *= values * values
    return values


@dataclass(frozen=True, eq=False)
class Machines:
    """Several two-class machines over one set of samples, each f(x) = sum of coefficient * K(support, x) + bias.

    Attributes
    ----------
    starts : (q + 1,) int. Machine k has the entries `starts[k]:starts[k + 1]` of the next two.
    supports : int32, each support vector's place among the samples
    coefficients : float32, its dual weight times its sign
    biases : (q,) float32
    norms : (q,) float32, the length of each machine's w
    """

    starts: np.ndarray
    supports: np.ndarray
    coefficients: np.ndarray
    biases: np.ndarray
    norms: np.ndarray

    @classmethod
    def solve(cls, problems: Iterable[tuple[np.ndarray, np.ndarray]], c: float) -> Self:
        """Train a machine on each (n, n) float32 kernel matrix, with the samples at some indices as its positives."""
        supports, coefficients, biases, norms = zip(*(_solve(*problem, c) for problem in problems), strict=True)
        starts = np.cumsum([0, *map(len, supports)])
        return cls(
            starts, np.concatenate(supports), np.concatenate(coefficients), *np.array([biases, norms], np.float32)
        )

    @property
    def dual_sums(self) -> np.ndarray:
        """(q,) the dual weights of either class, added up. w over this joins the two classes' convex hulls."""
        return np.add.reduceat(np.abs(self.coefficients), self.starts[:-1]) / 2

    def decide(self, kernels: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
        """f(x) of the `chosen` machines, or of all, from the (n_samples, n_probes) kernel values: (n_probes, q)."""
        chosen = np.arange(len(self.biases)) if chosen is None else chosen.astype(np.int64)
        sums = np.zeros((len(chosen), kernels.shape[1]), np.float32)
        _add_up(np.ascontiguousarray(kernels, np.float32), self.starts, self.supports, self.coefficients, chosen, sums)
        return sums.T + self.biases[chosen]


def one_against_all(gram: np.ndarray, labels: np.ndarray, c: float) -> Machines:
    """A machine for each of the `labels` from 0, given their (n, n) kernel matrix. A label of -1 is nobody's."""
    return Machines.solve(((gram, np.flatnonzero(labels == label)) for label in range(labels.max() + 1)), c)


def class_means(gram: np.ndarray, labels: np.ndarray) -> Machines:
    """For each of the `labels` from 0, the machine whose w is the mean of its samples, with no margin and no bias."""
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    counts = np.array([len(own) for own in members])
    norms = np.sqrt([gram[np.ix_(own, own)].mean() + 1e-12 for own in members], dtype=np.float32)
    shares = np.repeat(1 / counts, counts).astype(np.float32)
    return Machines(np.cumsum([0, *counts]), np.concatenate(members, dtype=np.int32), shares, 0 * norms, norms)


def each_against_all(negatives: np.ndarray, across: np.ndarray, own: np.ndarray, c: float) -> Machines:
    """A machine for each of m single positives, unseen by the others. The samples are the n negatives, then those.

    Parameters
    ----------
    negatives : (n, n), the kernel among the negatives
    across : (m, n), between each positive and them
    own : (m,), between each positive and itself
    """
    n = len(negatives)
    gram = np.pad(negatives, (0, 1))

    def problems() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for row, corner in zip(across, own, strict=True):
            gram[n, :n], gram[:n, n], gram[n, n] = row, row, corner
            yield gram, np.array([n])

    machines = Machines.solve(problems(), c)
    machines.supports[machines.supports == n] += np.arange(len(own), dtype=np.int32)
    return machines


def _solve(gram: np.ndarray, positives: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray, float, float]:
    """One machine's support vectors, their coefficients, its bias and the length of its w."""
    signs = np.full(len(gram), -1, np.float32)
    signs[positives] = 1
    coefficients, slopes, working = np.zeros_like(signs), np.empty_like(signs), np.empty(len(gram), np.int32)
    working[: len(positives)] = positives
    n_working, bias = _grow(gram, signs, float(c), coefficients, slopes, working, len(positives))
    supports = working[:n_working][coefficients[working[:n_working]] != 0]
    squared_norm = float(coefficients[supports] @ (signs[supports] - slopes[supports]))
    return supports, coefficients[supports], bias, max(squared_norm, 1e-12) ** 0.5


@kernel
def _grow(
    gram: np.ndarray, signs: np.ndarray, c: float, weights: np.ndarray, slopes: np.ndarray, working: np.ndarray, n: int
) -> tuple[int, float]:
    """Optimise the `n` working samples and add those that violate the margin most, until none does.

    `weights` are the signed dual weights, and `slopes` the objective's gradient. Returns the new `n` and the bias.
    """
    is_working = np.zeros(len(signs), np.bool_)
    stride = len(signs) // _ADDED_EACH_ROUND + 1
    highest = lowest = 0.0
    for _ in range(_MAX_ROUNDS):
        for i in range(len(signs)):
            slopes[i] = signs[i]
        for k in working[:n]:
            is_working[k] = True
            weight, row = weights[k], gram[k]
            if weight != 0:
                for i in range(len(signs)):
                    slopes[i] -= weight * row[i]
        _, highest, lowest = _extremes(signs, c, weights, slopes, working[:n])
        for start in range(0, len(signs), stride):
            worst, limit = -1, min(highest - _TOLERANCE, lowest)
            for i in range(start, min(start + stride, len(signs))):
                if slopes[i] < limit and not is_working[i]:
                    worst, limit = i, slopes[i]
            if worst >= 0:
                working[n] = worst
                n += 1
        _, highest, lowest = _extremes(signs, c, weights, slopes, working[:n])
        if not highest - lowest > _TOLERANCE:
            break
        _optimise(gram, signs, c, weights, slopes, working[:n], max((highest - lowest) / 8, _TOLERANCE / 2))
    return n, (highest + lowest) / 2


@kernel
def _extremes(
    signs: np.ndarray, c: float, weights: np.ndarray, slopes: np.ndarray, working: np.ndarray
) -> tuple[int, float, float]:
    """The sample with the highest slope among those whose weight may rise, that slope, and the lowest that may fall."""
    best, highest, lowest = -1, -np.inf, np.inf
    for k in working:
        if slopes[k] > highest and weights[k] < max(signs[k] * c, 0):
            best, highest = k, slopes[k]
        if slopes[k] < lowest and weights[k] > min(signs[k] * c, 0):
            lowest = slopes[k]
    return best, highest, lowest


@kernel
def _optimise(
    gram: np.ndarray,
    signs: np.ndarray,
    c: float,
    weights: np.ndarray,
    slopes: np.ndarray,
    working: np.ndarray,
    tolerance: float,
) -> None:
    """Sequential minimal optimisation: move weight from j to i, choosing the j that gains most."""
    for _ in range(_STEPS_PER_SAMPLE * len(working)):
        i, highest, lowest = _extremes(signs, c, weights, slopes, working)
        if not highest - lowest > tolerance:
            return
        j, best_gain, step, row = i, 0.0, 0.0, gram[i]
        for k in working:
            rise = highest - slopes[k]
            if rise > 0 and weights[k] > min(signs[k] * c, 0):
                curvature = max(row[i] + gram[k, k] - 2 * row[k], 1e-12)
                if rise * rise > best_gain * curvature:
                    j, best_gain, step = k, rise * rise / curvature, rise / curvature
        ceiling, floor = max(signs[i] * c, 0), min(signs[j] * c, 0)
        step = min(step, ceiling - weights[i], weights[j] - floor)
        weights[i], weights[j] = min(weights[i] + step, ceiling), max(weights[j] - step, floor)
        for k in working:
            slopes[k] -= step * (row[k] - gram[j, k])


@kernel
def _add_up(
    kernels: np.ndarray,
    starts: np.ndarray,
    supports: np.ndarray,
    coefficients: np.ndarray,
    chosen: np.ndarray,
    sums: np.ndarray,
) -> None:
    for place, machine in enumerate(chosen):
        total = sums[place]
        for entry in range(starts[machine], starts[machine + 1]):
            coefficient, row = coefficients[entry], kernels[supports[entry]]
            for probe in range(len(total)):
                total[probe] += coefficient * row[probe]
