"""PLY, text or binary: the `vertex` element and, if there is one, the `face` element."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import BinaryIO, NamedTuple

import numpy as np

from nasion.jit import kernel
from nasion.readers.mesh import NO_POINTS, NO_TRIANGLES, concatenate, triangulate
from nasion.readers.source import (
    Geometry,
    Source,
    bytes_left,
    check_limit,
    check_size,
    cut_short,
    damaged,
    read_array,
    read_header,
)
from nasion.readers.text import Lines, read_lines

_MAX_ELEMENTS = 20
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    name: code
    for code, names in {
        "i1": "char int8",
        "u1": "uchar uint8",
        "i2": "short int16",
        "u2": "ushort uint16",
        "i4": "int int32",
        "u4": "uint uint32",
        "i8": "int64",
        "u8": "uint64",
        "f4": "float float32",
        "f8": "double float64",
    }.items()
    for name in names.split()
}


class _Property(NamedTuple):
    name: str
    dtype: np.dtype
    # The size of a list's count of items, or 0 for a single value.
    count_bytes: int


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)

    def place(self, *names: str) -> int:
        """The position of the first property that has one of these names."""
        for place, each in enumerate(self.properties):
            if each.name in names:
                return place
        raise damaged(f"the {self.name} element has no property {names[0]}")


def parse(source: Source) -> Geometry:
    header = read_header(source.file, "end_header")
    encoding = {words[0]: words[1:] for words in header}["format"][0]
    elements = _elements(header, _BYTE_ORDERS[encoding])
    geometry = concatenate(
        _text(source.file, elements) if encoding == "ascii" else _binary(source.file, elements, "big" in encoding)
    )
    if ["comment", "pointcloud", "saved", "from", "Realsense", "Viewer"] in header:
        return replace(geometry, sensor=np.zeros(3))
    return geometry


def _elements(header: list[list[str]], byte_order: str) -> list[_Element]:
    """The elements that have records, up to the last that is needed."""

    def dtype(name: str) -> np.dtype:
        return np.dtype(byte_order + _TYPES[name])

    elements: list[_Element] = []
    for words in header:
        match words:
            case ["element", name, count]:
                elements.append(_Element(name, int(count)))
                check_size(*((int(count), 0) if name == "vertex" else (0, int(count))))
            case ["property", "list", count_type, item_type, name]:
                elements[-1].properties.append(_Property(name, dtype(item_type), dtype(count_type).itemsize))
            case ["property", value_type, name, *_]:
                elements[-1].properties.append(_Property(name.lower(), dtype(value_type), 0))
    check_limit(len(elements), _MAX_ELEMENTS, "elements")
    while elements and elements[-1].name not in ("vertex", "face"):
        elements.pop()
    return [element for element in elements if element.count and element.properties]


def _corner_list(faces: _Element) -> int:
    return faces.place("vertex_indices", "vertex_index")


def _text(file: BinaryIO, elements: list[_Element]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    blocks = read_lines(file)
    lines = None
    for element in elements:
        n_left = element.count
        while n_left:
            if not lines and (lines := next(blocks, None)) is None:
                raise cut_short()
            records, lines = lines[:n_left], lines[n_left:]
            n_left -= len(records)
            if element.name == "vertex":
                records.require(records.counts >= len(element.properties), "has too few numbers")
                yield records.points([element.place(axis) for axis in "xyz"]), NO_TRIANGLES
            elif element.name == "face":
                yield NO_POINTS, _text_faces(records, element)


def _text_faces(records: Lines, faces: _Element) -> np.ndarray:
    end = np.zeros(len(records), np.int64)
    for each in faces.properties[: _corner_list(faces) + 1]:
        counts = records.column(end) if each.count_bytes else np.zeros(len(records))
        records.require((counts >= 0) & (end + counts < records.counts), "has too few numbers")
        counts = counts.astype(np.int64)
        end += 1 + counts
    return triangulate(records.values, records.starts + end - counts, counts)


def _binary(file: BinaryIO, elements: list[_Element], big_endian: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for element in elements:
        if element.name == "vertex":
            if any(each.count_bytes for each in element.properties):
                raise damaged("the vertex element holds a list, which is not supported")
            records = read_array(file, np.dtype([("", each.dtype) for each in element.properties]), element.count)
            yield np.stack([records[f"f{element.place(axis)}"] for axis in "xyz"], 1, dtype=np.float32), NO_TRIANGLES
        else:
            corners, counts = _binary_corners(file, element, big_endian)
            yield NO_POINTS, triangulate(corners, np.cumsum(counts, dtype=np.int32) - counts, counts)


def _binary_corners(file: BinaryIO, element: _Element, big_endian: bool) -> tuple[np.ndarray, np.ndarray]:
    """Read past `element`. If it holds faces, return their corners, end to end, and each one's number of them."""
    wanted = _corner_list(element) if element.name == "face" else -1
    start = file.tell()
    data = read_array(file, "u1", bytes_left(file))
    sizes = np.array([(each.count_bytes, each.dtype.itemsize) for each in element.properties])
    items = np.empty(len(data) // sizes[wanted, 1], np.int32)
    counts = np.zeros(element.count, np.int32)
    end = _walk(data, sizes, wanted, big_endian, items, counts)
    if end < 0:
        raise cut_short()
    file.seek(start + end)
    return items, counts


@kernel
def _walk(
    data: np.ndarray, sizes: np.ndarray, wanted: int, big_endian: bool, items: np.ndarray, counts: np.ndarray
) -> int:
    """Step through records whose lists differ in length. Return where they end, or -1 if `data` ends first."""
    at = n_items = 0
    for record in range(len(counts)):
        for place in range(len(sizes)):
            count_bytes, item_bytes = sizes[place, 0], sizes[place, 1]
            if at + count_bytes > len(data):
                return -1
            count = _integer(data, at, count_bytes, big_endian) if count_bytes else 1
            at += count_bytes
            if not 0 <= count <= len(data) or at + count * item_bytes > len(data):
                return -1
            if place == wanted:
                counts[record] = count
                for item in range(count):
                    items[n_items + item] = _integer(data, at + item * item_bytes, item_bytes, big_endian)
                n_items += count
            at += count * item_bytes
    return at


@kernel
def _integer(data: np.ndarray, at: int, n_bytes: int, big_endian: bool) -> int:
    value = 0
    for byte in range(n_bytes):
        value = value << 8 | data[np.uint64(at + (byte if big_endian else n_bytes - 1 - byte))]
    return value
