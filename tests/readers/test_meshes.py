"""Meshes are read as their formats describe them, with the oddities of real exporters."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose
from readers.typed import FACE_SET, FAN, GLTF_BUFFER, MESHES, PLY, SQUARE, VRML, binary_ply, gltf, load

import nasion

# SQUARE doubled, turned a quarter about z and moved 7 along x.
PLACED = np.array(SQUARE)[:, [1, 0, 2]] * [-2, 2, 2] + [7, 0, 0]


def assert_square(scan, points=SQUARE, triangles=FAN):
    assert_allclose(scan.points, points, atol=1e-3)
    assert scan.triangles.tolist() == triangles


@pytest.mark.parametrize("name", MESHES)
def test_every_format_gives_the_same_square(name):
    assert_square(load(MESHES[name], name))


@pytest.mark.parametrize("name", ["a.obj", "text.ply", "text.stl", "a.wrl"])
def test_a_file_saved_on_windows_reads_the_same(name):
    assert_square(load(b"\xef\xbb\xbf" + MESHES[name].replace(b"\n", b"\r\n").rstrip(), name))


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
    monkeypatch.setattr("nasion.readers.vrml.BLOCK_BYTES", 3)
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
