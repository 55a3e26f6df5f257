"""The RealSense Viewer's `.raw` frames: bare 16-bit depths, described by the metadata file saved with them."""

import math
import re
from pathlib import Path

from nasion.errors import ScanError
from nasion.readers import camera
from nasion.readers.source import Geometry, ReadOptions, Source, bytes_left, check_size, read_array


def parse(source: Source) -> Geometry:
    found = camera.find_camera(source, None) if source.side_files else None
    if found is None or found.shape is None:
        raise ScanError("the size of the image is unknown", f"Put {_metadata(source.path).name} beside it.")
    n_pixels = math.prod(found.shape)
    check_size(n_pixels)
    if bytes_left(source.file) != 2 * n_pixels:
        raise ScanError(
            "the file is not {1} x {0} depths of 16 bits, as its metadata says".format(*found.shape),
            "Use the depth stream's .raw file and its own metadata.",
        )
    return camera.unproject(read_array(source.file, "<u2", n_pixels).reshape(found.shape), found, source.options)


def companions(path: Path, options: ReadOptions) -> list[Path]:
    if _metadata(path).is_file() and options.intrinsics is None:
        return [_metadata(path)]
    return [_metadata(path), *camera.companions(path, options)]


def holds_scan(source: Source) -> bool:
    """The Viewer saves its other streams as `.raw` too, and ends each file's name with the stream's."""
    return not re.search(r"(color|infrared|confidence|fisheye)[ _\d.]*$", source.path.stem, re.IGNORECASE)


def _metadata(path: Path) -> Path:
    return path.with_name(f"{path.stem}_metadata.csv")
