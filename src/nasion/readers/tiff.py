"""TIFF: depth images through Pillow, and through tifffile the other widths of float and grids of points."""

from contextlib import suppress

import numpy as np

from nasion.errors import ScanError
from nasion.readers import image
from nasion.readers.camera import companions as companions
from nasion.readers.image import holds_scan as holds_scan
from nasion.readers.npy import from_array
from nasion.readers.source import MAX_UNPACKED_BYTES, Depths, Geometry, Source, check_limit, check_size, library


def parse(source: Source) -> Geometry | Depths:
    with suppress(SyntaxError):  # Pillow has no mode for these pixels.
        return image.parse(source)
    source.file.seek(0)
    with library("tifffile", "formats").TiffFile(source.file) as tiff:
        if len(tiff.pages) > 1:
            raise image.several_images()
        page = tiff.pages.first
        check_size(page.imagewidth * page.imagelength)
        check_limit(page.nbytes, MAX_UNPACKED_BYTES, "bytes, unpacked")
        if page.dtype.kind != "f":
            raise ScanError("the picture holds neither depths nor points", "Use the camera's depth image.")
        return from_array(np.moveaxis(page.asarray(maxworkers=1), page.axes.find("S"), -1), source)
