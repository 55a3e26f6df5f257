"""Small recordings, written by each format's own library where Python has one, or else typed from its description."""

import json
import struct
import zipfile
from contextlib import contextmanager

import liblzfse
import numpy as np
import pytest
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ROWS, COLS = 48, 64
FX, FY, CX, CY = 60.0, 62.0, 31.0, 24.5
MATRIX = [FX, 0, CX, 0, FY, CY, 0, 0, 1]
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
DEPTH_TOPIC, INFO_TOPIC = "/camera/depth/image_raw", "/camera/depth/camera_info"


def depths(n_frames=6, shape=(ROWS, COLS)):
    """Frames in millimetres that do not compress away, each with a hole and unlike the others."""
    images = np.random.default_rng(0).integers(500, 900, (n_frames, *shape)).astype(np.uint16)
    images[:, 0, 1] = 0
    return images


def points(depth):
    rows, cols = np.nonzero(depth)
    return np.column_stack([(cols - CX) / FX, (rows - CY) / FY, np.ones(len(rows))]) * depth[rows, cols, None]


def message(store, kind, frame_id="camera", **fields):
    stamp = store.types["builtin_interfaces/msg/Time"](0, 0)
    header = store.types["std_msgs/msg/Header"](*[0] * (store is ROS1), stamp, frame_id)
    return store.types[f"sensor_msgs/msg/{kind}"](header, **fields)


def image(store, values, encoding="16UC1", padding=0, **header):
    rows = np.pad(values.view(np.uint8), [(0, 0), (0, padding)])
    size = {"height": len(values), "width": values.shape[1], "step": rows.shape[1]}
    is_big = values.dtype.byteorder == ">"
    return message(store, "Image", **size, encoding=encoding, is_bigendian=is_big, data=rows.ravel(), **header)


def camera_info(store, k=MATRIX, d=(0,) * 5, p=(0,) * 12, model="plumb_bob", shape=(ROWS, COLS)):
    arrays = {"d": d, "k": k, "r": np.eye(3), "p": p}
    return message(
        store,
        "CameraInfo",
        height=shape[0],
        width=shape[1],
        distortion_model=model,
        binning_x=0,
        binning_y=0,
        roi=store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False),
        **{name.upper() if store is ROS1 else name: np.ravel(value).astype(float) for name, value in arrays.items()},
    )


def usual_messages(store, frames):
    """Each image comes before its CameraInfo, and after a colour picture."""
    for frame in frames:
        yield "/camera/color/image_raw", image(store, np.ones((2, 2), np.uint8), "mono8")
        yield DEPTH_TOPIC, image(store, frame)
        yield INFO_TOPIC, camera_info(store, shape=frame.shape)


def _write(writer, store, serialise, messages):
    connections = {}
    for time, (topic, content, *trailer) in enumerate(messages):
        if topic not in connections:
            connections[topic] = writer.add_connection(topic, content.__msgtype__, typestore=store)
        writer.write(connections[topic], time, b"".join([serialise(content, content.__msgtype__), *trailer]))


def ros1_bag(path, messages, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 1000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        _write(writer, ROS1, ROS1.serialize_ros1, messages)
    return path


def ros2_bag(folder, messages, storage="SQLITE3", compression=None):
    writer = rosbag2.Writer(folder, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        _write(writer, ROS2, ROS2.serialize_cdr, messages)
    return folder


def mcap(path, messages, encoding="cdr", compression="ZSTD"):
    with path.open("wb") as file:
        writer, channels = McapWriter(file, chunk_size=1000, compression=CompressionType[compression]), {}
        writer.start()
        for time, (topic, content) in enumerate(messages):
            kind = content.__msgtype__
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, encoding, writer.register_schema(kind, "", b""))
            data = ROS2.serialize_cdr(content, kind) if encoding == "cdr" else ROS1.serialize_ros1(content, kind)
            writer.add_message(channels[topic], time, bytes(data), time)
        writer.finish()
    return path


def r3d(path, frames, **changes):
    """The matrix is by columns, and for a colour picture of three times the size."""
    rows, cols = np.shape(frames)[1:]
    k = [3 * FX, 0, 0, 0, 3 * FY, 0, 3 * CX + 1, 3 * CY + 1, 1]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata", json.dumps({"w": 3 * cols, "h": 3 * rows, "K": k, "fps": 30} | changes))
        for number, frame in enumerate(frames):
            metres = np.where(frame, frame / 1000, np.nan).astype("<f4")
            archive.writestr(f"rgbd/{number}.jpg", b"\xff\xd8")
            archive.writestr(f"rgbd/{number}.depth", liblzfse.compress(metres.tobytes()))
    return path


KINECT_LENS = [0.51, 0.49, 0.492, 0.493, 3.1, 2.3, 0.13, 3.45, 3.35, 0.66, 0, 0, -0.002, 0.001]
KINECT_CAMERA = {"Location": "CALIBRATION_CameraLocationD0", "Intrinsics": {"ModelParameters": KINECT_LENS}}
KINECT_CALIBRATION = json.dumps({"CalibrationInformation": {"Cameras": [KINECT_CAMERA]}}).encode()


def ebml(name, *content):
    body = b"".join(part.to_bytes(4, "big") if isinstance(part, int) else part for part in content)
    return bytes.fromhex(name) + (1 << 56 | len(body)).to_bytes(8, "big") + body


def mkv(path, frames, titles=(b"IR", b"DEPTH"), calibration=KINECT_CALIBRATION):
    """Matroska as k4arecorder lays it out: tracks of big-endian `b16g` pictures, and an attached calibration."""
    rows, cols = frames[0].shape
    bitmap = struct.pack("<IIIHH4sI16x", 40, cols, rows, 1, 16, b"b16g", 2 * rows * cols)
    video = ebml("86", b"V_MS/VFW/FOURCC"), ebml("63A2", bitmap), ebml("E0", ebml("B0", cols), ebml("BA", rows))
    tracks = [
        ebml("AE", ebml("D7", number), ebml("73C5", number), ebml("83", 1), ebml("536E", title), *video)
        for number, title in enumerate(titles, 1)
    ]
    attached = ebml("466E", b"calibration.json"), ebml("4660", b"application/octet-stream"), ebml("465C", calibration)

    def cluster(time, frame):
        pictures = [(frame if title == b"DEPTH" else frame // 7).astype(">u2").tobytes() for title in titles]
        blocks = [ebml("A3", bytes([0x80 + number, 0, 0, 0x80]), each) for number, each in enumerate(pictures, 1)]
        return ebml("1F43B675", ebml("E7", 33_333 * time), *blocks)

    segment = [ebml("1549A966", ebml("2AD7B1", 1000)), ebml("1654AE6B", *tracks)]
    segment += [ebml("1941A469", ebml("61A7", *attached, ebml("46AE", 1)))] * bool(calibration)
    segment += [cluster(time, frame) for time, frame in enumerate(frames)]
    path.write_bytes(ebml("1A45DFA3", ebml("4282", b"matroska")) + ebml("18538067", *segment))
    return path


class SoftwareCamera:
    """The RealSense SDK's own stand-in for a camera, with steps of 0.1 mm."""

    def __init__(self, serial="123", shape=(ROWS, COLS)):
        self.rs = rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)
        lens, stream = rs.intrinsics(), rs.video_stream()
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = *shape[::-1], FX, FY, CX, CY
        stream.type, stream.fmt, stream.bpp, stream.fps = rs.stream.depth, rs.format.z16, 2, 30
        stream.width, stream.height, stream.intrinsics, stream.index, stream.uid = *shape[::-1], lens, 0, 0
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.sensor = self.device.add_sensor("Stereo Module")
        self.profile = self.sensor.add_video_stream(stream)
        self.sensor.add_read_only_option(rs.option.depth_units, 0.0001)
        self.n_sent = 0

    def send(self, depth):
        frame = self.rs.software_video_frame()
        frame.pixels, frame.bpp, frame.stride, frame.depth_units = depth * np.uint16(10), 2, depth[0].nbytes, 0.0001
        frame.frame_number, frame.timestamp = self.n_sent, 33.0 * self.n_sent
        frame.profile = self.profile.as_video_stream_profile()
        self.sensor.on_video_frame(frame)
        self.n_sent += 1

    @contextmanager
    def recording(self, path):
        recorder = self.rs.recorder(str(path), self.device)
        self.sensor.open(self.profile)
        self.sensor.start(lambda frame: None)
        yield
        self.sensor.stop()
        self.sensor.close()
        del recorder


def realsense_recording(path, frames):
    camera = SoftwareCamera(shape=frames[0].shape)
    with camera.recording(path):
        for frame in frames:
            camera.send(frame)
    return path
