"""Record3D's `.r3d`: a ZIP archive of `metadata` and `rgbd/N.depth`, which are float metres packed with LZFSE."""

import json
import math
import re
import struct
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipExtFile, ZipFile, ZipInfo, is_zipfile

import numpy as np

from nasion.readers.source import bytes_left, check_limit, check_size, damaged, library, refusing
from nasion.scan import MAX_POINTS
from nasion.sources.frame import CUT_SHORT, Frame, Frames

_DEPTH = re.compile(r"(?:.*/)?rgbd/(\d+)\.depth")
_MAX_MEMBER_BYTES = 4 * MAX_POINTS
# Its signature, compression, checksum, two sizes, and the lengths of its name and of what follows that.
_LOCAL_HEADER = struct.Struct("<4s4xH4x3I2H")

# Opens a member for reading its bytes.
_Opener = Callable[[], Any]


def frames(path: Path) -> Frames:
    if path.is_dir():
        files = path / "metadata", *path.glob("rgbd/*.depth")
        yield from _frames({file.relative_to(path).as_posix(): partial(file.open, "rb") for file in files})
    elif is_zipfile(path):
        with refusing(CUT_SHORT, BadZipFile), ZipFile(path) as archive:
            yield from _frames({name: partial(archive.open, name) for name in archive.namelist()})
    else:
        with path.open("rb") as file:
            salvaged = dict(_salvaged(file))
            # No frame can be read without the metadata, which may be what was lost.
            yield from _frames(salvaged) if _metadata_name(salvaged) else ()
        raise damaged(CUT_SHORT)


def _frames(members: dict[str, _Opener]) -> Frames:
    name = _metadata_name(members)
    if name is None:
        raise damaged("the archive has no metadata")
    metadata = json.loads(_content(members[name]))
    numbers = {int(match[1]): member for member in members if (match := _DEPTH.fullmatch(member))}
    for number in sorted(numbers):
        yield partial(_frame, members[numbers[number]], number, metadata)


def _metadata_name(members: dict[str, _Opener]) -> str | None:
    return next((name for name in members if name.rpartition("/")[2] == "metadata"), None)


def _frame(opener: _Opener, number: int, metadata: dict[str, Any]) -> Frame:
    lzfse, packed = library("liblzfse", "cameras"), _content(opener)
    check_size(_unpacked_size(packed) // 4)
    with refusing("the frame is damaged", lzfse.error):
        metres = np.frombuffer(lzfse.decompress(packed), "<f4")
    # Older versions state only the colour picture's size, whose shape the depths share.
    n_columns = metadata.get("dw") or round(math.sqrt(len(metres) * metadata["w"] / metadata["h"]))
    # The focal length follows the lens's focus.
    each = metadata.get("perFrameIntrinsicCoeffs") or []
    facts = {"w": metadata["w"], "h": metadata["h"], "k": each[number] if number < len(each) else metadata["K"]}
    return Frame(metres.reshape(-1, n_columns), 1000.0, facts)


def _content(opener: _Opener) -> bytes:
    with refusing("a file in the archive is damaged", BadZipFile, EOFError), opener() as member:
        content = member.read(_MAX_MEMBER_BYTES + 1)
    check_limit(len(content), _MAX_MEMBER_BYTES, "bytes in one of its files")
    return content


def _unpacked_size(packed: bytes) -> int:
    """What the blocks of an LZFSE stream say that they unpack to. The library would unpack any amount."""
    at = total = 0
    while (magic := packed[at : at + 4]) != b"bvx$":
        (n_bytes,) = struct.unpack_from("<I", packed, at + 4)
        if magic == b"bvx-":
            at += 8 + n_bytes
        elif magic == b"bvxn":
            at += 12 + struct.unpack_from("<I", packed, at + 8)[0]
        elif magic == b"bvx2":
            literals, matches, header_bytes = struct.unpack_from("<QQI", packed, at + 8)
            at += max(header_bytes, 1) + (literals >> 20 & 0xFFFFF) + (matches >> 40 & 0xFFFFF)
        else:
            raise damaged("the frame is not packed with LZFSE")
        total += n_bytes
    return total


def _salvaged(file: BinaryIO) -> Iterator[tuple[str, _Opener]]:
    """The whole members of an archive that has lost the directory at its end, from the header before each."""
    while len(header := file.read(_LOCAL_HEADER.size)) == _LOCAL_HEADER.size:
        member = ZipInfo()
        signature, member.compress_type, member.CRC, *sizes, name_bytes, extra_bytes = _LOCAL_HEADER.unpack(header)
        member.compress_size, member.file_size = sizes
        name, start = file.read(name_bytes).decode(errors="replace"), file.seek(extra_bytes, 1)
        if signature != b"PK\3\4" or member.compress_size > bytes_left(file):
            return
        yield name, partial(_open_member, file, start, member)
        file.seek(start + member.compress_size)


def _open_member(file: BinaryIO, start: int, member: ZipInfo) -> ZipExtFile:
    file.seek(start)
    return ZipExtFile(file, "r", member)
