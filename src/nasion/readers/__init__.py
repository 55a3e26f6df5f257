"""Scans from files: one table from suffix to reader.

A reader is a module with `parse(source) -> Geometry`. It is imported when its format is first met.
"""

import io
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

import numpy as np

from nasion.errors import ScanError
from nasion.readers.source import MALFORMED, MAX_FILE_BYTES, Source, bytes_left, check_limit, damaged
from nasion.readers.source import ReadOptions as ReadOptions
from nasion.scan import Scan, Units


@dataclass(frozen=True)
class _Format:
    """A kind of file, and the module that reads it.

    Attributes
    ----------
    has_companions : the reader has `companions(path, options)`, which names the side files that it needs
    shares_suffix : other files have this suffix too, and the reader's `holds_scan(source)` tells them apart
    """

    title: str
    module: str
    has_companions: bool = False
    shares_suffix: bool = False

    @property
    def reader(self) -> ModuleType:
        return import_module(f"nasion.readers.{self.module}")


_FORMATS = {
    (".ply",): _Format("PLY", "ply"),
    (".obj",): _Format("OBJ", "obj"),
    (".stl",): _Format("STL", "stl"),
    (".gltf", ".glb"): _Format("glTF", "gltf", has_companions=True),
    (".pcd",): _Format("PCD", "pcd"),
    (".wrl", ".wrl.gz", ".wrz", ".vrml"): _Format("VRML", "vrml"),
    (".abs", ".abs.gz"): _Format("FRGC range data", "abs"),
    (".bnt",): _Format("Bosphorus range data", "bnt"),
    (".xyz", ".asc"): _Format("text", "xyz"),
    (".pts", ".csv", ".tsv", ".txt"): _Format("text", "xyz", shares_suffix=True),
    (".png",): _Format("PNG", "png", has_companions=True, shares_suffix=True),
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
    intrinsics: str | os.PathLike[str] | None = None,
    depth_unit: float | None = None,
    nose: tuple[float, float, float] | None = None,
) -> Scan:
    """Read a scan from a file, in the format that its suffix names.

    Parameters
    ----------
    units : "mm", "cm", "m" or "in", optional
    scale : float, optional
        Millimetres in one unit of the scan. With neither this nor `units`, the unit is the format's or is inferred.
    intrinsics : path or str, optional
        For a depth image: the camera's file, or "fx,fy,cx,cy" in pixels. By default, the nearest `intrinsic.json`.
        For an orthographic range image: "ortho:" and the millimetres between pixels, as in "ortho:0.32".
    depth_unit : float, optional
        Millimetres in one step of a depth or range image. By default, what the camera's file says, or else 1.
    nose : (3,) float, optional
        Roughly where the nose tip is, in the scan's own axes and unit.

    Raises
    ------
    ScanError
        If the file cannot be opened, is damaged, holds no point or is past a limit.
    """
    return as_scan(ScanFile(path, ReadOptions(units, scale, intrinsics, depth_unit, nose)))


def as_scan(scan: ScanLike) -> Scan:
    """Read `scan` if it is a file, or wrap it if it is an array."""
    if isinstance(scan, Scan):
        return scan
    if isinstance(scan, str | os.PathLike):
        scan = ScanFile(scan)
    if not isinstance(scan, ScanFile):
        return Scan(scan)
    path, name = Path(scan.path), os.fspath(scan.path)
    try:
        with _open(path) as file:
            sides = companions(path, scan.options)
            check_limit(sum(side.stat().st_size for side in sides), MAX_FILE_BYTES, "bytes in side files")
            return _parse(Source(path, file, scan.options, {side: side.read_bytes() for side in sides}), name)
    except ScanError as error:
        raise ScanError(error.cause, error.remedy, name) from None
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise ScanError(cause, "Check the path and its permissions.", error.filename or name) from None


def read_bytes(data: bytes, name: str, options: ReadOptions = _NO_OPTIONS, *, intrinsics: bytes | None = None) -> Scan:
    """Read an upload, given the content of its camera's file if it needs one. No file is opened.

    `name` only tells the format, and names the scan in messages.
    """
    side_files = {} if intrinsics is None else {Path("the intrinsics file"): intrinsics}
    try:
        return _parse(Source(Path(name), io.BytesIO(data), options, side_files), name)
    except ScanError as error:
        raise ScanError(error.cause, error.remedy, name) from None


def is_scan(path: str | os.PathLike[str], options: ReadOptions = _NO_OPTIONS) -> bool:
    """Whether a file met in a folder is a scan, rather than a preview, a texture, notes or metadata.

    A damaged scan is still a scan, so that reading it reports the damage.
    """
    path = Path(path)
    found = _format(path)
    if found is None or path.name.startswith("._") or "__MACOSX" in path.parts or path.is_dir():
        return False
    if not found.shares_suffix:
        return True
    try:
        with _open(path) as file:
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


def _open(path: Path) -> BinaryIO:
    # Opening a pipe would wait for ever, and a device may never end.
    if "\0" in str(path) or not stat.S_ISREG(path.stat().st_mode):
        raise ScanError("this is not a file", "Give the path of a scan, not of a folder or a device.")
    return path.open("rb")


def _parse(source: Source, name: str) -> Scan:
    found, options, n_bytes = _format(source.path), source.options, bytes_left(source.file)
    if found is None:
        raise ScanError("the suffix names no known format", f"Use one of {' '.join(SUFFIXES)}.")
    if n_bytes == 0:
        raise damaged("the file is empty")
    check_limit(n_bytes, MAX_FILE_BYTES, "bytes")
    reader = found.reader
    # Damaged numbers overflow, and are then dropped like any point that is not finite.
    with np.errstate(all="ignore"):
        try:
            geometry = reader.parse(source)
        except MALFORMED as error:
            raise damaged(f"the file is not valid {found.title}") from error
        return Scan(
            geometry.points,
            geometry.triangles,
            units=options.units,
            scale=geometry.scale if options.units is None and options.scale is None else options.scale,
            sensor=geometry.sensor,
            nose=options.nose,
            source=name,
        )
