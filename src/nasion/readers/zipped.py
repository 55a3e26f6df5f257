"""ZIP archives that a library will unpack whole, checked before it does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from nasion.readers.source import MAX_UNPACKED_BYTES, check_limit, damaged

_MAX_MEMBERS = 1000


@contextmanager
def open_archive(file: BinaryIO) -> Iterator[ZipFile]:
    """The archive, if it is small enough. `zipfile` never unpacks more of a member than its stated size."""
    try:
        with ZipFile(file) as archive:
            check_limit(len(archive.infolist()), _MAX_MEMBERS, "files inside it")
            check_limit(sum(member.file_size for member in archive.infolist()), MAX_UNPACKED_BYTES, "bytes, unpacked")
            yield archive
    except (BadZipFile, EOFError):
        raise damaged("the archive is cut short or damaged") from None
