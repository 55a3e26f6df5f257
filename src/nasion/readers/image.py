"""PNG and TIFF: depth images of 16-bit integers or floats, and orthographic range images such as Texas 3DFRD's."""

import re
from typing import BinaryIO

import numpy as np
from PIL.Image import DecompressionBombError
from PIL.ImageFile import ImageFile
from PIL.PngImagePlugin import PngImageFile

from nasion.errors import ScanError
from nasion.readers.camera import companions as companions
from nasion.readers.camera import depth_image
from nasion.readers.source import Depths, Geometry, Source, check_size, damaged, past_limit
from nasion.scan import MAX_POINTS
from nasion.scan.depth import checked_step

_DEPTH_MODES = ("I;16", "I;16B", "I", "F")
_TEXAS_NAME = re.compile(r"[a-z]+_\d+_\d+_\d+_range\.png", re.IGNORECASE)
_TEXAS_PIXEL_MM = 0.32


def parse(source: Source) -> Geometry | Depths:
    pixel_mm = _pixel_size(source)
    values = pixels(source.file, is_tiff=_is_tiff(source), may_be_grey=pixel_mm is not None)
    if pixel_mm is None:
        return depth_image(values, source)
    step_mm = checked_step(pixel_mm if source.options.depth_unit is None else source.options.depth_unit)
    rows, cols = np.indices(values.shape, np.float32) * pixel_mm
    heights = np.where(values > 0, np.multiply(values, step_mm, dtype=np.float32), np.nan)
    return Geometry(np.stack([cols, -rows, heights], axis=2), scale=1.0)


def pixels(file: BinaryIO, *, is_tiff: bool = False, may_be_grey: bool = False) -> np.ndarray:
    """The (rows, cols) values of an image. One of 8 bits is refused unless it `may_be_grey`."""
    try:
        image = _opened(file, is_tiff)
        check_size(image.width * image.height)
        if image.mode not in _DEPTH_MODES and not may_be_grey:
            raise _preview()
        if is_tiff and getattr(image, "is_animated", False):
            raise several_images()
        values = np.asarray(image if image.mode in (*_DEPTH_MODES, "L") else image.convert("RGB"))
    except OSError:
        raise damaged("the image is cut short or damaged") from None
    # Grey is sometimes saved as three equal colours, or through a palette.
    if values.ndim == 3 and (values != values[..., :1]).any():
        raise _preview()
    return values[..., 0] if values.ndim == 3 else values


def holds_scan(source: Source) -> bool:
    """Whether this is a depth or range image, rather than a photograph, a preview or a texture."""
    mode = _opened(source.file, _is_tiff(source)).mode
    is_range_image = mode == "L" and _pixel_size(source) is not None
    return mode in _DEPTH_MODES or is_range_image or _TEXAS_NAME.fullmatch(source.path.name) is not None


def several_images() -> ScanError:
    return ScanError("the file holds several images", "Save each depth image in a file of its own.")


def _is_tiff(source: Source) -> bool:
    return source.path.suffix.lower() != ".png"


def _opened(file: BinaryIO, is_tiff: bool) -> ImageFile:
    """The image with its header read and its pixels not yet, by the one plugin that its suffix names."""
    if not is_tiff:
        return PngImageFile(file)
    from PIL.TiffImagePlugin import TiffImageFile

    try:
        return TiffImageFile(file)
    except DecompressionBombError:
        raise past_limit(MAX_POINTS, "points") from None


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
        code="not-depth",
    )
