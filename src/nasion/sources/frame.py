"""A frame as a recording or a camera gives it, and the scan that it makes with the user's options."""

import io
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nasion.readers import camera
from nasion.readers.intrinsics import Intrinsics, from_facts
from nasion.readers.source import ReadOptions, Source, naming, read_intrinsics, refusing
from nasion.scan import Scan
from nasion.scan.depth import bad_intrinsics

CUT_SHORT = "the recording is cut short or damaged"


@dataclass(frozen=True)
class Frame:
    """A depth image, and what its source says of it.

    Attributes
    ----------
    values : (rows, cols) int or float
    depth_unit : millimetres in one step
    facts : the camera, under the keys of an intrinsics file; empty if the source does not describe it
    """

    values: np.ndarray
    depth_unit: float
    facts: Mapping[str, Any]


Frames = Generator[Callable[[], Frame], None, None]


class ScanMaker:
    """Makes the scans of one stream. The user's intrinsics and depth unit override the stream's own."""

    def __init__(self, options: ReadOptions) -> None:
        named = camera.intrinsics_file(options)
        side_files = {named: read_intrinsics(named)} if named and named.is_file() else {}
        self._source = Source(Path(), io.BytesIO(), options, side_files)

    def __call__(self, decode: Callable[[], Frame], name: str) -> Scan:
        with naming(name):
            with refusing("the frame is damaged"):
                frame = decode()
                intrinsics = self._intrinsics(frame)
            depths = camera.with_intrinsics(frame.values, intrinsics)
            depths = replace(depths, depth_unit=depths.depth_unit or frame.depth_unit)
            return depths.scan(self._source.options, name)

    def _intrinsics(self, frame: Frame) -> Intrinsics:
        if self._source.options.intrinsics is not None:
            return camera.find_intrinsics(self._source, frame.values.shape)
        if not frame.facts:
            raise bad_intrinsics("the recording does not describe its depth camera")
        return from_facts(frame.facts, frame.values.shape)
