"""Meshes are read as their formats describe them, with the oddities of real exporters."""

import gzip
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose
from readers.typed import (
    FACE_SET,
    FAN,
    GLTF_BUFFER,
    MESHES,
    OFF,
    PLY,
    SQUARE,
    USD_MESH,
    VRML,
    VTK,
    XYZ,
    binary_ply,
    gltf,
    load,
    three_mf,
    usdz,
)

import nasion

# SQUARE doubled, turned a quarter about z and moved 7 along x.
PLACED = np.array(SQUARE)[:, [1, 0, 2]] * [-2, 2, 2] + [7, 0, 0]


def assert_square(scan, points=SQUARE, triangles=FAN):
    assert_allclose(scan.points, points, atol=1e-3)
    assert scan.triangles.tolist() == triangles


@pytest.mark.parametrize("name", MESHES)
def test_every_format_gives_the_same_square(name):
    assert_square(load(MESHES[name], name))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["a.obj", "text.ply", "text.stl", "a.wrl", "a.off", "text.vtk", "text.vtp", "a.gltf"])
def test_a_file_saved_on_windows_reads_the_same(name, encoding):
    assert_square(load(MESHES[name].decode().replace("\n", "\r\n").rstrip().encode(encoding), name))


def test_obj_takes_every_kind_of_corner_and_continued_lines():
    obj = rb"""mtllib absent.mtl
    # from C:\scans\
    v 0 0 5 0.9 0.8 0.7
    v 100 0 \
      4
    vt 0.5 0.5
    vn 0 0 1
    v 100 100 3 # cheek
    f -3/1 -2//1 -1/1/1
    g second
    v 0 100 2,5
    f 1// 3// -1//
    l 1 2
    """
    assert_square(load(obj, "a.obj"))


def test_lines_are_whole_across_the_blocks_of_a_large_file(monkeypatch):
    monkeypatch.setattr("nasion.readers.text.BLOCK_BYTES", 3)
    assert_square(load(b"v 0 0 5\nv 100 \\\n0 \\\n4\nv 100 100 3\nv 0 100 2.5\nf -4 -3 -2 -1\n", "a.obj"))
    assert_square(load(PLY, "a.ply"))
    assert_square(load(VRML.replace(b",", b",\n"), "a.wrl"))


def test_ply_skips_other_elements_properties_and_bare_header_lines():
    ply = (
        PLY.replace(b"element vertex", b"Made by a scanner\nelement camera 1\nproperty float f\nelement vertex")
        .replace(b"element face 1\n", b"element face 1\nproperty int id\nproperty list uchar float uv\n")
        .replace(b"end_header\n", b"element edge 5\nproperty int a\nend_header\n35\n")
        .replace(b"4 0 1 2 3", b"8 2 0.5 0.5 4 0 1 2 3")
    )
    assert_square(load(ply, "a.ply"))


@pytest.mark.parametrize("order", "<>")
def test_binary_ply_may_mix_triangles_and_quads(order):
    scan = load(binary_ply(order, [(3, 2, 1), (0, 1, 2, 3), (1, 2)]), "a.ply")
    assert_square(scan, triangles=[[3, 2, 1], *FAN])


@pytest.mark.parametrize(
    "body",
    [
        b"0 0\n5 100 0\n4 100 100 3 0\n100\n2.5 4 0\n1 2 3",
        XYZ.replace(b"\n", b" ") + b"4 0 1 2 3",
        XYZ.replace(b"\n", b" 9 9 9\n") + b"4 0 1 2 3 255",
    ],
    ids=["broken anywhere", "one line", "undeclared colours"],
)
def test_ply_values_may_run_on_across_lines(body):
    assert_square(load(PLY[: PLY.index(XYZ)] + body, "a.ply"))


@pytest.mark.parametrize("order", ["", "<", ">"])
def test_ply_vertices_may_hold_lists(order):
    encoding = {"": "ascii", "<": "binary_little_endian", ">": "binary_big_endian"}[order]
    header = f"ply\nformat {encoding} 1.0\nelement vertex 4\nproperty short x\nproperty list uchar int views\n"
    content = f"{header}property float y\nproperty double z\nend_header\n".encode()
    for n, (x, y, z) in enumerate(SQUARE):
        values = x - 50, n, *range(n), y, z
        content += struct.pack(f"{order}hB{n}ifd", *values) if order else " ".join(map(str, (*values, "\n"))).encode()
    assert_allclose(load(content, "a.ply").points, np.subtract(SQUARE, [50, 0, 0]))


@pytest.mark.parametrize("header", [b"COFF\n\n4 1 0", b"OFF4 1 0", b"# by a scanner\nNOFF 4 1", b"4 1 4"])
def test_off_has_several_headers_and_may_add_colours(header):
    body = OFF[OFF.index(XYZ) :].replace(b"\n", b" 0.5 0.5 1\n")
    assert_square(load(header + b"\n" + body, "a.off"))


def test_vtk_strips_grids_and_bare_points():
    strip = VTK.replace(b"POLYGONS 1 5\n4 0 1 2 3", b"LINES 1 3\n2 0 1\nTRIANGLE_STRIPS 1 5\n4 1 2 0 3")
    assert_square(load(strip + b"POINT_DATA 4\nSCALARS s int\n1 2 3 4", "a.vtk"), triangles=[[1, 2, 0], [3, 0, 2]])
    grid = VTK.replace(b"POLYDATA", b"UNSTRUCTURED_GRID").replace(b"POLYGONS 1 5", b"CELLS 2 8\n2 0 1")
    assert_square(load(grid + b"CELL_TYPES 2\n3\n9\n", "a.vtk"))
    with pytest.raises(nasion.ScanError, match="a volume"):
        load(grid + b"CELL_TYPES 2\n3\n10\n", "a.vtk")
    assert load(VTK[: VTK.index(b"POLYGONS")], "a.vtk").triangles is None


def test_3mf_places_its_components_and_keeps_a_unit_that_is_not_metric():
    doubled = '<object id="2"><components><component objectid="1" transform="2 0 0 0 2 0 0 0 2 0 0 0"/></components>'
    turned = '<item objectid="2" transform="0 1 0 -1 0 0 0 0 1 7 0 0"/>'
    assert_square(load(three_mf("inch", doubled + "</object>", turned), "a.3mf"), PLACED * 25.4)


def test_usdz_places_what_is_visible_from_any_layer_of_the_package():
    scene = """def Mesh "Head" (references = @./head.usda@</Face>) {
        double3 xformOp:translate = (7, 0, 0)
        float xformOp:rotateZ = 90
        float3 xformOp:scale = (2, 2, 2)
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateZ", "xformOp:scale"]
    }
    """ + USD_MESH.replace("{", '{\ntoken visibility = "invisible"')
    assert_square(load(usdz(scene, metres=0.0254, head=USD_MESH), "a.usdz"), PLACED * 25.4)


def test_usdz_as_openusd_packs_it(tmp_path):
    from pxr import Sdf, UsdUtils

    layer = Sdf.Layer.CreateAnonymous()
    layer.ImportFromString(f"#usda 1.0\n{USD_MESH}\n")
    layer.Export(str(tmp_path / "a.usdc"))
    UsdUtils.CreateNewARKitUsdzPackage(str(tmp_path / "a.usdc"), str(tmp_path / "a.usdz"))
    assert_square(nasion.read(tmp_path / "a.usdz"))


def test_a_realsense_export_has_its_sensor_at_the_origin():
    assert load(PLY, "a.ply").sensor is None
    exported = PLY.replace(b"element vertex", b"comment pointcloud saved from Realsense Viewer\nelement vertex")
    assert load(exported, "a.ply").sensor.tolist() == [0, 0, 0]


def test_vrml_2_tells_coordinates_from_texture_coordinates():
    vrml = b"""#VRML V2.0 utf8
    Transform { children [ Shape {
      appearance Appearance { texture ImageTexture { url "odd ] } # name.bmp" } }
      geometry IndexedFaceSet
      { ccw FALSE
        texCoord TextureCoordinate { point [ 0.1 0.1, 0.2 0.1, 0.1 0.2 ] }
        texCoordIndex [ 2, 1, 0, -1 ]
        coordIndex [ # the last is [open]
          0, 1, 2, -1, 0 2 3]
        coord Coordinate { point [0 0 5, 1e2 0 4, # [2]
          100 100 3, 0 100 2.5, ] }
    } } ] }"""
    assert_square(load(vrml, "a.wrl"))
    assert_square(load(gzip.compress(vrml), "a.wrl"))


def test_vrml_2_draws_what_is_used_and_chosen_where_it_is_placed():
    vrml = b"""#VRML V2.0 utf8
    PROTO Unused [ field SFFloat size 1 ] { Shape { geometry %s } }
    Switch { choice [ DEF Face Shape { geometry %s } ] }
    Transform { translation 50 50 50 }
    Transform {
      children Transform { scale 2 2 2 children Switch { whichChoice 1 choice [ Group {} USE Face ] } }
      rotation 0 0 2 1.5707963 translation 7 0 0
    }""" % (FACE_SET, FACE_SET)
    assert_square(load(vrml, "a.wrl"), PLACED)


def test_vrml_1_carries_coordinates_and_transforms_to_later_nodes_of_a_separator():
    vrml = b"""#VRML V1.0 ascii
    Separator {
      Separator { Translation { translation 50 50 50 } }
      ShapeHints { vertexOrdering COUNTERCLOCKWISE }
      MatrixTransform { matrix 0 1 0 0  -1 0 0 0  0 0 1 0  7 0 0 1 }
      Group { Scale { scaleFactor 2 2 2 } }
      Coordinate3 { point [ 0 0 5, 100 0 4, 100 100 3, 0 100 2.5 ] }
      IndexedFaceSet { coordIndex [ 0, 1, 2, 3, -1 ] }
      IndexedFaceSet { coordIndex [ 3, 2, 1, -1 ] }
    }"""
    assert_square(load(vrml, "a.wrl"), PLACED, [*FAN, [3, 2, 1]])


def test_gltf_nodes_place_their_meshes():
    matrix = [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 1]
    parent = {"children": [1], "translation": [7, 0, 0], "rotation": [0, 0, 0.5**0.5, 0.5**0.5]}
    assert_square(load(gltf(nodes=[parent, {"mesh": 0, "matrix": matrix}]), "a.gltf"), PLACED)


def test_gltf_strips_and_points():
    assert_square(load(gltf(mode=5), "a.gltf"), triangles=[[0, 1, 2], [1, 2, 3]])
    assert load(gltf(mode=0), "a.gltf").triangles is None


def test_gltf_reads_a_buffer_beside_it(tmp_path):
    (tmp_path / "my face.bin").write_bytes(GLTF_BUFFER)
    (tmp_path / "a.gltf").write_bytes(gltf("my%20face.bin"))
    assert_square(nasion.read(tmp_path / "a.gltf"))
