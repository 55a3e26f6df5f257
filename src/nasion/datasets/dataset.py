"""A labelled collection of scans."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from nasion.readers import ScanFile

Role = Literal["train", "enrol", "probe"]
# Landmarks by name, along a scan's own axes and in its own unit.
Points = Mapping[str, Sequence[float]]

_MAX_NAMES = 5
TITLES = {
    "manifest": "a manifest",
    "folders": "a folder for each subject",
    "flat": "a folder of unlabelled scans",
    "frgc": "FRGC",
    "bu3dfe": "BU-3DFE",
    "bosphorus": "Bosphorus",
    "texas": "Texas 3DFRD",
    "casia": "CASIA 3D",
    "gavab": "GavabDB",
}


@dataclass(frozen=True)
class Entry:
    """One scan of a dataset.

    Attributes
    ----------
    id : the scan's path as the manifest gives it, or relative to the root; unique in its dataset
    file : where it is and how to read it
    subject : who it shows
    role : what the manifest says it is for, if it does
    tags : everything else that is known of it. These names, where present, mean the same in every dataset:
        `expression` ("neutral" or another word), `intensity` ("low" or "high"), `partition` (FRGC's
        "Spring2003", "Fall2003" or "Spring2004") and `class` (Bosphorus's "N", "E", "LFAU" and so on).
    landmarks : those that the user supplied, to replace the automatic ones
    """

    id: str
    file: ScanFile
    subject: str
    role: Role | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    landmarks: Points = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    """Scans with their subjects. A subject's first scan is the usual reference: the earliest, or the first neutral.

    Attributes
    ----------
    kind : "manifest", "folders", "flat", "frgc", "bu3dfe", "bosphorus", "texas", "casia" or "gavab"
    root : the folder or manifest that was opened
    n_skipped : companion files, such as textures and previews, that are not scans
    notes : what a reader of the results should know, such as a count that differs from the published one
    cropped : whether the provider has already cropped and posed the scans, as with BU-3DFE's F3D files
    """

    kind: str
    root: Path
    entries: tuple[Entry, ...]
    n_skipped: int = 0
    notes: tuple[str, ...] = ()
    cropped: bool = False

    @property
    def subjects(self) -> tuple[str, ...]:
        """Every subject once, in the order of their first scans."""
        return tuple(dict.fromkeys(entry.subject for entry in self.entries))

    @cached_property
    def title(self) -> str:
        """What to call it in a report: its name without the path, and whether `nasion simulate` made its scans."""
        root = self.root.resolve()
        name = root.parent.name if root.name.lower() == "manifest.csv" else root.name
        folders = {Path(entry.file.path).parent for entry in self.entries}
        simulated = [_is_simulated(folder.resolve()) for folder in folders]
        return f"{name} ({'' if all(simulated) else 'partly '}simulated)" if any(simulated) else name

    @property
    def size(self) -> str:
        """How large it is, as in "25 scans of 7 subjects"."""
        people = "" if self.kind == "flat" else f" of {counted(len(self.subjects), 'subject')}"
        return f"{counted(len(self.entries), 'scan')}{people}"

    def with_tags(self, tags: Mapping[str, Mapping[str, str]], note: str) -> "Dataset":
        """The same dataset with more tags, given by entry id, and a note of where they came from."""
        entries = tuple(replace(entry, tags={**entry.tags, **tags.get(entry.id, {})}) for entry in self.entries)
        return replace(self, entries=entries, notes=(*self.notes, note))

    def describe(self) -> str:
        """Say what was found, in a few lines for people."""
        lines = [f"Found {TITLES[self.kind]} at {self.root}: {self.size}."]
        for heading, values in (
            ("Roles", [entry.role for entry in self.entries]),
            ("Partitions", [entry.tags.get("partition") for entry in self.entries]),
        ):
            if counts := Counter(filter(None, values)):
                lines.append(f"{heading}: {', '.join(f'{count:,} {value}' for value, count in counts.items())}.")
        if self.n_skipped:
            lines.append(f"Skipped {counted(self.n_skipped, 'other file')}.")
        return "\n".join([*lines, *self.notes])


def _is_simulated(folder: Path) -> bool:
    """`nasion simulate` leaves a notice at the top of all that it makes."""
    return any((each / "SIMULATED.txt").is_file() for each in (folder, *folder.parents))


def tidy_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """A user's tags without the empty ones, and in lower case where protocols read the value."""
    return {name: text.lower() if name in ("expression", "intensity") else text for name, text in tags.items() if text}


def counted(count: int, noun: str) -> str:
    """A number with its noun, as in "1 scan" and "4,007 scans"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """One or more names for a message: "a, b and c", or the first few and how many more."""
    *first, last = names
    if len(first) > _MAX_NAMES:
        return f"{', '.join(first[:_MAX_NAMES])} and {len(first) + 1 - _MAX_NAMES:,} more"
    return f"{', '.join(first)} and {last}" if first else last
