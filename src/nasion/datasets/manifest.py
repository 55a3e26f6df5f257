"""CSV manifests: one row for each scan, with its path, its subject and perhaps a role, how to read it and tags."""

import os
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from nasion.datasets.dataset import Dataset, Entry, Role, tidy_tags
from nasion.datasets.tables import Row, read_table
from nasion.errors import DatasetError, ScanError
from nasion.readers import ReadOptions, ScanFile
from nasion.readers.camera import intrinsics_file
from nasion.readers.numbers import parse_point
from nasion.scan import MM_PER_UNIT

_COLUMNS = ("path", "subject")
_OPTIONS = ("units", "scale", "intrinsics", "depth_unit", "nose", "mirrored")
_ALIASES = {
    "unit": "units",
    **dict.fromkeys(("file_path", "filepath", "file", "file_name", "filename", "scan"), "path"),
    **dict.fromkeys(("subject_id", "person"), "subject"),
}
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)
_ROLES: dict[str, Role] = {
    "train": "train",
    "training": "train",
    "enrol": "enrol",
    "enroll": "enrol",
    "gallery": "enrol",
    "probe": "probe",
    "query": "probe",
}


def read_manifest(path: Path, options: ReadOptions) -> Dataset:
    """Read a manifest. A listed file that is missing stays in the dataset, to fail like any other bad scan."""
    locator = _Locator(path.absolute().parent)
    entries: list[Entry] = []
    first_rows: dict[str, Row] = {}
    spellings: dict[str, str] = {}
    for row in read_table(path, _COLUMNS, aliases=_ALIASES):
        try:
            file, subject = locator.find(row["path"]), row["subject"]
            how = _options(row, options, locator)
            target = os.path.realpath(file)
            # From Python 3.14, `exists` hides a name that is too long. A missing scan is reported when it is read.
            with suppress(FileNotFoundError, NotADirectoryError):
                os.lstat(target)
        except OSError as error:
            raise row.error(f"the path cannot be used ({error.strerror})", "Correct it, or remove the row.") from None
        except UnicodeEncodeError:
            raise row.error("this system's locale cannot spell the path", "Set PYTHONUTF8=1.") from None
        if (first := first_rows.setdefault(target, row)) is not row:
            raise row.error(f"{row['path']} is already listed on line {first.line}", "List each scan once.")
        if (spelling := spellings.setdefault(_folded(subject), subject)) != subject:
            remedy = "Spell one person's name one way, and give two people clearly different names."
            raise row.error(f"the subjects {spelling!r} and {subject!r} differ only in letter case", remedy)
        tags = {name: cell for name, cell in row.cells.items() if name not in (*_COLUMNS, *_OPTIONS, "role")}
        entries.append(Entry(row["path"], ScanFile(file, how), subject, _role(row), tidy_tags(tags)))
    if not entries:
        raise DatasetError("the manifest lists no scan", "Add a row for each scan.", path)
    missing = [entry.id for entry in entries if not Path(entry.file.path).is_file()]
    if len(missing) == len(entries):
        remedy = "Give each path relative to the manifest's folder."
        raise DatasetError(f"none of its scans is there, starting with {missing[0]}", remedy, path)
    notes = (f"Listed but missing: {len(missing):,}, starting with {missing[0]}.",) if missing else ()
    return Dataset("manifest", path, tuple(entries), notes=notes)


def _options(row: Row, usual: ReadOptions, locator: "_Locator") -> ReadOptions:
    """How to read a row's scan: as its own cells say, and as the command says where they are empty."""
    given: dict[str, Any] = {name: row[name] for name in _OPTIONS if row.cells.get(name)}
    if "units" in given and "scale" in given:
        raise row.error("the row has both a unit and a scale", "Give one of them.")
    if "units" in given and given["units"].lower() not in MM_PER_UNIT:
        raise row.error(f"the unit {row['units']!r} is unknown", f"Use one of {', '.join(MM_PER_UNIT)}.")
    if "mirrored" in given:
        given["mirrored"] = _ANSWERS.get(row["mirrored"].casefold())
        if given["mirrored"] is None:
            raise row.error(f"mirrored is {row['mirrored']!r}", "Write yes or no.")
    if "nose" in given:
        try:
            given["nose"] = parse_point(row["nose"])
        except ScanError as error:
            raise row.error(f"the nose {error.cause}", error.remedy) from None
    given |= {name: row.number(name) for name in ("scale", "depth_unit") if name in given}
    if "intrinsics" in given and intrinsics_file(ReadOptions(intrinsics=row["intrinsics"])):
        given["intrinsics"] = locator.find(row["intrinsics"])
    return usual.overridden(**given)


def _role(row: Row) -> Role | None:
    word = row.cells.get("role", "")
    if word and word.casefold() not in _ROLES:
        raise row.error(f"the role {word!r} is unknown", "Use train, enrol or probe.")
    return _ROLES.get(word.casefold())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class _Locator:
    """Finds files as Windows and macOS would, where a manifest may have been written."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listing = cache(_by_folded_name)

    def find(self, written: str) -> Path:
        """The file that a cell means, or the path as written if there is none."""
        literal = self._folder / written.replace("\\", "/")
        if literal.exists():
            return literal
        windows = PureWindowsPath(written)
        # A drive means nothing here, but the end of such a path still leads from the manifest to the file.
        starts = range(1, len(windows.parts)) if windows.drive else [0]
        return next(filter(None, (self._follow(windows.parts[start:]) for start in starts)), literal)

    def _follow(self, parts: tuple[str, ...]) -> Path | None:
        place = self._folder
        for part in parts:
            matches = [place / part] if part == ".." else self._listing(place).get(_folded(part), [])
            if len(matches) != 1:
                return None
            place = matches[0]
        return place


def _by_folded_name(folder: Path) -> dict[str, list[Path]]:
    children: dict[str, list[Path]] = {}
    for child in folder.glob("*"):
        children.setdefault(_folded(child.name), []).append(child)
    return children
