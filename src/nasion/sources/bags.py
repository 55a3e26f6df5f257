"""The messages in ROS's three containers, in the order in which they were written.

No index is used: a recording that was cut short has none, and the index of a long one fills memory.
"""

import io
import sqlite3
import struct
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from nasion.errors import ScanError
from nasion.readers.source import MAX_UNPACKED_BYTES, bytes_left, check_limit, damaged, library, refusing
from nasion.sources.frame import CUT_SHORT

_BAG_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK, _CHUNK_INFO, _CONNECTION = (bytes([op]) for op in (2, 3, 5, 6, 7))
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_CODECS = {"bz2": "bz2", "lz4": "lz4.frame", "zstd": "zstandard"}
_BLOCK_BYTES = 1 << 18


class Message(NamedTuple):
    """`kind` is a type's name without its package, such as "Image". `encoding` is "ros1" or "cdr"."""

    topic: str
    kind: str
    encoding: str
    data: bytes

    def unpacked(self) -> bytes:
        """ROS 2 and RealSense's recorder may compress each message on its own."""
        is_packed = self.encoding == "cdr" and self.data.startswith(_ZSTD_MAGIC)
        return _inflated(self.data, "zstd") if is_packed else self.data


def messages(paths: list[Path]) -> Generator[Message, None, None]:
    """Every message in the parts of a recording. They are told by their content: RealSense has given bags `.db3`."""
    for path in paths:
        with path.open("rb") as file:
            magic = file.read(len(_BAG_MAGIC))
            if magic == _BAG_MAGIC:
                yield from _ros1(file)
            elif magic.startswith(b"\x89MCAP"):
                yield from _mcap(file)
            elif magic.startswith(b"SQLite"):
                yield from _sqlite(path)
            else:
                raise damaged("the file is not a ROS bag of version 2, an MCAP file or a ROS 2 database")


def _ros1(file: BinaryIO) -> Iterator[Message]:
    connections: dict[bytes, tuple[str, str]] = {}
    n_chunks_left = -1
    for header, data in _records(file):
        if header["op"] == _MESSAGE:
            yield Message(*connections[header["conn"]], "ros1", data)
        elif header["op"] == _CONNECTION:
            connections[header["conn"]] = header["topic"].decode(), _kind(_fields(data)["type"].decode())
        elif header["op"] == _CHUNK_INFO:
            n_chunks_left -= 1
        elif header["op"] == _BAG_HEADER and "encryptor" in header:
            raise ScanError("the bag is encrypted", "Decrypt it with rosbag decrypt.")
        elif header["op"] == _BAG_HEADER and any(header["index_pos"]):
            n_chunks_left = int.from_bytes(header["chunk_count"], "little")
    if n_chunks_left:  # A whole bag ends with a summary of each chunk.
        raise damaged(CUT_SHORT)


def _records(file: BinaryIO, *, is_chunk: bool = False) -> Iterator[tuple[dict[str, bytes], bytes]]:
    """Each record's header and data, with the records of a chunk in its place."""
    while bytes_left(file):
        header = _fields(_sized(file))
        if header["op"] != _CHUNK or is_chunk:
            yield header, _sized(file)
        elif header["compression"] == b"none":
            file.read(4)  # Its records follow, also where its size was never filled in or is not all there.
        else:
            yield from _records(io.BytesIO(_inflated(_sized(file), header["compression"].decode())), is_chunk=True)


def _fields(header: bytes) -> dict[str, bytes]:
    stream, fields = io.BytesIO(header), {}
    while stream.tell() < len(header):
        name, _, value = _sized(stream).partition(b"=")
        fields[name.decode()] = value
    return fields


def _sized(file: BinaryIO) -> bytes:
    """The bytes that follow their own length."""
    (size,) = struct.unpack("<I", file.read(4))
    if size > MAX_UNPACKED_BYTES or len(data := file.read(size)) < size:
        raise damaged(CUT_SHORT)
    return data


def _mcap(file: BinaryIO) -> Iterator[Message]:
    reader, records, errors = (
        library(f"mcap.{name}", "cameras") for name in ("stream_reader", "records", "exceptions")
    )
    file.seek(0)
    kinds = {0: ""}
    channels: dict[int, tuple[str, str, str]] = {}
    with refusing(CUT_SHORT, errors.McapError):
        for outer in reader.StreamReader(file, emit_chunks=True, record_size_limit=MAX_UNPACKED_BYTES).records:
            inner = [outer]
            if isinstance(outer, records.Chunk):
                data = _inflated(outer.data, outer.compression) if outer.compression else outer.data
                inner = reader.breakup_chunk(replace(outer, data=data, compression=""), validate_crc=True)
            for record in inner:
                if isinstance(record, records.Message):
                    yield Message(*channels[record.channel_id], record.data)
                elif isinstance(record, records.Schema):
                    kinds[record.id] = _kind(record.name)
                elif isinstance(record, records.Channel):
                    channels[record.id] = record.topic, kinds[record.schema_id], record.message_encoding


def _sqlite(path: Path) -> Iterator[Message]:
    # A generator may be carried on by another thread than the one that began it.
    uri = f"{path.absolute().as_uri()}?immutable=1"
    with refusing(CUT_SHORT, sqlite3.Error), closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as bag:
        bag.execute("PRAGMA writable_schema = ON")  # Or SQLite refuses all of a file that is shorter than it says.
        topics = {
            number: (name, _kind(kind), encoding)
            for number, name, kind, encoding in bag.execute("SELECT id, name, type, serialization_format FROM topics")
        }
        # A row at a time, because a cursor reads ahead and would lose the last sound message with the first bad one.
        query, number = "SELECT id, topic_id, data FROM messages WHERE id > ? ORDER BY id LIMIT 1", -1
        while row := bag.execute(query, [number]).fetchone():
            number, topic, data = row
            yield Message(*topics[topic], data)


def _kind(type_name: str) -> str:
    return type_name.rpartition("/")[2]


def _inflated(data: bytes, codec: str) -> bytes:
    errors = OSError, EOFError, library("zstandard", "cameras").ZstdError
    with refusing(CUT_SHORT, *errors), library(_CODECS[codec], "cameras").open(io.BytesIO(data), "rb") as stream:
        blocks: list[bytes] = []
        while block := stream.read(_BLOCK_BYTES):
            blocks.append(block)
            check_limit(len(blocks) * _BLOCK_BYTES, MAX_UNPACKED_BYTES, "bytes in a chunk")
        return b"".join(blocks)
