"""OpenEXR depth images, as Record3D, renderers and OpenCV write them."""

import numpy as np

from nasion.errors import ScanError
from nasion.readers.camera import companions as companions
from nasion.readers.camera import depth_image, is_described
from nasion.readers.source import MAX_UNPACKED_BYTES, Depths, Source, check_limit, check_size, library, refusing


def parse(source: Source) -> Depths:
    exr, pixel_type = library("OpenEXR", "formats"), library("Imath", "formats").PixelType
    # `InputFile` crashes on a damaged header, and `File` reports damaged pixels on stdout, among the results.
    header = exr.File(source.file, header_only=True).header()
    (left, top), (right, bottom) = (corner.tolist() for corner in header["dataWindow"])
    rows, cols, names = bottom - top + 1, right - left + 1, [channel.name for channel in header["channels"]]
    check_size(rows * cols)
    check_limit(4 * rows * cols * len(names), MAX_UNPACKED_BYTES, "bytes, unpacked")
    source.file.seek(0)
    with refusing("the image is cut short or damaged", OSError):
        planes = exr.InputFile(source.file).channels(names, pixel_type(pixel_type.FLOAT))
    channels = {
        name.lower(): np.frombuffer(plane, np.float32).reshape(rows, cols)
        for name, plane in zip(names, planes, strict=True)
    }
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
