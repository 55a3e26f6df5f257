"""Scores with their labels: all that the metrics need, held in memory or made block by block."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

BLOCK_CELLS = 1 << 22

# A matrix with a row for each probe and a column for each reference, or a function that makes a slice of its rows.
Rows = np.ndarray | Callable[[slice], np.ndarray]


@dataclass(frozen=True, eq=False)
class Pairs:
    """Some cells of a score table: (n,) rows, columns and scores."""

    probes: np.ndarray
    references: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(self.probes[chosen], self.references[chosen], self.scores[chosen])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """All of `parts`, one after another."""
        columns = zip(*((part.probes, part.references, part.scores) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive rows of a score table, with which of their cells are genuine and which are impostor pairs."""

    rows: slice
    scores: np.ndarray
    genuine: np.ndarray
    impostor: np.ndarray

    def pairs(self, cells: np.ndarray) -> Pairs:
        """The pairs at these indices into the flattened block."""
        rows, columns = np.divmod(cells, self.scores.shape[1])
        return Pairs(rows + self.rows.start, columns, self.scores[rows, columns])


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Every probe against every reference. A pair is genuine if both have the same subject.

    Attributes
    ----------
    scores : (n_probes, n_references) float, or a function from a slice of rows to those rows
        Higher is more alike. NaN where the probe or the reference failed.
    probe_subjects, reference_subjects : (n_probes,) and (n_references,) names or numbers
    mask : bool, in either form that `scores` takes, optional
        Which pairs count. All of them if left out.
    tags : for each name, (n_probes,) text by which to break the results down; "" where it is unknown
    failed_probes, failed_references : (n_probes,) and (n_repeats, n_references) bool, optional
    n_repeats : how many splits of the same scans are stacked in the rows. Repeats add no independent pairs.
    """

    scores: Rows
    probe_subjects: Sequence[str] | np.ndarray
    reference_subjects: Sequence[str] | np.ndarray
    mask: Rows | None = None
    tags: Mapping[str, Sequence[str]] = field(default_factory=dict)
    failed_probes: np.ndarray | None = None
    failed_references: np.ndarray | None = None
    n_repeats: int = 1

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of probes and of references."""
        return len(self.probe_subjects), len(self.reference_subjects)

    @cached_property
    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The subjects of the probes and of the references, numbered together from 0."""
        _, numbers = np.unique(np.concatenate([self.probe_subjects, self.reference_subjects]), return_inverse=True)
        return numbers[: self.shape[0]].astype(np.int32), numbers[self.shape[0] :].astype(np.int32)

    @property
    def is_search(self) -> bool:
        """Whether each probe meets every enrolled subject exactly once, so that they can be ranked."""
        return self.mask is None and len(np.unique(self.labels[1])) == self.shape[1]

    def blocks(self) -> Iterator[Block]:
        """The whole table, a few million cells at a time."""
        probes, references = self.labels
        for rows in row_blocks(*self.shape):
            genuine = probes[rows, None] == references
            impostor = ~genuine
            if self.mask is not None:
                counted = take_rows(self.mask, rows)
                genuine &= counted
                impostor &= counted
            yield Block(rows, take_rows(self.scores, rows), genuine, impostor)


def take_rows(matrix: Rows, rows: slice) -> np.ndarray:
    """Some rows of a matrix in either form."""
    return matrix(rows) if callable(matrix) else matrix[rows]


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Slices that cut a matrix into blocks of about `BLOCK_CELLS`."""
    step = max(1, BLOCK_CELLS // n_columns)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
