"""What every reader is given and what it gives back. No reader opens a file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from nasion.errors import ScanError
from nasion.scan import MAX_POINTS, Units


@dataclass(frozen=True)
class ReadOptions:
    """What a file may leave unsaid. See `read` for each field."""

    units: Units | None = None
    scale: float | None = None
    intrinsics: str | os.PathLike[str] | None = None
    depth_unit: float | None = None
    nose: tuple[float, float, float] | None = None


@dataclass(frozen=True)
class Source:
    """A scan's bytes, with those of the side files that its format asked for."""

    name: str
    data: bytes
    options: ReadOptions
    side_files: Mapping[str, bytes] = field(default_factory=dict)

    def error(self, cause: str, remedy: str = "Copy or export the file again.") -> ScanError:
        return ScanError(cause, remedy, self.name)

    def check_size(self, n_points: int) -> None:
        """Refuse a number of points that a header claims, before any memory is set aside for them."""
        if not 0 <= n_points <= MAX_POINTS:
            raise self.error(
                f"the file claims {n_points:,} points, and the limit is {MAX_POINTS:,}",
                "Crop or thin the scan, or export it again if it is damaged.",
            )


@dataclass(frozen=True)
class Geometry:
    """The arguments of a `Scan`, as far as the file gives them."""

    points: np.ndarray
    triangles: np.ndarray | None = None
    scale: float | None = None
    sensor: np.ndarray | None = None
