"""What a gallery stores, and the SQL that reads and changes it inside one transaction.

Removal must leave no trace, and `secure_delete` is not enough for that: as SQLite rebalances a tree it leaves
stale copies of rows in the gaps of its pages. So biometric data sits behind a page of padding, which pushes it out
of the tree into overflow pages that belong to one row alone, and the two small tables are written afresh.
"""

import hashlib
import secrets
import sqlite3
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np

from nasion.errors import GalleryError
from nasion.gallery.names import INVISIBLE, Spellings, escaped, subject_name, visible, without
from nasion.gallery.surface import StoredSurface
from nasion.model import Model
from nasion.model.calibration import DEFAULT_FMR, DEFAULT_FPIR, Calibration
from nasion.model.file import SavedModel, format_1_baseline, with_fewer_names
from nasion.runtime import archive

FORMAT = 2

_SCHEMA = """
CREATE TABLE settings (data BLOB NOT NULL);
CREATE TABLE model (data BLOB NOT NULL);
CREATE TABLE subjects (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE scans (
    id INTEGER PRIMARY KEY AUTOINCREMENT, subject INTEGER NOT NULL, digest BLOB NOT NULL,
    source TEXT NOT NULL, enrolled_at TEXT NOT NULL, usable INTEGER NOT NULL, UNIQUE (digest, subject)
);
CREATE INDEX scans_of_subject ON scans (subject);
CREATE TABLE faces (
    scan INTEGER PRIMARY KEY, padding BLOB, dtype TEXT, checksum INTEGER, template BLOB, surface BLOB NOT NULL
);
CREATE TABLE blocks (id INTEGER PRIMARY KEY, version INTEGER NOT NULL, padding BLOB, data BLOB)
"""
# GLOB is slow, and the first test spares it the names that are ASCII.
_HAS_INVISIBLES = f"length(name) < length(CAST(name AS BLOB)) AND name GLOB '*{INVISIBLE}*'"
# It only spares a search through every name, so a gallery without it has the same format.
_INVISIBLES_INDEX = f"CREATE INDEX IF NOT EXISTS names_with_invisibles ON subjects (name) WHERE {_HAS_INVISIBLES}"
_PADDING = "zeroblob((SELECT page_size FROM pragma_page_size))"
_NAMED_SCANS = "scans JOIN subjects ON subjects.id = scans.subject"
_ONE_BLOCK = 1 << 62


class NotEnrolledError(GalleryError):
    """The gallery holds no such subject or scan, or none of the subject's that its model can use."""


@dataclass(frozen=True)
class Subject:
    """An enrolled person. Of their `n_scans`, `n_unusable` are kept but do not work with the present model."""

    subject: str
    n_scans: int
    n_unusable: int


@dataclass(frozen=True)
class StoredScan:
    """An enrolled scan. `scan_id` is never used again, `scan` is what it was called, `enrolled_at` is in UTC."""

    subject: str
    scan_id: int
    scan: str
    enrolled_at: str
    usable: bool


@dataclass(frozen=True)
class Settings:
    """The model that made the templates, and the error rates asked for.

    If the user has a `calibration`, the `baseline` is the model's own that it was made beside.
    """

    method: str
    preparation: str
    fingerprint: str
    block_size: int
    fmr: float = DEFAULT_FMR
    fpir: float = DEFAULT_FPIR
    calibration: Calibration | None = None
    baseline: Calibration | None = None

    def calibration_for(self, model: Model) -> Calibration:
        """The thresholds to use with any model: its own, made as much stricter as the user's calibration was."""
        if self.calibration is None or self.baseline is None:
            return model.calibration
        has_same_scores = model.fingerprint == self.fingerprint
        if has_same_scores and model.calibration == self.baseline:
            return self.calibration
        carried = self.calibration.carried(self.baseline, model.calibration)
        return carried.at_least(self.calibration) if has_same_scores else carried


class Tables:
    """The gallery called `name`, for the length of one transaction on `db`."""

    def __init__(self, db: sqlite3.Connection, name: str, file_format: int) -> None:
        self.db, self.name, self.format = db, name, file_format
        self.settings = _read_settings(self._value("SELECT data FROM settings"))

    @staticmethod
    def create(db: sqlite3.Connection, model: Model, *, carry: bool) -> None:
        """Lay out an empty gallery for `model`."""
        for statement in *_SCHEMA.split(";"), _INVISIBLES_INDEX:
            db.execute(statement)
        _write_model(db, model, carry)
        _write_settings(db, _settings_for(model))

    def is_ready_for(self, model: Model) -> bool:
        """Whether the templates are this model's, in today's format."""
        return self.format == FORMAT and self.settings.fingerprint == model.fingerprint

    def change_settings(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)
        _write_settings(self.db, self.settings)

    def carried_model(self) -> SavedModel | None:
        """The user's own model, or None if the gallery follows a shipped one."""
        data = self._value("SELECT data FROM model")
        return None if data is None else SavedModel.from_bytes(data, source=self.name)

    def change_model(self, model: Model, *, carry: bool) -> None:
        """Carry the user's calibration over and drop every index. The caller must replace every template with it."""
        old, new = self.settings, _settings_for(model)
        if old.calibration:
            old = replace(old, baseline=old.baseline or self._format_1_baseline())
            new = replace(new, calibration=old.calibration_for(model), baseline=model.calibration)
        _write_model(self.db, model, carry)
        self.change_settings(**vars(new) | {"fmr": old.fmr, "fpir": old.fpir})
        self.db.execute("DELETE FROM blocks")
        self.db.execute(_INVISIBLES_INDEX)
        self.format = FORMAT

    def erase_from_model(self, subject: str) -> bool:
        """Take a name off the carried model's list of whom it was trained on. False if it was not there."""
        data = self._value("SELECT data FROM model")
        shorter = data and with_fewer_names(data, lambda names: without(names, subject), source=self.name)
        if shorter:
            _replace_model(self.db, shorter)
        return bool(shorter)

    def names_like(self, names: Iterable[str]) -> set[str]:
        """The stored names that look like any of these."""
        seen = set(map(visible, names))
        with_invisibles = self.db.execute(f"SELECT name FROM subjects WHERE {_HAS_INVISIBLES}")
        return set(filter(self.is_enrolled, seen)) | {name for (name,) in with_invisibles if visible(name) in seen}

    def spelling(self, typed: str) -> str:
        """A name as it is stored, or as it would be."""
        name = subject_name(typed)
        return name if self.is_enrolled(name) else Spellings(self.names_like([name])).find(name) or name

    def is_enrolled(self, subject: str) -> bool:
        return self._value("SELECT id FROM subjects WHERE name = ?", subject) is not None

    def subjects(self) -> list[Subject]:
        query = f"SELECT name, count(*), sum(NOT usable) FROM {_NAMED_SCANS} GROUP BY name ORDER BY name"
        return [Subject(*row) for row in self.db.execute(query)]

    def scans(self, subject: str | None = None) -> list[StoredScan]:
        """One subject's scans or everyone's, oldest first."""
        only = "" if subject is None else f"WHERE subject = {self._subject_id(subject)}"
        query = f"SELECT name, scans.id, source, enrolled_at, usable FROM {_NAMED_SCANS} {only} ORDER BY scans.id"
        rows = self.db.execute(query)
        return [StoredScan(name, scan_id, source, time, bool(usable)) for name, scan_id, source, time, usable in rows]

    def n_scans(self) -> int:
        return self._value("SELECT count(*) FROM scans")

    def holders(self, digest: bytes) -> dict[str, int]:
        """The subjects under whom this very scan is in use, each with its id there."""
        return dict(self.db.execute(f"SELECT name, scans.id FROM {_NAMED_SCANS} WHERE digest = ? AND usable", [digest]))

    def surface(self, scan: StoredScan) -> StoredSurface:
        data = self._value("SELECT surface FROM faces WHERE scan = ?", scan.scan_id)
        return StoredSurface(*_unpacked(data), source=f"{self.name}, scan {scan.scan_id} of {scan.subject}")

    def add(self, subject: str, source: str, digest: bytes, template: np.ndarray, surface: bytes) -> int:
        """Store a scan, in place of the same one if the subject has it, and return its id."""
        self.db.execute("INSERT OR IGNORE INTO subjects (name) VALUES (?)", [subject])
        subject_id, now = self._subject_id(subject), datetime.now(UTC).isoformat(timespec="seconds")
        # A file's name need not be valid Unicode.
        row = [subject_id, digest, source.encode(errors="replace").decode(), now]
        self.db.execute("INSERT OR IGNORE INTO scans VALUES (NULL, ?, ?, ?, ?, 1)", row)
        scan_id = self._value("SELECT id FROM scans WHERE subject = ? AND digest = ?", subject_id, digest)
        self.db.execute(f"REPLACE INTO faces (scan, padding, surface) VALUES (?, {_PADDING}, ?)", [scan_id, surface])
        self.set_template(subject, scan_id, template)
        return scan_id

    def set_template(self, subject: str, scan_id: int, template: np.ndarray | None) -> None:
        """Replace a scan's template. With None, its face is kept but takes no part in decisions."""
        columns: tuple[Any, ...] = (None, None, None)
        if template is not None:
            columns = (template.dtype.str, zlib.crc32(template.tobytes()), template.tobytes())
        self.db.execute("UPDATE faces SET dtype = ?, checksum = ?, template = ? WHERE scan = ?", [*columns, scan_id])
        self.db.execute("UPDATE scans SET usable = ? WHERE id = ?", [template is not None, scan_id])
        self._drop_index(self.block_of(subject))

    def remove(self, subject: str, scan_ids: list[int]) -> None:
        """Erase these scans of a subject, and with their last the name, also from the carried model."""
        self._drop_index(self.block_of(subject))
        for table, key in ("faces", "scan"), ("scans", "id"):
            self.db.executemany(f"DELETE FROM {table} WHERE {key} = ?", zip(scan_ids))
        self.db.execute("DELETE FROM subjects WHERE name = ? AND id NOT IN (SELECT subject FROM scans)", [subject])
        for table in "subjects", "scans":
            self.db.execute(f"CREATE TEMP TABLE kept_{table} AS SELECT * FROM {table}")
            self.db.execute(f"DELETE FROM {table}")
            self.db.execute(f"INSERT INTO {table} SELECT * FROM kept_{table}")
        if not self.is_enrolled(subject):
            self.erase_from_model(subject)

    def block_of(self, subject: str) -> int:
        return (self._subject_id(subject) - 1) // self.settings.block_size

    def block_versions(self) -> dict[int, int]:
        """For each block of subjects, a random number that changes whenever the block does."""
        return dict(self.db.execute("SELECT id, version FROM blocks"))

    def revision(self) -> str:
        """A digest that changes with the scans, the model and the thresholds."""
        versions = repr(sorted(self.block_versions().items())).encode()
        return hashlib.sha256(versions + self._value("SELECT data FROM settings")).hexdigest()[:16]

    def templates(self, block: int) -> list[tuple[str, np.ndarray]]:
        """The usable templates of a block, each with its subject's name."""
        size = self.settings.block_size
        rows = self.db.execute(
            f"SELECT name, dtype, checksum, template FROM {_NAMED_SCANS} JOIN faces ON faces.scan = scans.id"
            " WHERE usable AND subject > ? AND subject <= ? ORDER BY subject, scans.id",
            [block * size, (block + 1) * size],
        )
        return [(name, _checked_template(*columns)) for name, *columns in rows]

    def index(self, block: int) -> tuple[list[str], archive.Arrays] | None:
        """A block's subjects and the method's index of them, or None if it has changed since they were stored."""
        data = self._value("SELECT data FROM blocks WHERE id = ?", block)
        if data is None:
            return None
        header, index = _unpacked(data)
        return header["subjects"], index

    def set_index(self, block: int, version: int, subjects: list[str], index: archive.Arrays) -> None:
        """Store an index, unless the block has changed since it was read."""
        if self._value("SELECT data IS NULL FROM blocks WHERE id = ? AND version = ?", block, version):
            data = archive.pack({"subjects": subjects}, index)
            self.db.execute(f"UPDATE blocks SET padding = {_PADDING}, data = ? WHERE id = ?", [data, block])

    def _format_1_baseline(self) -> Calibration:
        model = self.carried_model() or format_1_baseline(self.settings.method, self.settings.preparation)
        if model is None:
            raise sqlite3.DatabaseError("the gallery follows a model that was never shipped")
        return model.calibration

    def _drop_index(self, block: int) -> None:
        self.db.execute("REPLACE INTO blocks (id, version) VALUES (?, ?)", [block, secrets.randbits(63)])

    def _subject_id(self, subject: str) -> int:
        subject_id = self._value("SELECT id FROM subjects WHERE name = ?", subject)
        if subject_id is None:
            cause = f"nobody called {escaped(subject)} is enrolled"
            raise NotEnrolledError(cause, "See `nasion list`.", self.name, "not-enrolled")
        return subject_id

    def _value(self, query: str, *parameters: object) -> Any:
        row = self.db.execute(query, parameters).fetchone()
        return None if row is None else row[0]


def _settings_for(model: Model) -> Settings:
    return Settings(model.method.name, model.preparation, model.fingerprint, model.method.block_size or _ONE_BLOCK)


@lru_cache(maxsize=16)
def _read_settings(data: bytes) -> Settings:
    """Every transaction begins with this, and the bytes seldom change."""
    stored, _ = _unpacked(data)
    for name in "calibration", "baseline":
        stored[name] = stored.get(name) and Calibration.from_json(stored[name])
    return Settings(**stored)


def _write_settings(db: sqlite3.Connection, settings: Settings) -> None:
    db.execute(f"PRAGMA user_version = {FORMAT}")
    db.execute("REPLACE INTO settings (rowid, data) VALUES (1, ?)", [archive.pack(asdict(settings), {})])


def _write_model(db: sqlite3.Connection, model: Model, carry: bool) -> None:
    _replace_model(db, model.to_bytes() if carry else None)


def _replace_model(db: sqlite3.Connection, data: bytes | None) -> None:
    """Emptying the table wipes its pages, so no name in the old model stays."""
    db.execute("DELETE FROM model")
    if data:
        db.execute("INSERT INTO model VALUES (?)", [data])


def _unpacked(data: bytes) -> tuple[dict[str, Any], archive.Arrays]:
    try:
        return archive.unpack(data)
    except ValueError as error:
        raise sqlite3.DatabaseError(error) from error


def _checked_template(dtype: str, checksum: int, data: bytes) -> np.ndarray:
    try:
        if zlib.crc32(data) == checksum:
            return np.frombuffer(data, dtype)
    except (TypeError, ValueError):
        pass
    raise sqlite3.DatabaseError("a template does not match its checksum")
