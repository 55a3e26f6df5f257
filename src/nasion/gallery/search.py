"""Searching a gallery: an index for each block of subjects, kept in memory and rebuilt when the block changes."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nasion.errors import GalleryError
from nasion.gallery.decisions import Candidate
from nasion.gallery.file import GalleryFile
from nasion.gallery.tables import Tables
from nasion.methods.base import Method
from nasion.runtime.archive import Arrays

# Long enough for other readers to finish, and too short to hold a query up behind a writer.
_SAVE_PATIENCE_S = 0.1


@dataclass(frozen=True, eq=False)
class _Block:
    version: int
    subjects: list[str]
    index: Arrays

    @cached_property
    def labels(self) -> dict[str, int]:
        return {subject: label for label, subject in enumerate(self.subjects)}


@dataclass(frozen=True)
class Search:
    """Enrolled subjects as they were at one moment, ready to be scored with no lock held."""

    method: Method
    blocks: Sequence[_Block] = ()

    @property
    def n_subjects(self) -> int:
        return sum(len(block.subjects) for block in self.blocks)

    def best(self, probes: np.ndarray, top: int) -> list[list[Candidate]]:
        """For each of the stacked templates, the `top` subjects most like it, best first."""
        found: list[list[Candidate]] = [[] for _ in probes]
        for block in self.blocks:
            for leaders, row in zip(found, self.method.score(block.index, probes), strict=True):
                # After the first block, hardly anyone reaches the last of the leaders.
                labels = np.flatnonzero(row >= (leaders[-1].score if len(leaders) == top else _cut(row, top)))
                if len(labels) > top:
                    labels = labels[row[labels] >= _cut(row[labels], top)]
                leaders.extend(Candidate(block.subjects[label], row[label].item()) for label in labels)
                leaders[:] = sorted(leaders, key=lambda one: (-one.score, one.subject))[:top]
        return found

    def score(self, subject: str, probe: np.ndarray) -> float | None:
        """One template's score against one subject, or None if they have no usable scan."""
        for block in self.blocks:
            if subject in block.labels:
                return self.method.score(block.index, probe[None], np.array([block.labels[subject]])).item()
        return None


class Indexes:
    """The indexes that this process holds, shared between its threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks: dict[int, _Block] = {}
        self._unsaved: dict[int, _Block] = {}

    def search(self, tables: Tables, method: Method, subject: str | None = None) -> Search:
        """Catch up with `tables`: for everyone, or only for the block that holds `subject`."""
        versions = tables.block_versions()
        wanted = list(versions) if subject is None else [tables.block_of(subject)]
        with self._lock:
            self._blocks = {key: block for key, block in self._blocks.items() if block.version == versions.get(key)}
            for key in wanted:
                if key not in self._blocks:
                    stored = tables.index(key)
                    self._blocks[key] = _Block(versions[key], *(stored or _build(tables.templates(key), method)))
                    if stored is None:
                        self._unsaved[key] = self._blocks[key]
            return Search(method, [self._blocks[key] for key in wanted if self._blocks[key].subjects])

    def save(self, file: GalleryFile) -> None:
        """Spare other processes the rebuilding, unless the file is read-only, full or busy."""
        with self._lock:
            unsaved, self._unsaved = self._unsaved, {}
        if unsaved:
            with suppress(GalleryError), file.writing(patience_s=_SAVE_PATIENCE_S) as tables:
                for key, block in unsaved.items():
                    tables.set_index(key, block.version, block.subjects, block.index)


def _cut(scores: np.ndarray, top: int) -> float:
    """The score that it takes to be among the `top`."""
    return np.fmax(-np.partition(-scores, top - 1)[top - 1], -np.inf) if len(scores) > top else -np.inf


def _build(templates: list[tuple[str, np.ndarray]], method: Method) -> tuple[list[str], Arrays]:
    if not templates:
        return [], {}
    label_of: dict[str, int] = {}
    labels = np.array([label_of.setdefault(subject, len(label_of)) for subject, _ in templates])
    return list(label_of), method.index(np.stack([template for _, template in templates]), labels)
