"""Scans, archives, calibrations, model files and the pool."""

import io
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import norm
from threadpoolctl import threadpool_info

import nasion
from nasion.errors import ModelError
from nasion.model.calibration import Calibration
from nasion.runtime import archive, parallel

BUST_MM = np.random.default_rng(0).uniform(-200, 200, (500, 3))


@pytest.mark.parametrize("mm_per_unit", [1, 10, 1000])
def test_unit_is_inferred_despite_a_stray_point(mm_per_unit):
    scan = nasion.Scan(np.vstack([BUST_MM, [1e6, 0, 0]]) / mm_per_unit)
    assert (scan.scale, scan.scale_known) == (mm_per_unit, False)
    np.testing.assert_allclose(scan.points[:-1], BUST_MM, atol=1e-3)


def test_missing_points_take_their_triangles_and_pixels_with_them():
    grid = np.array([[[np.nan, 0, 0], [1, 0, 0]], [[0, 1, 0], [1, 1, 0]]])
    scan = nasion.Scan(grid, [[0, 1, 2], [1, 2, 3]], units="cm")
    assert scan.points.tolist() == [[10, 0, 0], [0, 10, 0], [10, 10, 0]]
    assert scan.triangles.tolist() == [[0, 1, 2]]
    assert scan.grid.tolist() == [[-1, 0], [1, 2]]


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        (np.zeros((4, 2)), {}, "shape"),
        ("face", {}, "not an array of numbers"),
        (np.full((4, 3), np.nan), {}, "no measured point"),
        (BUST_MM, {"triangles": [[0, 1, 500]]}, "not there"),
        (BUST_MM, {"units": "feet"}, "unknown"),
        (BUST_MM, {"scale": -1}, "scale is -1"),
        (BUST_MM, {"units": "m", "scale": 2}, "both"),
        (BUST_MM, {"nose": [1, 2]}, "three numbers"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(points, options, cause):
    with pytest.raises(nasion.ScanError, match=cause):
        nasion.Scan(points, **options)


def test_archives_neither_write_nor_read_a_pickle():
    objects = np.array([{"a": 1}])
    with pytest.raises(ValueError, match="pickle"):
        archive.pack({}, {"objects": objects})
    pickled = io.BytesIO()
    np.savez(pickled, objects=objects)
    with pytest.raises(ValueError, match="pickle"):
        archive.unpack(pickled.getvalue())


def test_thresholds_are_right_where_measured_and_strict_beyond():
    rng = np.random.default_rng(0)
    calibration = Calibration.fit(rng.normal(-1, 1, 200_000), rng.normal(0, 1, 200_000), margin=2)
    assert norm.sf(calibration.threshold(0.01)) == pytest.approx(0.005, rel=0.1)
    assert norm.sf(calibration.threshold(1e-8)) < 1e-8
    assert calibration.search_threshold(1) == calibration.threshold()
    assert calibration.search_threshold(1000) == calibration.threshold(1e-5)


def test_tied_scores_do_not_reach_their_threshold():
    assert Calibration.fit(np.ones(10_000, np.float32)).threshold(0.01) > 1


def test_model_file_is_private_and_a_damaged_or_newer_one_is_refused(tmp_path):
    path = tmp_path / "model.npz"
    nasion.Model.shipped("icp").save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    header, arrays = archive.unpack(path.read_bytes())
    for content, cause in [
        (path.read_bytes()[:-40], "damaged"),
        (archive.pack(header | {"format": 99}, arrays), "newer"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ModelError, match=f"model.npz.*{cause}"):
            nasion.Model.load(path)


def test_pool_keeps_order_and_returns_a_bad_scans_error_in_its_place():
    def halve(number):
        if number == 7:
            raise nasion.NoFaceError("no face found", "Scan again.", "seven")
        return number / 2

    results = list(parallel.each(halve, range(50)))
    assert str(results.pop(7)) == "seven: no face found. Scan again."
    assert results == [number / 2 for number in range(50) if number != 7]


def test_overlapping_threads_leave_the_users_blas_as_it_was():
    def hold():
        with parallel.one_blas_thread():
            yield

    before, holders = threadpool_info(), [hold(), hold()]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for thread, holder in list(zip((first, second), holders, strict=True)) * 2:
            thread.submit(next, holder, None).result()
    assert threadpool_info() == before


def test_a_users_own_kernel_compiles_beside_ours_even_if_it_has_no_module():
    code = "import numba, nasion.geometry.linear; print(numba.njit(eval('lambda: 7', {}))())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "7\n"


def test_every_public_name_resolves():
    assert all(getattr(nasion, name).__name__ == name for name in nasion.__all__)
