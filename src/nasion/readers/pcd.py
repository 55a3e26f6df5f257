"""The Point Cloud Library's PCD files."""

import struct

import lzf
import numpy as np

from nasion.readers.source import Geometry, Source


def parse(source: Source) -> Geometry:
    start = source.data.index(b"\n", source.data.index(b"\nDATA") + 1) + 1
    header = {w[0]: w[1:] for w in map(str.split, source.data[:start].decode().splitlines())}
    rows, cols, body = int(header["HEIGHT"][0]), int(header["WIDTH"][0]), source.data[start:]
    if header["DATA"] == ["ascii"]:
        points = np.array(body.split(), float).reshape(rows * cols, -1)[:, :3]
    elif header["DATA"] == ["binary"]:
        points = np.frombuffer(body, "<f4", rows * cols * len(header["FIELDS"])).reshape(rows * cols, -1)[:, :3]
    else:
        packed, size = struct.unpack_from("<II", body)
        points = np.frombuffer(lzf.decompress(body[8 : 8 + packed], size), "<f4").reshape(-1, rows * cols)[:3].T
    return Geometry(points.reshape(rows, cols, 3), sensor=np.zeros(3)) if rows > 1 else Geometry(points)
