"""A labelled collection of scans."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from nasion.readers import ScanFile

Role = Literal["train", "enrol", "probe"]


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
    """

    id: str
    file: ScanFile
    subject: str
    role: Role | None = None
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    """Scans with their subjects. Each subject's scans are in the order of capture, where that is known.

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
