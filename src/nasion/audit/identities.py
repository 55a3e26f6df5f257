"""Who a collection's scans show, as far as their scores tell.

Each subject's scans are clustered into people by average linkage, and the largest cluster is taken to be the subject:
their *core*. Subjects whose cores match are one person. Scans are known by their rows throughout.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, fcluster, linkage
from scipy.spatial.distance import squareform

from nasion.methods.base import Method
from nasion.runtime import parallel

_BLOCK_SCANS, _BLOCK_SCORES = 256, 1 << 24
_MAX_MATCHES = 8
# Stands for an infinite score, which linkage cannot take.
_MAX_MARGIN = 1e6
_Key = TypeVar("_Key")
Rows = list[int]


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


class Identities:
    """Which scans show their subject, and which subjects are one person.

    Attributes
    ----------
    matches : for each scan, the other subjects' scans with which it reaches the duplicate threshold, best first
    clusters : for each subject, their scans by the person shown, largest cluster first
    cores : the scans that are taken to show each subject. It lacks a subject if nothing says which those are.
    links : the mean score of each pair of subjects whose cores match
    people : the subjects, joined by `links`
    """

    def __init__(self, subjects: Sequence[str], templates: np.ndarray, method: Method, thresholds: Thresholds) -> None:
        self.subjects, self.templates, self.method, self.thresholds = subjects, templates, method, thresholds
        self.rows = places_of(subjects)
        size = max(1, min(_BLOCK_SCANS, _BLOCK_SCORES // max(1, len(subjects))))
        blocks = [range(len(subjects))[start : start + size] for start in range(0, len(subjects), size)]
        self.matches = [
            each for block in parallel.track(blocks, "Comparing", len(blocks)) for each in self._match(block)
        ]
        self.clusters = {subject: self._cluster(rows) for subject, rows in self.rows.items()}
        self.cores: dict[str, Rows] = {}
        self._choose_cores()
        self.links = self._link_cores()
        self.people = DisjointSet(self.rows)
        for first, second in self.links:
            self.people.merge(first, second)

    def score(self, references: Rows, probes: Rows) -> float:
        """The mean score between two sets of scans."""
        return float(self._scores(references, probes).mean())

    def in_core(self, row: int) -> bool:
        """Whether a scan is taken to show its subject."""
        return row in self.cores.get(self.subjects[row], ())

    def lookalike(self, rows: Rows) -> int | None:
        """The first scan in another subject's core that one of these scans matches."""
        return next((other for row in rows for other in self.matches[row] if self.in_core(other)), None)

    def outsiders(self) -> list[int]:
        """The scans that seem to show somebody other than their subject, under any of that person's names."""
        outside = (row for subject, core in self.cores.items() for row in self.rows[subject] if row not in core)
        return [row for row in outside if self._shows_another(row)]

    def _scores(self, references: Rows, probes: Rows) -> np.ndarray:
        return self.method.compare(self.templates[references], self.templates[probes])

    def _match(self, block: range) -> Iterator[Rows]:
        for row, scores in zip(block, self.method.compare(self.templates[block], self.templates).T, strict=True):
            others = np.setdiff1d(np.flatnonzero(scores >= self.thresholds.duplicate), self.rows[self.subjects[row]])
            yield others[np.argsort(-scores[others])[:_MAX_MATCHES]].tolist()

    def _cluster(self, rows: Rows) -> list[Rows]:
        if len(rows) == 1:
            return [rows]
        # A scan that matches somebody else must match its own subject too, and not just be somewhat like them.
        bars = np.array([self.thresholds.match if self.matches[row] else self.thresholds.unlike for row in rows])
        scores = self._scores(rows, rows).astype(float)
        margins = squareform((scores + scores.T) / 2 - np.maximum.outer(bars, bars), checks=False)
        margins = np.nan_to_num(margins).clip(-_MAX_MARGIN, _MAX_MARGIN)
        # Distances must not be negative. Average linkage is the same after a shift, so the cut moves with it.
        shift = np.abs(margins).max()
        labels = fcluster(linkage(shift - margins, "average"), shift, "distance")
        clusters = [[rows[place] for place in places] for places in places_of(labels).values()]
        return sorted(clusters, key=len, reverse=True)

    def _choose_cores(self) -> None:
        """Each core that is chosen may claim a scan of another subject, and so settle a tie there."""
        unsettled = {
            subject: [cluster for cluster in clusters if len(cluster) == len(clusters[0])]
            for subject, clusters in self.clusters.items()
        }
        while settled := {subject: core for subject, tied in unsettled.items() if (core := self._core_among(tied))}:
            self.cores |= settled
            unsettled = {subject: tied for subject, tied in unsettled.items() if subject not in settled}

    def _core_among(self, tied: list[Rows]) -> Rows | None:
        """Which of a subject's equally large clusters show them. The order of the files is no evidence."""
        rows = sorted(row for cluster in tied for row in cluster)
        if len(tied) == 1:
            return rows
        lookalikes = [self.lookalike(cluster) for cluster in tied]
        if any(self._all_show(tied, self.cores[self.subjects[row]]) for row in lookalikes if row is not None):
            return rows
        if all(self.score(tied[0], cluster) >= self.thresholds.unlike for cluster in tied[1:]):
            # Only their matches elsewhere parted them, and a match with a misfiled scan is no reason to.
            return rows if all(self._is_outside(other) for row in rows for other in self.matches[row]) else None
        unclaimed = [cluster for cluster, row in zip(tied, lookalikes, strict=True) if row is None]
        return unclaimed[0] if len(unclaimed) == 1 else None

    def _all_show(self, clusters: list[Rows], core: Rows) -> bool:
        """Whether clusters match a core on average, and each comes nearer to matching it than to being unlike it."""
        least = (self.thresholds.match + self.thresholds.unlike) / 2
        if any(self.score(cluster, core) < least for cluster in clusters):
            return False
        return self.score([row for cluster in clusters for row in cluster], core) >= self.thresholds.duplicate

    def _is_outside(self, row: int) -> bool:
        return self.subjects[row] in self.cores and not self.in_core(row)

    def _link_cores(self) -> dict[tuple[str, str], float]:
        """Cores must match on average, so that one lucky pair of scans does not join two people."""
        candidates = {
            (min(subject, self.subjects[other]), max(subject, self.subjects[other]))
            for subject, core in self.cores.items()
            for row in core
            for other in self.matches[row]
            if self.in_core(other)
        }
        scores = {(one, other): self.score(self.cores[one], self.cores[other]) for one, other in sorted(candidates)}
        return {pair: score for pair, score in scores.items() if score >= self.thresholds.duplicate}

    def _shows_another(self, row: int) -> bool:
        subject = self.subjects[row]
        if others := [other for other in self.matches[row] if not self._is_outside(other)]:
            return not self.people.connected(subject, self.subjects[others[0]])
        return self.score([row], self.cores[subject]) < self.thresholds.unlike


def places_of(keys: Iterable[_Key]) -> dict[_Key, list[int]]:
    """Where each key occurs."""
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return dict(places)
