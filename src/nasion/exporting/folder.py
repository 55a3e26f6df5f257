"""An export's folder: the names of its files, and the journal that lets a run go on where another stopped."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

from nasion.errors import DatasetError
from nasion.runtime import archive

SETTINGS = "export.json"
# One line for each finished scan, written after its files. A later line replaces an earlier one of the same stem.
_JOURNAL = ".journal.jsonl"
_MAX_NAME_BYTES = 100
_MAX_DEPTH = 4


@dataclass(frozen=True)
class Record:
    """A scan that has been exported.

    Attributes
    ----------
    stem : what its files' names start with
    key : changes whenever the scan would give other files
    rows, sizes : its cells in the manifest, and the size of each of its files
    failures : the number and the error's arguments of each augmented copy that could not be made
    template : for embeddings, as a `.npy` file in Base64
    """

    stem: str
    key: str
    rows: list[dict[str, str]]
    sizes: dict[str, int]
    failures: Sequence[tuple[int, Sequence[str]]]
    template: str = ""


class ExportFolder:
    """A folder that is new, empty, or holds an export with the same `settings`. Raises DatasetError for any other."""

    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.path = path
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            _check_same(path, json.loads(json.dumps(settings)))
        else:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            archive.write_privately(path / SETTINGS, f"{json.dumps(settings, indent=2)}\n".encode())
        self.records = {record.stem: record for record in self._read_journal()}

    def __enter__(self) -> Self:
        self._rewrite_journal()  # Its last line may have been cut short.
        self._journal = (self.path / _JOURNAL).open("a", encoding="ascii")
        return self

    def __exit__(self, *_: object) -> None:
        self._journal.close()

    def finished_key(self, stem: str) -> str:
        """The key of a scan whose files are all there and whole, or else ""."""
        if record := self.records.get(stem):
            with suppress(OSError):
                if all((self.path / name).stat().st_size == size for name, size in record.sizes.items()):
                    return record.key
        return ""

    def add(self, record: Record, files: Mapping[str, bytes]) -> None:
        """Write a scan's files in place of any that it had."""
        self._remove(record.stem)
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(mode=0o600)
            file.write_bytes(content)
        print(json.dumps(vars(record)), file=self._journal, flush=True)
        self.records[record.stem] = record

    def keep_only(self, stems: Collection[str]) -> None:
        """Remove what was exported of any other scan: one that has left the dataset, or can no longer be used."""
        for stem in self.records.keys() - set(stems):
            self._remove(stem)
        self._rewrite_journal()

    def _remove(self, stem: str) -> None:
        if record := self.records.pop(stem, None):
            for name in record.sizes:
                (self.path / name).unlink(missing_ok=True)
                with suppress(OSError):  # It holds other scans.
                    (self.path / name).parent.rmdir()

    def _read_journal(self) -> Iterator[Record]:
        with suppress(FileNotFoundError), (self.path / _JOURNAL).open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):
                    record = Record(**json.loads(line))
                    if not any(Path(name).anchor or ".." in Path(name).parts for name in record.sizes):
                        yield record

    def _rewrite_journal(self) -> None:
        with archive.private_draft(self.path / _JOURNAL) as draft, draft.open("w", encoding="ascii") as file:
            file.writelines(f"{json.dumps(vars(record))}\n" for record in self.records.values())


def stems_of(ids: Sequence[str], folder: str) -> list[str]:
    """A path within `folder` for each scan's id: as like it as is safe, and distinct even where case is ignored."""
    wanted = [PurePosixPath(name.replace("\\", "/")) for name in ids]
    plain = ["/".join(map(_safe, (*path.parent.parts[-_MAX_DEPTH:], path.stem))) for path in wanted]
    counts = Counter(stem.casefold() for stem in plain)
    marks = (hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:12] for name in ids)
    return [
        f"{folder}/{stem}" if counts[stem.casefold()] == 1 else f"{folder}/{stem}~{mark}"
        for stem, mark in zip(plain, marks, strict=True)
    ]


def _safe(name: str) -> str:
    """Without a dot, a name can be neither "..", nor a file's. "+" and "~" are kept for what we add."""
    return re.sub(r"[^\w -]", "_", name).strip().encode()[:_MAX_NAME_BYTES].decode(errors="ignore") or "_"


def _check_same(path: Path, settings: dict[str, Any]) -> None:
    try:
        earlier = dict(json.loads((path / SETTINGS).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise DatasetError("this is neither an empty folder nor an export", "Give --out a new folder.", path) from None
    if name := next((name for name in settings if earlier.get(name) != settings[name]), None):
        cause = f"this folder holds another export, whose `{name}` is {earlier.get(name)} and not {settings[name]}"
        raise DatasetError(cause, "Give --out a new folder, or delete this one.", path)
