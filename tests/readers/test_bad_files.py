"""A damaged, oversized or misleading file gets a quick ScanError that names it, and nothing else is opened."""

import gzip
import json
import os
import struct
import sys
import tracemalloc
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from readers.typed import (
    ABS,
    BNT,
    CAMERA,
    DEPTH,
    EVERY_FORMAT,
    FACE_SET,
    GLTF_BUFFER,
    OBJ,
    OFF,
    PLY,
    USD_MESH,
    VRML,
    VTK,
    binary_ply,
    binary_stl,
    draco_gltf,
    exr,
    gltf,
    load,
    npy,
    pcd,
    png,
    three_mf,
    tiff,
    usdz,
    vtp,
)

import nasion
from nasion import ScanError
from nasion.readers import ReadOptions, companions, read_bytes

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.TiffImagePlugin")

TROUBLE = [b"-1", b"0", b"4000000000", b"1e999", b"nan", b"\n", b"\xff\xff\xff\x7f", b"\0", b"[", b"}", b"#", b'"']


def png_that_claims(side):
    header = b"IHDR" + struct.pack(">II", side, side) + png(DEPTH)[24:29]
    return png(DEPTH)[:12] + header + struct.pack(">I", zlib.crc32(header)) + png(DEPTH)[33:]


def vrml_that_doubles(n_times):
    groups = b"".join(b"DEF G%d Group { children [ USE G%d USE G%d ] }\n" % (n + 1, n, n) for n in range(n_times))
    return b"#VRML V2.0 utf8\nDEF G0 Shape { geometry %s }\n" % FACE_SET + groups


def archive_that_claims(archive, n_bytes):
    at = archive.index(b"PK\1\2") + 24
    return archive[:at] + struct.pack("<I", n_bytes) + archive[at + 4 :]


def exr_that_claims(side):
    content = exr(Z=np.float32(DEPTH)).replace(struct.pack("<4i", 0, 0, 15, 13), struct.pack("<4i", 0, 0, side, side))
    return content + bytes(8 * side)  # Room for the table of its rows.


TIFF_WIDTH_OF_BILLIONS = struct.pack("<HHII", 256, 4, 1, 2_000_000_000)
DOUBLING_3MF = "".join(
    f'<object id="{n + 1}"><components><component objectid="{n}"/><component objectid="{n}"/></components></object>'
    for n in range(1, 41)
)
DOUBLING_USD = "\n".join(
    f'def "G{n + 1}" {{\ndef "a" (references = </G{n}>) {{}}\ndef "b" (references = </G{n}>) {{}}\n}}'
    for n in range(40)
)


@pytest.mark.parametrize("name", EVERY_FORMAT)
def test_an_empty_file_is_named(name):
    with pytest.raises(ScanError, match=f"{name}: the file is empty"):
        load(b"", name)


@pytest.mark.parametrize("name", sorted(EVERY_FORMAT.keys() - {"a.obj", "a.xyz"}))
def test_a_truncated_file_is_refused_where_the_format_can_tell(name, capfd):
    content = EVERY_FORMAT[name]
    for share in (0.1, 0.5, 0.7):
        with pytest.raises(ScanError, match=name):
            load(content[: int(share * len(content))], name)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("name", EVERY_FORMAT)
@given(data=st.data())
def test_a_mangled_file_gives_a_sound_scan_or_a_scan_error(name, data):
    content = bytearray(EVERY_FORMAT[name])
    edit = st.tuples(st.integers(0, len(content)), st.integers(0, 4), st.sampled_from(TROUBLE) | st.binary(max_size=4))
    for at, n_replaced, new in data.draw(st.lists(edit, min_size=1, max_size=3)):
        content[at : at + n_replaced] = new
    with suppress(ScanError):
        scan = load(bytes(content), name)
        assert len(scan.points)
        assert scan.triangles is None or 0 <= scan.triangles.min() <= scan.triangles.max() < len(scan.points)


BAD_FILES = {
    "billions.ply": (PLY.replace(b"vertex 4", b"vertex 4000000000"), "limit of 20,000,000 points"),
    "millions.ply": (binary_ply().replace(b"vertex 4", b"vertex 19000000"), "cut short"),
    "billions.pcd": (pcd("binary").replace(b"POINTS 4", b"POINTS 4000000000"), "limit"),
    "millions.stl": (binary_stl()[:80] + struct.pack("<I", 100_000_000), "limit"),
    "billions.abs": (ABS.replace(b"2 rows", b"2000000000 rows"), "limit"),
    "billions.bnt": (BNT[:19] + struct.pack("<I", 4_000_000_000), "limit"),
    "billions.png": (png_that_claims(60_000), "limit"),
    "billions.npy": (npy(np.zeros((4, 3))).replace(b"(4, 3), }" + b" " * 9, b"(4000000000, 3), }"), "limit"),
    "nested.wrl": (b"#VRML V2.0 utf8\n" + b"Group { children " * 5000, "levels"),
    "circular.wrl": (b"#VRML V2.0 utf8\nDEF A Group { children USE A }", "levels"),
    "circular.gltf": (gltf(nodes=[{"mesh": 0, "children": [0]}]), "levels"),
    "inline.wrl": (VRML + b'Inline { url "other.wrl" }', "refers to another file"),
    "meshopt.gltf": (gltf(extensionsRequired=["EXT_meshopt_compression"]), "meshopt"),
    "draco.gltf": (draco_gltf().replace(b"base64,RFJB", b"base64,AAAA"), "Draco mesh is damaged"),
    "billions.gltf": (draco_gltf().replace(b'"count": 4', b'"count": 4000000000'), "limit"),
    "billions.off": (OFF.replace(b"4 1 0", b"4000000000 1 0"), "limit"),
    "binary.off": (b"OFF BINARY\n\0\0\0\4", "binary OFF"),
    "billions.vtk": (VTK.replace(b"POINTS 4", b"POINTS 4000000000"), "limit"),
    "corners.vtk": (VTK.replace(b"4 0 1 2 3", b"400000000 0 1 2 3"), "cut short"),
    "voxels.vtk": (VTK.replace(b"POLYDATA", b"STRUCTURED_POINTS"), "a volume"),
    "billions.vtp": (vtp().replace(b'Points="4"', b'Points="4000000000"'), "limit"),
    "inflating.vtp": (vtp("raw", packed=True).replace(struct.pack("<I", 32768), b"\xff" * 4), "limit"),
    "lz4.vtp": (vtp("raw", packed=True).replace(b"ZLib", b"LZ4"), "packed by vtkLZ4"),
    "inflating.3mf": (archive_that_claims(three_mf(), 4_000_000_000), "limit of 536,870,912 bytes"),
    "multiplying.3mf": (three_mf(objects=DOUBLING_3MF, build='<item objectid="41"/>'), "limit of 27 components"),
    "inflating.usdz": (archive_that_claims(usdz(), 4_000_000_000), "limit of 536,870,912 bytes"),
    "multiplying.usdz": (usdz(DOUBLING_USD), "limit of 27 references"),
    "outside.usdz": (usdz('def "A" (references = @../other.usda@) {}'), "refers to another file"),
    "clips.usdz": (usdz('def "A" (clips = {dictionary a = {asset[] assetPaths = [@b.usd@]}}) {}'), "another file"),
    "corners.usdz": (usdz(USD_MESH.replace("[4]", "[400000000]")), "do not match its corners"),
    "billions.tif": (tiff(DEPTH).replace(struct.pack("<HHII", 256, 4, 1, 16), TIFF_WIDTH_OF_BILLIONS), "limit"),
    "pages.tif": (tiff(DEPTH, save_all=True, append_images=[Image.fromarray(DEPTH)]), "several images"),
    "millions.exr": (exr_that_claims(6000), "limit"),
    "header.exr": (exr(Z=np.float32(DEPTH)).replace(b"Ratio", b"Rati\xff"), "not valid OpenEXR"),
    "colour.exr": (exr(R=np.float32(DEPTH), G=np.float32(2 * DEPTH)), "unclear which is the depth"),
    "ragged.csv": (b"500," * 40 + b"\n" + b"500," * 40 + b"\n" + b"500," * 35, "line 3 does not have 41 numbers"),
    "shifted.ply": (PLY.replace(b"0 0 5\n", b"0 0\n5 5 ") + b"7", "too few numbers"),
    "nan.xyz": (b"nan nan nan\n" * 9, "no measured point"),
    "nan.npy": (npy(np.full((9, 3), np.nan)), "no measured point"),
    "zero.png": (png(0 * DEPTH), "no measured point"),
    "pickle.npy": (npy(np.array([{}])), "object values"),
    "prose.xyz": (b"Notes on 3 scans\n", "no line begins with three numbers"),
    "index.obj": (OBJ + b"f 0 1 2\n", "point that is not there"),
    "index.wrl": (VRML.replace(b"3, -1", b"4, -1"), "point that is not there"),
    "word.obj": (OBJ + b"v 1 two 3\n", "line 6 has something else"),
    "short.ply": (PLY.replace(b"4 0 1 2 3", b"4 0 1"), "line 14 has too few numbers"),
    "scan.fbx": (b"Kaydara", "no known format"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_the_cause_is_given(name):
    content, cause = BAD_FILES[name]
    with pytest.raises(ScanError, match=f"{name}: .*{cause}"):
        load(content, name)


def test_a_scene_that_multiplies_itself_is_refused():
    with pytest.raises(ScanError, match="20,000 nodes"):
        load(vrml_that_doubles(40), "a.wrl")
    nodes = [{"children": [n + 1, n + 1]} for n in range(40)] + [{"mesh": 0}]
    with pytest.raises(ScanError, match="20,000 nodes"):
        load(gltf(nodes=nodes), "a.gltf")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(ABS)[:-20], "cut short"),
        (gzip.compress(ABS)[:-8] + bytes(8), "not valid gzip"),
        (gzip.compress(ABS)[:10] + b"\xff" * 50, "not valid gzip"),
        (gzip.compress(b""), "does not begin with"),
        (ABS + b"1" * 2000, "characters in a number"),
    ],
    ids=["cut", "checksum", "garbage", "empty", "endless number"],
)
def test_a_damaged_abs_file_is_told_from_a_whole_one(content, cause):
    with pytest.raises(ScanError, match=cause):
        load(content, "a.abs.gz")


def test_a_gzip_bomb_is_not_unpacked_past_the_limit(monkeypatch):
    monkeypatch.setattr("nasion.readers.gzipped.MAX_UNPACKED_BYTES", 1 << 20)
    bomb = gzip.compress(ABS + b" " * (20 << 20))
    load(ABS, "a.abs")
    tracemalloc.start()
    with pytest.raises(ScanError, match="unpacks to more than 1 MiB"):
        load(bomb, "a.abs.gz")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5 << 20


@pytest.mark.parametrize(
    "uri", ["../outside.bin", "..%2Foutside.bin", "link.bin", "{}/outside.bin", "file://{}/outside.bin"]
)
def test_gltf_opens_nothing_outside_its_folder(tmp_path, uri):
    path = tmp_path / "scan" / "a.gltf"
    path.parent.mkdir()
    path.write_bytes(gltf(uri.format(tmp_path)))
    (tmp_path / "outside.bin").write_bytes(GLTF_BUFFER)
    (path.parent / "link.bin").symlink_to(tmp_path / "outside.bin")
    assert companions(path) == []
    with pytest.raises(ScanError, match="not a file in its own folder"):
        nasion.read(path)


def test_an_upload_opens_no_file_whatever_it_names(tmp_path):
    (tmp_path / "a.bin").write_bytes(GLTF_BUFFER)
    (tmp_path / "intrinsic.json").write_text(json.dumps(CAMERA))
    with pytest.raises(ScanError, match="not a file in its own folder"):
        read_bytes(gltf("a.bin"), str(tmp_path / "a.gltf"))
    for options in (ReadOptions(), ReadOptions(intrinsics=tmp_path / "intrinsic.json")):
        with pytest.raises(ScanError, match="intrinsic"):
            read_bytes(png(DEPTH), str(tmp_path / "a.png"), options)


def test_a_huge_file_given_as_intrinsics_is_refused_unread(tmp_path):
    (tmp_path / "a.png").write_bytes(png(DEPTH))
    with (tmp_path / "video.json").open("wb") as file:
        file.truncate(2_000_000_000)
    load(png(DEPTH), "a.png")
    tracemalloc.start()
    with pytest.raises(ScanError, match=r"video\.json is too large to be a camera's intrinsics"):
        nasion.read(tmp_path / "a.png", intrinsics=tmp_path / "video.json")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 << 20
    (tmp_path / "video.json").rename(tmp_path / "metadata.json")
    (tmp_path / "cloud.npy").write_bytes(EVERY_FORMAT["a.npy"])
    assert len(nasion.read(tmp_path / "cloud.npy").points) == 4


@pytest.mark.parametrize(("name", "module"), [("a.exr", "OpenEXR"), ("draco.gltf", "DracoPy"), ("a.3mf", "lxml")])
def test_a_missing_library_is_named_with_its_extra(monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ScanError, match=f"{name}: reading this needs {module}.*`formats` extra"):
        load(EVERY_FORMAT[name], name)


def test_running_out_of_memory_names_the_file(monkeypatch):
    monkeypatch.setattr("nasion.readers.obj.parse", lambda source: np.empty(1 << 58))
    with pytest.raises(ScanError, match=r"a\.obj: there is not enough memory"):
        load(OBJ, "a.obj")


def test_what_is_not_a_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.ply")
    for path, cause in [
        (tmp_path / "pipe.ply", "not a file"),
        (tmp_path, "not a file"),
        ("absent.ply", "no such file"),
    ]:
        with pytest.raises(ScanError, match=cause):
            nasion.read(path)
