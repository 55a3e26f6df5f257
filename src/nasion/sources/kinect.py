"""Azure Kinect's `.mkv` recordings, through FFmpeg: the DEPTH track and the attached calibration."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from nasion.errors import ScanError
from nasion.readers.intrinsics import facts_in
from nasion.readers.source import bytes_left, check_size, damaged, library, refusing
from nasion.sources.frame import CUT_SHORT, Frame, Frames

_BYTE_ORDERS = {"gray16be": ">u2", "gray16le": "<u2"}


def frames(path: Path) -> Frames:
    av = library("av", "cameras")
    # Given the format and an open file, FFmpeg follows no playlist or address that the file may hold.
    with path.open("rb") as file, refusing(CUT_SHORT, av.FFmpegError):
        with av.open(file, format="matroska") as recording:
            track = _depth_track(recording)
            attached = {stream.name: stream.data for stream in recording.streams.attachments}
            facts = facts_in(attached["calibration.json"]) if "calibration.json" in attached else {}
            for packet in recording.demux(track):
                if packet.size:
                    yield partial(_frame, packet, facts)
        if not _is_whole(file):  # FFmpeg takes an early end for the end.
            raise damaged(CUT_SHORT)


def _depth_track(recording: Any) -> Any:
    for track in recording.streams.video:
        codec = track.codec_context
        if track.metadata.get("title", "").upper() == "DEPTH" and codec and codec.pix_fmt in _BYTE_ORDERS:
            check_size(codec.width * codec.height)
            return track
    raise ScanError("the video has no 16-bit track called DEPTH", "Record with k4arecorder, in a depth mode.")


def _frame(packet: Any, facts: Mapping[str, Any]) -> Frame:
    with refusing("the frame is damaged", library("av", "cameras").FFmpegError):
        (picture,) = packet.decode()
    plane, dtype = picture.planes[0], _BYTE_ORDERS[picture.format.name]
    return Frame(np.ndarray((plane.height, plane.width), dtype, plane, strides=(plane.line_size, 2)), 1.0, facts)


def _is_whole(file: BinaryIO) -> bool:
    """Whether the segment that follows the EBML header is as long as it says. Its size is written last."""
    file.seek(0)
    file.seek(_element_size(file), 1)
    return 0 < _element_size(file) <= bytes_left(file)


def _element_size(file: BinaryIO) -> int:
    """Step past a four-byte name and read a size. The zeros that it begins with say how many more bytes it has."""
    first = file.read(5)[4]
    length_bit = first.bit_length() - 1
    return int.from_bytes(bytes([first ^ 1 << length_bit]) + file.read(7 - length_bit), "big")
