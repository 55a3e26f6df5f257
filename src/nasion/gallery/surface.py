"""The stored face: a measured surface as a few bytes a point."""

from typing import Any

import numpy as np

from nasion import archive
from nasion.scan import Scan

# A tenth of a good laser scanner's noise. In 16 bits it reaches 655 mm from the nose tip.
_STEP_MM = 0.02
_BAND_STEPS = 64
_PLANES = ("x_low", "x_high", "y_low", "y_high", "z_low", "z_high")


def pack_surface(surface: Scan) -> bytes:
    """Round and compress a surface that is in the face's frame. The order of its points is not kept."""
    steps = np.rint(surface.points / _STEP_MM).astype("<i2")
    # Band by band, each point is near the one before, so the high bytes of their differences compress well.
    steps = steps[np.lexsort((steps[:, 0], steps[:, 1] // _BAND_STEPS))]
    moves = np.diff(steps, axis=0, prepend=np.zeros((1, 3), "<i2"))
    planes = dict(zip(_PLANES, np.ascontiguousarray(moves).view(np.uint8).T, strict=True))
    header = {"sensor": None if surface.sensor is None else surface.sensor.tolist()}
    return archive.pack(header, planes, compress=True)


def unpack_surface(header: dict[str, Any], planes: archive.Arrays, source: str) -> Scan:
    """The surface in an unpacked archive that `pack_surface` wrote."""
    moves = np.stack([planes[name] for name in _PLANES], axis=1).view("<i2")
    points = np.cumsum(moves, axis=0, dtype=np.int16) * _STEP_MM
    return Scan(points, units="mm", sensor=header["sensor"], source=source)
