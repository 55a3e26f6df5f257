"""OpenEXR depth images, as Record3D, renderers and OpenCV write them."""

import numpy as np

from nasion.errors import ScanError
from nasion.readers.camera import companions as companions
from nasion.readers.camera import depth_image, is_described
from nasion.readers.source import MAX_UNPACKED_BYTES, Depths, Source, check_limit, check_size, library, refusing


def parse(source: Source) -> Depths:
    exr, pixel_type = library("OpenEXR", "formats"), library("Imath", "formats").PixelType
    # `OpenEXR.File` would report damage by printing to stdout, among the results.
    with refusing("the image is cut short or damaged", OSError):
        image = exr.InputFile(source.file)
        header = image.header()
        window, names = header["dataWindow"], list(header["channels"])
        rows, cols = window.max.y - window.min.y + 1, window.max.x - window.min.x + 1
        check_size(rows * cols)
        check_limit(4 * rows * cols * len(names), MAX_UNPACKED_BYTES, "bytes, unpacked")
        planes = (np.frombuffer(plane, np.float32) for plane in image.channels(names, pixel_type(pixel_type.FLOAT)))
        channels = {name.lower(): plane.reshape(rows, cols) for name, plane in zip(names, planes, strict=True)}
    return depth_image(_depths(channels), source)


def holds_scan(source: Source) -> bool:
    """Photogrammetry saves its textures as EXR too, but with no camera beside them."""
    return is_described(source)


def _depths(channels: dict[str, np.ndarray]) -> np.ndarray:
    """The channel that is named as depth, or else the one picture that all the channels with anything in them hold."""
    named = [values for name, values in channels.items() if name == "z" or "depth" in name]
    candidates = named or [values for name, values in channels.items() if name != "a"]
    first, *others = [values for values in candidates if values.any()] or candidates
    if not all(np.array_equal(first, other, equal_nan=True) for other in others):
        cause = f"the channels {', '.join(channels).upper()} differ, and it is unclear which is the depth"
        raise ScanError(cause, "Save the depths alone, or in a channel called Z.")
    return first
