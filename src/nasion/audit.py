"""Find what is wrong in a collection: one person under two names, wrong labels, copied files and unusable scans."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
from scipy.sparse import dok_array
from scipy.sparse.csgraph import connected_components

from nasion import parallel
from nasion.calibration import DEFAULT_FMR
from nasion.datasets import Dataset, DatasetLike, Entry, open_dataset
from nasion.datasets.cache import content_digest, face_source
from nasion.datasets.dataset import listed
from nasion.errors import ScanError
from nasion.methods.base import Method
from nasion.methods.batches import each_template
from nasion.model import Model

Kind = Literal["duplicate", "mislabelled", "identical", "unusable"]

# How many pairs of strangers may be taken for one person in a whole collection, whatever its size.
FALSE_DUPLICATES = 1.0
# A scan is unlike its subject if this share of strangers would score higher.
UNLIKE_FMR = 0.1

_BLOCK_SCANS, _BLOCK_SCORES = 256, 1 << 24
_MAX_MATCHES = 8
_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Finding:
    """Something for a person to look at.

    Attributes
    ----------
    kind, entries : "duplicate" has one scan of each subject that seems to be the same person. "mislabelled" has
        the doubtful scan, then a scan of its subject, then the scan that it looks like if there is one.
        "identical" has every copy of a file, and "unusable" the one scan.
    detail : the finding as a sentence
    score : for "duplicate", the highest mean score between two of the subjects; for "mislabelled", the mean
        with its own subject
    """

    kind: Kind
    entries: tuple[Entry, ...]
    detail: str
    score: float | None = None


@dataclass(frozen=True)
class Thresholds:
    """The scores that an audit goes by.

    Attributes
    ----------
    duplicate : at or above it, two subjects are one person. It rises with the number of pairs of subjects.
    match : the model's threshold for comparing two scans
    unlike : below it, a scan does not show its subject
    """

    duplicate: float
    match: float
    unlike: float


@dataclass(frozen=True)
class Audit:
    """What `audit` found, kind by kind and surest first."""

    dataset: Dataset
    model: Model
    findings: tuple[Finding, ...]
    thresholds: Thresholds


def audit(dataset: DatasetLike, model: Model | None = None, *, cache: str | os.PathLike[str] | None = None) -> Audit:
    """Compare every scan of a dataset, or of a flat folder, with every other.

    Parameters
    ----------
    model : the shipped default unless given
    cache : a folder that keeps the prepared faces for later runs and for the report's pictures
    """
    dataset, model = open_dataset(dataset, unlabelled=True), model or Model.shipped()
    originals, identical = _without_copies(dataset.entries)
    face_of = face_source(model.preparation, cache, cropped=dataset.cropped)
    results = each_template(model.method, face_of, originals, label="Preparing faces")
    entries, templates, unusable = [], [], []
    for entry, result in zip(originals, results, strict=True):
        if isinstance(result, ScanError):
            unusable.append(Finding("unusable", (entry,), f"{entry.id}: {result.cause}. {result.remedy}"))
        else:
            entries.append(entry)
            templates.append(result)

    n_pairs = max(1, math.comb(len({entry.subject for entry in entries}), 2))
    thresholds = Thresholds(
        duplicate=model.calibration.threshold(min(DEFAULT_FMR, FALSE_DUPLICATES / n_pairs)),
        match=model.calibration.threshold(),
        unlike=model.calibration.threshold(UNLIKE_FMR),
    )
    collection = _Collection(entries, np.array(templates), model.method, thresholds)
    findings = (*collection.duplicates(), *collection.mislabelled(), *identical, *unusable)
    return Audit(dataset, model, findings, thresholds)


def _without_copies(entries: Sequence[Entry]) -> tuple[list[Entry], list[Finding]]:
    """The first entry for each file's content, and a finding for each content that is there again."""
    digests = parallel.each(content_digest, [entry.file.path for entry in entries], label="Looking for copies")
    # Files that cannot be read have no digest, and are not copies of each other.
    groups = [
        tuple(entries[row] for row in rows)
        for rows in _groups(digest or row for row, digest in enumerate(digests)).values()
    ]
    return [copies[0] for copies in groups], [
        Finding("identical", copies, f"{listed(entry.id for entry in copies)} are the same file.")
        for copies in groups
        if len(copies) > 1
    ]


class _Collection:
    """The usable scans, known by their rows, with who they match and which of them agree with their subject.

    Attributes
    ----------
    matches : for each scan, its best scores at or above the duplicate threshold with other subjects' scans
    cores : for each subject, the scans that are taken to show them
    """

    def __init__(self, entries: list[Entry], templates: np.ndarray, method: Method, thresholds: Thresholds) -> None:
        self.entries, self.templates, self.method, self.thresholds = entries, templates, method, thresholds
        self.rows = _groups(entry.subject for entry in entries)
        size = max(1, min(_BLOCK_SCANS, _BLOCK_SCORES // max(1, len(entries))))
        blocks = [range(len(entries))[start : start + size] for start in range(0, len(entries), size)]
        self.matches = [
            each for block in parallel.track(blocks, "Comparing", len(blocks)) for each in self._match(block)
        ]
        self.cores = {subject: self._core(rows) for subject, rows in self.rows.items()}

    def duplicates(self) -> list[Finding]:
        """Groups of subjects whose scans match on average. One wrong label or lucky pair does not make a group."""
        names = list(self.cores)
        numbers = {row: number for number, core in enumerate(self.cores.values()) for row in core}
        candidates = {
            (min(numbers[row], numbers[other]), max(numbers[row], numbers[other]))
            for row in numbers
            for other in self.matches[row]
            if other in numbers
        }
        links = dok_array((len(names), len(names)), dtype=bool)
        best = np.full(len(names), -np.inf)
        for first, second in candidates:
            score = self._scores(self.cores[names[first]], self.cores[names[second]]).mean()
            if score >= self.thresholds.duplicate:
                links[first, second] = True
                best[first] = max(best[first], score)
        findings = []
        for group in _groups(connected_components(links, directed=False)[1].tolist()).values():
            if len(group) > 1:
                entries = tuple(self.entries[self.cores[names[number]][0]] for number in group)
                detail = f"{listed(entry.subject for entry in entries)} seem to be the same person."
                findings.append(Finding("duplicate", entries, detail, float(best[group].max())))
        return sorted(findings, key=lambda finding: -(finding.score or 0))

    def mislabelled(self) -> list[Finding]:
        """The scans outside their subject's core, each with whom it looks like."""
        findings = []
        for subject, core in self.cores.items():
            for row in sorted(set(self.rows[subject]).difference(core)):
                shown = [self.entries[row], self.entries[core[0]]]
                detail = f"{shown[0].id} is unlike the other scans of {subject}"
                if matches := self.matches[row]:
                    shown.append(self.entries[max(matches, key=matches.__getitem__)])
                    detail += f", and looks like {shown[2].id} of {shown[2].subject}"
                score = float(self._scores([row], core).mean())
                findings.append(Finding("mislabelled", tuple(shown), f"{detail}.", score))
        return sorted(findings, key=lambda finding: (-len(finding.entries), finding.score))

    def _scores(self, references: Sequence[int], probes: Sequence[int]) -> np.ndarray:
        return self.method.compare(self.templates[references], self.templates[probes])

    def _match(self, block: range) -> Iterator[dict[int, float]]:
        for row, scores in zip(block, self.method.compare(self.templates[block], self.templates).T, strict=True):
            others = np.setdiff1d(
                np.flatnonzero(scores >= self.thresholds.duplicate), self.rows[self.entries[row].subject]
            )
            yield {int(other): float(scores[other]) for other in others[np.argsort(-scores[others])[:_MAX_MATCHES]]}

    def _core(self, rows: list[int]) -> list[int]:
        """A subject's scans, less the one that is most unlike the others for as long as there is such a one."""
        if len(rows) == 1:
            return rows
        # A scan that matches somebody else must match its own subject too, and not just be somewhat like them.
        bars = np.array([self.thresholds.match if self.matches[row] else self.thresholds.unlike for row in rows])
        scores = self._scores(rows, rows).astype(float)
        scores = (scores + scores.T) / 2
        np.fill_diagonal(scores, 0)
        # Latest first, so that of two scans that disagree, the earlier is believed.
        kept, totals = list(reversed(range(len(rows)))), scores.sum(axis=1)
        while len(kept) > 1 and (margins := totals[kept] / (len(kept) - 1) - bars[kept]).min() < 0:
            totals -= scores[kept.pop(margins.argmin())]
        return [rows[place] for place in reversed(kept)]


def _groups(keys: Iterable[_Key]) -> dict[_Key, list[int]]:
    """Where each key occurs."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return places
