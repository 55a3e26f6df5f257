"""What an audit can find, each with what to do about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nasion.datasets import Entry
from nasion.datasets.dataset import listed
from nasion.errors import ScanError

Kind = Literal["duplicate", "mislabelled", "conflicting", "identical", "unusable"]
# Why a scan is in a finding: it is at fault or may be; or, to compare with, it shows the subject or another one.
Part = Literal["doubted", "subject", "lookalike"]


@dataclass(frozen=True)
class Finding:
    """Something for a person to look at.

    Attributes
    ----------
    kind, entries : "duplicate" has one scan of each subject that seems to be the same person. "mislabelled" has
        the doubtful scan, then a scan of its subject, then the scan that it looks like if there is one.
        "conflicting" has a scan of each person who is filed under one subject, then the scans that these look like.
        "identical" has every copy of a file, and "unusable" the one scan.
    detail : the finding as a sentence
    score : for "duplicate", the highest mean score between two of the subjects; for "mislabelled", the mean
        with its own subject; for "conflicting", the mean between the first two people
    action : what to do about it
    parts : why each of `entries` is there
    """

    kind: Kind
    entries: tuple[Entry, ...]
    detail: str
    score: float | None
    action: str
    parts: tuple[Part, ...]


def duplicate(scans: Sequence[Entry], score: float | None, copied: Sequence[str]) -> Finding:
    """One person under several names, with a scan of each. Those that are `copied` have another's very files."""
    detail = f"{listed(scan.subject for scan in scans)} seem to be the same person."
    action = "If they are, give all their scans one name. If they are twins, leave them."
    if copied:
        detail += f" Every file of {listed(copied)} is a copy."
        action = "Remove the copied files, and give this person's other scans one name."
    return _finding("duplicate", detail, action, score, doubted=scans)


def mislabelled(scan: Entry, own: Entry, lookalike: Entry | None, score: float, *, is_clear: bool) -> Finding:
    """A scan that is unlike those, such as `own`, that show its subject. Unless that `is_clear`, it may be right."""
    detail = f"{scan.id} is unlike the other scans of {scan.subject}"
    if lookalike is None:
        action = f"If it shows somebody else or is a poor scan of {scan.subject}, remove it or correct its label."
        return _finding("mislabelled", f"{detail}.", action, score, doubted=[scan], subject=[own])
    detail += f", and looks like {lookalike.id} of {lookalike.subject}."
    action = f"If it shows {lookalike.subject}, file it under that name."
    if not is_clear:
        action += f" If it does show {scan.subject}, the two names may be one person's: check {own.id} too."
    return _finding("mislabelled", detail, action, score, doubted=[scan], subject=[own], lookalike=[lookalike])


def conflicting(scans: Sequence[Entry], lookalikes: Sequence[Entry | None], score: float) -> Finding:
    """A subject whose scans show several people, with a scan of each and the scan that it looks like, if any."""
    subject = scans[0].subject
    pairs = [(scan, other) for scan, other in zip(scans, lookalikes, strict=True) if other]
    detail = f"{listed(scan.id for scan in scans)} do not match, and nothing says which of them shows {subject}."
    action = f"Find out which shows {subject}, and correct the label of any that does not."
    if pairs:
        detail += f" {listed(f'{scan.id} looks like {other.id}' for scan, other in pairs)}."
        action += f" If {subject} is the same person as another subject, give the two one name."
    return _finding("conflicting", detail, action, score, doubted=scans, lookalike=[other for _, other in pairs])


def identical(copies: Sequence[Entry], rightful: Entry | None) -> Finding:
    """Files with the same bytes. `rightful` is the one to keep, if their subjects differ and only one agrees."""
    detail = f"{listed(copy.id for copy in copies)} are the same file."
    if rightful:
        action = f"Keep {rightful.id}, which alone agrees with its subject's other scans, and remove the rest."
        others = [copy for copy in copies if copy is not rightful]
        return _finding("identical", detail, action, None, doubted=others, subject=[rightful])
    whose = ", under the name of the person whom it shows," if len({copy.subject for copy in copies}) > 1 else ""
    return _finding("identical", detail, f"Keep one{whose} and remove the rest.", None, doubted=copies)


def unusable(scan: Entry, error: ScanError) -> Finding:
    """A file that cannot be read, or shows no usable face."""
    return _finding("unusable", f"{scan.id}: {error.cause}.", error.remedy, None, doubted=[scan])


def _finding(
    kind: Kind,
    detail: str,
    action: str,
    score: float | None,
    *,
    doubted: Sequence[Entry],
    subject: Sequence[Entry] = (),
    lookalike: Sequence[Entry] = (),
) -> Finding:
    groups: dict[Part, Sequence[Entry]] = {"doubted": doubted, "subject": subject, "lookalike": lookalike}
    parts = tuple(part for part, entries in groups.items() for _ in entries)
    return Finding(kind, (*doubted, *subject, *lookalike), detail, score, action, parts)
