"""What every reader is given and what it gives back, and the limits that all of them keep."""

import io
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import ArrayLike

from nasion.errors import ScanError
from nasion.readers.numbers import parse_point as parse_point
from nasion.scan import MAX_POINTS, Scan, Units
from nasion.scan.depth import Camera

MAX_TRIANGLES = 2 * MAX_POINTS
MAX_FILE_BYTES = 2 << 30
MAX_INTRINSICS_BYTES = 1 << 20
# For what a library unpacks whole: an archive, a block of points or a chunk of a recording.
MAX_UNPACKED_BYTES = 512 << 20

# What Python and its libraries raise where a header lacks a field, or holds nonsense in one.
MALFORMED = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    struct.error,
    zlib.error,
)
# Given every code page to choose from, the detector misreads most short tables that have an accent in them.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")

IntrinsicsLike = str | os.PathLike[str] | ArrayLike


class DamagedError(ScanError):
    """The bytes are at fault, and not the way that they were asked to be read: the next frame may be sound."""


@dataclass(frozen=True)
class ReadOptions:
    """What a file may leave unsaid. See `read` for each field."""

    units: Units | None = None
    scale: float | None = None
    intrinsics: IntrinsicsLike | None = None
    depth_unit: float | None = None
    nose: tuple[float, float, float] | None = None
    mirrored: bool = False

    def __post_init__(self) -> None:
        # As a tuple, they can be hashed, printed in full and saved as JSON.
        if not isinstance(self.intrinsics, str | os.PathLike | None):
            camera = Camera.of(self.intrinsics)
            object.__setattr__(self, "intrinsics", (camera.fx, camera.fy, camera.cx, camera.cy))

    def overridden(self, **own: Any) -> Self:
        """With one scan's own options in their place. A unit and a scale say the same, so either replaces both."""
        usual = replace(self, units=None, scale=None) if own.keys() & {"units", "scale"} else self
        return replace(usual, **own)


@dataclass(frozen=True)
class Source:
    """An open scan and the content of its side files. It is all that a reader sees: none opens a file."""

    path: Path
    file: BinaryIO
    options: ReadOptions
    side_files: Mapping[Path, bytes]


@dataclass(frozen=True)
class Geometry:
    """The arguments of a `Scan`, as far as the file gives them."""

    points: np.ndarray
    triangles: np.ndarray | None = None
    scale: float | None = None
    sensor: np.ndarray | None = None

    def scan(self, options: ReadOptions, name: str) -> Scan:
        return Scan(
            self.points,
            self.triangles,
            units=options.units,
            scale=self.scale if options.units is None and options.scale is None else options.scale,
            sensor=self.sensor,
            nose=options.nose,
            mirrored=options.mirrored,
            source=name,
        )


@dataclass(frozen=True)
class Depths:
    """The arguments of `Scan.from_depth`, as far as the file gives them."""

    values: np.ndarray
    camera: Camera
    depth_unit: float | None = None

    def scan(self, options: ReadOptions, name: str) -> Scan:
        return Scan.from_depth(
            self.values,
            self.camera,
            depth_unit=self.depth_unit if options.depth_unit is None else options.depth_unit,
            mirrored=options.mirrored,
            units=options.units,
            scale=options.scale,
            nose=options.nose,
            source=name,
        )


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put a file's name on whatever goes wrong while it is read."""
    try:
        yield
    except ScanError as error:
        raise type(error)(error.cause, error.remedy, name, error.code) from None
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise ScanError(cause, "Check the path and its permissions.", error.filename or name) from None
    except MemoryError:
        raise ScanError("there is not enough memory to read it", "Crop or thin the scan.", name) from None


@contextmanager
def refusing(cause: str, *errors: type[Exception]) -> Iterator[None]:
    """Report as damage what a parser raises on nonsense: the usual errors, and these of a library's own."""
    expected: tuple[type[Exception], ...] = (*MALFORMED, *errors)
    try:
        yield
    except expected as error:
        raise damaged(cause) from error


def library(name: str, extra: str) -> ModuleType:
    """Import a library that comes with one of nasion's extras."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        remedy = f'Install the `{extra}` extra: in nasion\'s folder, run pip install ".[{extra}]".'
        raise ScanError(f"reading this needs {error.name}, which is not installed", remedy) from None
    except ImportError as error:
        raise ScanError(f"{name} cannot be loaded ({error})", "Install the system library that it names.") from None


def damaged(cause: str) -> ScanError:
    return DamagedError(cause, "Copy or export the file again.")


def cut_short() -> ScanError:
    return damaged("the file is cut short")


def past_limit(limit: int, things: str) -> ScanError:
    return ScanError(
        f"the file has, or claims to have, more than the limit of {limit:,} {things}",
        "Crop or thin the scan, or export it again if it is damaged.",
    )


def check_limit(count: int, limit: int, things: str) -> None:
    """Refuse `count` things if they are too many. Call it before memory is set aside for them."""
    if count < 0:
        raise damaged(f"the file claims {count:,} {things}")
    if count > limit:
        raise past_limit(limit, things)


def check_size(n_points: int, n_triangles: int = 0) -> None:
    check_limit(n_points, MAX_POINTS, "points")
    check_limit(n_triangles, MAX_TRIANGLES, "triangles")


def bytes_left(file: BinaryIO) -> int:
    here, end = file.tell(), file.seek(0, os.SEEK_END)
    return end - file.seek(here)


def read_array(file: BinaryIO, dtype: np.dtype | str, count: int) -> np.ndarray:
    """The next `count` items of a binary file."""
    n_bytes = count * np.dtype(dtype).itemsize
    if not 0 <= n_bytes <= bytes_left(file):
        raise cut_short()
    return np.frombuffer(file.read(n_bytes), dtype)


def read_intrinsics(path: Path) -> bytes:
    """The content of an intrinsics file, or enough of it to show that it is too large to be one."""
    with path.open("rb") as file:
        return file.read(MAX_INTRINSICS_BYTES + 1)


def read_header(file: BinaryIO, last: str) -> list[list[str]]:
    """The words of each line of text up to the one that starts with `last`. Binary data may follow."""
    lines: list[list[str]] = []
    while file.tell() < 1 << 20 and (line := file.readline(1 << 20)):
        if words := line.decode("utf-8-sig", "replace").split():
            lines.append(words)
            if words[0] == last:
                return lines
    raise damaged(f"the header has no {last} line")


def encoding_of(sample: bytes) -> str:
    """The encoding of text that an editor or a spreadsheet may have saved. Valid UTF-8 is always UTF-8."""
    if sample.isascii() and 0 not in sample[:4]:  # Loading the detector would add a tenth of a second to a command.
        return "utf-8"
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1)["encoding"]
    return "utf-8-sig" if found in (None, "ascii") else str(found).lower()


def as_bytewise_text(file: BinaryIO) -> BinaryIO:
    """The file, or a copy in UTF-8 if an editor has saved it with two or four bytes to a character."""
    start = file.read(16)
    file.seek(0)
    if not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return file
    return io.BytesIO(file.read().decode(encoding_of(start), "replace").encode())
