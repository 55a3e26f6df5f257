"""Files that are in a collection more than once, and subjects that are wholly a copy of another."""

from collections.abc import Sequence

from nasion.audit.identities import places_of
from nasion.datasets import Entry
from nasion.datasets.cache import content_digest
from nasion.runtime import parallel


class Copies:
    """A collection's files by their content.

    Attributes
    ----------
    groups : for each content, the scans that have it, in the collection's order
    """

    def __init__(self, scans: Sequence[Entry]) -> None:
        digests = parallel.each(content_digest, [scan.file.path for scan in scans], label="Looking for copies")
        # Files that cannot be read have no digest, and are not copies of each other.
        contents = [digest or row for row, digest in enumerate(digests)]
        self.groups = [[scans[row] for row in rows] for rows in places_of(contents).values()]
        self._scans, self._group_of = scans, {scan.id: group for group in self.groups for scan in group}
        # For each subject, the first subject that has the same files and no others.
        self._originals: dict[str, str] = {}
        firsts: dict[frozenset[object], str] = {}
        for subject, rows in places_of(scan.subject for scan in scans).items():
            self._originals[subject] = firsts.setdefault(frozenset(contents[row] for row in rows), subject)

    def of(self, scan: Entry) -> list[Entry]:
        """Every scan that has this one's bytes, itself included."""
        return self._group_of[scan.id]

    def repeated(self) -> list[list[Entry]]:
        """The groups of more than one file."""
        return [group for group in self.groups if len(group) > 1]

    def to_compare(self) -> list[Entry]:
        """One scan of each content for each subject, but none of a subject that is a copy of another."""
        kept = {scan.id for group in self.groups for scan in _first_of_each_subject(group) if not self._is_copy(scan)}
        return [scan for scan in self._scans if scan.id in kept]

    def in_copied_folders(self, scan: Entry) -> list[Entry]:
        """A scan's copy in each subject that is a copy of its own."""
        copies = _first_of_each_subject(self.of(scan))
        # A loose file is a subject of its own, and its copy is only an identical file.
        copies = [copy for copy in copies if copy.id != copy.subject]
        return [copy for copy in copies if self._is_copy(copy) and self._originals[copy.subject] == scan.subject]

    def _is_copy(self, scan: Entry) -> bool:
        return self._originals[scan.subject] != scan.subject


def _first_of_each_subject(scans: list[Entry]) -> list[Entry]:
    return [scans[places[0]] for places in places_of(scan.subject for scan in scans).values()]
