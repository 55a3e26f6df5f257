"""RealSense `.raw` frames, from the Viewer or `rs-convert`: bare 16-bit depths, with no header."""

import math
import re
from pathlib import Path

from nasion.errors import ScanError
from nasion.readers import camera
from nasion.readers.source import DamagedError, Depths, ReadOptions, Source, bytes_left, check_size, read_array

# `rs-convert` saves no size, but no two of the cameras' depth modes have the same number of pixels.
_MODES = [(100, 848), (144, 256), (240, 320), (240, 424), (270, 480), (360, 640), (400, 640), (480, 640), (480, 848)]
_MODES += [(720, 1280), (768, 1024), (800, 1280)]


def parse(source: Source) -> Depths:
    n_bytes = bytes_left(source.file)
    stated = camera.find_intrinsics(source, None).shape if source.side_files else None
    shape = stated or next((mode for mode in _MODES if 2 * math.prod(mode) == n_bytes), None)
    if shape is None:
        remedy = f"Put {_metadata(source.path).name} beside it, or give intrinsics that state a width and a height."
        raise ScanError("the size of the image is unknown", remedy)
    check_size(math.prod(shape))
    if n_bytes != 2 * math.prod(shape):
        raise DamagedError(
            "the file is not {1} x {0} depths of 16 bits, as its metadata says".format(*shape),
            "Use the depth stream's .raw file and its own metadata.",
        )
    return camera.depth_image(read_array(source.file, "<u2", math.prod(shape)).reshape(shape), source)


def companions(path: Path, options: ReadOptions) -> list[Path]:
    if _metadata(path).is_file() and options.intrinsics is None:
        return [_metadata(path)]
    return [_metadata(path), *camera.companions(path, options)]


def holds_scan(source: Source) -> bool:
    """The other streams are saved as `.raw` too. A file's name ends with its stream's, and perhaps a time."""
    return not re.search(r"(color|infrared|confidence|fisheye)[ _\d.]*$", source.path.stem, re.IGNORECASE)


def _metadata(path: Path) -> Path:
    return path.with_name(f"{path.stem}_metadata.csv")
