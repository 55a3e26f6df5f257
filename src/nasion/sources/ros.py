"""Depth images and their CameraInfo in ROS 1 and 2 recordings. A RealSense recording is one of them.

RealSense's SDK is not needed to read its recordings, and so neither is a system that the SDK runs on.
"""

import io
import re
import struct
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from nasion.errors import ScanError
from nasion.readers.image import pixels
from nasion.readers.source import MALFORMED, DamagedError, check_size, library, refusing
from nasion.sources.bags import Message, messages
from nasion.sources.folder import bag_parts
from nasion.sources.frame import Frame, Frames

# Each encoding's type, and the millimetres in one step that REP 118 gives it.
_ENCODINGS = {"16UC1": ("u2", 1.0), "mono16": ("u2", 1.0), "32FC1": ("f4", 1000.0)}
_PACKAGES = {"Image": "sensor_msgs", "CompressedImage": "sensor_msgs", "CameraInfo": "sensor_msgs"}
# Two seconds at the usual rate, by when every camera has sent an image and its CameraInfo.
_N_SURVEYED = 60
_REALSENSE = re.compile(r"(/device_\d+/sensor_\d+)/[A-Za-z]+_\d+")
_NOT_DEPTH = re.compile(r"(?<![a-z])(ir|infra(red)?|confidence|amplitude|intensity|disparity)(?![a-z])", re.IGNORECASE)
_WARPED = re.compile(r"aligned|registered|to_rgb|to_color")
_FRAME_ID_1 = struct.pack("<Ic", 1, b"1")


def frames(path: Path, topic: str = "") -> Frames:
    paths = bag_parts(path) if path.is_dir() else [path]
    depth_topics, latest = _survey(paths, topic)
    topic = _chosen(depth_topics, topic)
    described_by = [name for name in latest if _describes(name, topic)]
    facts, depth_unit = _camera([latest[name] for name in described_by], topic)
    with closing(messages(paths)) as recorded:
        for message in recorded:
            if message.topic == topic:
                yield partial(_frame, message, facts, depth_unit)
            elif message.topic in described_by:
                latest[message.topic] = message
                facts, depth_unit = _camera([latest[name] for name in described_by], topic)


def _survey(paths: list[Path], wanted: str) -> tuple[list[str], dict[str, Message]]:
    """The topics of depth images at the start of a recording, and the first message of each that may describe one."""
    is_depth: dict[str, bool] = {}
    counts: Counter[str] = Counter()
    descriptions: dict[str, Message] = {}
    try:
        with closing(messages(paths)) as recorded:
            for message in recorded:
                if message.encoding not in ("ros1", "cdr"):
                    continue
                if message.kind in ("CameraInfo", "String", "Float32"):
                    descriptions.setdefault(message.topic, message)
                elif message.kind in _PACKAGES and message.topic not in is_depth:
                    with suppress(DamagedError):
                        is_depth[message.topic] = _encoding(_decoded(message)) in _ENCODINGS
                counts[message.topic] += message.topic == wanted if wanted else is_depth.get(message.topic, False)
                if counts[message.topic] == _N_SURVEYED:
                    break
    except (DamagedError, *MALFORMED):
        if not any(is_depth.values()):  # Otherwise it is reported when the frames get there.
            raise
    return sorted(topic for topic in is_depth if is_depth[topic]), descriptions


def _chosen(topics: list[str], wanted: str) -> str:
    """The one camera's depth topic: as it was measured rather than warped into the colour picture, and raw first."""
    if wanted in topics:
        return wanted
    if not topics:
        raise ScanError("there is no depth image in it", "Record a sensor_msgs/Image topic of 16UC1 or 32FC1.")
    likely = [topic for topic in topics if not _NOT_DEPTH.search(topic)]
    likely = [topic for topic in likely if "depth" in topic.lower()] or likely
    likely = [topic for topic in likely if not _WARPED.search(topic)] or likely
    if wanted or len(set(map(_namespace, likely))) != 1:
        cause = f"{wanted} holds no depth image" if wanted else "it is unclear which topic holds the depth images"
        raise ScanError(cause, f"Put # and one of these after the recording's name: {', '.join(topics)}.")
    return likely[0]


def _namespace(topic: str) -> str:
    """What a camera's topics share: /camera/depth for /camera/depth/image_raw/compressedDepth."""
    if stream := _REALSENSE.match(topic):
        return stream[0]
    return re.sub(r"/(compressed|compressedDepth)$", "", topic).rpartition("/")[0]


def _describes(name: str, topic: str) -> bool:
    if stream := _REALSENSE.match(topic):
        return bool(re.fullmatch(f"{stream[0]}(/info)?/camera_info|{stream[1]}/option/Depth[_ ]Units/value", name))
    return name in (f"{_namespace(topic)}/camera_info", f"{topic}/camera_info")


def _camera(descriptions: Iterable[Message], topic: str) -> tuple[dict[str, Any], float | None]:
    """The camera as an intrinsics file would give it, and the millimetres in a step if RealSense says."""
    facts: dict[str, Any] = {}
    depth_unit = None
    for message in descriptions:
        content = _decoded(message)
        if message.topic.endswith("/value"):
            depth_unit = 1000 * float(content.data)
        elif message.kind == "String":  # width=848;height=480;fx=...
            facts = dict(pair.split("=") for pair in content.data.split(";") if pair)
        else:
            facts = _camera_info({name.lower(): value for name, value in vars(content).items()}, "_rect" in topic)
    return facts, depth_unit


def _camera_info(info: dict[str, Any], is_rectified: bool) -> dict[str, Any]:
    """K and D describe the raw image, and P the rectified one. A camera that was never calibrated has zeros."""
    size = {name: info[name] for name in ("width", "height")}
    if is_rectified and info["p"].any():
        return size | {"k": info["p"].tolist()}
    lens = {"k": info["k"].tolist(), "d": info["d"].tolist(), "model": info["distortion_model"]}
    return size | lens if info["k"].any() else {}


def _frame(message: Message, facts: dict[str, Any], depth_unit: float | None) -> Frame:
    image = _decoded(message)
    dtype, usual_unit = _ENCODINGS[_encoding(image)]
    values = _raw_depths(image, dtype) if message.kind == "Image" else _compressed_depths(image, dtype)
    return Frame(values, depth_unit or usual_unit, facts)


def _encoding(image: Any) -> str:
    """A CompressedImage names it first, as in "16UC1; compressedDepth png"."""
    return vars(image).get("encoding") or image.format.partition(";")[0]


def _raw_depths(image: Any, dtype: str) -> np.ndarray:
    check_size(image.height * image.width)
    item = np.dtype(dtype).newbyteorder(">" if image.is_bigendian else "<")
    return np.ndarray((image.height, image.width), item, image.data, strides=(image.step, item.itemsize))


def _compressed_depths(image: Any, dtype: str) -> np.ndarray:
    if "rvl" in image.format:
        raise ScanError("the depth images are packed as RVL", "Record or republish them raw, or as PNG.")
    data = image.data.tobytes()
    values = pixels(io.BytesIO(data[12:] if "compressedDepth" in image.format else data))
    if dtype == "u2":
        return values
    # Floats are stored as inverse depths, whose two constants end the header.
    gain, offset = struct.unpack_from("<2f", data, 4)
    return np.divide(gain, values - np.float32(offset), out=np.zeros(values.shape, np.float32), where=values > 0)


def _decoded(message: Message) -> Any:
    kind = f"{_PACKAGES.get(message.kind, 'std_msgs')}/msg/{message.kind}"
    store, data = _type_store(message.encoding), message.unpacked()
    with refusing("a message is damaged", library("rosbags.serde", "cameras").SerdeError):
        if message.encoding == "cdr":
            return store.deserialize_cdr(data, kind)
        # Where its frame_id is "1", RealSense's recorder has added the depth unit after the standard fields.
        has_more = message.kind == "Image" and _REALSENSE.match(message.topic) and data[12:17] == _FRAME_ID_1
        return store.deserialize_ros1(memoryview(data)[:-4] if has_more else data, kind)


@cache
def _type_store(encoding: str) -> Any:
    types = library("rosbags.typesys", "cameras")
    return types.get_typestore(types.Stores.ROS1_NOETIC if encoding == "ros1" else types.Stores.LATEST)
