"""A folder of frames is read in the order of time, and a bad frame does not end it."""

import json

import numpy as np
import pytest
from readers.typed import CAMERA, DEPTH, OBJ, npy, png

import nasion
from nasion import ScanError


def fill(folder, files):
    """Write files, where a number stands for a depth image that far away."""
    for name, content in (files | {"intrinsic.json": json.dumps(CAMERA).encode()}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(png(np.full_like(DEPTH, content)) if isinstance(content, int) else content)
    return folder


def distances(frames):
    return [scan.points[:, 2].max(initial=0) for scan in frames]


@pytest.mark.parametrize(
    "files",
    [
        {"f9.png": 1, "F10.png": 2, "f100.png": 3, "._f1.png": b"", "notes.txt": b"three frames"},
        {"1700000000.25.png": 1, "1700000000.5.png": 2, "1700000001.125.png": 3},
        {"depth/0.png": 1, "depth/1.png": 2, "depth/2.png": 3, "fused.obj": OBJ},
        {"0_depth.png": 1, "0_ir.png": 9, "1_depth.png": 2, "1_ir.png": 9, "2_depth.png": 3},
        {"0.png": 1, "0_colour.png": png(np.ones((4, 4, 3), np.uint8)), "1.png": 2, "2.png": 3},
    ],
    ids=["natural order", "Unix times", "a depth subfolder", "infrared", "colour"],
)
def test_the_depth_frames_come_in_the_order_of_time(tmp_path, files):
    assert distances(nasion.frames(fill(tmp_path, files))) == [1, 2, 3]


def test_a_frame_is_not_opened_before_its_turn(tmp_path):
    frames = nasion.frames(fill(tmp_path, {"0.png": 1, "1.png": 2}), depth_unit=100)
    assert next(frames).source == str(tmp_path / "0.png")
    fill(tmp_path, {"1.png": 7})
    assert distances(frames) == [700]


def test_an_empty_frame_has_no_face_and_a_damaged_one_is_skipped_by_name(tmp_path, caplog):
    scans = list(nasion.frames(fill(tmp_path, {"0.png": b"", "1.png": 0, "2.png": png(DEPTH)[:50], "3.png": 5})))
    assert distances(scans) == [0, 5]
    assert "0.png: the file is empty" in caplog.text and "2.png: the image is cut short" in caplog.text
    with pytest.raises(ScanError, match=r"no measured point|no face"):
        nasion.prepare(scans[0])


def test_a_folder_that_ends_in_a_damaged_frame_was_cut_short(tmp_path):
    frames = nasion.frames(fill(tmp_path, {"0.png": 1, "1.png": png(DEPTH)[:50]}))
    assert distances([next(frames)]) == [1]
    with pytest.raises(ScanError, match=r"1\.png: the image is cut short"):
        next(frames)


def test_a_fault_that_all_frames_share_is_raised_at_the_first(tmp_path):
    with pytest.raises(ScanError, match=r"0\.png: .*neither a file nor four numbers"):
        next(nasion.frames(fill(tmp_path, {"0.png": 1, "1.png": 2}), intrinsics="absent.json"))


@pytest.mark.parametrize(
    ("files", "name", "cause"),
    [
        ({}, "absent.bag", "no such file"),
        ({}, "", "holds no depth frame"),
        ({"0.png": 1, "0.npy": npy(DEPTH)}, "", r"several formats: \.npy \.png"),
        ({"a.mp4": b"video"}, "a.mp4", "neither a recording nor a scan"),
        ({"a.mkv": b"video"}, "a.mkv#/depth", "only a RealSense or ROS recording has topics"),
        ({"a_0.db3.zstd": b"", "metadata.yaml": b""}, "", "zstd -d"),
    ],
)
def test_what_is_no_source_is_refused_at_once(tmp_path, files, name, cause):
    with pytest.raises(ScanError, match=f"{tmp_path.name}.*{cause}"):
        nasion.frames(fill(tmp_path, files) / name)
