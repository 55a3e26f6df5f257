"""The research databases that are recognised by their file names, and what those names say."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from nasion import readers
from nasion.datasets.dataset import TITLES, Dataset, Entry, counted
from nasion.datasets.folders import entry_id
from nasion.errors import DatasetError
from nasion.readers import ReadOptions, ScanFile
from nasion.readers.order import natural_order

_Tags = dict[str, str]

_BU3DFE_EXPRESSIONS = {
    "NE": "neutral",
    "AN": "anger",
    "DI": "disgust",
    "FE": "fear",
    "HA": "happiness",
    "SA": "sadness",
    "SU": "surprise",
}
_GAVAB_TAGS = {
    "frontal1": {"expression": "neutral", "pose": "frontal"},
    "frontal2": {"expression": "neutral", "pose": "frontal"},
    "sonrisa": {"expression": "smile", "pose": "frontal"},
    "risa": {"expression": "laugh", "pose": "frontal"},
    "gesto": {"expression": "grimace", "pose": "frontal"},
    "arriba": {"pose": "up"},
    "abajo": {"pose": "down"},
    "derecha": {"pose": "right"},
    "izquierda": {"pose": "left"},
}


def _frgc_tags(name: re.Match[str]) -> _Tags:
    semesters = re.findall(r"/(spring|fall)[ _-]?(20\d\d)", name.string, re.IGNORECASE)
    return {"partition": "".join(semesters[-1]).capitalize()} if semesters else {}


def _bu3dfe_tags(name: re.Match[str]) -> _Tags:
    tags = {"expression": _BU3DFE_EXPRESSIONS[name["expression"].upper()], "ancestry": name["ancestry"].upper()}
    level = name["level"]
    return tags if level == "0" else tags | {"level": level, "intensity": "low" if level <= "2" else "high"}


def _bosphorus_tags(name: re.Match[str]) -> _Tags:
    group, code = name["class"].upper(), name["code"].upper()
    tags = {"class": group, "code": code}
    # Turned and covered faces get no expression, which keeps them out of the expression protocols.
    if group in ("N", "E", "LFAU", "UFAU", "CAU"):
        tags["expression"] = {"N": "neutral", "E": code.lower()}.get(group, "action unit")
    return tags


def _texas_tags(name: re.Match[str]) -> _Tags:
    return {"date": name["date"]}


def _casia_tags(name: re.Match[str]) -> _Tags:
    number = int(name["number"])
    if number > 15:
        return {"pose": "various"}
    return {"expression": "neutral" if number <= 5 else "non-neutral", "pose": "frontal"}


def _gavab_tags(name: re.Match[str]) -> _Tags:
    return _GAVAB_TAGS.get(name["view"].lower(), {})


@dataclass(frozen=True)
class _Database:
    """How to know a database.

    Attributes
    ----------
    pattern : matches the end of a scan's path, in any letter case. Its group `subject` names the person. Where
        scans come both processed and raw, its group `processed` takes part for the processed ones.
    counts : the numbers of scans that a complete copy may have
    spelling : gives a subject's name the database's own letter case
    """

    kind: str
    pattern: str
    tags: Callable[[re.Match[str]], _Tags]
    counts: tuple[int, ...]
    spelling: Callable[[str], str] = str.lower

    def matches(self, files: Sequence[Path]) -> dict[Path, re.Match[str]]:
        pattern = re.compile(f"/{self.pattern}$", re.IGNORECASE)
        return {file: name for file in files if (name := pattern.search(file.absolute().as_posix()))}


_DATABASES = (
    _Database("frgc", r"(?P<subject>\d{5})d\d+\.abs(\.gz)?", _frgc_tags, (4950, 4007, 943, 13450)),
    _Database(
        "bu3dfe",
        rf"(?P<subject>[FM]\d{{4}})_(?P<expression>{'|'.join(_BU3DFE_EXPRESSIONS)})0(?P<level>[0-4])"
        r"(?P<ancestry>[A-Z]{2})_((?P<processed>F3D)|RAW)\.wrl",
        _bu3dfe_tags,
        (2500,),
        str.upper,
    ),
    _Database(
        "bosphorus", r"(?P<subject>bs\d{3})_(?P<class>[A-Z]+)_(?P<code>[^_/]*)[^/]*\.bnt", _bosphorus_tags, (4666,)
    ),
    _Database(
        "texas",
        r"((?P<processed>Clean)|[A-Z]+)_\d{4}_(?P<subject>\d{3})_(?P<date>\d{14})_Range\.png",
        _texas_tags,
        (1149,),
    ),
    # Anyone might call a file 001-001.wrl, so its folder must agree.
    _Database("casia", r"(?P<subject>\d{3})/(?P=subject)-(?P<number>\d{3})\.wrl", _casia_tags, (4624,)),
    _Database("gavab", r"cara(?P<subject>\d+)_(?P<view>\w+)\.wrl", _gavab_tags, (549,)),
)


def read_database(root: Path, files: Sequence[Path], options: ReadOptions, *, raw: bool) -> Dataset | None:
    """The known database that most scans among `files` belong to, or None if there is none."""
    found = [(database, names) for database in _DATABASES if (names := database.matches(files))]
    if not found:
        return None
    if len(found) > 1:
        examples = " and ".join(entry_id(root, next(iter(names))) for _, names in found)
        raise DatasetError(f"the folder holds several databases, with {examples}", "Give the folder of one.", root)
    database, names = found[0]
    strays = [file for file in files if file not in names and readers.is_scan(file, options)]
    if len(strays) > len(names):
        return None

    processed = {file: name for file, name in names.items() if name.groupdict().get("processed")}
    if raw and len(processed) == len(names):
        raise DatasetError("the database has no raw scans", "Leave out --raw.", root)
    cropped = bool(processed) and not raw
    chosen = processed if cropped else {file: name for file, name in names.items() if file not in processed}
    entries = _entries(root, database, chosen, options)
    notes = []
    if processed and len(processed) < len(names):
        notes.append(f"Each scan is there both processed and raw. Using the {'raw' if raw else 'processed'} ones.")
    if len(entries) < len(chosen):
        notes.append(f"Counted once, though there twice: {counted(len(chosen) - len(entries), 'scan')}.")
    if strays:
        notes.append(f"Left out for their names: {counted(len(strays), 'scan')}, such as {entry_id(root, strays[0])}.")
    if len(entries) not in database.counts:
        notes.append(f"A complete copy of {TITLES[database.kind]} has {database.counts[0]:,} scans.")
    return Dataset(database.kind, root, entries, len(files) - len(names) - len(strays), tuple(notes), cropped)


def stem(path: str | Path) -> str:
    """What stays of a scan's path when it is moved, compressed or recased: 02463d452 for nd1\\02463D452.abs.gz."""
    return Path(str(path).replace("\\", "/").casefold().removesuffix(".gz")).stem


def _entries(
    root: Path, database: _Database, names: dict[Path, re.Match[str]], options: ReadOptions
) -> tuple[Entry, ...]:
    """One entry for each stem. A subject's neutral scans come first, so that the first is the usual reference."""
    first_copies = {stem(file): file for file in reversed(names)}
    entries = [
        Entry(
            entry_id(root, file),
            ScanFile(file.absolute(), options),
            database.spelling(names[file]["subject"]),
            tags=database.tags(names[file]),
        )
        for file in first_copies.values()
    ]
    return tuple(sorted(entries, key=_place))


def _place(entry: Entry) -> tuple[str, bool, str, str]:
    posed = entry.tags.get("expression") != "neutral"
    return natural_order(entry.subject), posed, entry.tags.get("date", ""), natural_order(stem(entry.id))
