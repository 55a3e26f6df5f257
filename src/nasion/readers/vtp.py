"""VTK's XML polygonal data, `.vtp`: text, base64 or appended, and plain or compressed with zlib."""

import base64
import re
import zlib
from dataclasses import dataclass
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from nasion.errors import ScanError
from nasion.readers.mesh import Part, assemble
from nasion.readers.source import MAX_UNPACKED_BYTES, Geometry, Source, check_limit, check_size, cut_short
from nasion.readers.text import numbers_in
from nasion.readers.vtk import Cells, between, triangles_of

_APPENDED = re.compile(rb"(<AppendedData[^>]*>)\s*_")
_TYPES = {"Float": "f", "Int": "i", "UInt": "u"}


def parse(source: Source) -> Geometry:
    # Raw bytes may be appended, and are not XML.
    markup, *appended = _APPENDED.split(source.file.read(), maxsplit=1)
    root = fromstring(markup + appended[0] + b"</AppendedData></VTKFile>" if appended else markup)
    if root.get("compressor", "vtkZLibDataCompressor") != "vtkZLibDataCompressor":
        raise ScanError(f"the file is packed by {root.get('compressor')}", "Save it with zlib, or uncompressed.")
    arrays = _Arrays(root, appended[1] if appended else b"")
    pieces = root.findall("PolyData/Piece")
    check_size(*(sum(int(piece.get(f"NumberOf{name}", 0)) for piece in pieces) for name in ("Points", "Polys")))
    meshes = [arrays.mesh(piece) for piece in pieces]
    return Geometry(*meshes[0]) if len(meshes) == 1 else assemble([Part(*mesh, np.eye(4)) for mesh in meshes])


@dataclass
class _Arrays:
    """Decodes the arrays of one file, and counts what they unpack to."""

    root: Element
    appended: bytes
    n_bytes: int = 0

    def mesh(self, piece: Element) -> tuple[np.ndarray, np.ndarray]:
        points = self._values(piece.findall("Points/DataArray")[0]).reshape(int(piece.attrib["NumberOfPoints"]), 3)
        return points, triangles_of(self._cells(piece, "Polys"), self._cells(piece, "Strips"))

    def _cells(self, piece: Element, kind: str) -> Cells | None:
        if not int(piece.get(f"NumberOf{kind}", 0)):
            return None
        arrays = {array.get("Name"): array for array in piece.findall(f"{kind}/DataArray")}
        return between(np.insert(self._values(arrays["offsets"]), 0, 0), self._values(arrays["connectivity"]))

    def _values(self, array: Element) -> np.ndarray:
        if array.get("format") == "ascii":
            text = (array.text or "").encode()
            return numbers_in(text, slice(0, len(text)), np.float64)
        dtype = self._dtype(array.attrib["type"])
        return np.frombuffer(self._unpacked(self._stored(array)), dtype).astype(dtype.newbyteorder("="))

    def _dtype(self, name: str) -> np.dtype:
        kind = name.rstrip("0123456789")
        order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        return np.dtype(f"{order}{_TYPES[kind]}{int(name.removeprefix(kind)) // 8}")

    def _stored(self, array: Element) -> bytes | memoryview:
        """An array's header and data, and perhaps what follows them."""
        if array.get("format") != "appended":
            return _decoded((array.text or "").encode())
        start = int(array.attrib["offset"])
        if self.root.findall("AppendedData")[0].get("encoding") == "raw":
            return memoryview(self.appended)[start:]
        offsets = (int(other.get("offset", 0)) for other in self.root.iter("DataArray"))
        end = min((offset for offset in offsets if offset > start), default=self.appended.rfind(b"</AppendedData"))
        return _decoded(self.appended[start:end])

    def _unpacked(self, stored: bytes | memoryview) -> bytes | memoryview:
        word = self._dtype(self.root.get("header_type", "UInt32"))
        count = int(np.frombuffer(stored, word, 1)[0])
        if "compressor" not in self.root.attrib:
            if word.itemsize + count > len(stored):
                raise cut_short()
            self._count(count)
            return stored[word.itemsize : word.itemsize + count]
        # The number of blocks, their size and the last one's unpacked, and then the size of each as it is stored.
        _, block_bytes, _, *sizes = np.frombuffer(stored, word, 3 + count).tolist()
        self._count(count * (block_bytes + 1))
        at, blocks = (3 + count) * word.itemsize, []
        for size in sizes:
            inflater = zlib.decompressobj()
            blocks.append(inflater.decompress(stored[at : at + size], block_bytes + 1))
            if not inflater.eof:
                raise cut_short()
            at += size
        return b"".join(blocks)

    def _count(self, n_bytes: int) -> None:
        self.n_bytes += n_bytes
        check_limit(self.n_bytes, MAX_UNPACKED_BYTES, "bytes, unpacked")


def _decoded(text: bytes) -> bytes:
    """The header and the data may be encoded apart, so that there is padding between them."""
    return b"".join(base64.b64decode(part + b"==") for part in text.split(b"=") if part.strip())
