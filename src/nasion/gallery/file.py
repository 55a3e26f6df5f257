"""A gallery's SQLite file: making it, transactions on it, copying it, and what its failures mean."""

import os
import sqlite3
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nasion.errors import GalleryError
from nasion.gallery.tables import FORMAT, Tables
from nasion.model import Model

_APPLICATION_ID = int.from_bytes(b"NASN")
_PATIENCE_S = 60.0
# Checking every page of a larger file would cost more than a search. There, damage is found as it is read.
_MAX_CHECKED_BYTES = 64 << 20

_DAMAGED = ("the gallery is damaged", "Restore it from a backup.")
_NOT_A_GALLERY = ("this is not a nasion gallery, or its start is damaged", "Check the path, or restore a backup.")
_MISSING = ("there is no gallery here", "Check the path, or enrol someone to make one.")
_READ_ONLY = ("the gallery is read-only", "Allow writing to it and its folder, or use a copy.")
_FAILURES = {
    sqlite3.SQLITE_NOTADB: _NOT_A_GALLERY,
    sqlite3.SQLITE_FULL: ("the disk is full, so nothing was changed", "Make room and try again."),
    sqlite3.SQLITE_IOERR: ("the disk failed to read or write", "Check that it works and has room."),
    sqlite3.SQLITE_CANTOPEN: ("the gallery cannot be opened", "Check its permissions and those of its folder."),
}


class NoGalleryError(GalleryError):
    """There is no gallery at the path: nobody has been enrolled yet, or the path is wrong."""


class BusyError(GalleryError):
    """Someone else is using the gallery. The same request may succeed later."""


class ReadOnlyError(GalleryError):
    """The gallery's file, or its folder, may not be written to."""


class GalleryFile:
    """A path that holds a gallery, or will, and what to call it in messages.

    Each transaction has a connection of its own, so threads need no lock and nothing needs closing.
    The journal is SQLite's rollback journal, which is gone after each change: a write-ahead log would
    keep removed people for as long as another process had the file open.
    """

    def __init__(self, path: str | os.PathLike[str], name: object = None) -> None:
        self.path = Path(path).absolute()
        self.name = str(name or path)

    def exists(self) -> bool:
        """Whether there is a gallery yet. Raises GalleryError if something else is at the path."""
        if not self.path.exists():
            return False
        with self._connection() as db:
            db.execute("BEGIN")
            return self._holds_gallery(db)

    def check(self, *, thorough: bool = False) -> None:
        """Raise GalleryError if SQLite finds the file damaged. A large one is passed unless `thorough`."""
        if thorough or self.path.stat().st_size <= _MAX_CHECKED_BYTES:
            with self._connection() as db:
                if db.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                    raise GalleryError(*_DAMAGED, self.name)

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        """The gallery as it is at one moment."""
        with self._connection() as db:
            db.execute("BEGIN")
            yield self._tables(db)

    @contextmanager
    def writing(self, *, patience_s: float = _PATIENCE_S) -> Iterator[Tables]:
        """Change the gallery, one writer at a time. All of it is on the disk when the block ends, or none."""
        with self._connection(patience_s) as db:
            db.execute("BEGIN IMMEDIATE")
            yield self._tables(db)
            db.execute("COMMIT")

    def create(self, model: Model, *, carry: bool) -> None:
        """Make an empty gallery that only its owner can read, unless someone else has just made one."""
        try:
            self.path.touch(mode=0o600)
            self.path.chmod(0o600)
        except OSError as error:
            raise _unwritable(error, self.name) from None
        with self._connection() as db:
            # With no free pages, an interrupted write has nowhere to leave a copy of someone.
            db.execute("PRAGMA auto_vacuum = FULL")
            db.execute("BEGIN IMMEDIATE")
            if not self._holds_gallery(db):
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                Tables.create(db, model, carry=carry)
                db.execute("COMMIT")

    def copy_to(self, target: Path) -> None:
        """Write a checked copy that only its owner can read. It appears whole or not at all."""
        if os.path.lexists(target):
            raise GalleryError("the file already exists", "Choose another name, or delete it first.", target)
        try:
            with tempfile.TemporaryDirectory(dir=target.parent, prefix=".nasion-") as folder:
                draft = Path(folder) / target.name
                draft.touch(mode=0o600)
                with self.reading() as tables, GalleryFile(draft, target)._connection() as copy:
                    tables.db.backup(copy)
                GalleryFile(draft, self.name).check(thorough=True)
                draft.replace(target)
        except OSError as error:
            raise _unwritable(error, target) from None

    @contextmanager
    def _connection(self, patience_s: float = _PATIENCE_S) -> Iterator[sqlite3.Connection]:
        """Connect without ever creating the file. What is not committed is rolled back on the way out."""
        if not self.path.exists():
            raise NoGalleryError(*_MISSING, self.name, "no-gallery")
        if not self.path.is_file():
            raise GalleryError(*_NOT_A_GALLERY, self.name)
        try:
            uri = f"{self.path.as_uri()}?mode=rw"
            with closing(sqlite3.connect(uri, uri=True, timeout=patience_s, isolation_level=None)) as db:
                db.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
                yield db
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise BusyError("another process is keeping the gallery busy", "Try again later.", self.name) from None
            if code == sqlite3.SQLITE_READONLY:
                raise ReadOnlyError(*_READ_ONLY, self.name) from error
            raise GalleryError(*_FAILURES.get(code, _DAMAGED), self.name) from error

    def _tables(self, db: sqlite3.Connection) -> Tables:
        if not self._holds_gallery(db):
            raise NoGalleryError(*_MISSING, self.name, "no-gallery")
        return Tables(db, self.name, *db.execute("PRAGMA user_version").fetchone())

    def _holds_gallery(self, db: sqlite3.Connection) -> bool:
        """False for a blank database, which is what a kill leaves if it comes while a gallery is being made."""
        application, version, n_tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application == n_tables == 0 and self.path.stat().st_size != 1:  # SQLite takes any one byte for blank.
            return False
        if application != _APPLICATION_ID:
            raise GalleryError(*_NOT_A_GALLERY, self.name)
        if version > FORMAT:
            raise GalleryError(f"the gallery has format {version}, from a newer nasion", "Upgrade nasion.", self.name)
        return True


class MemoryCopy:
    """A gallery as it was at one moment, copied into memory, where it may be changed though its file may not."""

    def __init__(self, original: Tables) -> None:
        self._state = original.settings, original.block_versions()
        self._lock = threading.Lock()
        db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, db.close)
        original.db.backup(db)
        self._tables = Tables(db, original.name, original.format)

    def is_copy_of(self, original: Tables) -> bool:
        """False once the file has changed."""
        return self._state == (original.settings, original.block_versions())

    @contextmanager
    def tables(self) -> Iterator[Tables]:
        """The copy, for one thread at a time."""
        with self._lock:
            try:
                yield self._tables
            except sqlite3.DatabaseError as error:
                raise GalleryError(*_DAMAGED, self._tables.name) from error


def _unwritable(error: OSError, path: object) -> GalleryError:
    remedy = "Check that its folder exists, may be written to and has room."
    return GalleryError(f"the gallery cannot be written ({error.strerror})", remedy, path)
