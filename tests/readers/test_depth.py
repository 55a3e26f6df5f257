"""Depth and range images become the right points, whichever camera describes them."""

import io
import json

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose
from readers.typed import CAMERA, DEPTH, exr, load, npy, png, tiff

import nasion
from nasion import ScanError
from nasion.readers import ReadOptions, is_scan, read_bytes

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
        (CAMERA | {"depth_scale": 1.0}, {}, 1),
        (CAMERA | {"depth_scale": 0.1}, {}, 0.1),
        (CAMERA, {"intrinsics": (20, 25, 7.5, 6)}, 1),
        (CAMERA, {"intrinsics": np.array([[20, 0, 7.5], [0, 25, 6], [0, 0, 1]])}, 1),
        (CAMERA, {"intrinsics": "20; 25; 7,5; 6"}, 1),
        (CAMERA | {"depth_scale": 10000}, {"depth_unit": 200}, 200),
        ({"fx": 20, "fy": 25, "ppx": 7.5, "ppy": 6, "model": "brown_conrady", "coeffs": [0] * 5}, {}, 1),
        ({"fx": 99, "fy": 99, "cx": 1, "cy": 1}, {"intrinsics": "20, 25, 7.5, 6"}, 1),
    ],
)
def test_intrinsics_and_depth_scales_in_every_convention(camera, options, step):
    scan = load(png(DEPTH), "a.png", camera, **options)
    assert_allclose(scan.points[-1], CORNER * step, rtol=1e-6)
    assert (scan.grid[0, 0], scan.sensor.tolist()) == (-1, [0, 0, 0])


ROS_YAML = """image_width: 16
image_height: 14
camera_name: depth
camera_matrix:
  rows: 3
  cols: 3
  data: [20, 0, 7.5, 0, 25, 6, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0, 0, 0, 0, 0]
"""
INTRINSICS = {
    "ROS calibration": ROS_YAML,
    "rostopic echo": "header: \n  seq: 1\nheight: 14\nwidth: 16\nD: []\nK: [20.0, 0, 7.5, 0, 25, 6, 0, 0, 1]\n---\n",
    "ros2 topic echo": "height: 14\nwidth: 16\nk:\n" + "".join(f"- {n}\n" for n in (20, 0, 7.5, 0, 25, 6, 0, 0, 1)),
    "OpenCV YAML": """%YAML:1.0\n---\ncameraMatrix: !!opencv-matrix\n  dt: d\n  data: [ 2.e+01, 0., 7.5, 0.,
        25., 6., 0., 0., 1. ]""",
    "OpenCV XML": """<?xml version="1.0"?><opencv_storage><camera_matrix type_id="opencv-matrix"><rows>3</rows>
        <data>\n 20. 0. 7.5 0.\n 25. 6. 0. 0. 1.</data></camera_matrix></opencv_storage>""",
    "OpenCV JSON": '{"camera_matrix": {"type_id": "opencv-matrix", "data": [20, 0, 7.5, 0, 25, 6, 0, 0, 1]}}',
    "Open3D parameters": json.dumps(
        {"class_name": "PinholeCameraParameters", "extrinsic": [0] * 16, "intrinsic": CAMERA}
    ),
    "Record3D": '{"w": 48, "h": 42, "K": [60, 0, 0, 0, 75, 0, 23.5, 19, 1], "poses": []}',
    "BOP": json.dumps({n: {"cam_K": [20, 0, 7.5, 0, 25, 6, 0, 0, 1], "depth_scale": 1.0} for n in range(2)}),
    "a C string": json.dumps(CAMERA) + "\0",
    "a matrix with commas": "20.0, 0.0, 7.5\n0.0, 25.0, 6.0\n0.0, 0.0, 1.0",
    "a matrix from a spreadsheet": "Caméra 2\r\n20;0;7,5\r\n0;25;6\r\n;;\r\n0;0;1\r\n",
    "a padded matrix": "# K\n2.0e+01 0 7.5 0\n0 25 6 0\n0 0 1 0\n0 0 0 1\n",
    "a printed matrix": "[[20.   0.   7.5]\n [ 0.  25.   6. ]\n [ 0.   0.   1. ]]",
    "a JSON matrix": json.dumps([[20, 0, 7.5], [0, 25, 6], [0, 0, 1]], indent=2),
    "one line": "20 25 7.5 6\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", INTRINSICS)
def test_intrinsics_as_each_tool_writes_them(form, encoding):
    scan = read_bytes(png(DEPTH), "a.png", intrinsics=INTRINSICS[form].encode(encoding))
    assert_allclose(scan.points[-1], CORNER, rtol=1e-6)


def test_a_calibration_files_lens_distortion_is_undone():
    content = ROS_YAML.replace("[0, 0, 0, 0, 0]", "[0.1, 0, 0, 0, 0]").encode()
    x, y, z = read_bytes(png(DEPTH), "a.png", intrinsics=content).points[-1]
    assert_allclose(np.array([x, y]) * (1 + 0.1 * (x**2 + y**2) / z**2), CORNER[:2], atol=0.5)
    assert x < CORNER[0] - 3


def test_yaml_that_multiplies_itself_or_names_code_is_no_camera():
    doubling = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    for content in (doubling + "K: *a60", doubling + "K: [1]\nmodel: *a60", "K: !!python/name:math.pi ''"):
        with pytest.raises(ScanError, match="the intrinsics file"):
            read_bytes(png(DEPTH), "a.png", intrinsics=content.encode())


def test_a_cropped_image_is_read_if_its_size_is_stated_or_its_intrinsics_typed(caplog):
    cropped = {"fx": 20, "fy": 25, "cx": 15, "cy": 13}
    assert load(png(DEPTH), "a.png", cropped | {"width": 16, "height": 14}).points[-1].tolist() == [0, 0, 500]
    assert read_bytes(png(DEPTH), "a.png", ReadOptions(intrinsics="20,25,15,13")).points[-1].tolist() == [0, 0, 500]
    assert "about 31 x 27 pixels, not 16 x 14" in caplog.text


METRES = np.float32(DEPTH / 1000)
GRID = np.where(DEPTH, [*((np.indices(DEPTH.shape)[::-1].T - [7.5, 6]) * [25, 20]).T, DEPTH], np.nan)


def scientific_tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tif", tiff(DEPTH, compression="tiff_lzw")),
        ("big-endian.tif", tiff(DEPTH.astype(">u2"))),
        ("a.TIFF", tiff(METRES, compression="tiff_adobe_deflate")),
        ("double.tif", scientific_tiff(DEPTH / 1000, compression="zlib")),
        ("points.tif", scientific_tiff(np.dstack(GRID), photometric="rgb")),
        ("planes.tif", scientific_tiff(np.float32(GRID), photometric="rgb", planarconfig="separate")),
        ("record3d.exr", exr(R=METRES, G=0 * METRES, B=0 * METRES)),
        ("grey.exr", exr(R=METRES, G=METRES, B=METRES, A=METRES + 1)),
        ("rendered.exr", exr(R=METRES + 1, G=METRES + 2, Z=np.where(DEPTH, METRES, np.inf))),
        ("half.exr", exr(Y=np.float16(DEPTH))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_depth_as_tiff_and_exr(name, content):
    assert_allclose(load(content, name).points, load(png(DEPTH), "a.png").points, rtol=1e-6)


@pytest.mark.parametrize(
    ("head", "row", "delimiter", "near", "hole"),
    [
        ("", "{}\n", ",", "0.5", "0"),
        ("", "{},\r\n", ",", "500", "0"),
        ("Tiefe, in m\n\n", "{}\r\n", ";", "0,5", ""),
        ("Depth" + "," * 63 + "\n" + "," * 63 + "\n", "{}\n", ",", "0.5", "0"),
        ("", "{}\n", ";", "500", "#N/A"),
        ("# depth\n", "{}\n", " ", "5.000000000000000000e-01", "nan"),
        ("," + ",".join(map(str, range(64))) + "\n", "{1},{0}\n", ",", "0.5", ""),
    ],
    ids=["rs-convert", "millimetres", "spreadsheet", "padded title", "failed formulas", "NumPy", "pandas"],
)
def test_a_table_of_depths_is_an_image_and_not_a_cloud(tmp_path, head, row, delimiter, near, hole):
    depth = np.pad(np.full((30, 40), 500, np.uint16), [(9, 9), (12, 12)])
    text = "".join(row.format(delimiter.join(near if d else hole for d in line), n) for n, line in enumerate(depth))
    (tmp_path / "a.csv").write_text(head + text)
    with pytest.raises(ScanError, match="this is a depth image"):
        nasion.read(tmp_path / "a.csv")
    assert not is_scan(tmp_path / "a.csv")
    (tmp_path / "intrinsics.txt").write_text("60 0 31.5\n0 60 23.5\n0 0 1")
    assert is_scan(tmp_path / "a.csv")
    expected = nasion.Scan.from_depth(depth, (60, 60, 31.5, 23.5))
    assert_allclose(nasion.read(tmp_path / "a.csv").points, expected.points, rtol=1e-6)


@pytest.mark.parametrize("thousand", ["1,002", "1.002"])
def test_whole_depths_with_thousands_marks_are_not_taken_for_fractions(thousand):
    with pytest.raises(ScanError, match="without thousands marks"):
        load(f"{f'997;998;{thousand};0;' * 10}\n".encode() * 40, "a.csv")


def test_a_raw_frame_from_rs_convert_has_the_size_of_a_depth_mode(tmp_path):
    path = tmp_path / "ada_Depth_1604.50000000000000.raw"
    path.write_bytes(np.full((240, 424), 500, "<u2").tobytes())
    scan = nasion.read(path, intrinsics=(212, 212, 211, 119))
    assert scan.grid.shape == (240, 424)
    assert_allclose(scan.points[-1], [500, 500 * 120 / 212, 500], rtol=1e-6)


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
        (CAMERA, {"intrinsics": (20, 25, 7.5)}, "neither four numbers nor a 3 x 3 matrix"),
        ({"K": [20, 0, 7.5, 0, 25, 6, 1, 2, 3]}, {}, "not a camera's"),
        ({"fx": 40, "fy": 50, "cx": 15.5, "cy": 12.5}, {}, "intrinsics file suit an image of about 32 x 26 pixels"),
        ({"w": 32, "h": 14, "K": [20, 0, 0, 0, 25, 0, 7.5, 6, 1]}, {}, "are for 32 x 14"),
        ({"0": CAMERA, "1": CAMERA | {"depth_scale": 2}}, {}, "differ from image to image"),
        (CAMERA | {"D": [0.1] * 4, "distortion_model": "equidistant"}, {}, "fisheye"),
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
