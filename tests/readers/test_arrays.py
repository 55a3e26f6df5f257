"""`Scan.from_depth` gives the pinhole model's points for any SDK's array, and a mirror image can be undone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from readers.typed import ABS, load, png

import nasion
from nasion import Scan, ScanError
from nasion.demo import SAMPLES

LENS = (60.0, 62.0, 31.0, 24.5)
DEPTH = np.random.default_rng(0).integers(-100, 900, (48, 64)).clip(0).astype(np.uint16)


def reference(depth):
    rows, cols = np.indices(depth.shape)
    z = np.where(depth > 0, depth, np.nan)
    return Scan(np.dstack([(cols - 31) / 60 * z, (rows - 24.5) / 62 * z, z]), units="mm")


@pytest.mark.parametrize(
    ("depth", "options"),
    [
        (DEPTH, {}),
        (np.where(DEPTH, DEPTH, 65535).astype(">u2")[..., None], {}),
        (np.asfortranarray(np.where(DEPTH, DEPTH.astype(int), -1)), {}),
        (DEPTH.tolist(), {}),
        (10 * DEPTH, {"depth_unit": 0.1}),
        (np.where(DEPTH, DEPTH / 1000, np.nan), {}),
        (np.where(DEPTH, DEPTH / 1000, np.inf).astype(np.float32), {"depth_unit": 1000}),
        (DEPTH / 10, {"units": "cm"}),
    ],
)
def test_depths_of_any_type_and_unit_give_the_same_scan(depth, options):
    scan = Scan.from_depth(depth, intrinsics=LENS, **options)
    assert_allclose(scan.points, reference(DEPTH).points, rtol=1e-5)
    assert_array_equal(scan.grid, reference(DEPTH).grid)
    assert (scan.points.dtype, scan.sensor.tolist(), scan.triangles) == (np.float32, [0, 0, 0], None)


def test_the_matrix_may_be_by_rows_or_by_columns():
    matrix = np.array([[60, 0, 31], [0, 62, 24.5], [0, 0, 1]])
    for given in (matrix, matrix.T, matrix.ravel().tolist()):
        assert_allclose(Scan.from_depth(DEPTH, given).points, reference(DEPTH).points, rtol=1e-5)


def test_the_sdk_may_reuse_its_buffer_and_may_see_nothing():
    buffer = DEPTH.copy()
    scan = Scan.from_depth(buffer, LENS)
    buffer[:] = 0
    assert len(scan.points) == np.count_nonzero(DEPTH)
    for nothing in (buffer, np.full(DEPTH.shape, np.nan)):
        assert Scan.from_depth(nothing, LENS).points.shape == (0, 3)


def test_another_scale_applies_to_the_image_too():
    scan = Scan.from_depth(DEPTH, LENS).at_scale(10)
    assert_allclose([scan.points, scan.depth.unproject()[0]], [10 * reference(DEPTH).points] * 2, rtol=1e-5)


@pytest.mark.parametrize(
    ("depth", "options", "cause"),
    [
        (DEPTH.astype(np.uint8), {}, "uint8 values"),
        (np.dstack([DEPTH] * 3), {}, "shape"),
        (DEPTH.ravel(), {}, "shape"),
        ([[1, 2], [3]], {}, "not an array"),
        (np.broadcast_to(DEPTH[:1, :1], (5000, 5000)), {}, "more than 20,000,000 pixels"),
        (DEPTH, {"intrinsics": (0.5, 0.5, 0.5, 0.5)}, "not in pixels"),
        (DEPTH, {"intrinsics": "camera.json"}, "not numbers"),
        (DEPTH, {"depth_unit": -1}, "the depth unit is -1"),
        (DEPTH, {"distortion": [0.1] * 14}, "more than eight terms"),
    ],
)
def test_what_is_no_depth_image_is_refused_with_the_cause(depth, options, cause):
    with pytest.raises(ScanError, match=cause):
        Scan.from_depth(depth, **{"intrinsics": LENS} | options)


@pytest.mark.parametrize(
    "read",
    [
        lambda **options: Scan.from_depth(DEPTH, LENS, distortion=(0.1, 0, 0.01, 0.02), **options),
        lambda **options: load(png(DEPTH), "a.png", intrinsics=LENS, camera={"K": LENS}, **options),
        lambda **options: load(ABS, "a.abs", **options),
    ],
)
def test_mirroring_negates_x_and_flips_the_grid(read):
    plain, mirrored = read(nose=(1, 2, 3)), read(nose=(1, 2, 3), mirrored=True)
    flipped = mirrored.grid[:, ::-1]
    assert_array_equal(flipped >= 0, plain.grid >= 0)
    assert_allclose(mirrored.points[flipped[flipped >= 0]], plain.points * [-1, 1, 1], atol=1e-3)
    assert mirrored.nose.tolist() == [-1, 2, 3]


def test_a_mirror_image_scores_like_the_original_once_the_user_says_so(run_nasion, tmp_path):
    reference, probe = SAMPLES / "ada/neutral.png", SAMPLES / "ada/happy.png"
    image = nasion.read(probe).depth.mirror()
    Image.fromarray(image.steps).save(tmp_path / "a.png")
    lens = image.camera.fx, image.camera.fy, image.camera.cx, image.camera.cy
    how = {"intrinsics": lens, "depth_unit": image.step_mm}
    original = nasion.compare(reference, probe).score
    assert nasion.compare(reference, nasion.read(tmp_path / "a.png", **how)).score < original - 1
    undone = nasion.compare(reference, nasion.read(tmp_path / "a.png", **how, mirrored=True))
    assert undone.score == pytest.approx(original, abs=0.01)

    nasion.Gallery(tmp_path / "people.db").enrol("ada", reference)
    typed = "--intrinsics", ",".join(map(str, lens)), "--depth-unit", image.step_mm, "--mirrored"
    result = run_nasion("verify", tmp_path / "people.db", "ada", tmp_path / "a.png", *typed)
    assert f"score {original:.2f}" in result.stdout
