"""What a benchmark compares with what, and the checks that keep it fair."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nasion.datasets import Dataset, Entry
from nasion.datasets.dataset import counted
from nasion.errors import DatasetError
from nasion.evaluation.table import Rows, ScoreTable, row_blocks, take_rows

Reference = tuple[Entry, ...]
_USERS_OWN = ("manifest", "folders", "flat")


@dataclass(frozen=True)
class Split:
    """The references, each one or more scans of one subject, and the probes that are compared with them."""

    references: tuple[Reference, ...]
    probes: tuple[Entry, ...]


@dataclass(frozen=True, eq=False)
class Protocol:
    """The pairs of a benchmark. Its score table has a column for each reference, and every split's probes as rows.

    Attributes
    ----------
    description : a sentence for the report
    splits : all with the same subjects as references, in the same order, and with the same number of probes
    mask : None if the references are subjects, enrolled together as in a gallery. Otherwise each is a single
        scan, compared on its own, and this says which pairs count.
    training : the scans that a method may learn from
    notes : what a reader of the results should know
    """

    name: str
    description: str
    dataset: Dataset
    splits: tuple[Split, ...]
    mask: Rows | None = None
    training: tuple[Entry, ...] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def probes(self) -> tuple[Entry, ...]:
        """The scan of each row."""
        return tuple(probe for split in self.splits for probe in split.probes)

    @cached_property
    def scans(self) -> tuple[Entry, ...]:
        """Every scan that is tested, once, in the dataset's order."""
        used = {scan.id for split in self.splits for scans in (*split.references, split.probes) for scan in scans}
        return tuple(entry for entry in self.dataset.entries if entry.id in used)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self.probes), len(self.splits[0].references)

    @property
    def probe_ids(self) -> list[str]:
        """A unique name for each row: the scan's id, followed by `#2` in the second of several splits."""
        if len(self.splits) == 1:
            return [probe.id for probe in self.probes]
        return [f"{probe.id}#{self.split_of(row) + 1}" for row, probe in enumerate(self.probes)]

    @property
    def reference_ids(self) -> list[str]:
        """A unique name for each column: an enrolled subject's name, or a single scan's id."""
        return [scans[0].subject if self.mask is None else scans[0].id for scans in self.splits[0].references]

    def split_of(self, row: int) -> int:
        """The place in `splits` of a row's split."""
        return row // len(self.splits[0].probes)

    def counted_pairs(self, rows: slice) -> np.ndarray:
        """Which pairs of these rows count."""
        everything = np.broadcast_to(True, self.shape)
        return take_rows(everything if self.mask is None else self.mask, rows)

    def table(self, scores: Rows, failed: Collection[str] = ()) -> ScoreTable:
        """Label a matrix of scores. `failed` has the ids of the scans that could not be used."""
        names = dict.fromkeys(name for probe in self.probes for name in probe.tags)
        tags = {name: [probe.tags.get(name, "") for probe in self.probes] for name in names}
        if len(self.splits) > 1:
            tags["split"] = [f"split {self.split_of(row) + 1:02}" for row in range(len(self.probes))]
        unenrolled = [[all(scan.id in failed for scan in scans) for scans in split.references] for split in self.splits]
        return ScoreTable(
            scores,
            probe_subjects=[probe.subject for probe in self.probes],
            reference_subjects=[scans[0].subject for scans in self.splits[0].references],
            mask=self.mask,
            tags=tags,
            failed_probes=np.array([probe.id in failed for probe in self.probes]),
            failed_references=np.array(unenrolled),
            n_repeats=len(self.splits),
        )

    def describe(self) -> str:
        """Say what will be compared, in a few lines for people."""
        n_probes, n_references = len(self.splits[0].probes), self.shape[1]
        references = counted(n_references, "enrolled subject" if self.mask is None else "reference scan")
        size = f"{counted(n_probes, 'probe')}, {references}."
        return "\n".join([f"Protocol {self.name}: {self.description} {size}", *self.notes])

    def tested_among(self, subjects: Collection[str]) -> list[str]:
        """Those of `subjects` who are tested."""
        return sorted({scan.subject for scan in self.scans}.intersection(subjects))

    def check_copies(self, digests: Mapping[str, bytes]) -> tuple[str, ...]:
        """Look for a scan that is compared with itself, under any name. `digests` gives each usable scan's content.

        A known database is tested as it is published, so there the answer is a note. Elsewhere it is a DatasetError.
        """
        copies = self._copies(digests)
        if not copies:
            return ()
        probe, reference = copies[0]
        cause = f"the same scan is on both sides of {counted(len(copies), 'comparison')}: {probe.id} and {reference.id}"
        if self.dataset.kind in _USERS_OWN:
            raise DatasetError(cause, "Remove the copies; `nasion audit` lists them all.", self.dataset.root)
        return (f"As the protocol prescribes, {cause}.",)

    def _copies(self, digests: Mapping[str, bytes]) -> list[tuple[Entry, Entry]]:
        copies = []
        for split in self.splits:
            places: dict[bytes, list[tuple[int, Entry]]] = {}
            for column, scans in enumerate(split.references):
                for scan in scans:
                    if scan.id in digests:
                        places.setdefault(digests[scan.id], []).append((column, scan))
            for rows in row_blocks(len(split.probes), len(split.references)):
                for probe, counts in zip(split.probes[rows], self.counted_pairs(rows), strict=True):
                    same = places.get(digests.get(probe.id, b""), [])
                    copies += [(probe, scan) for column, scan in same if counts[column]]
        return copies
