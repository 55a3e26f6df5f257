"""PNG files: a depth camera's 16-bit images, and orthographic range images such as Texas 3DFRD's."""

import re

import numpy as np
from PIL.PngImagePlugin import PngImageFile

from nasion.errors import ScanError
from nasion.readers.camera import companions as companions
from nasion.readers.camera import find_camera, measured, unproject
from nasion.readers.source import Geometry, Source, check_size, damaged

_DEPTH_MODE = "I;16"
_TEXAS_NAME = re.compile(r"[a-z]+_\d+_\d+_\d+_range\.png", re.IGNORECASE)
_TEXAS_PIXEL_MM = 0.32


def parse(source: Source) -> Geometry:
    try:
        image = PngImageFile(source.file)
        check_size(image.width * image.height)
        pixel_mm = _pixel_size(source)
        if image.mode != _DEPTH_MODE and pixel_mm is None:
            raise _preview()
        values = np.asarray(image.convert("RGB") if image.mode not in (_DEPTH_MODE, "L") else image)
    except OSError:
        raise damaged("the image is cut short or damaged") from None
    if pixel_mm is None:
        return unproject(values, find_camera(source, values.shape), source.options)
    if values.ndim == 3:  # Grey is sometimes saved as three equal colours, or through a palette.
        if (values != values[..., :1]).any():
            raise _preview()
        values = values[..., 0]
    rows, cols = np.indices(values.shape, np.float32) * pixel_mm
    return Geometry(np.stack([cols, -rows, measured(values, pixel_mm, source.options)], axis=2), scale=1.0)


def holds_scan(source: Source) -> bool:
    """Whether this is a depth or range image, rather than a photograph, a preview or a texture."""
    mode = PngImageFile(source.file).mode
    is_range_image = mode == "L" and _pixel_size(source) is not None
    return mode == _DEPTH_MODE or is_range_image or _TEXAS_NAME.fullmatch(source.path.name) is not None


def _pixel_size(source: Source) -> float | None:
    """The millimetres between the pixels of an orthographic image, or None if it is not one."""
    stated = re.fullmatch(r"ortho:(\d*\.?\d+)", str(source.options.intrinsics))
    if stated and float(stated[1]) > 0:
        return float(stated[1])
    return _TEXAS_PIXEL_MM if _TEXAS_NAME.fullmatch(source.path.name) else None


def _preview() -> ScanError:
    return ScanError(
        "this is a colour or 8-bit picture, such as a depth preview, and holds no measured depth",
        "Use the camera's 16-bit PNG or .raw file. For a grey range image, give --intrinsics ortho:PIXEL_MM.",
    )
