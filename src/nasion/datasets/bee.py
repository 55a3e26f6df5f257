"""The files of NIST's Biometric Experimentation Environment (BEE): signature sets, matrices and masks.

In a matrix or mask, rows are queries and columns are targets, each in the order of its signature set.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from nasion.errors import DatasetError

GENUINE, IMPOSTOR, IGNORED = 0xFF, 0x7F, 0x00
MAX_XML_BYTES = 256 << 20
MAX_HEADER_BYTES = 1 << 20

_NAMESPACE = "http://www.bee-biometrics.org/schemas/sigset/0.1"
_BYTE_ORDER_MARK = 0x12345678
_SIZE_LINE = re.compile(rb"M([FB]) (\d{1,9}) (\d{1,9})([^\n]*)\n")


@dataclass(frozen=True)
class Signature:
    """One row or column of a matrix: whose it is, the recording's id, and the files that the set names for it."""

    subject: str
    recording: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Matrix:
    """A BEE matrix or mask.

    Attributes
    ----------
    cells : (n_queries, n_targets)
        float32 scores, higher for more alike (distances are negated); or uint8 for a mask, zero where ignored.
    targets, queries : the signature sets that the header names; "" in version 1, whose order is uncertain
    """

    cells: np.ndarray
    targets: str = ""
    queries: str = ""


def read_xml(path: str | os.PathLike[str]) -> ElementTree.Element:
    """Parse an XML file, with namespaces taken off its tags. Raises DatasetError if that fails."""
    try:
        if Path(path).stat().st_size > MAX_XML_BYTES:
            raise DatasetError(f"the XML file is larger than {MAX_XML_BYTES >> 20} MiB", "Check the path.", path)
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise DatasetError(f"the XML file cannot be read ({error})", "Restore it, or move it away.", path) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def read_signatures(path: str | os.PathLike[str]) -> list[Signature]:
    """Read a signature set, in matrix order. Raises DatasetError if it holds no signature."""
    signatures = [
        Signature(
            subject=element.get("name", ""),
            recording=next((child.get("name", "") for child in element), ""),
            files=tuple(part.attrib["file-name"] for part in element.iter() if "file-name" in part.attrib),
        )
        for element in read_xml(path)
        if element.tag in ("biometric-signature", "complex-biometric-signature")
    ]
    if not signatures:
        raise DatasetError("the file holds no biometric signature", "Give a BEE signature set.", path)
    return signatures


def write_signatures(path: str | os.PathLike[str], signatures: Iterable[Signature]) -> None:
    """Write a signature set with one presentation a signature, its first file, as OpenBR expects."""
    root = ElementTree.Element("biometric-signature-set", xmlns=_NAMESPACE)
    for signature in signatures:
        element = ElementTree.SubElement(root, "biometric-signature", name=signature.subject)
        attributes = {"name": signature.recording, "modality": "face", "file-name": signature.files[0]}
        ElementTree.SubElement(element, "presentation", attributes)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)


def is_matrix(path: str | os.PathLike[str]) -> bool:
    """Whether `path` starts like a BEE matrix or mask. Raises DatasetError if it cannot be read."""
    return _SIZE_LINE.search(_head(path)) is not None


def read_matrix(path: str | os.PathLike[str]) -> Matrix:
    """Read a matrix or mask with either version of the header. Raises DatasetError for anything else."""
    head, size = _head(path), Path(path).stat().st_size
    for line in _SIZE_LINE.finditer(head):
        shape = int(line[2]), int(line[3])
        big_endian = _BYTE_ORDER_MARK.to_bytes(4, "big") in line[4]
        dtype = np.dtype("u1" if line[1] == b"B" else ">f4" if big_endian else "<f4")
        if shape[0] * shape[1] * dtype.itemsize == size - line.end():
            break
    else:
        raise DatasetError("this is not a BEE matrix, or it is cut short", "Write or copy it again.", path)
    cells = np.fromfile(path, dtype, offset=line.end()).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
    kind, *names = head[: line.start()].decode(errors="replace").splitlines() or [""]
    if kind == "D2" and dtype.kind == "f":
        np.negative(cells, out=cells)
    return Matrix(cells, *names[:2]) if kind in ("S2", "D2", "M2") else Matrix(cells)


def write_matrix(path: str | os.PathLike[str], matrix: Matrix) -> None:
    """Write a version 2 file: a mask if the cells are uint8, or else similarities."""
    kind, dtype = ("MB", "u1") if matrix.cells.dtype == np.uint8 else ("MF", "<f4")
    n_queries, n_targets = matrix.cells.shape
    with Path(path).open("wb") as file:
        file.write(f"S2\n{matrix.targets}\n{matrix.queries}\n{kind} {n_queries} {n_targets} ".encode())
        file.write(_BYTE_ORDER_MARK.to_bytes(4, "little") + b"\n")
        matrix.cells.astype(dtype, copy=False).tofile(file)


def _head(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_HEADER_BYTES)
    except OSError as error:
        raise DatasetError(f"the file cannot be read ({error.strerror})", "Check the path.", path) from None
