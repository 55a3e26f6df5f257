"""Folders of scans: one subfolder a subject, or no labels at all."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from nasion import readers
from nasion.datasets.dataset import Dataset, Entry
from nasion.errors import DatasetError
from nasion.readers import ReadOptions, ScanFile
from nasion.readers.order import visible_in_order


def list_files(root: Path) -> list[Path]:
    """Every visible file under `root`, through links, in natural order."""
    files: list[Path] = []
    visited: set[Path] = set()
    for name, subfolders, names in os.walk(root, onerror=_refuse, followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited:
            subfolders.clear()
            continue
        visited.add(folder.resolve())
        subfolders[:] = visible_in_order(subfolders)
        files.extend(folder / name for name in visible_in_order(names))
    return files


def read_folders(root: Path, files: Sequence[Path], options: ReadOptions, *, unlabelled: bool) -> Dataset:
    """Name each scan after its subfolder of `root`. With `unlabelled`, a loose scan is its own subject."""
    scans = [file for file in files if readers.is_scan(file, options)]
    if not scans:
        raise DatasetError("the folder holds no scan", "Check the path, and the formats that nasion reads.", root)
    filed = [scan for scan in scans if scan.parent != root]
    if not filed and not unlabelled:
        remedy = "Give each person a subfolder, or write a CSV manifest with the columns path and subject."
        raise DatasetError("nothing says whose scans these are", remedy, root)
    used = scans if unlabelled else filed
    ids = (entry_id(root, scan) for scan in used)
    entries = tuple(
        Entry(name, ScanFile(scan.absolute(), options), name.split("/")[0])
        for name, scan in zip(ids, used, strict=True)
    )
    n_loose = len(scans) - len(used)
    notes = (f"Left out, being in no subject's folder: {n_loose:,}, such as {scans[0].name}.",) if n_loose else ()
    return Dataset("folders" if filed else "flat", root, entries, len(files) - len(scans), notes)


def entry_id(root: Path, file: Path) -> str:
    """A file's path from `root`, spelt the same on every system."""
    return unicodedata.normalize("NFC", file.relative_to(root).as_posix())


def _refuse(error: OSError) -> None:
    raise DatasetError(f"the folder cannot be read ({error.strerror})", "Check its permissions.", error.filename)
