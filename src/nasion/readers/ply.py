"""PLY, text or binary: the `vertex` element and, if there is one, the `face` element."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from nasion.readers.mesh import NO_POINTS, NO_TRIANGLES, concatenate, record_starts, triangulate
from nasion.readers.source import (
    DamagedError,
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
from nasion.readers.text import Lines, Records, read_lines
from nasion.runtime.jit import kernel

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
    if encoding == "ascii":
        geometry = _text(source.file, elements)
    else:
        geometry = concatenate(_binary(source.file, _needed(elements), "big" in encoding))
    if ["comment", "pointcloud", "saved", "from", "Realsense", "Viewer"] in header:
        return replace(geometry, sensor=np.zeros(3))
    return geometry


def _elements(header: list[list[str]], byte_order: str) -> list[_Element]:
    """The elements that have records."""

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
    return [element for element in elements if element.count and element.properties]


def _needed(elements: list[_Element]) -> list[_Element]:
    """The elements up to the last that holds points or faces."""
    n_needed = max((n for n, element in enumerate(elements, 1) if element.name in ("vertex", "face")), default=0)
    return elements[:n_needed]


def _corner_list(faces: _Element) -> int:
    return faces.place("vertex_indices", "vertex_index")


def _text(file: BinaryIO, elements: list[_Element]) -> Geometry:
    """Most writers give each record a line, and some add values to it. Others break the lines anywhere."""
    start = file.tell()
    try:
        return concatenate(_text_blocks(Records(read_lines(file)), _needed(elements)))
    except DamagedError as error:
        by_lines = error.cause
    file.seek(start)
    try:
        return concatenate(_text_blocks(Records(iter(_run_on(file, elements))), _needed(elements)))
    except DamagedError as error:
        raise damaged(by_lines if error.cause == by_lines else f"{by_lines}, or {error.cause}") from None


def _run_on(file: BinaryIO, elements: list[_Element]) -> list[Lines]:
    """The records as if each had a line. They must use every value, or one lost or added would shift the rest."""
    blocks = [(lines.values.copy(), np.repeat(lines.line_numbers, lines.counts)) for lines in read_lines(file)]
    if not blocks:
        raise cut_short()
    values, line_of_value = map(np.concatenate, zip(*blocks, strict=True))
    records, end = [], 0
    for element in elements:
        starts, end = record_starts(values, end, element.count, [each.count_bytes > 0 for each in element.properties])
        records.append(Lines(values, starts, np.diff(starts, append=end), np.zeros_like(starts), line_of_value[starts]))
    if end < len(values):
        raise damaged("there are more numbers than the header says")
    return records


def _text_blocks(records: Records, elements: list[_Element]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for element in elements:
        for lines in records.take(element.count):
            if element.name == "vertex":
                places = _text_places(lines, element.properties)
                yield lines.points([places[element.place(axis)] for axis in "xyz"]), NO_TRIANGLES
            elif element.name == "face":
                *_, start, end = _text_places(lines, element.properties[: _corner_list(element) + 1])
                yield NO_POINTS, triangulate(lines.values, lines.starts + start + 1, end - start - 1)


def _text_places(lines: Lines, properties: list[_Property]) -> list[Any]:
    """Where each property starts in each line, and where the last one ends. It is one number until the first list."""
    places: list[Any] = [0]
    for each in properties:
        n_items = lines.column(places[-1]) if each.count_bytes else np.zeros(())
        lines.require((n_items >= 0) & (places[-1] + n_items < lines.counts), "has too few numbers")
        places.append(places[-1] + 1 + n_items.astype(np.int64))
    return places


def _binary(file: BinaryIO, elements: list[_Element], big_endian: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for element in elements:
        if element.name == "vertex":
            yield np.stack(_binary_axes(file, element, big_endian), 1, dtype=np.float32), NO_TRIANGLES
        else:
            wanted = _corner_list(element) if element.name == "face" else -1
            corners, counts = _binary_property(file, element, wanted, np.dtype(np.int32), big_endian)
            yield NO_POINTS, triangulate(corners, np.cumsum(counts, dtype=np.int32) - counts, counts)


def _binary_axes(file: BinaryIO, vertices: _Element, big_endian: bool) -> list[np.ndarray]:
    places = [vertices.place(axis) for axis in "xyz"]
    if not any(each.count_bytes for each in vertices.properties):
        records = read_array(file, np.dtype([("", each.dtype) for each in vertices.properties]), vertices.count)
        return [records[f"f{place}"] for place in places]
    start, axes = file.tell(), []
    for place in places:
        file.seek(start)
        dtype = vertices.properties[place].dtype.newbyteorder("=")
        bits, counts = _binary_property(file, vertices, place, np.dtype(f"i{dtype.itemsize}"), big_endian)
        axes.append(bits[: counts.sum()].view(dtype))
    return axes


def _binary_property(
    file: BinaryIO, element: _Element, wanted: int, dtype: np.dtype, big_endian: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Read past `element`. Return the items of property `wanted` as integers, end to end, and each record's count."""
    start = file.tell()
    data = read_array(file, "u1", bytes_left(file))
    sizes = np.array([(each.count_bytes, each.dtype.itemsize) for each in element.properties])
    items = np.empty(len(data) // sizes[wanted, 1], dtype)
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
