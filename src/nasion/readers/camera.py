"""Depth cameras: finding and reading their intrinsics, and turning their images into points."""

import csv
import json
import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from nasion.errors import ScanError
from nasion.readers.source import MALFORMED, Geometry, ReadOptions, Source, encoding_of

_FILE_NAMES = ("intrinsic.json", "intrinsics.json", "camera_intrinsic.json", "calibration.json")
_N_FOLDERS_ABOVE = 2
_MAX_FILE_BYTES = 1 << 20
_REMEDY = "Give the camera's intrinsics file, or its fx,fy,cx,cy in pixels, with --intrinsics."
# Azure Kinect's depth modes by (rows, cols): the side of the binned sensor, and the crop in x and y.
_KINECT_MODES = {
    (576, 640): (1024, 192, 180),
    (288, 320): (512, 96, 90),
    (1024, 1024): (1024, 0, 0),
    (512, 512): (512, 0, 0),
}
# No face is this many millimetres from a camera, and no room is this many metres deep.
_MAX_DEPTH_IN_METRES = 20


@dataclass(frozen=True)
class Camera:
    """A pinhole camera, in pixels.

    Attributes
    ----------
    distortion : k1, k2, p1, p2, k3, k4, k5, k6 of the rational lens model, or the first few of them
    shape : the rows and columns of its images, if they are stated
    depth_unit : millimetres in one step of its images, if they are stated
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    shape: tuple[int, ...] | None = None
    depth_unit: float | None = None

    def __post_init__(self) -> None:
        # A focal length below this is a fraction of the image, or in metres.
        if not (min(self.fx, self.fy) > 10 and math.isfinite(self.fx + self.fy + self.cx + self.cy)):
            raise ScanError(f"the focal lengths {self.fx:g} and {self.fy:g} or the centre are not in pixels", _REMEDY)


def companions(path: Path, options: ReadOptions) -> list[Path]:
    """The file that describes the camera: the one that the user named, or else the nearest."""
    if options.intrinsics is not None:
        return [] if _typed_numbers(options) else [Path(options.intrinsics)]
    folder = path.parent.resolve()
    nearby = (above / name for above in (folder, *folder.parents[:_N_FOLDERS_ABOVE]) for name in _FILE_NAMES)
    return next(([file] for file in nearby if file.is_file()), [])


def find_camera(source: Source, shape: tuple[int, ...] | None) -> Camera:
    """The camera that took `source`. The user's word comes last and overrides all but the size of the image."""
    cameras = [_described(content, path, shape) for path, content in source.side_files.items()]
    given = source.options.intrinsics
    if numbers := _typed_numbers(source.options):
        cameras.append(Camera(numbers[0], numbers[1], numbers[2], numbers[3]))
    elif given is not None and Path(given) not in source.side_files:
        raise ScanError(f"the intrinsics {str(given)!r} are neither a file nor four numbers", _REMEDY)
    if not cameras:
        raise ScanError("this is a depth image, and no intrinsic.json was found beside or above it", _REMEDY)
    return replace(cameras[-1], shape=cameras[-1].shape or cameras[0].shape)


def unproject(depth: np.ndarray, camera: Camera, options: ReadOptions) -> Geometry:
    """The grid of points in a depth image: x right, y down, z away. Depths of zero or less were not measured."""
    if camera.shape not in (None, depth.shape):
        sizes = ["{1} x {0}".format(*shape) for shape in (depth.shape, camera.shape)]
        raise ScanError(f"the image is {sizes[0]} pixels, but its intrinsics are for {sizes[1]}", _REMEDY)
    step = camera.depth_unit or 1.0
    # Floats come in any unit, and are often metres beside a file that describes the camera's integers.
    is_inferred = (
        depth.dtype.kind == "f"
        and options.depth_unit is None
        and (camera.depth_unit is None or np.median(depth[depth > 0]) < _MAX_DEPTH_IN_METRES)
    )
    z = measured(depth, 1.0 if is_inferred else step, options)
    x, y = _rays(camera, depth.shape)
    return Geometry(np.stack([x * z, y * z, z], axis=2), scale=None if is_inferred else 1.0, sensor=np.zeros(3))


def measured(image: np.ndarray, usual_step: float, options: ReadOptions) -> np.ndarray:
    """The float32 lengths in `image`, with NaN where nothing was measured."""
    step = usual_step if options.depth_unit is None else options.depth_unit
    if not 0 < step < math.inf:
        raise ScanError(f"the depth unit is {step:g}", "Give the millimetres in one step with --depth-unit.")
    return np.where(image > 0, np.multiply(image, step, dtype=np.float32), np.nan)


def _typed_numbers(options: ReadOptions) -> list[float] | None:
    try:
        numbers = [float(number) for number in re.split(r"[,;\s]+", str(options.intrinsics).strip())]
    except ValueError:
        return None
    return numbers if len(numbers) == 4 else None


def _described(content: bytes, path: Path, shape: tuple[int, ...] | None) -> Camera:
    if len(content) > _MAX_FILE_BYTES:
        raise ScanError(f"{path} is too large to be a camera's intrinsics", _REMEDY)
    try:
        return _parsed(content, shape)
    except json.JSONDecodeError as error:
        raise ScanError(f"{path} is not valid JSON at line {error.lineno}", _REMEDY) from None
    except (*MALFORMED, csv.Error):
        raise ScanError(f"{path} is not intrinsics from Open3D, RealSense or Azure Kinect", _REMEDY) from None


@lru_cache(maxsize=16)
def _parsed(content: bytes, shape: tuple[int, ...] | None) -> Camera:
    written: Any = json.loads(content) if b"{" in content else _metadata(content)
    facts = {key.lower(): value for key, value in written.items()}
    if "calibrationinformation" in facts:
        return _kinect(facts["calibrationinformation"]["Cameras"], shape)
    if "intrinsic_matrix" in facts:
        matrix = np.array(facts["intrinsic_matrix"], float).reshape(3, 3)
        # Open3D writes it column by column, and most other people row by row.
        (fx, _, cx), (_, fy, cy), _ = (matrix.T if matrix[2, :2].any() else matrix).tolist()
    else:
        fx, fy = float(facts["fx"]), float(facts["fy"])
        cx, cy = (float(facts[key]) for key in (("ppx", "ppy") if "ppx" in facts else ("cx", "cy")))
    distortion = tuple(map(float, facts.get("coeffs", ())))
    if any(distortion) and re.search("kannala|theta", str(facts.get("model")), re.IGNORECASE):
        raise ScanError("the camera has a fisheye lens model", "Export a point cloud instead.")
    size = tuple(int(facts[key]) for key in ("height", "width", "resolution y", "resolution x") if key in facts)
    # Open3D's depth scale is steps in a metre, and RealSense's is metres in a step.
    scale = float(facts.get("depth_scale", 0))
    depth_unit = (1000 / scale if scale >= 1 else 1000 * scale) or None
    return Camera(fx, fy, cx, cy, distortion, size if len(size) == 2 else None, depth_unit)


def _metadata(content: bytes) -> dict[str, str]:
    """The `key,value` lines that the RealSense Viewer saves with a frame."""
    lines = content.decode(encoding_of(content), "replace").splitlines()
    rows = csv.reader(lines, delimiter=max(",;\t", key=lambda mark: sum(mark in line for line in lines)))
    facts = {row[0].strip().lower(): row[1].strip().replace(",", ".") for row in rows if len(row) > 1}
    if facts.get("format", "Z16").upper() != "Z16":
        raise ScanError(f"the frame's format is {facts['format']!r}, not depth", "Use the depth stream's .raw file.")
    return facts


def _kinect(cameras: list[dict[str, Any]], shape: tuple[int, ...] | None) -> Camera:
    if shape not in _KINECT_MODES:
        raise ScanError("the image has the size of no Azure Kinect depth mode", _REMEDY)
    side, crop_x, crop_y = _KINECT_MODES[shape]
    lens = {camera["Location"]: camera for camera in cameras}["CALIBRATION_CameraLocationD0"]["Intrinsics"]
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = map(float, lens["ModelParameters"][:14])
    centre = cx * side - crop_x - 0.5, cy * side - crop_y - 0.5
    return Camera(fx * side, fy * side, *centre, (k1, k2, p1, p2, k3, k4, k5, k6), depth_unit=1.0)


@lru_cache(maxsize=4)
def _rays(camera: Camera, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's x and y at a depth of 1, or NaN where the lens model cannot be inverted."""
    rows, cols = np.indices(shape, np.float32, sparse=True)
    seen_x, seen_y = (cols - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    if not any(camera.distortion):
        return seen_x, seen_y
    k1, k2, p1, p2, k3, k4, k5, k6 = (*camera.distortion, *[0.0] * 8)[:8]
    x, y = seen_x, seen_y
    for _ in range(30):
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        miss_x = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) - seen_x
        miss_y = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) - seen_y
        x, y = x - miss_x / radial, y - miss_y / radial
        is_close = (abs(miss_x) + abs(miss_y)) * camera.fx < 0.02
        if is_close.all():
            break
    return np.where(is_close, x, np.nan), y
