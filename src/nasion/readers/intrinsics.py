"""Intrinsics files as SDKs, robots and calibration tools write them: JSON, YAML, XML or a table."""

import csv
import io
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

from nasion.errors import ScanError
from nasion.readers.numbers import NumberStyle, typed_numbers
from nasion.readers.source import MALFORMED, MAX_INTRINSICS_BYTES, encoding_of
from nasion.scan.depth import Camera, bad_intrinsics

Shape = tuple[int, ...]

# Each fact under the names that it goes by, in lower case and without punctuation.
_MATRIX = ("intrinsicmatrix", "cameramatrix", "k", "camk", "mtx", "intrinsics", "intrinsic")
_DISTORTION = ("coeffs", "distortioncoefficients", "d", "distcoeffs", "distcoeff", "dist", "distortion")
_LENS_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_HEIGHT, _WIDTH = ("height", "imageheight", "resolutiony", "h"), ("width", "imagewidth", "resolutionx", "w")
_INNER = ("depth", "depthintrinsics", "intrinsic", "intrinsics")
# Azure Kinect's depth modes by (rows, cols): the side of the binned sensor, and the crop in x and y.
_KINECT_MODES = {
    (576, 640): (1024, 192, 180),
    (288, 320): (512, 96, 90),
    (1024, 1024): (1024, 0, 0),
    (512, 512): (512, 0, 0),
}


@dataclass(frozen=True)
class Intrinsics:
    """A camera, and what its file says of its images.

    Attributes
    ----------
    shape : their rows and columns, if stated
    depth_unit : millimetres in one step, if stated
    """

    camera: Camera
    shape: Shape | None = None
    depth_unit: float | None = None


@lru_cache(maxsize=16)
def parse_intrinsics(content: bytes, name: str, shape: Shape | None) -> Intrinsics:
    """What a file says of the camera that took an image of this `shape`. `name` is for messages."""
    if len(content) > MAX_INTRINSICS_BYTES:
        raise bad_intrinsics(f"{name} is too large to be a camera's intrinsics")
    try:
        return from_facts(facts_in(content), shape)
    except json.JSONDecodeError as error:
        raise bad_intrinsics(f"{name} is not valid JSON at line {error.lineno}") from None
    except ScanError as error:
        raise ScanError(f"in {name}, {error.cause}", error.remedy, code=error.code) from None
    except (*MALFORMED, csv.Error):
        raise bad_intrinsics(f"{name} is not intrinsics in a form that nasion knows") from None


def holds_intrinsics(content: bytes) -> bool:
    """Whether a file describes a depth camera, rather than a scene, a material or a colour stream."""
    with suppress(ScanError):
        # Azure Kinect's file can only be read for an image's size.
        return b"CalibrationInformation" in content or bool(parse_intrinsics(content, "", None))
    return False


def from_facts(written: Mapping[str, Any], shape: Shape | None) -> Intrinsics:
    """The intrinsics in the keys and values of a file or a message, for an image of this `shape`."""
    facts = _flattened(written)
    if "calibrationinformation" in facts:
        return _kinect(facts["calibrationinformation"]["Cameras"], shape)
    if facts and all(map(str.isdecimal, facts)):
        return _bop(facts, shape)
    if str(facts.get("format", "Z16")).upper() != "Z16" and "resolutionx" in facts:
        raise ScanError(f"the frame's format is {facts['format']!r}, not depth", "Use the depth stream's .raw file.")
    camera, sides = _camera(facts), (_first(facts, _HEIGHT), _first(facts, _WIDTH))
    stated = None if None in sides else tuple(int(float(side)) for side in sides)
    # Record3D gives the matrix and size of the colour picture, which shows the same view as the depths.
    if {"k", "w", "h"} <= facts.keys() and stated and shape and abs(shape[0] * stated[1] / stated[0] - shape[1]) < 1:
        camera, stated = camera.resized(shape[1] / stated[1]), shape
    return Intrinsics(camera, stated, _depth_unit(float(facts.get("depthscale", 0))))


def facts_in(content: bytes) -> Mapping[str, Any]:
    """The keys and values in a file of any syntax. Bare numbers are given the key of a matrix."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding_of(content), "replace").read()
    text = text.strip("\0\x1a \t\n")  # Azure Kinect's SDK ends it with a NUL.
    if text.startswith("{"):
        return json.loads(text)
    if text.startswith("["):
        return {"k": text}
    if text.startswith("<"):
        return _xml(ElementTree.fromstring(text))
    if re.search(r"^\s*(fx|k|cam_?k|\w*matrix|mtx) *:", text, re.IGNORECASE | re.MULTILINE):
        return _yaml(text)
    return _table(text)


def _xml(element: ElementTree.Element) -> Any:
    return {child.tag: _xml(child) for child in element} or element.text


def _yaml(text: str) -> Any:
    import yaml

    text = re.sub(r"\A%YAML.*", "", text)  # OpenCV's first line is not valid YAML.
    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise ValueError("aliases let a small file hold a huge list")
        # The base loader makes nothing but text, lists and mappings, whatever the tags.
        return next(filter(None, yaml.load_all(text, yaml.BaseLoader)), {})
    except yaml.YAMLError as error:
        raise ValueError from error


def _table(text: str) -> dict[str, Any]:
    """The `key,value` lines that the RealSense Viewer saves with a frame, or the rows of a bare matrix."""
    lines = [line.partition("#")[0] for line in text.splitlines()]
    delimiter = next((mark for mark in ";\t|" if sum(mark in line for line in lines) > 2), ",")
    if sum(bool(re.search(r'\d +[^ ,"]', line)) for line in lines) > 2 and delimiter == ",":
        delimiter = " "
    rows = [list(filter(str.strip, row)) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    style = NumberStyle.of_column(cell for row in rows for cell in row if not re.search(r"[a-df-zA-DF-Z]", cell))
    numbers = [typed_numbers(style.plain("\n".join(row))) or [] for row in rows]
    pairs = {row[0]: style.plain(row[1]).strip() for row in rows if len(row) > 1}
    return pairs if "fx" in _flattened(pairs) else {"k": [row for row in numbers if len(row) > 2] or None}


def _flattened(written: Mapping[str, Any]) -> dict[str, Any]:
    """The facts by their plain names, with those of an inner mapping that describes the depth camera."""
    facts = {re.sub(r"[\W_]", "", key.lower()): value for key, value in written.items()}
    inner = _first(facts, _INNER)
    return facts | _flattened(inner) if isinstance(inner, dict) and "data" not in inner else facts


def _first(facts: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    return next((facts[name] for name in names if name in facts), None)


def _camera(facts: Mapping[str, Any]) -> Camera:
    distortion = _numbers(_first(facts, _DISTORTION) or [facts.get(term, 0) for term in _LENS_TERMS])
    model = str(_first(facts, ("model", "distortionmodel")))
    if re.search("kannala|theta|equidistant|fisheye", model, re.IGNORECASE) and any(distortion):
        raise ScanError("the camera has a fisheye lens model", "Export a point cloud instead.")
    if "fx" in facts:
        centre = ("ppx", "ppy") if "ppx" in facts else ("cx", "cy")
        return Camera.of(_numbers([facts[name] for name in ("fx", "fy", *centre)]), distortion)
    return Camera.of(_numbers(_first(facts, _MATRIX)), distortion)


def _numbers(value: Any) -> list[float]:
    """The numbers in a list, in a list of rows, in text, or in a matrix as ROS and OpenCV write it."""
    value = value["data"] if isinstance(value, dict) else value
    if isinstance(value, list):
        return [number for item in value for number in _numbers(item)]
    return (isinstance(value, str) and typed_numbers(value)) or [float(value)]


def _depth_unit(scale: float) -> float | None:
    """Millimetres in a step. Each of the three meanings of "depth scale" is usable over a range of its own."""
    if scale >= 100:  # Open3D's steps in a metre.
        return 1000 / scale
    if scale >= 0.01:  # BOP's and Orbbec's millimetres in a step.
        return scale
    return 1000 * scale or None  # RealSense's metres in a step.


def _bop(images: Mapping[str, Any], shape: Shape | None) -> Intrinsics:
    """BOP's `scene_camera.json` describes each image under its number."""
    first, *others = {from_facts(facts, shape) for facts in images.values()}
    if others:
        raise bad_intrinsics("the intrinsics differ from image to image")
    return first


def _kinect(cameras: list[dict[str, Any]], shape: Shape | None) -> Intrinsics:
    if shape not in _KINECT_MODES:
        raise bad_intrinsics("no Azure Kinect depth mode has the image's size")
    side, crop_x, crop_y = _KINECT_MODES[shape]
    lens = {camera["Location"]: camera for camera in cameras}["CALIBRATION_CameraLocationD0"]["Intrinsics"]
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = map(float, lens["ModelParameters"][:14])
    centre = cx * side - crop_x - 0.5, cy * side - crop_y - 0.5
    return Intrinsics(Camera(fx * side, fy * side, *centre, (k1, k2, p1, p2, k3, k4, k5, k6)), shape, 1.0)
