"""The Point Cloud Library's PCD, from version .5 on: text, binary or compressed."""

from itertools import accumulate
from typing import BinaryIO

import lzf
import numpy as np

from nasion.readers.mesh import NO_TRIANGLES, concatenate
from nasion.readers.source import (
    MAX_UNPACKED_BYTES,
    Geometry,
    Source,
    check_limit,
    check_size,
    cut_short,
    damaged,
    read_array,
    read_header,
)
from nasion.readers.text import read_lines

_KINDS = {"F": "f", "I": "i", "U": "u"}


def parse(source: Source) -> Geometry:
    header = {words[0]: words[1:] for words in read_header(source.file, "DATA")}
    rows = int(header.get("HEIGHT", ["1"])[0])
    n_points = int(header["POINTS"][0]) if "POINTS" in header else rows * int(header["WIDTH"][0])
    check_size(n_points)
    points = _points(source.file, header, n_points)
    viewpoint = np.array(header.get("VIEWPOINT", [0, 0, 0])[:3], float)
    if rows > 1:
        return Geometry(points.reshape(rows, n_points // rows, 3), sensor=viewpoint)
    # Writers put the origin here when they do not know, so it is believed only of a camera's grid.
    return Geometry(points, sensor=viewpoint if viewpoint.any() else None)


def _points(file: BinaryIO, header: dict[str, list[str]], n_points: int) -> np.ndarray:
    names = [name.lower() for name in header["FIELDS"]]
    if not {"x", "y", "z"} <= set(names):
        raise damaged("the fields x, y and z are missing")
    axes = [names.index(axis) for axis in "xyz"]
    counts = [int(count) for count in header.get("COUNT", ["1"] * len(names))]
    if header["DATA"] == ["ascii"]:
        places = [sum(counts[:axis]) for axis in axes]
        if min(places) < 0:
            raise damaged("a field has a negative count")
        points = concatenate((lines.points(places), NO_TRIANGLES) for lines in read_lines(file)).points
        if len(points) < n_points:
            raise cut_short()
        return points[:n_points]

    types = [f"<{_KINDS[kind]}{int(size)}" for kind, size in zip(header["TYPE"], header["SIZE"], strict=True)]
    record = np.dtype([("", kind, (count,)) for kind, count in zip(types, counts, strict=True)])
    if header["DATA"] == ["binary"]:
        records = read_array(file, record, n_points)
        columns = [records[f"f{axis}"][:, 0] for axis in axes]
    elif header["DATA"] == ["binary_compressed"]:
        # Unpacked, the data is one whole field after another.
        data = _decompress(file, record.itemsize * n_points)
        offsets = [0, *accumulate(record[place].itemsize * n_points for place in range(len(names)))]
        columns = [np.frombuffer(data, types[axis], n_points, offsets[axis]) for axis in axes]
    else:
        raise damaged("the DATA line names no known encoding")
    return np.stack(columns, axis=1, dtype=np.float32)


def _decompress(file: BinaryIO, n_bytes: int) -> bytes:
    check_limit(n_bytes, MAX_UNPACKED_BYTES, "bytes of compressed points")
    n_packed, n_unpacked = read_array(file, "<u4", 2).tolist()
    packed = read_array(file, "u1", n_packed).tobytes()
    data = lzf.decompress(packed, n_bytes) if packed and n_unpacked == n_bytes else None
    if data is None or len(data) != n_bytes:
        raise damaged("the compressed points do not match the header")
    return data
