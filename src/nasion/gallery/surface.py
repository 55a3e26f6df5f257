"""The stored face: a measured surface as a few bytes a point."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nasion.runtime import archive
from nasion.scan import Scan

# A tenth of a good laser scanner's noise. In 16 bits it reaches 655 mm from the nose tip.
_STEP_MM = 0.02
_BAND_STEPS = 64
_PLANES = ("x_low", "x_high", "y_low", "y_high", "z_low", "z_high")


def pack_surface(surface: Scan) -> bytes:
    """Round and compress a surface that is in the face's frame. The order of its points and triangles is not kept."""
    steps = np.rint(surface.points / _STEP_MM).astype("<i2")
    # Band by band, each point is near the one before, so the high bytes of their differences compress well.
    order = np.lexsort((steps[:, 0], steps[:, 1] // _BAND_STEPS))
    moves = np.diff(steps[order], axis=0, prepend=np.zeros((1, 3), "<i2"))
    arrays = dict(zip(_PLANES, np.ascontiguousarray(moves).view(np.uint8).T, strict=True))
    if surface.triangles is not None:
        arrays["triangles"] = _pack_triangles(np.argsort(order)[surface.triangles])
    header = {"sensor": None if surface.sensor is None else surface.sensor.tolist(), "as_measured": True}
    return archive.pack(header, arrays, compress=True)


@dataclass(frozen=True, eq=False)
class StoredSurface:
    """The unpacked archive of a surface, and what to call it."""

    header: dict[str, Any]
    arrays: archive.Arrays
    source: str

    def scan(self) -> Scan:
        """What was measured. A surface from a gallery of format 1 may hold interpolated points, which are left out."""
        moves = np.stack([self.arrays[name] for name in _PLANES], axis=1).view("<i2")
        points = np.cumsum(moves, axis=0, dtype=np.int16) * _STEP_MM
        triangles = _unpack_triangles(self.arrays["triangles"]) if "triangles" in self.arrays else None
        scan = Scan(points, triangles, units="mm", sensor=self.header["sensor"], source=self.source)
        if self.header.get("as_measured"):
            return scan
        from nasion.gallery.facets import without_interpolation

        return without_interpolation(scan)


def _pack_triangles(triangles: np.ndarray) -> np.ndarray:
    """Sorted, and as the steps between corners and between first corners, which are small: (4, 3, m) byte planes."""
    steps = np.diff(np.unique(np.sort(triangles, axis=1), axis=0), axis=1, prepend=0)
    steps[:, 0] = np.diff(steps[:, 0], prepend=0)
    return np.ascontiguousarray(steps.astype("<u4")[..., None].view(np.uint8).T)


def _unpack_triangles(planes: np.ndarray) -> np.ndarray:
    steps = planes.T.copy().view("<u4")[..., 0]
    steps[:, 0] = np.cumsum(steps[:, 0])
    return np.cumsum(steps, axis=1)
