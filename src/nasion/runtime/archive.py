"""Settings and arrays in one NumPy `.npz` file, with no pickle on the way in or out."""

import io
import json
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nasion.errors import NasionError

Arrays = dict[str, np.ndarray]

MAX_UNPACKED_BYTES = 2 << 30
_HEADER = "header.json"


def pack(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray], *, compress: bool = False) -> bytes:
    """Write a JSON `header` and numeric `arrays`. The same content always gives the same bytes."""
    buffer = io.BytesIO()
    compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(buffer, "w") as archive:
        # A bare ZipInfo carries a fixed date in place of today's.
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, sort_keys=True), compression)
        for name, array in sorted(arrays.items()):
            member = io.BytesIO()
            np.save(member, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getbuffer(), compression)
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[dict[str, Any], Arrays]:
    """Read what `pack` wrote.

    Raises
    ------
    ValueError
        If `data` is anything else, is damaged, or unpacks to more than `MAX_UNPACKED_BYTES`.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB")
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name != _HEADER
            }
            return dict(json.loads(archive.read(_HEADER))), arrays
    except (
        zipfile.BadZipFile,
        zlib.error,
        KeyError,
        EOFError,
        TypeError,
        MemoryError,
        RuntimeError,
    ) as error:
        raise ValueError(str(error)) from error


def joined(arrays_by_part: Mapping[Any, Arrays]) -> Arrays:
    """The arrays of several parts under one set of names, for `part_of`."""
    return {f"{name}.{part}": array for part, arrays in arrays_by_part.items() for name, array in arrays.items()}


def part_of(arrays: Arrays, part: object) -> Arrays:
    """One part's own arrays, out of what `joined` gave."""
    return {name.removesuffix(f".{part}"): array for name, array in arrays.items() if name.endswith(f".{part}")}


def write_privately(path: Path, data: bytes) -> None:
    """Write `data` through a `private_draft`."""
    with private_draft(path) as draft:
        draft.write_bytes(data)


@contextmanager
def private_draft(path: Path) -> Iterator[Path]:
    """A file that only its owner can read, and that replaces `path` once it is whole. Raises NasionError on failure."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".nasion-") as folder:
            draft = Path(folder) / path.name
            draft.touch(mode=0o600)
            yield draft
            draft.replace(path)
    except OSError as error:
        remedy = "Check that its folder exists, may be written to and has room."
        raise NasionError(f"the file cannot be written ({error.strerror})", remedy, path) from None
