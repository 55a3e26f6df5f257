"""A live RealSense camera, through its SDK."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from nasion.errors import ScanError
from nasion.readers.source import library
from nasion.sources.frame import Frame, Frames

# The SDK's waits ignore Ctrl-C, so they are kept short.
_WAIT_MS = 100
_MAX_SILENCE_MS = 5000


def frames(serial: str) -> Frames:
    """The depth stream in the camera's default mode. A frame that is not taken before the next arrives is dropped."""
    rs = library("pyrealsense2", "cameras")
    try:
        sensor, profile = _depth_stream(rs, _camera(rs, serial))
        newest = rs.frame_queue(1)
        sensor.open(profile)
        sensor.start(newest)
    except RuntimeError as error:
        remedy = "Close any other program that uses it, and check that you may open it."
        raise ScanError(f"the camera cannot be started ({error})", remedy) from None
    try:
        while True:
            yield partial(_frame, _next(newest))
    finally:
        with suppress(RuntimeError):  # It may have been unplugged.
            sensor.stop()
            sensor.close()


def _camera(rs: Any, serial: str) -> Any:
    cameras = {
        camera.get_info(rs.camera_info.serial_number): camera
        for camera in rs.context().query_devices()
        if camera.supports(rs.camera_info.serial_number)
    }
    if not cameras:
        raise ScanError("no RealSense camera is connected", "Plug one into a USB 3 port.")
    if serial not in cameras and (serial or len(cameras) > 1):
        cause = f"no camera has the serial number {serial}" if serial else "several cameras are connected"
        raise ScanError(cause, f"Give one of {', '.join(f'realsense:{number}' for number in cameras)}.")
    return cameras[serial or next(iter(cameras))]


def _depth_stream(rs: Any, camera: Any) -> tuple[Any, Any]:
    streams = [
        (sensor, profile)
        for sensor in camera.query_sensors()
        for profile in sensor.get_stream_profiles()
        if profile.stream_type() == rs.stream.depth and profile.format() == rs.format.z16
    ]
    if not streams:
        raise ScanError("the camera has no depth stream", "Use a depth camera.")
    return max(streams, key=lambda stream: stream[1].is_default())


def _next(queue: Any) -> Any:
    for _ in range(_MAX_SILENCE_MS // _WAIT_MS):
        has_arrived, frame = queue.try_wait_for_frame(_WAIT_MS)
        if has_arrived:
            return frame.as_depth_frame()
    raise ScanError(f"the camera has sent nothing for {_MAX_SILENCE_MS / 1000:g} s", "Check its cable.")


def _frame(frame: Any) -> Frame:
    lens = frame.profile.as_video_stream_profile().get_intrinsics()
    facts = {name: getattr(lens, name) for name in ("width", "height", "fx", "fy", "ppx", "ppy", "model", "coeffs")}
    return Frame(np.asarray(frame.get_data()), 1000 * frame.get_units(), facts)
