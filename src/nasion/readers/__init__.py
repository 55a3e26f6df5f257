"""Scans from files: one table from suffix to reader.

A reader is a module with `parse(source) -> Geometry | Depths`. It is imported when its format is first met.
"""

import io
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

import numpy as np

from nasion.errors import ScanError
from nasion.readers.source import (
    MALFORMED,
    MAX_FILE_BYTES,
    IntrinsicsLike,
    Source,
    as_bytewise_text,
    bytes_left,
    check_limit,
    damaged,
    naming,
    read_intrinsics,
    refusing,
)
from nasion.readers.source import ReadOptions as ReadOptions
from nasion.scan import Scan, Units, nothing_measured


@dataclass(frozen=True)
class _Format:
    """A kind of file, and the module that reads it.

    Attributes
    ----------
    has_companions : the reader has `companions(path, options)`, which names the side files that it needs
    shares_suffix : other files have this suffix too, and the reader's `holds_scan(source)` tells them apart
    is_text : it may be text, which an editor may have saved as UTF-16
    """

    title: str
    module: str
    has_companions: bool = False
    shares_suffix: bool = False
    is_text: bool = False

    @property
    def reader(self) -> ModuleType:
        return import_module(f"nasion.readers.{self.module}")


_GLTF = (".gltf", ".glb")
_FORMATS = {
    (".ply",): _Format("PLY", "ply", is_text=True),
    (".obj",): _Format("OBJ", "obj", is_text=True),
    (".stl",): _Format("STL", "stl"),
    (".off",): _Format("OFF", "off", is_text=True),
    _GLTF: _Format("glTF", "gltf", has_companions=True),
    (".3mf",): _Format("3MF", "threemf"),
    (".usdz",): _Format("USDZ", "usdz"),
    (".vtk",): _Format("VTK", "vtk", is_text=True),
    (".vtp",): _Format("VTK XML", "vtp"),
    (".pcd",): _Format("PCD", "pcd", is_text=True),
    (".wrl", ".wrl.gz", ".wrz", ".vrml"): _Format("VRML", "vrml", is_text=True),
    (".abs", ".abs.gz"): _Format("FRGC range data", "abs", is_text=True),
    (".bnt",): _Format("Bosphorus range data", "bnt"),
    (".xyz", ".xyzn", ".xyzrgb", ".asc"): _Format("text", "xyz", has_companions=True),
    (".pts", ".csv", ".tsv", ".txt"): _Format("text", "xyz", has_companions=True, shares_suffix=True),
    (".png",): _Format("PNG", "image", has_companions=True, shares_suffix=True),
    (".tif", ".tiff"): _Format("TIFF", "tiff", has_companions=True, shares_suffix=True),
    (".exr",): _Format("OpenEXR", "exr", has_companions=True, shares_suffix=True),
    (".raw",): _Format("RealSense depth", "raw", has_companions=True, shares_suffix=True),
    (".npy",): _Format("NumPy data", "npy", has_companions=True),
}
SUFFIXES = tuple(suffix for suffixes in _FORMATS for suffix in suffixes)
_NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class ScanFile:
    """A scan that has not been read yet: cheap to list, and to send to a worker."""

    path: str | os.PathLike[str]
    options: ReadOptions = _NO_OPTIONS


ScanLike = Scan | ScanFile | np.ndarray | str | os.PathLike[str]


def read(
    path: str | os.PathLike[str],
    *,
    units: Units | None = None,
    scale: float | None = None,
    intrinsics: IntrinsicsLike | None = None,
    depth_unit: float | None = None,
    nose: tuple[float, float, float] | None = None,
    mirrored: bool = False,
) -> Scan:
    """Read a scan from a file, in the format that its suffix names.

    Parameters
    ----------
    units : "mm", "cm", "m" or "in", optional
    scale : float, optional
        Millimetres in one unit of the scan. With neither this nor `units`, the unit is the format's or is inferred.
    intrinsics : path, str, (4,) or (3, 3) float, optional
        For a depth image: the camera's file, its matrix, or its fx, fy, cx and cy in pixels, as numbers or as text.
        By default, the nearest `intrinsic.json`.
        For an orthographic range image: "ortho:" and the millimetres between pixels, as in "ortho:0.32".
    depth_unit : float, optional
        Millimetres in one step of a depth or range image. By default, what the camera's file says, or else 1.
    nose : (3,) float, optional
        Roughly where the nose tip is, in the scan's own axes and unit.
    mirrored : bool
        The file shows the world as a mirror does, like Kinect v2 and selfie cameras. x is negated to undo that.

    Raises
    ------
    ScanError
        If the file cannot be opened, is damaged, holds no point or is past a limit.
    """
    return as_scan(ScanFile(path, ReadOptions(units, scale, intrinsics, depth_unit, nose, mirrored)))


def as_scan(scan: ScanLike) -> Scan:
    """Read `scan` if it is a file, or wrap it if it is an array."""
    if isinstance(scan, Scan):
        return scan
    if isinstance(scan, str | os.PathLike):
        scan = ScanFile(scan)
    if not isinstance(scan, ScanFile):
        return Scan(scan)
    return _not_empty(read_frame(scan))


def read_frame(scan: ScanFile) -> Scan:
    """Read a file. A depth image in which nothing was measured gives a scan with no points."""
    path, name = Path(scan.path), os.fspath(scan.path)
    with naming(name), open_file(path) as file:
        return _parse(Source(path, file, scan.options, _read_side_files(companions(path, scan.options), path)), name)


def _read_side_files(sides: list[Path], scan: Path) -> dict[Path, bytes]:
    """The content of a scan's companions: a glTF file's buffers, or else intrinsics."""
    if scan.suffix.lower() in _GLTF:
        check_limit(sum(side.stat().st_size for side in sides), MAX_FILE_BYTES, "bytes in side files")
        return {side: side.read_bytes() for side in sides}
    return {side: read_intrinsics(side) for side in sides}


def read_bytes(
    data: bytes,
    name: str,
    options: ReadOptions = _NO_OPTIONS,
    *,
    intrinsics: bytes | None = None,
    buffers: Mapping[str, bytes] | None = None,
) -> Scan:
    """Read an upload, given the content of its camera's file, or of a glTF's `buffers` by name. No file is opened.

    `name` only tells the format, and names the scan in messages.
    """
    side_files = {} if intrinsics is None else {Path("the intrinsics file"): intrinsics}
    if name.lower().endswith(_GLTF):
        side_files = {Path(name).parent / side: content for side, content in (buffers or {}).items()}
    with naming(name):
        return _not_empty(_parse(Source(Path(name), io.BytesIO(data), options, side_files), name))


def is_scan(path: str | os.PathLike[str], options: ReadOptions = _NO_OPTIONS) -> bool:
    """Whether a file met in a folder is a scan, rather than a preview, a texture, notes or metadata.

    A damaged scan is still a scan, so that reading it reports the damage.
    """
    path = Path(path)
    return _holds_scan(path, partial(open_file, path), options) and not path.is_dir()


def bytes_are_scan(data: bytes, name: str) -> bool:
    """`is_scan` for an upload, or for the start of one. No file is opened."""
    # With a camera named, none is looked for on the disk.
    return _holds_scan(Path(name), partial(io.BytesIO, data), ReadOptions(intrinsics="another upload"))


def _holds_scan(path: Path, opened: Callable[[], BinaryIO], options: ReadOptions) -> bool:
    found = _format(path)
    if found is None or path.name.startswith("._") or "__MACOSX" in path.parts:
        return False
    if not found.shares_suffix:
        return True
    try:
        with opened() as file:
            return found.reader.holds_scan(Source(path, file, options, {}))
    except (OSError, ScanError, *MALFORMED):
        return True


def companions(path: str | os.PathLike[str], options: ReadOptions = _NO_OPTIONS) -> list[Path]:
    """The other files that are read with `path`, and whose content therefore affects the scan."""
    path = Path(path)
    found = _format(path)
    with suppress(OSError, ScanError, *MALFORMED):  # Reading the scan reports what is wrong with it.
        if found is not None and found.has_companions and path.is_file():
            return [side for side in found.reader.companions(path, options) if side.is_file()]
    return []


def _format(path: Path) -> _Format | None:
    name = path.name.lower()
    return next((found for suffixes, found in _FORMATS.items() if name.endswith(suffixes)), None)


def open_file(path: Path) -> BinaryIO:
    # Opening a pipe would wait for ever, and a device may never end.
    if "\0" in str(path) or not stat.S_ISREG(path.stat().st_mode):
        raise ScanError("this is not a file", "Give the path of a scan, not of a folder or a device.")
    return path.open("rb")


def _not_empty(scan: Scan) -> Scan:
    if scan.depth is not None and not (scan.depth.steps > 0).any():
        raise nothing_measured(scan.source)
    return scan


def _parse(source: Source, name: str) -> Scan:
    found, n_bytes = _format(source.path), bytes_left(source.file)
    if found is None:
        raise ScanError("the suffix names no known format", f"Use one of {' '.join(SUFFIXES)}.")
    if n_bytes == 0:
        raise damaged("the file is empty")
    check_limit(n_bytes, MAX_FILE_BYTES, "bytes")
    reader = found.reader
    if found.is_text:
        source = replace(source, file=as_bytewise_text(source.file))
    # Damaged numbers overflow, and are then dropped like any point that is not finite.
    with np.errstate(all="ignore"):
        with refusing(f"the file is not valid {found.title}"):
            content = reader.parse(source)
        return content.scan(source.options, name)
