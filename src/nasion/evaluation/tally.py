"""Two passes over a score table that count every pair exactly, in memory that does not grow with the impostors.

The first pass keeps the genuine pairs. Their scores are the only thresholds at which the false non-match rate
changes, so the second pass, which counts the impostors that reach each, gives the exact trade-off.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nasion.evaluation.table import Block, Pairs, ScoreTable, row_blocks
from nasion.runtime import parallel

N_HIGHEST = 1_000_000
# The sample holds the highest impostors, then the highest of a random eighth, of a random sixty-fourth, and so on.
_SAMPLE_PER_LEVEL = 5000
_THINNING = 8


@dataclass(frozen=True, eq=False)
class Survey:
    """What the first pass finds.

    Attributes
    ----------
    genuine : every genuine pair, with NaN scores where one failed
    highest : the `N_HIGHEST` highest impostor pairs, highest first
    sample, sample_weights : some thousands of impostor pairs, densest in the upper tail, and how many each stands for
    n_impostors : the impostor pairs that have a score
    n_failed_impostors : those that have none
    best_impostors : (n_probes,) each probe's highest impostor score, or -inf
    """

    genuine: Pairs
    highest: Pairs
    sample: Pairs
    sample_weights: np.ndarray
    n_impostors: int
    n_failed_impostors: int
    best_impostors: np.ndarray


def survey(table: ScoreTable, rng: np.random.Generator) -> Survey:
    """Gather the genuine pairs, the highest impostors and a sample of the rest."""
    n_levels = 1
    while _SAMPLE_PER_LEVEL * _THINNING ** (n_levels - 1) < table.shape[0] * table.shape[1]:
        n_levels += 1
    levels = [_Highest(N_HIGHEST), *(_Highest(_SAMPLE_PER_LEVEL + 1) for _ in range(n_levels))]
    genuine, best = [], []
    n_impostors = n_counted = 0
    for block in _tracked(table, "Finding the genuine pairs"):
        genuine.append(block.pairs(np.flatnonzero(block.genuine)))
        scored = _scored_impostors(block)
        best.append(block.scores.max(axis=1, where=scored, initial=-np.inf))
        cells = np.flatnonzero(scored)
        n_impostors += len(cells)
        n_counted += int(np.count_nonzero(block.impostor))
        for level in levels:
            level.add(block, cells)
            cells = cells[rng.integers(len(cells) or 1, size=rng.binomial(len(cells), 1 / _THINNING))]
    ranked = [level.pairs() for level in levels]
    sample, weights = _stratified(ranked)
    return Survey(
        Pairs.join(genuine), ranked[0], sample, weights, n_impostors, n_counted - n_impostors, np.concatenate(best)
    )


def count_impostors(table: ScoreTable, thresholds: np.ndarray, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count the impostor scores that reach each of the rising `thresholds`, and in each row those that reach its mark.

    Returns
    -------
    (n_thresholds,) int and (n_probes,) int
    """
    n_reaching, n_ahead = np.zeros(len(thresholds), dtype=np.int64), []
    for block in _tracked(table, "Counting the impostors"):
        scored = _scored_impostors(block)
        n_reaching += reaching(block.scores[scored], thresholds)
        n_ahead.append(np.count_nonzero(scored & (block.scores >= marks[block.rows, None]), axis=1))
    return n_reaching, np.concatenate(n_ahead)


def reaching(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """How many of `scores`, none of them NaN, are at least each threshold."""
    return len(scores) - np.searchsorted(np.sort(scores), thresholds, side="left")


def _tracked(table: ScoreTable, label: str) -> Iterable[Block]:
    return parallel.track(table.blocks(), label, len(row_blocks(*table.shape)))


def _scored_impostors(block: Block) -> np.ndarray:
    return block.impostor & ~np.isnan(block.scores)


class _Highest:
    """The `size` highest of the pairs that it has been shown."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.parts: list[Pairs] = []
        self.floor: float | None = None

    def add(self, block: Block, cells: np.ndarray) -> None:
        if self.floor is not None:
            cells = cells[block.scores.ravel()[cells] > self.floor]
        self.parts.append(block.pairs(cells))
        if sum(map(len, self.parts)) > 2 * self.size:
            pairs = Pairs.join(self.parts)
            self.parts = [pairs[np.argpartition(pairs.scores, -self.size)[-self.size :]]]
            self.floor = self.parts[0].scores.min()

    def pairs(self) -> Pairs:
        pairs = Pairs.join(self.parts)
        return pairs[np.argsort(-pairs.scores, kind="stable")[: self.size]]


def _stratified(levels: list[Pairs]) -> tuple[Pairs, np.ndarray]:
    """From each level, highest first, the scores that it holds all of and that no denser level has covered."""
    parts, ceiling = [], np.inf
    for pairs in levels:
        floor = pairs.scores[_SAMPLE_PER_LEVEL] if len(pairs) > _SAMPLE_PER_LEVEL else -np.inf
        parts.append(pairs[(pairs.scores > floor) & (pairs.scores <= ceiling)])
        ceiling = min(ceiling, floor)
    weights = np.repeat(float(_THINNING) ** np.arange(len(parts)), list(map(len, parts)))
    return Pairs.join(parts), weights
