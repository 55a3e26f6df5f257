"""A live RealSense, played by the SDK's software device."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from numpy.testing import assert_allclose
from sources.recorded import SoftwareCamera, depths, points

import nasion
from nasion import ScanError


@pytest.fixture
def plug_in(monkeypatch):
    """Make these cameras the only ones that the SDK finds."""

    def plug(*serials):
        cameras = [SoftwareCamera(serial) for serial in serials]
        context = SimpleNamespace(query_devices=lambda: [camera.device for camera in cameras])
        monkeypatch.setattr(pytest.importorskip("pyrealsense2", exc_type=ImportError), "context", lambda: context)
        return cameras

    return plug


def first_frame(frames, camera):
    """The camera starts when a frame is first asked for, and what is sent before that is lost."""
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(next, frames)
        while not waiting.done():
            camera.send(depths()[0])
            time.sleep(0.01)
        return waiting.result()


def test_a_slow_reader_gets_the_newest_frame_and_frees_the_camera(plug_in):
    _, camera = plug_in("1", "2")
    frames = nasion.frames("realsense:2")
    first = first_frame(frames, camera)
    for depth in depths()[1:]:
        camera.send(depth)
    assert_allclose(next(frames).points, points(depths()[-1]), rtol=1e-5)
    assert_allclose(first.points, points(depths()[0]), rtol=1e-5)
    assert len(camera.sensor.get_active_streams()) == 1
    frames.close()
    assert len(camera.sensor.get_active_streams()) == 0


@pytest.mark.parametrize(
    ("serials", "source", "cause"),
    [
        ((), "realsense", "no RealSense camera is connected"),
        (("1", "2"), "realsense", "several cameras.*realsense:1, realsense:2"),
        (("1",), "realsense:9", "no camera has the serial number 9"),
        (("1",), "realsense", "has sent nothing"),
    ],
)
def test_a_camera_that_cannot_be_used_says_why(plug_in, monkeypatch, serials, source, cause):
    plug_in(*serials)
    monkeypatch.setattr("nasion.sources.realsense._MAX_SILENCE_MS", 100)
    with pytest.raises(ScanError, match=f"{source}: .*{cause}"):
        next(nasion.frames(source))


def test_a_camera_that_another_program_holds_says_so(plug_in):
    [camera] = plug_in("1")
    camera.sensor.open(camera.profile)
    with pytest.raises(ScanError, match=r"cannot be started.*Close any other program"):
        next(nasion.frames("realsense"))
