"""Point clouds and the range grids of the research databases."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from readers.typed import ABS, BNT, SQUARE, XYZ, load, npy, pcd

from nasion import ScanError
from nasion.readers.text import PLAIN, WORD, tokenize


@given(st.lists(st.floats(-1e30, 1e30), min_size=1), st.sampled_from(["", ".3f", "+.25f", "e", ".17E", "g"]))
def test_the_tokenizer_agrees_with_python(numbers, style):
    tokens = [format(number, style) for number in numbers]
    lines, _ = tokenize(" ".join(tokens).encode(), PLAIN)
    assert_allclose(lines.values, [float(token) for token in tokens], rtol=1e-14, atol=1e-280)


def test_the_tokenizer_tells_words_from_missing_numbers():
    lines, _ = tokenize(b"5. .5 -nan(ind) INF 1e999 1e - . 1.2.3 3x 1-2", PLAIN)
    assert_allclose(lines.values, [5, 0.5, *[np.nan] * 3, *[WORD] * 6])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("head", "row", "comma"),
    [
        ("", "{x} {y} {z} 0.0 0.0 1.0 \n", False),
        ("4\n", "  {x}\t\t{y}\t{z} -120 200 150 120\r\n", False),
        ("//X,Y,Z,R,G,B\n4\n", "{x},{y},{z},200,150,120\n", False),
        ("Zoë, 2. Januar; 1 2 3\n\nX;Y;Z\n", "{x};{y};{z}\r\n;;\r\n", True),
        ("# Größe\n", "{x} {y} {z}\r", True),
        ("x\ty\tz\n", "{x}\t{y}\t{z}\n", True),
        ("x,y,z\n", '"{x}","{y}","{z}"\n', True),
        (",name,Z (mm),Y (mm),X (mm)\n", '7,"left, 2 up", "{z}", {y}, {x}\n', False),
        ("x,y,z,red,green,blue\n", ",,,200,150,120\n{x},{y},{z},,,\n", False),
        ("x,y,z,time\n", "{x},{y},{z},2024-01-02 10:00\n", False),
        ("nan nan nan\n", "{x} {y} {z}\n", False),
    ],
)
def test_text_clouds_are_read_however_they_were_saved(head, row, comma, encoding):
    numbers = [[f"{value:.2f}".replace(".", "," if comma else ".") for value in point] for point in SQUARE]
    text = head + "".join(row.format(x=x, y=y, z=z) for x, y, z in numbers)
    assert load(text.encode(encoding), "a.csv").points.tolist() == SQUARE


@pytest.mark.parametrize(
    "row",
    ['1.5,-20,"1,408.25"', '"1,5",-20,"1.408,25"', "1,5;-20;1.408,25", "1,5;-20;1 408,25", "1.5\t-20\t1,408.25"],
)
def test_thousands_may_be_grouped(row):
    assert load(f"{row}\n".encode() * 2, "a.csv", units="mm").points.tolist() == [[1.5, -20, 1408.25]] * 2


def test_whole_numbers_may_be_grouped_and_a_minus_sign_may_be_unicodes():
    text = "\N{MINUS SIGN}1 500;1.234.567;2,5\n" * 2
    assert load(text.encode(), "a.csv", units="mm").points.tolist() == [[-1500, 1234567, 2.5]] * 2


def test_the_points_of_rs_convert_follow_their_pixels():
    text = b"i,j,x (meters),y (meters),depth (meters)\n" + b"".join(b"7,8,%g,%g,%g\n\n" % tuple(p) for p in SQUARE)
    assert load(text, "a.csv").points.tolist() == SQUARE


@pytest.mark.parametrize("name", ["a.xyzn", "a.xyzrgb"])
def test_open3ds_clouds_carry_normals_or_colours(name):
    assert load(XYZ.replace(b"\n", b" 0.5 0.5 0.7\n"), name).points.tolist() == SQUARE


@pytest.mark.parametrize("share", [0.03, 0.8])
@pytest.mark.parametrize(("per_mm", "filler"), [(0.001, 65.535), (0.001, -100), (1, 65535), (1, 0)])
def test_invalid_depths_do_not_change_the_inferred_unit(share, per_mm, filler):
    rng = np.random.default_rng(0)
    points = rng.uniform([-100, -100, 500], [100, 100, 600], (20_000, 3)) * per_mm
    is_invalid = rng.random(len(points)) < share
    points[is_invalid] = points[is_invalid] / points[is_invalid, 2:] * filler
    assert load(npy(points), "a.npy").scale == 1 / per_mm


def test_a_comma_that_could_be_either_mark_is_refused():
    with pytest.raises(ScanError, match="line 4 has"):
        load(b"1.5;2.5;998\n" * 3 + b"1.5;2.5;1,002\n", "a.csv")


@pytest.mark.parametrize("line", ["1.5 oops 3.5 9", "2.5 3.5 9", "1.2.3 2.5 3.5 9"])
def test_a_broken_line_of_a_text_cloud_is_named(line):
    with pytest.raises(ScanError, match=r"a\.xyz: line 5 has"):
        load(("x y z i\n" + "1.5 2.5 3.5 9\n" * 3 + line).encode(), "a.xyz")


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_an_organised_pcd_keeps_its_grid_and_viewpoint(encoding):
    scan = load(pcd(encoding, viewpoint="1 2 3"), "a.pcd", units="cm")
    assert_allclose(scan.points, np.array(SQUARE[1:]) * 10)
    assert scan.grid.tolist() == [[-1, 0], [1, 2]]
    assert scan.sensor.tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (ABS, "a.abs"),
        (gzip.compress(ABS), "a.ABS.gz"),
        (gzip.compress(ABS[:70]) + gzip.compress(ABS[70:].rstrip()), "two-members.abs.gz"),
        (ABS.replace(b"000 ", b"\r\n").replace(b"-999999.000", b"0"), "converted.abs"),
    ],
)
@pytest.mark.parametrize("block_bytes", [50, 53, 1 << 18])
def test_abs_keeps_the_flagged_pixels(content, name, block_bytes, monkeypatch):
    monkeypatch.setattr("nasion.readers.abs._BLOCK_BYTES", block_bytes)
    scan = load(content, name)
    assert_allclose(scan.points, [[1, 8.6, -1500.2], [1.6, 8.6, -1500.1], [1, 8, -1499.9], [1.6, 8, -1499.8]])
    assert scan.grid.tolist() == [[-1, 0, 1], [-1, 2, 3]]
    assert scan.sensor.tolist() == [0, 0, 0]


def test_abs_drops_a_flagged_pixel_that_holds_the_filler():
    assert len(load(ABS.replace(b"0 1 1 0", b"1 1 1 1"), "a.abs").points) == 4


def test_bnt_is_stored_bottom_row_first():
    scan = load(BNT, "a.bnt")
    assert scan.points.tolist() == [[0, 1, 7], [1, 1, 8], [1, 0, 5], [2, 0, 6]]
    assert scan.grid.tolist() == [[0, 1, -1], [-1, 2, 3]]


def test_bnt_whose_size_disagrees_with_its_header_is_a_cloud():
    scan = load(b"\x09" + BNT[1:], "a.bnt")
    assert (len(scan.points), scan.grid) == (4, None)


def test_npy_clouds_may_carry_colours_or_be_transposed():
    points = np.random.default_rng(0).uniform(0, 200, (20, 3)).astype(np.float32)
    for array in (
        points,
        np.c_[points, points],
        points.T,
        points.reshape(4, 5, 3),
        np.c_[points, points].reshape(4, 5, 6),
        points[None].astype(">f8"),
    ):
        assert_allclose(load(npy(array), "a.npy").points, points)
