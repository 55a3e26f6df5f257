"""Faults planted in the bundled scans: preparation measures them, allows for them, or refuses and names them."""

import numpy as np
import pytest

import nasion
from nasion.demo import SAMPLES
from nasion.face import pixel_positions
from nasion.geometry.filters import local_mean
from nasion.geometry.rigid import move
from nasion.preparation.pipeline import run_stages
from nasion.simulation.fields import image_field


def frame(name="ada/neutral", change=lambda depth: depth, *, focal=1.0, shift_px=0.0):
    image = nasion.read(SAMPLES / f"{name}.png").depth
    depth, camera = np.where(image.steps > 0, image.steps * np.float32(image.step_mm), np.nan), image.camera
    intrinsics = focal * camera.fx, focal * camera.fy, camera.cx + shift_px, camera.cy
    return nasion.Scan.from_depth(change(depth), intrinsics, depth_unit=1)


def smoothed(sigma_mm):
    return lambda depth: np.where(np.isfinite(depth), local_mean(depth, np.isfinite(depth), sigma_mm), np.nan)


def advised(face, word):
    return any(word in line for line in face.quality.advice)


@pytest.fixture(scope="module")
def face():
    return nasion.prepare(frame())


@pytest.fixture(scope="module")
def frontal(face):
    return move(frame().points, face.scan_to_face)


def test_a_sound_scan_shows_no_fault_and_is_moved_rigidly(face):
    quality, turn = face.quality, face.scan_to_face[:3, :3]
    assert quality.ripple_mm < 0.5 and quality.blur_mm < 2 and abs(quality.size - 1) < 0.08 and quality.stretch < 1.12
    np.testing.assert_allclose(turn @ turn.T, np.eye(3), atol=1e-6)


def test_ripple_is_measured_although_it_adds_little_grain():
    # The measure is made for ripple about this wide. Narrower ripple reads higher, and wider ripple lower.
    quality = nasion.prepare(
        frame(change=lambda z: z + 1.3 * image_field(np.random.default_rng(0), z.shape, 8))
    ).quality
    assert quality.ripple_mm == pytest.approx(1.3, rel=0.25)
    assert quality.noise_mm < 0.3
    assert quality.advice[0].startswith("rippled")


def test_blur_is_measured():
    face = nasion.prepare(frame(change=smoothed(4)))
    assert face.quality.blur_mm == pytest.approx(4, abs=0.7)
    assert advised(face, "blurred")


@pytest.mark.parametrize("size", [0.78, 1.22])
def test_a_wrong_size_is_undone_and_still_matches_its_owner(face, size):
    other = nasion.prepare(frame(change=lambda depth: size * depth))
    assert other.quality.size / face.quality.size == pytest.approx(size, abs=0.04)
    assert advised(other, "adult's size")
    assert np.linalg.norm(other.nose_tip_mm - size * face.nose_tip_mm) < 2.5
    assert nasion.compare(face, other)


@pytest.mark.parametrize("focal", [0.78, 1.28])
def test_a_wrong_focal_length_is_undone_and_still_matches_its_owner(face, focal):
    other = nasion.prepare(frame(focal=focal))
    assert other.quality.stretch == pytest.approx(1.28, abs=0.08)
    assert advised(other, "intrinsics")
    assert nasion.compare(face, other)


@pytest.mark.parametrize("size", [0.55, 1.5])
def test_stating_the_unit_does_not_excuse_a_face_of_the_wrong_size(frontal, size):
    with pytest.raises(nasion.ScanError, match=r"scale is wrong.*times life size"):
        nasion.prepare(nasion.Scan(frontal * size, units="mm"))


@pytest.mark.parametrize("size", [1.3, 1.4, 1.5, 1.6, 1.7])
def test_a_bare_face_that_is_too_large_is_never_found_in_the_wrong_place(size):
    for name in ("ada", "ben", "cleo", "dev"):
        face = nasion.prepare(SAMPLES / name / "neutral.png")
        with pytest.raises(nasion.ScanError, match="scale is unknown"):
            nasion.prepare(face.points[face.measured] * size)


def test_a_far_off_principal_point_is_doubted_and_blamed_for_a_distortion():
    assert advised(nasion.prepare(frame(shift_px=70)), "principal point")
    with pytest.raises(nasion.ScanError, match="principal point is far"):
        nasion.prepare(frame(shift_px=500))


def test_a_mask_is_refused_as_such(frontal):
    x, y, z = frontal.T
    cup = np.where((y < 8) & (np.abs(x) < 45), np.maximum(z, 2 - x**2 / 55 - (y + 10) ** 2 / 250), z)
    with pytest.raises(nasion.NoFaceError, match="as under a mask"):
        nasion.prepare(nasion.Scan(np.column_stack([x, y, cup]), units="mm", nose=(0, 0, 0)))


@pytest.mark.parametrize(("x", "y", "height_mm", "width_mm"), [(38, -5, 6, 12), (-35, -15, 6, 9), (35, -20, -5, 12)])
def test_a_swollen_or_hollow_cheek_is_skin(face, frontal, x, y, height_mm, width_mm):
    points = frontal.copy()
    points[:, 2] += height_mm * np.exp(-0.5 * np.sum((points[:, :2] - [x, y]) ** 2, axis=1) / width_mm**2)
    stages = run_stages(points)
    assert not stages.image.covered[np.hypot(pixel_positions()[0] - x, pixel_positions()[1] - y) < 15].any()
    assert nasion.compare(face, stages.face)


@pytest.mark.parametrize("method", ["regions", "lei", "lin", "icp"])
@pytest.mark.parametrize(
    "fault",
    [{"change": smoothed(5)}, {"focal": 0.78}, {"change": lambda depth: 0.8 * depth}],
    ids=["smoothing", "focal length", "size"],
)
def test_a_shared_fault_makes_no_two_people_match(method, fault):
    model = nasion.Model.shipped(method)
    templates = np.stack([model.encode(frame(f"{name}/neutral", **fault)) for name in ("ada", "ben", "cleo", "dev")])
    assert model.method.compare(templates, templates)[~np.eye(4, dtype=bool)].max() < model.calibration.threshold()
