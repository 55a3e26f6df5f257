"""Finding the camera that took a depth image, and checking that the two belong together."""

import logging
import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from nasion.errors import ScanError
from nasion.readers.intrinsics import Intrinsics, Shape, parse_intrinsics
from nasion.readers.numbers import typed_numbers
from nasion.readers.source import Depths, ReadOptions, Source
from nasion.scan.depth import Camera, bad_intrinsics

_FILE_NAMES = ("intrinsic.json", "intrinsics.json", "camera_intrinsic.json", "calibration.json")
# Those of ROS, BOP and Record3D, which count only where there is none of the above.
_OTHER_FILE_NAMES = ("intrinsics.yaml", "intrinsics.txt", "camera_info.yaml", "scene_camera.json", "metadata.json")
_N_FOLDERS_ABOVE = 2
# No face is this many millimetres from a camera, and no room is this many metres deep.
_MAX_DEPTH_IN_METRES = 20
# As a share of the image's side. Lenses are centred to 3% or so, and the next resolution is off by 12% or more.
_MAX_OFF_CENTRE = 0.1


def companions(path: Path, options: ReadOptions) -> list[Path]:
    """The file that describes the camera: the one that the user named, or else the nearest."""
    if options.intrinsics is not None:
        return [] if (file := intrinsics_file(options)) is None else [file]
    folder = path.parent.resolve()
    folders = (folder, *folder.parents[:_N_FOLDERS_ABOVE])
    nearby = (above / name for names in (_FILE_NAMES, _OTHER_FILE_NAMES) for above in folders for name in names)
    return next(([file] for file in nearby if file.is_file()), [])


def is_described(source: Source) -> bool:
    """Whether the user named a camera or one lies nearby. Without one, a table or an EXR picture is not a scan."""
    return source.options.intrinsics is not None or bool(companions(source.path, source.options))


def intrinsics_file(options: ReadOptions) -> Path | None:
    """The file that the user named, unless they gave numbers, a range image's pixel size or nothing."""
    given = options.intrinsics
    if str(given).startswith("ortho:"):
        return None
    return Path(given) if isinstance(given, str | os.PathLike) and _typed(options) is None else None


def find_intrinsics(source: Source, shape: Shape | None) -> Intrinsics:
    """Those of the camera that took `source`. The user's word comes last and overrides all but the image's size."""
    described = [parse_intrinsics(content, str(path), shape) for path, content in source.side_files.items()]
    if (numbers := _typed(source.options)) is not None:
        described.append(Intrinsics(Camera.of(numbers)))
    elif source.options.intrinsics is not None and intrinsics_file(source.options) not in source.side_files:
        raise bad_intrinsics(f"the intrinsics {str(source.options.intrinsics)!r} are neither a file nor four numbers")
    if not described:
        remedy = "Put one beside or above it, or give the camera's file or its fx,fy,cx,cy in pixels with --intrinsics."
        raise ScanError("this is a depth image, and no intrinsic.json came with it", remedy, code="intrinsics")
    found = replace(described[-1], shape=described[-1].shape or described[0].shape)
    if shape and not found.shape and (cause := _off_centre(found.camera, shape)):
        if numbers is None:
            remedy = "Scale them to the depth image. If it was cropped, add its width and height to the file."
            raise ScanError(f"the intrinsics in {list(source.side_files)[-1]} {cause}", remedy)
        _warn_once(f"The intrinsics {cause}. Unless the image was cropped, scale them to it.")
    return found


def depth_image(values: np.ndarray, source: Source) -> Depths:
    """The (rows, cols) `values` of `source`, with their camera."""
    return with_intrinsics(values, find_intrinsics(source, values.shape))


def with_intrinsics(values: np.ndarray, intrinsics: Intrinsics) -> Depths:
    if intrinsics.shape not in (None, values.shape):
        sizes = ["{1} x {0}".format(*shape) for shape in (values.shape, intrinsics.shape)]
        raise bad_intrinsics(f"the image is {sizes[0]} pixels, but its intrinsics are for {sizes[1]}")
    # Floats are often metres, beside a file that describes the camera's integers.
    is_in_metres = values.dtype.kind == "f" and 2 * np.sum(values >= _MAX_DEPTH_IN_METRES) < np.sum(values > 0)
    return Depths(values, intrinsics.camera, None if is_in_metres else intrinsics.depth_unit)


def _typed(options: ReadOptions) -> tuple[float, ...] | None:
    """The intrinsics, if the user gave them as numbers."""
    if not isinstance(options.intrinsics, str):
        return options.intrinsics if isinstance(options.intrinsics, tuple) else None
    numbers = typed_numbers(options.intrinsics) or []
    return tuple(numbers) if len(numbers) in (4, 9) else None


def _off_centre(camera: Camera, shape: Shape) -> str | None:
    """What is wrong, if the lens is too far from the middle of the image for the two to be of one resolution."""
    rows, cols = shape
    if max(abs((camera.cx + 0.5) / cols - 0.5), abs((camera.cy + 0.5) / rows - 0.5)) <= _MAX_OFF_CENTRE:
        return None
    return f"suit an image of about {2 * camera.cx + 1:.0f} x {2 * camera.cy + 1:.0f} pixels, not {cols} x {rows}"


@lru_cache(maxsize=16)
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
