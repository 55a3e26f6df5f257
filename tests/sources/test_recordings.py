"""Every kind of recording gives the points that were put into it, as far as it is whole."""

import io
import json
import struct
import sys
import tracemalloc
import zipfile
from contextlib import suppress

import liblzfse
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from readers.typed import png
from sources.recorded import (
    CX,
    CY,
    DEPTH_TOPIC,
    FX,
    FY,
    INFO_TOPIC,
    KINECT_CALIBRATION,
    ROS1,
    ROS2,
    camera_info,
    depths,
    image,
    mcap,
    message,
    mkv,
    points,
    r3d,
    realsense_recording,
    ros1_bag,
    ros2_bag,
    usual_messages,
)

import nasion
from nasion import ScanError
from nasion.readers import read_bytes


def only_part(folder):
    return next(file for file in folder.iterdir() if file.suffix != ".yaml")


WRITERS = {
    "plain.bag": lambda path, frames: ros1_bag(path, usual_messages(ROS1, frames)),
    "lz4.bag": lambda path, frames: ros1_bag(path, usual_messages(ROS1, frames), "LZ4"),
    "bz2.bag": lambda path, frames: ros1_bag(path, usual_messages(ROS1, frames), "BZ2"),
    "sqlite": lambda path, frames: only_part(ros2_bag(path, usual_messages(ROS2, frames))),
    "zstd-messages": lambda path, frames: only_part(ros2_bag(path, usual_messages(ROS2, frames), "SQLITE3", "MESSAGE")),
    "zstd.mcap": lambda path, frames: mcap(path, usual_messages(ROS2, frames)),
    "ros1.mcap": lambda path, frames: mcap(path, usual_messages(ROS1, frames), "ros1", "LZ4"),
    "realsense.db3": realsense_recording,
    "face.r3d": r3d,
}


def assert_frames(scans, expected):
    scans = list(scans)
    assert len(scans) == len(expected)
    for scan, depth in zip(scans, expected, strict=True):
        assert_allclose(scan.points, points(depth), rtol=1e-5, atol=1e-3)
        assert (scan.scale_known, scan.sensor.tolist(), scan.grid[0, 1]) == (True, [0, 0, 0], -1)


def until_the_error(source, cause):
    scans = []
    with pytest.raises(ScanError, match=cause):
        scans.extend(nasion.frames(source))
    return scans


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_a_recording_gives_its_frames_in_order(tmp_path, name):
    assert_frames(nasion.frames(WRITERS[name](tmp_path / name, depths(12))), depths(12))


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_recording_gives_its_frames_so_far_and_then_says_so(tmp_path, name):
    path = cut(WRITERS[name](tmp_path / name, depths(40)), 0.7)
    scans = until_the_error(path, f"{path.name}: the recording is cut short or damaged after frame")
    assert 20 <= len(scans) < 40
    assert_frames(scans, depths(40)[: len(scans)])


@pytest.mark.parametrize("name", [*WRITERS, "kinect.mkv"])
def test_a_mangled_recording_gives_sound_scans_or_a_scan_error(tmp_path, name):
    path = WRITERS[name](tmp_path / name, depths(2)) if name in WRITERS else mkv(tmp_path / name, depths(2))
    whole = path.read_bytes()

    @settings(max_examples=25)
    @given(st.integers(0, len(whole)), st.sampled_from([b"\xff\xff\xff\x7f", bytes(8)]) | st.binary(max_size=4))
    def check(at, new):
        path.write_bytes(whole[:at] + new + whole[at + len(new) :] if new else whole[:at])
        with suppress(ScanError):
            for scan in nasion.frames(path, intrinsics=(FX, FY, CX, CY)):
                assert np.isfinite(scan.points).all()

    check()


@pytest.mark.parametrize("name", ["lz4.bag", "sqlite", "zstd.mcap", "face.r3d"])
def test_memory_does_not_follow_the_number_of_frames(tmp_path, name):
    path = WRITERS[name](tmp_path / name, depths(400))
    frames = nasion.frames(path)
    assert len(next(frames).points)
    tracemalloc.start()
    n_points = sum(len(scan.points) for scan in frames)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert n_points == np.count_nonzero(depths(400)[1:])
    assert peak < (1 << 20) + depths(400).nbytes / 4


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_a_ros_2_folder_is_read_part_by_part_with_or_without_its_metadata(tmp_path, storage):
    whole = ros2_bag(tmp_path / "whole", usual_messages(ROS2, depths()), storage)
    assert_frames(nasion.frames(whole), depths())
    (tmp_path / "split").mkdir()
    for number, frames in [(10, depths()[3:]), (9, depths()[:3])]:
        part = only_part(ros2_bag(tmp_path / str(number), usual_messages(ROS2, frames), storage))
        part.rename(tmp_path / "split" / f"door_{number}{part.suffix}")
    assert_frames(nasion.frames(tmp_path / "split"), depths())


def test_a_bag_whose_recorder_was_killed_gives_every_frame(tmp_path):
    path = WRITERS["plain.bag"](tmp_path / "a.bag", depths())
    content = path.read_bytes()
    at = content.index(b"index_pos=") + 10
    path.write_bytes(content[:at] + bytes(8) + content[at + 8 : int.from_bytes(content[at : at + 8], "little")])
    assert_frames(until_the_error(path, "cut short or damaged after frame 5"), depths())


def compressed(kind, values, *constants):
    header = struct.pack("<i2f", 0, *constants) if constants else b""
    return message(ROS2, "CompressedImage", format=kind, data=np.frombuffer(header + png(values), np.uint8))


@pytest.mark.parametrize(
    "encode",
    [
        lambda depth: image(ROS2, depth.astype(">u2"), "mono16", padding=6),
        lambda depth: image(ROS2, np.where(depth, depth / 1000, np.inf).astype("f4"), "32FC1"),
        lambda depth: compressed("16UC1; compressedDepth png", depth, 0, 0),
        lambda depth: compressed("16UC1; png compressed", depth),
    ],
    ids=["big-endian and padded", "metres", "compressedDepth", "compressed"],
)
def test_ros_depth_in_each_encoding(tmp_path, encode):
    messages = [(INFO_TOPIC, camera_info(ROS2)), *((DEPTH_TOPIC, encode(depth)) for depth in depths())]
    assert_frames(nasion.frames(mcap(tmp_path / "a.mcap", messages)), depths())


def test_compressed_floats_are_inverse_depths(tmp_path):
    [depth] = depths(1)
    inverse = np.where(depth, 10100 / np.maximum(depth / 1000, 0.1) - 1009, 0).round().astype(np.uint16)
    messages = [(INFO_TOPIC, camera_info(ROS2))]
    messages.append((f"{DEPTH_TOPIC}/compressedDepth", compressed("32FC1; compressedDepth", inverse, 10100, -1009)))
    [scan] = nasion.frames(mcap(tmp_path / "a.mcap", messages))
    assert_allclose(scan.points, points(depth), atol=0.05)


def test_a_rectified_topic_takes_the_projection_and_no_distortion(tmp_path):
    info = camera_info(ROS2, [99, 0, 30, 0, 99, 20, 0, 0, 1], [0.2] * 5, [FX, 0, CX, 0, 0, FY, CY, 0, 0, 0, 1, 0])
    messages = [(INFO_TOPIC, info), ("/camera/depth/image_rect_raw", image(ROS2, depths()[0]))]
    assert_frames(nasion.frames(mcap(tmp_path / "a.mcap", messages)), depths(1))


@pytest.mark.parametrize("has_unit_in_each_image", [False, True])
def test_a_realsense_bag_has_its_own_topics_and_depth_unit(tmp_path, has_unit_in_each_image):
    # As the SDK wrote them up to version 2.57.
    sensor = "/device_0/sensor_0"
    messages = [
        (f"{sensor}/option/Depth Units/value", ROS1.types["std_msgs/msg/Float32"](0.0001)),
        (f"{sensor}/Depth_0/info/camera_info", camera_info(ROS1, model="Brown Conrady")),
    ]
    frame_id, more = ("1", struct.pack("<f", 0.0001)) if has_unit_in_each_image else ("", b"")
    for depth in depths():
        for stream, values in [("Infrared_1", depth), ("Depth_0", 10 * depth)]:
            messages.append((f"{sensor}/{stream}/image/data", image(ROS1, values, "mono16", frame_id=frame_id), more))
    assert_frames(nasion.frames(ros1_bag(tmp_path / "a.bag", messages, "LZ4")), depths())


def test_a_realsense_database_may_describe_its_camera_in_text(tmp_path):
    # As version 2.58 of the SDK writes it.
    text, sensor = ROS2.types["std_msgs/msg/String"], "/device_0/sensor_0"
    lens = f"width=64;height=48;fx={FX};ppx={CX};fy={FY};ppy={CY};model=Brown Conrady;coeffs=0.0,0.0,0.0,0.0,0.0"
    messages = [(f"{sensor}/Depth_0/camera_info", text(lens)), (f"{sensor}/option/Depth_Units/value", text("0.000100"))]
    messages += [(f"{sensor}/Depth_0/image/data", image(ROS2, 10 * depth)) for depth in depths()]
    assert_frames(nasion.frames(ros2_bag(tmp_path / "a", messages, "SQLITE3", "MESSAGE")), depths())


def test_the_measured_depth_is_chosen_and_two_cameras_are_not_guessed_between(tmp_path):
    first, other = depths(2)
    one = [("/left/aligned_depth_to_color/image_raw", other), ("/left/ir/image", other), ("/left/depth/image", first)]
    two = [*one, ("/right/depth/image", other)]
    infos = [(f"/{side}/depth/camera_info", camera_info(ROS2)) for side in ("left", "right")]
    one, two = (
        mcap(tmp_path / f"{len(topics)}.mcap", [*infos, *((name, image(ROS2, depth)) for name, depth in topics)])
        for topics in (one, two)
    )
    assert_frames(nasion.frames(one), [first])
    until_the_error(two, "unclear which topic.*/left/depth/image, .*/right/depth/image")
    until_the_error(f"{two}#/rear/depth/image", "/rear/depth/image holds no depth image")
    assert_frames(nasion.frames(f"{two}#/right/depth/image"), [other])


def test_the_users_options_override_the_recordings(tmp_path):
    path = mcap(tmp_path / "a.mcap", [(DEPTH_TOPIC, image(ROS2, 4 * depth)) for depth in depths()])
    until_the_error(path, "frame 0: the recording does not describe its depth camera.*--intrinsics")
    assert_frames(nasion.frames(path, intrinsics=(FX, FY, CX, CY), depth_unit=0.25), depths())
    (tmp_path / "k.json").write_text(json.dumps({"fx": FX, "fy": FY, "cx": CX, "cy": CY, "depth_scale": 4000}))
    assert_frames(nasion.frames(path, intrinsics=tmp_path / "k.json"), depths())
    scan = next(nasion.frames(r3d(tmp_path / "a.r3d", depths()), mirrored=True))
    assert_allclose(scan.points[scan.grid[5, -1]], points(depths()[0])[5 * 64 - 1] * [-1, 1, 1], rtol=1e-5)


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([("/camera/image", image(ROS2, np.ones((2, 2), np.uint8), "mono8"))], "no depth image in it"),
        ([(DEPTH_TOPIC, compressed("16UC1; compressedDepth rvl", depths()[0], 0, 0))], "RVL"),
        (
            [(DEPTH_TOPIC, image(ROS2, depths()[0])), (INFO_TOPIC, camera_info(ROS2, d=[1] * 4, model="equidistant"))],
            "fisheye",
        ),
        ([(DEPTH_TOPIC, image(ROS2, depths()[0, :24])), (INFO_TOPIC, camera_info(ROS2))], "are for 64 x 48"),
    ],
)
def test_a_bag_that_cannot_be_used_says_why(tmp_path, messages, cause):
    assert until_the_error(mcap(tmp_path / "a.mcap", messages), cause) == []


def test_a_chunk_is_not_unpacked_past_the_limit(tmp_path, monkeypatch):
    path = ros1_bag(tmp_path / "a.bag", [(DEPTH_TOPIC, image(ROS1, np.ones((2000, 2000), np.uint16)))], "LZ4")
    monkeypatch.setattr("nasion.sources.bags.MAX_UNPACKED_BYTES", 1 << 21)
    assert until_the_error(path, "limit of 2,097,152 bytes in a chunk") == []


def test_a_kinect_recording_gives_what_its_images_give_with_its_calibration(tmp_path):
    frames = depths(4, (288, 320))
    expected = [read_bytes(png(frame), "a.png", intrinsics=KINECT_CALIBRATION).points for frame in frames]
    path = mkv(tmp_path / "a.mkv", frames)
    assert_allclose([scan.points for scan in nasion.frames(path)], expected)
    scans = until_the_error(cut(path, 0.7), "a.mkv: the recording is cut short or damaged after frame 1")
    assert_allclose([scan.points for scan in scans], expected[:2])


def test_a_video_without_depth_or_calibration_says_so(tmp_path):
    until_the_error(mkv(tmp_path / "a.mkv", depths(), titles=[b"IR"]), "no 16-bit track called DEPTH")
    until_the_error(mkv(tmp_path / "a.mkv", depths(), calibration=b""), "does not describe its depth camera")
    assert_frames(nasion.frames(tmp_path / "a.mkv", intrinsics=(FX, FY, CX, CY)), depths())


def test_record3d_frames_have_intrinsics_of_their_own_and_may_be_unpacked(tmp_path):
    each = [[3 * FX, 3 * FY, 3 * CX + 1, 3 * CY + 1]] * 6
    path = r3d(
        tmp_path / "a.r3d", depths(), K=[99, 0, 0, 0, 99, 0, 9, 9, 1], dw=64, dh=48, perFrameIntrinsicCoeffs=each
    )
    assert_frames(nasion.frames(path), depths())
    zipfile.ZipFile(path).extractall(tmp_path / "unpacked")
    assert_frames(nasion.frames(tmp_path / "unpacked"), depths())


def test_a_record3d_frame_is_not_unpacked_past_the_limit(tmp_path):
    packed = io.BytesIO(liblzfse.compress(bytes(100_000)))
    packed.seek(4)
    packed.write(struct.pack("<I", 4_000_000_000))
    with zipfile.ZipFile(r3d(tmp_path / "a.r3d", depths(0)), "a") as archive:
        archive.writestr("rgbd/0.depth", packed.getvalue())
    assert until_the_error(tmp_path / "a.r3d", "limit of 20,000,000 points") == []


def test_a_missing_library_is_named_with_its_extra(tmp_path, monkeypatch):
    path = r3d(tmp_path / "a.r3d", depths())
    monkeypatch.setitem(sys.modules, "liblzfse", None)
    assert until_the_error(path, "needs liblzfse.*`cameras` extra") == []
