"""Scans from files: one table from suffix to reader."""

import os
from dataclasses import dataclass

import numpy as np

from nasion.scan import Scan, Units


@dataclass(frozen=True)
class ReadOptions:
    """What a file may leave unsaid. See `read` for each field."""

    units: Units | None = None
    scale: float | None = None
    intrinsics: str | os.PathLike[str] | None = None
    depth_unit: float | None = None
    nose: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class ScanFile:
    """A scan that has not been read yet: cheap to list, and to send to a worker."""

    path: str | os.PathLike[str]
    options: ReadOptions = ReadOptions()


ScanLike = Scan | ScanFile | np.ndarray | str | os.PathLike[str]


def as_scan(scan: ScanLike) -> Scan:
    """Read `scan` if it is a file, or wrap it if it is an array."""
    if isinstance(scan, Scan):
        return scan
    raise NotImplementedError
