"""What FRGC's BEE distribution adds to the scans: which scan each signature means, dates and 2D landmarks."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from nasion.datasets import bee
from nasion.datasets.databases import stem
from nasion.datasets.dataset import Dataset, Entry, counted
from nasion.datasets.folders import list_files
from nasion.errors import DatasetError

TRAINING_PARTITION = "Spring2003"

_METADATA = "FRGC_2.0_Metadata.xml"
_ORIGINALS = "FRGC_Exp_2.0.3_Orig.xml"
_SIGNATURE_SETS = (_ORIGINALS, "FRGC_Exp_2.0.3_Target.xml", "FRGC_Exp_2.0.3_Training.xml")
_POINTS = {"LeftEyeCenter": "left_eye", "RightEyeCenter": "right_eye"}


def find_bee_file(root: str | os.PathLike[str], name: str) -> Path | None:
    """The file of experiment 3 called `name`: under `root`, or in a BEE_DIST beside it or beside its parent."""
    root = Path(root).absolute()
    folders = (root, *(parent / "BEE_DIST" for parent in root.parents[:2]))
    for folder in filter(Path.is_dir, folders):
        for file in list_files(folder):
            # Every experiment has masks of the same names.
            if file.name.lower() == name.lower() and not re.search(r"/experiment[124-9]/", file.as_posix().lower()):
                return file
    return None


def resolve(signatures: Sequence[bee.Signature], dataset: Dataset) -> list[Entry | None]:
    """The scan that each signature stands for, or None where the dataset lacks it.

    The sets of experiment 3 name files that were never distributed. We look for the recording in the set of
    original names, then for the same stem, then for the stem numbered one lower, as a colour picture's scan is.
    """
    originals_file = find_bee_file(dataset.root, _ORIGINALS)
    originals = {each.recording: each.files for each in bee.read_signatures(originals_file)} if originals_file else {}
    scans = {_numbered(entry.id): entry for entry in dataset.entries}

    def scan_of(signature: bee.Signature) -> Entry | None:
        named = filter(None, map(_numbered, originals.get(signature.recording, signature.files)))
        tries = [(lower, (subject, number - lower)) for subject, number in named for lower in (0, 1)]
        return next((scans[key] for _, key in sorted(tries) if key in scans), None)

    return [scan_of(signature) for signature in signatures]


def with_metadata(dataset: Dataset) -> Dataset:
    """Tag the scans with what the metadata file knows of their recordings, if that file is there."""
    metadata = find_bee_file(dataset.root, _METADATA)
    if metadata is None:
        return dataset
    try:
        recordings = {element.get("recording_id"): element for element in bee.read_xml(metadata).iter("Recording")}
        files = filter(None, (find_bee_file(dataset.root, name) for name in _SIGNATURE_SETS))
        signatures = [each for file in files for each in bee.read_signatures(file) if each.recording in recordings]
        scans = resolve(signatures, dataset)
    except DatasetError as error:
        return dataset.with_tags({}, f"Going on without dates and 2D landmarks. {error}")
    tags = {scan.id: _tags(recordings[each.recording]) for each, scan in zip(signatures, scans, strict=True) if scan}
    return dataset.with_tags(tags, f"Read the metadata of {counted(len(tags), 'scan')} from {metadata.name}.")


def _numbered(path: str) -> tuple[str, int] | None:
    """The subject and the capture's number in a file name."""
    name = re.match(r"(\d{5})d(\d{1,9})", stem(path))
    return (name[1], int(name[2])) if name else None


def _tags(recording: Element) -> dict[str, str]:
    renamed = {"recording_id": "recording", "capturedate": "date"}
    tags = {renamed.get(key, key): value for key, value in recording.attrib.items() if key != "subject_id"}
    for child in recording:
        prefix = _POINTS.get(child.tag, child.tag.lower())
        tags |= {f"{prefix}_{key}": value for key, value in child.attrib.items()}
    return tags
