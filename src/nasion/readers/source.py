"""What every reader is given and what it gives back, and the limits that all of them keep."""

import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from nasion.errors import ScanError
from nasion.scan import MAX_POINTS, Units

MAX_TRIANGLES = 2 * MAX_POINTS
MAX_FILE_BYTES = 2 << 30

# What Python and its libraries raise where a header lacks a field, or holds nonsense in one.
MALFORMED = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    zlib.error,
)


@dataclass(frozen=True)
class ReadOptions:
    """What a file may leave unsaid. See `read` for each field."""

    units: Units | None = None
    scale: float | None = None
    intrinsics: str | os.PathLike[str] | None = None
    depth_unit: float | None = None
    nose: tuple[float, float, float] | None = None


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


def parse_point(text: str) -> tuple[float, float, float]:
    """A point as people type it: X,Y,Z."""
    try:
        x, y, z = map(float, text.split(","))
    except ValueError:
        raise ScanError(f"{text!r} is not a point", "Give three numbers, as in 12,-3.5,410.") from None
    return x, y, z


def damaged(cause: str) -> ScanError:
    return ScanError(cause, "Copy or export the file again.")


def cut_short() -> ScanError:
    return damaged("the file is cut short")


def check_limit(count: int, limit: int, things: str) -> None:
    """Refuse `count` things if they are too many. Call it before memory is set aside for them."""
    if count < 0:
        raise damaged(f"the file claims {count:,} {things}")
    if count > limit:
        raise ScanError(
            f"the file has, or claims to have, more than the limit of {limit:,} {things}",
            "Crop or thin the scan, or export it again if it is damaged.",
        )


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
    """The encoding of a file that a spreadsheet may have saved."""
    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=np.inf).best()
    return "utf-8-sig" if match is None or match.encoding == "utf_8" else match.encoding
