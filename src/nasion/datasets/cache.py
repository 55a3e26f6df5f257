"""Prepared faces, kept on disk so that no scan is prepared twice."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar, overload

import nasion
from nasion import readers
from nasion.datasets.dataset import Entry
from nasion.datasets.landmarks import with_landmarks
from nasion.datasets.remedies import REMEDIES
from nasion.errors import NoFaceError, ScanError
from nasion.face import Face
from nasion.preparation import REVISIONS, check_preparation, prepare
from nasion.readers import ScanFile
from nasion.runtime import archive, parallel

_Result = TypeVar("_Result")
Folder = str | os.PathLike[str]


def prepared_faces(
    entries: Sequence[Entry], preparation: str = "default", cache: Folder | None = None, *, cropped: bool = False
) -> Iterator[Face | ScanError]:
    """Yield each entry's face, in order, or the reason why there is none. Only a few are in memory at a time.

    Parameters
    ----------
    preparation : "default" or "paper"
    cache : a folder that keeps the faces for later runs; it is made, for its owner alone, if it is not there
    cropped : `Dataset.cropped`
    """
    return each_face(_itself, entries, preparation, cache, cropped=cropped)


def each_face(
    function: Callable[[Face], _Result],
    entries: Sequence[Entry],
    preparation: str = "default",
    cache: Folder | None = None,
    *,
    cropped: bool = False,
    label: str = "Preparing faces",
) -> Iterator[_Result | ScanError]:
    """Like `prepared_faces`, but yield `function(face)`, computed by the worker that holds the face."""
    work = partial(_apply, function, face_source(preparation, cache, cropped=cropped))
    return parallel.each(work, entries, label=label)


def face_source(
    preparation: str = "default", cache: Folder | None = None, *, cropped: bool = False
) -> Callable[[Entry], Face]:
    """A function that gives an entry's face or raises ScanError, and that can be sent to a worker."""
    return partial(_face, _Preparer.open(preparation, cropped, cache))


@dataclass(frozen=True)
class CachedFaces(Sequence[Face]):
    """Faces that stay in the cache until they are asked for. `cached_faces` makes one.

    Attributes
    ----------
    entries : the entry of each face
    files : where each face is stored
    failures : the entries that have no face here, each with its reason
    """

    entries: tuple[Entry, ...]
    files: tuple[Path, ...]
    failures: tuple[tuple[Entry, ScanError], ...] = ()

    def __len__(self) -> int:
        return len(self.files)

    @overload
    def __getitem__(self, index: int) -> Face: ...
    @overload
    def __getitem__(self, index: slice) -> "CachedFaces": ...
    def __getitem__(self, index: int | slice) -> "Face | CachedFaces":
        if isinstance(index, slice):
            return self.take(range(len(self))[index])
        entry = self.entries[index]
        return with_landmarks(_load(self.files[index], entry.file), entry.landmarks)

    def take(self, indices: Sequence[int]) -> "CachedFaces":
        """The faces at `indices`, still unread."""
        return CachedFaces(tuple(self.entries[i] for i in indices), tuple(self.files[i] for i in indices))


def cached_faces(entries: Sequence[Entry], preparation: str, cache: Folder, *, cropped: bool = False) -> CachedFaces:
    """Prepare every entry into `cache`, and return the faces as a sequence that reads them on demand."""
    preparer = _Preparer.open(preparation, cropped, cache)
    results = parallel.each(partial(_stored, preparer), entries, label="Preparing faces")
    outcomes = list(zip(entries, results, strict=True))
    return CachedFaces(
        tuple(entry for entry, result in outcomes if isinstance(result, Path)),
        tuple(result for _, result in outcomes if isinstance(result, Path)),
        tuple((entry, result) for entry, result in outcomes if isinstance(result, ScanError)),
    )


def scan_digest(scan: ScanFile) -> str:
    """A SHA-256 of all that decides what reading a scan gives: its bytes, those of its companions, and its options."""
    path = Path(scan.path)
    contents = [content_digest(file) for file in (path, *readers.companions(path, scan.options))]
    return hashlib.sha256(repr((contents, path.suffix.lower(), scan.options)).encode()).hexdigest()


def content_digest(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file's bytes, or "" if it cannot be read."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


@dataclass(frozen=True)
class _Preparer:
    """How to prepare scans and where to keep the faces: all that a worker needs to be sent."""

    preparation: str
    cropped: bool
    folder: Path | None

    @classmethod
    def open(cls, preparation: str, cropped: bool, cache: Folder | None) -> "_Preparer":
        cropped = check_preparation(preparation).of_cropped is not None and cropped
        folder = None if cache is None else Path(cache).absolute()
        if folder:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(preparation, cropped, folder)

    def fresh(self, scan: ScanFile) -> Face:
        try:
            return prepare(scan, preparation=self.preparation, cropped=self.cropped)
        except ScanError as error:
            raise error.reworded(REMEDIES) from None

    def place(self, scan: ScanFile) -> Path:
        """The file for a scan's face, named after everything that decides what the face will be."""
        assert self.folder is not None
        code = (nasion.__version__, self.preparation, REVISIONS[self.preparation], self.cropped)
        key = repr((scan_digest(scan), code))
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()}.npz"

    def kept(self, scan: ScanFile, place: Path) -> Face:
        """The face stored at `place`, prepared first if it is missing or damaged. A refusal is kept too."""
        refusal = place.with_suffix(".json")
        with suppress(OSError, ValueError, KeyError):
            return _load(place, scan)
        with suppress(OSError, ValueError, TypeError):
            raise NoFaceError(**json.loads(refusal.read_bytes()), source=scan.path)
        try:
            face = self.fresh(scan)
        except NoFaceError as error:
            stated = {"cause": error.cause, "remedy": error.remedy, "code": error.code}
            archive.write_privately(refusal, json.dumps(stated).encode())
            raise
        archive.write_privately(place, face.to_bytes())
        return face


def _load(place: Path, scan: ScanFile) -> Face:
    # The same bytes may have been prepared under another name.
    return replace(Face.from_bytes(place.read_bytes()), source=str(scan.path))


def _apply(function: Callable[[Face], _Result], face_of: Callable[[Entry], Face], entry: Entry) -> _Result:
    return function(face_of(entry))


def _face(preparer: _Preparer, entry: Entry) -> Face:
    face = preparer.kept(entry.file, preparer.place(entry.file)) if preparer.folder else preparer.fresh(entry.file)
    return with_landmarks(face, entry.landmarks)


def _stored(preparer: _Preparer, entry: Entry) -> Path:
    place = preparer.place(entry.file)
    # The cache keeps the automatic landmarks, but supplied ones that miss the face must fail the scan now.
    with_landmarks(preparer.kept(entry.file, place), entry.landmarks)
    return place


def _itself(face: Face) -> Face:
    return face
