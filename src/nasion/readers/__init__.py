"""Scans from files: one table from suffix to reader."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from nasion.errors import ScanError
from nasion.readers.source import ReadOptions as ReadOptions
from nasion.readers.source import Source
from nasion.scan import Scan, Units

_READERS = {".png": "png", ".npy": "npy", ".pcd": "pcd"} | dict.fromkeys(
    (".ply", ".obj", ".stl", ".glb", ".gltf"), "gltf"
)


@dataclass(frozen=True)
class ScanFile:
    """A scan that has not been read yet: cheap to list, and to send to a worker."""

    path: str | os.PathLike[str]
    options: ReadOptions = ReadOptions()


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
    """Read a scan from a file."""
    return as_scan(ScanFile(path, ReadOptions(units, scale, intrinsics, depth_unit, nose)))


def as_scan(scan: ScanLike) -> Scan:
    """Read `scan` if it is a file, or wrap it if it is an array."""
    if isinstance(scan, Scan):
        return scan
    if isinstance(scan, str | os.PathLike):
        scan = ScanFile(scan)
    if not isinstance(scan, ScanFile):
        return Scan(scan)
    try:
        sides = {side.name: side.read_bytes() for side in companions(scan.path, scan.options)}
        return _parse(Source(str(scan.path), Path(scan.path).read_bytes(), scan.options, sides))
    except OSError as error:
        raise ScanError("cannot be opened", "Check the path.", scan.path) from error


def read_bytes(
    data: bytes, name: str, options: ReadOptions = ReadOptions(), *, intrinsics: bytes | None = None
) -> Scan:
    """Read an upload, opening no file."""
    return _parse(Source(name, data, options, {} if intrinsics is None else {"intrinsics": intrinsics}))


def is_scan(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is a scan rather than a companion file."""
    return Path(path).suffix.lower() in _READERS


def companions(path: str | os.PathLike[str], options: ReadOptions = ReadOptions()) -> list[Path]:
    """The side files that affect how `path` is read."""
    if Path(path).suffix.lower() != ".png":
        return []
    if options.intrinsics:
        return [Path(options.intrinsics)]
    return [f / "intrinsic.json" for f in Path(path).absolute().parents[:3] if (f / "intrinsic.json").is_file()][:1]


def _parse(source: Source) -> Scan:
    if not is_scan(source.name):
        raise source.error("the format is unknown")
    found = import_module(f"nasion.readers.{_READERS[Path(source.name).suffix.lower()]}").parse(source)
    o = source.options
    scale = found.scale if o.units is None and o.scale is None else o.scale
    return Scan(
        found.points, found.triangles, units=o.units, scale=scale, sensor=found.sensor, nose=o.nose, source=source.name
    )
