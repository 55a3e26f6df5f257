"""Units, scans among their companion files, and agreement with other programs on public files."""

import json

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from readers.typed import ABS, CAMERA, DEPTH, GLTF_BUFFER, OBJ, SQUARE, XYZ, gltf, load, npy, png

import nasion
from nasion.readers import ReadOptions, ScanFile, as_scan, companions, is_scan

GREY, COLOUR = png(np.ones((4, 4), np.uint8)), png(np.ones((4, 4, 3), np.uint8))


@pytest.mark.parametrize("mm_per_unit", [1, 10, 1000])
def test_the_unit_is_inferred(mm_per_unit):
    assert_allclose(load(npy(np.array(SQUARE) / mm_per_unit), "a.npy").points, SQUARE, rtol=1e-6)


def test_the_users_unit_overrides_the_formats():
    assert load(ABS, "a.abs").scale == 1
    assert load(ABS, "a.abs", units="cm").scale == 10
    assert load(ABS, "a.abs", scale=0.5, nose=(2, 4, 6)).nose.tolist() == [1, 2, 3]


def test_paths_files_arrays_and_scans_are_all_scans(tmp_path):
    path = tmp_path / "a.obj"
    path.write_bytes(OBJ)
    for given in (path, str(path), ScanFile(path), np.array(SQUARE), nasion.read(path)):
        assert as_scan(given).points.tolist() == SQUARE


FOLDER = {
    "empty.ply": (b"", True),
    "damaged.ABS.GZ": (b"\x1f\x8b", True),
    "damaged.png": (b"\x89PNG", True),
    "depth.png": (png(DEPTH), True),
    "Clean_0001_002_20050913115022_Range.png": (GREY, True),
    "ada_Depth.raw": (b"00", True),
    "cloud.txt": (XYZ * 300, True),
    "cloud.csv": (b"id,x,y,z\n" + b"1,2.5,3.5,4.5\n" * 5000, True),
    "ada_Depth.png": (COLOUR, False),
    "mask.png": (GREY, False),
    "ada_Color.raw": (b"000", False),
    "ada_Depth_metadata.csv": (b"Type,Depth\nFx,20.0\n", False),
    "manifest.csv": (b"path,subject,nose_x,nose_y,nose_z,note\n" + b"a.ply,007,1.5,2.5,3.5,\n" * 5000, False),
    "landmarks.txt": (XYZ * 17, False),
    "readme.txt": (b"These are 3 scans.\n" * 900, False),
    "._face.obj": (OBJ, False),
    "face.mtl": (b"newmtl skin", False),
    "intrinsic.json": (b"{}", False),
}


@pytest.mark.parametrize("name", FOLDER)
def test_scans_are_told_from_their_companions(tmp_path, name):
    content, expected = FOLDER[name]
    (tmp_path / name).write_bytes(content)
    assert is_scan(tmp_path / name) == expected


def test_a_grey_image_is_a_scan_once_its_pixel_size_is_given(tmp_path):
    (tmp_path / "a.png").write_bytes(GREY)
    assert is_scan(tmp_path / "a.png", ReadOptions(intrinsics="ortho:0.5"))


def test_companions_are_the_files_that_change_the_result(tmp_path):
    files = {"a.png": png(DEPTH), "a.obj": OBJ, "a.gltf": gltf("a.bin"), "a.bin": GLTF_BUFFER, "bad.gltf": b"{"}
    for name, content in (files | {"intrinsic.json": json.dumps(CAMERA).encode()}).items():
        (tmp_path / name).write_bytes(content)
    assert companions(tmp_path / "a.png") == [tmp_path / "intrinsic.json"]
    assert companions(tmp_path / "a.png", ReadOptions(intrinsics="20,25,7.5,6")) == []
    assert companions(tmp_path / "a.gltf") == [tmp_path / "a.bin"]
    assert companions(tmp_path / "a.obj") == companions(tmp_path / "bad.gltf") == []


def test_public_files_have_the_bounds_that_other_programs_find(shared):
    # From Open3D 0.20 for PCD and from VTK 9.7 for VRML, which trimesh does not read.
    recorded = {
        "bun0.pcd": [[-0.093938, 0.03742, -0.055026], [0.059562, 0.1845, 0.057803]],
        "bunny.pcd": [[-0.093938, 0.03742, -0.055026], [0.059562, 0.1845, 0.057803]],
        "milk.pcd": [[-0.140083, -0.26378, 0.714], [0.013807, -0.011729, 0.891]],
        "Wuson.wrl": [[-0.459976, -1.622242, -1.515251], [0.459976, 1.622242, 0.000566]],
    }
    paths = sorted((shared / "not-faces").glob("*.*"))
    assert recorded.keys() < {path.name for path in paths}
    for path in paths:
        points = nasion.read(path, scale=1).points
        bounds = recorded.get(path.name) or trimesh.load(path, skip_materials=True).bounds
        assert_allclose([points.min(axis=0), points.max(axis=0)], bounds, rtol=1e-6, atol=1e-5, err_msg=path.name)
