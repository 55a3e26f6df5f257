"""Depth and range images become the right points, whichever camera describes them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from readers.typed import CAMERA, DEPTH, load, npy, png

import nasion
from nasion import ScanError

# The last pixel of DEPTH, through CAMERA.
CORNER = np.array([(15 - 7.5) / 20, (13 - 6) / 25, 1]) * 500
METADATA = """Frame Info:
Type,Depth
Format,Z16
Resolution x,16
Resolution y,14
Bytes per pixel,2

Intrinsic:,
Fx,20.000000
Fy,25.000000
PPx,7.500000
PPy,6.000000
Distorsion,Brown Conrady
"""


@pytest.mark.parametrize(
    ("camera", "options", "step"),
    [
        (CAMERA, {}, 1),
        (CAMERA | {"intrinsic_matrix": [[20, 0, 7.5], [0, 25, 6], [0, 0, 1]]}, {}, 1),
        (CAMERA | {"depth_scale": 10000}, {}, 0.1),
        (CAMERA | {"depth_scale": 0.00025}, {}, 0.25),
        (CAMERA | {"depth_scale": 10000}, {"depth_unit": 200}, 200),
        ({"fx": 20, "fy": 25, "ppx": 7.5, "ppy": 6, "model": "brown_conrady", "coeffs": [0] * 5}, {}, 1),
        ({"fx": 99, "fy": 99, "cx": 1, "cy": 1}, {"intrinsics": "20, 25, 7.5, 6"}, 1),
    ],
)
def test_intrinsics_and_depth_scales_in_every_convention(camera, options, step):
    scan = load(png(DEPTH), "a.png", camera, **options)
    assert_allclose(scan.points[-1], CORNER * step, rtol=1e-6)
    assert (scan.grid[0, 0], scan.sensor.tolist()) == (-1, [0, 0, 0])


def test_the_nearest_intrinsics_are_used_up_to_two_folders_above(tmp_path):
    path = tmp_path / "a" / "b" / "c" / "depth.png"
    path.parent.mkdir(parents=True)
    path.write_bytes(png(DEPTH))
    (tmp_path / "intrinsic.json").write_text(json.dumps(CAMERA))
    with pytest.raises(ScanError, match=r"no intrinsic\.json"):
        nasion.read(path)
    assert_allclose(nasion.read(path, intrinsics=tmp_path / "intrinsic.json").points[-1], CORNER)
    for folder, depth_scale in [(path.parents[2], 500), (path.parent, 2000)]:
        (folder / "camera_intrinsic.json").write_text(json.dumps(CAMERA | {"depth_scale": depth_scale}))
        assert_allclose(nasion.read(path).points[-1], CORNER * 1000 / depth_scale)


@pytest.mark.parametrize(
    ("camera", "options", "message"),
    [
        (CAMERA | {"width": 640, "height": 480}, {}, "16 x 14 pixels, but its intrinsics are for 640 x 480"),
        ({"fx": 0.5, "fy": 0.5, "cx": 0.5, "cy": 0.5}, {}, "not in pixels"),
        ({"focal": 500}, {}, "is not intrinsics"),
        (CAMERA, {"intrinsics": "20,25,7.5"}, "neither a file nor four numbers"),
        (CAMERA, {"depth_unit": 0}, "the depth unit is 0"),
        (CAMERA | {"depth_scale": -1}, {}, "the depth unit is"),
    ],
)
def test_a_camera_that_cannot_be_right_is_refused(camera, options, message):
    with pytest.raises(ScanError, match=message):
        load(png(DEPTH), "a.png", camera, **options)


@pytest.mark.parametrize("metadata", [METADATA, METADATA.replace(",", ";").replace(".", ",")])
def test_a_realsense_frame_is_read_with_its_metadata(tmp_path, metadata):
    path = tmp_path / "ada_Depth.raw"
    path.write_bytes(DEPTH.astype("<u2").tobytes())
    with pytest.raises(ScanError, match=r"ada_Depth_metadata\.csv"):
        nasion.read(path)
    (tmp_path / "ada_Depth_metadata.csv").write_text(metadata)
    assert_allclose(nasion.read(path).points[-1], CORNER)
    assert_allclose(nasion.read(path, intrinsics="40,50,7.5,6").points[-1], CORNER / [2, 2, 1])


def test_azure_kinect_points_project_back_onto_their_pixels():
    k1, k2, k3, k4, k5, k6, p2, p1 = 3.1, 2.3, 0.13, 3.45, 3.35, 0.66, -0.002, 0.001
    lens = {"ModelParameters": [0.51, 0.49, 0.492, 0.493, k1, k2, k3, k4, k5, k6, 0, 0, p2, p1]}
    cameras = [{"Location": "CALIBRATION_CameraLocationPV0"}]
    cameras.append({"Location": "CALIBRATION_CameraLocationD0", "Intrinsics": lens})
    scan = load(png(np.full((288, 320), 700, np.uint16)), "a.png", {"CalibrationInformation": {"Cameras": cameras}})

    x, y = scan.points[:, :2].T / 700
    r2 = x**2 + y**2
    radial = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
    col = (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x**2) + 0.51 / 0.492) * 0.492 * 512 - 96.5
    row = (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y**2) + 0.49 / 0.493) * 0.493 * 512 - 90.5
    assert_allclose([row, col], np.indices((288, 320)).reshape(2, -1), atol=0.03)


@pytest.mark.parametrize(
    ("per_mm", "dtype", "camera"),
    [
        (0.001, np.float32, CAMERA),
        (0.001, np.float16, CAMERA | {"depth_scale": 1000}),
        (1, np.float64, CAMERA),
        (10, np.float32, CAMERA | {"depth_scale": 10000}),
    ],
)
def test_float_depth_may_be_in_metres_millimetres_or_steps(per_mm, dtype, camera):
    depth = np.where(DEPTH, DEPTH * per_mm, np.nan).astype(dtype)
    assert_allclose(load(npy(depth), "a.npy", camera).points[-1], CORNER, rtol=1e-5)


@pytest.mark.parametrize("shape", [(14, 16), (14, 16, 3)])
def test_a_preview_is_refused_with_the_reason(shape):
    with pytest.raises(ScanError, match="preview"):
        load(png(np.full(shape, 99, np.uint8)), "ada_Depth.png")


@pytest.mark.parametrize(
    ("name", "options", "pixel", "step"),
    [
        ("Clean_0001_002_20050913115022_Range.png", {}, 0.32, 0.32),
        ("a.png", {"intrinsics": "ortho:0.5", "depth_unit": 2}, 0.5, 2),
    ],
)
def test_range_images_are_orthographic_with_bright_near(name, options, pixel, step):
    scan = load(png(np.array([[0, 255], [100, 0]], np.uint8)), name, **options)
    assert_allclose(scan.points, [[pixel, 0, 255 * step], [0, -pixel, 100 * step]], rtol=1e-6)
