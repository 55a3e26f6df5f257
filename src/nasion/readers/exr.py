"""OpenEXR depth images, as Record3D, renderers and OpenCV write them."""

from typing import Any

import numpy as np

from nasion.errors import ScanError
from nasion.readers.camera import companions as companions
from nasion.readers.camera import depth_image, is_described
from nasion.readers.source import MAX_UNPACKED_BYTES, Depths, Source, check_limit, check_size, damaged, library


def parse(source: Source) -> Depths:
    exr = library("OpenEXR", "formats")
    _check_sizes([part.header for part in exr.File(source.file, header_only=True, num_threads=0).parts])
    source.file.seek(0)
    parts = exr.File(source.file, separate_channels=True, num_threads=0).parts
    channels = {name.lower(): channel.pixels for part in parts for name, channel in part.channels.items()}
    if not channels:
        raise damaged("the image is cut short or damaged")
    return depth_image(_depths(channels), source)


def holds_scan(source: Source) -> bool:
    """Photogrammetry saves its textures as EXR too, but with no camera beside them."""
    return is_described(source)


def _check_sizes(headers: list[dict[str, Any]]) -> None:
    n_values = 0
    for header in headers:
        first, last = np.array(header["dataWindow"], np.int64)
        n_pixels = int(np.prod(last - first + 1))
        check_size(n_pixels)
        n_values += n_pixels * len(header["channels"])
    check_limit(4 * n_values, MAX_UNPACKED_BYTES, "bytes, unpacked")


def _depths(channels: dict[str, np.ndarray]) -> np.ndarray:
    """The channel that is named as depth, or else the one picture that all the channels with anything in them hold."""
    named = [values for name, values in channels.items() if name == "z" or "depth" in name]
    candidates = named or [values for name, values in channels.items() if name != "a"]
    first, *others = [values for values in candidates if values.any()] or candidates
    if not all(np.array_equal(first, other, equal_nan=True) for other in others):
        cause = f"the channels {', '.join(channels).upper()} differ, and it is unclear which is the depth"
        raise ScanError(cause, "Save the depths alone, or in a channel called Z.")
    return first
