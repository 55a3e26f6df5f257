"""Files that may be gzipped, whatever their name."""

from collections.abc import Iterator
from typing import BinaryIO

from zlib_ng import gzip_ng, zlib_ng

from nasion.errors import ScanError
from nasion.readers.source import cut_short, damaged

# Ten times an FRGC scan.
MAX_UNPACKED_BYTES = 128 << 20


def unpacked(file: BinaryIO, block_bytes: int) -> Iterator[bytes]:
    """The content of `file` from its start, block by block. zlib-ng unpacks a scan three times as fast as zlib."""
    file.seek(0)
    is_gzipped = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    if not is_gzipped:
        yield from iter(lambda: file.read(block_bytes), b"")
        return
    try:
        with gzip_ng.GzipNGFile(fileobj=file, mode="rb") as content:
            while block := content.read(min(block_bytes, MAX_UNPACKED_BYTES)):
                if content.tell() > MAX_UNPACKED_BYTES:
                    cause = f"the file unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB"
                    raise ScanError(cause, "Unpack it, if it is a scan.")
                yield block
    except EOFError:
        raise cut_short() from None
    except (gzip_ng.BadGzipFile, zlib_ng.error):  # type: ignore[misc]
        raise damaged("the file is not valid gzip") from None
