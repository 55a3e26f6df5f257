"""A dataset's histograms, counted once for all the variants that share them."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from nasion.datasets import Dataset
from nasion.datasets.cache import Folder, each_face
from nasion.errors import ScanError
from nasion.evaluation.papers.lei.experiments import Variant
from nasion.evaluation.protocol import Protocol
from nasion.face import Face
from nasion.methods.lei.features import describe
from nasion.methods.lei.regions import own_surface
from nasion.methods.lei.settings import Settings

# A region, a number of bins, and the kinds of range and of count: what `describe` needs.
_Kind = tuple[str, int, str, str]


@dataclass(frozen=True, eq=False)
class Descriptors:
    """By scan id: the `histograms` of each kind, the `digests` of the faces, and why the other scans failed."""

    histograms: dict[str, dict[_Kind, np.ndarray]]
    digests: dict[str, bytes]
    failures: dict[str, ScanError]

    @classmethod
    def count(cls, dataset: Dataset, variants: Sequence[Variant], preparation: str, cache: Folder) -> Self:
        """Prepare the scans that `variants` use, and describe each in the ways that they need."""
        needs: dict[str, set[_Kind]] = defaultdict(set)
        for variant in variants:
            for name in {scan.id for protocol in variant.protocols for scan in protocol.scans}:
                needs[name].update(_kinds(variant.settings))
        found = cls({}, {}, {})
        for kinds in dict.fromkeys(map(frozenset, needs.values())):
            scans = [scan for scan in dataset.entries if needs.get(scan.id) == kinds]
            outcomes = each_face(partial(_describe, kinds), scans, preparation, cache, cropped=dataset.cropped)
            for scan, outcome in zip(scans, outcomes, strict=True):
                if isinstance(outcome, ScanError):
                    found.failures[scan.id] = outcome
                else:
                    found.histograms[scan.id], found.digests[scan.id] = outcome
        return found

    def templates(self, protocol: Protocol, settings: Settings) -> dict[str, np.ndarray]:
        """What an untrained `Lei` with these settings would encode the protocol's usable scans as."""
        kinds, usable = _kinds(settings), (scan.id for scan in protocol.scans if scan.id in self.histograms)
        return {name: settings.concatenate([self.histograms[name][kind] for kind in kinds]) for name in usable}

    def fingerprint(self, protocol: Protocol) -> str:
        """Changes whenever one of the protocol's faces does, or its subject, or its side of the split."""
        (split,) = protocol.splits
        sides = (*split.references, split.probes)
        faces = [[(scan.subject, self.digests.get(scan.id)) for scan in scans] for scans in sides]
        return hashlib.sha256(repr(faces).encode()).hexdigest()


def _kinds(settings: Settings) -> list[_Kind]:
    return [(region, settings.n_bins, settings.ranges, settings.counts) for region in settings.regions.split("+")]


def _describe(kinds: frozenset[_Kind], face: Face) -> tuple[dict[_Kind, np.ndarray], bytes]:
    surface = own_surface(face)
    return {kind: describe(surface, *kind) for kind in kinds}, hashlib.sha256(face.depth.tobytes()).digest()
