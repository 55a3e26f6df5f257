"""Preparation, on the bundled simulated scans and on things planted in them."""

import csv

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

import nasion
from nasion.demo import SAMPLES
from nasion.face import NOSE_COL, NOSE_ROW, SHAPE, pixel_positions
from nasion.geometry.rigid import move
from nasion.preparation import measured_surface
from nasion.preparation.pipeline import run_stages
from nasion.simulation import Take, capture, population


def sample(name):
    return nasion.read(SAMPLES / f"{name}.png")


@pytest.fixture(scope="module")
def face():
    return nasion.prepare(sample("ada/neutral"))


@pytest.fixture(scope="module")
def frontal(face):
    """Ada's points in her face's frame."""
    return move(sample("ada/neutral").points, face.scan_to_face)


def gap_mm(face, other):
    return np.nanmedian(np.abs(face.measured_depth - other.measured_depth))


def disc(x, y, radius):
    return np.hypot(pixel_positions()[0] - x, pixel_positions()[1] - y) < radius


def test_nose_tips_are_where_the_simulator_put_them():
    for row in csv.DictReader((SAMPLES / "manifest.csv").read_text().splitlines()):
        truth = [float(row[f"nose_{axis}"]) for axis in "xyz"]
        assert np.linalg.norm(nasion.prepare(SAMPLES / row["path"]).nose_tip_mm - truth) < 4


def test_face_is_nose_centred_upright_and_whole(face):
    assert face.depth.shape == SHAPE
    assert np.isfinite(face.depth).all()
    assert face.depth[NOSE_ROW, NOSE_COL] == 0
    eyes = np.array(
        [face.landmarks[f"eye_{name}"] for name in ("outer_left", "inner_left", "inner_right", "outer_right")]
    )
    np.testing.assert_allclose(eyes[:, :2], [[-45, 30], [-18, 28], [18, 28], [45, 30]], atol=9)
    assert face.quality.score > 0.8
    assert face.quality.advice == ()


def test_face_survives_bytes(face):
    again = nasion.Face.from_bytes(face.to_bytes())
    assert again.quality == face.quality
    assert again.to_bytes() == face.to_bytes()


@pytest.mark.parametrize("mm_per_unit", [1, 10, 1000])
def test_pose_order_and_unit_do_not_matter(face, frontal, mm_per_unit):
    rng = np.random.default_rng(mm_per_unit)
    turn, shift = Rotation.random(random_state=mm_per_unit), rng.normal(0, 500, 3)
    other = nasion.prepare((turn.apply(rng.permutation(frontal)) + shift) / mm_per_unit)
    assert other.scale == mm_per_unit
    assert np.linalg.norm(other.nose_tip_mm - shift) < 1.5
    assert gap_mm(face, other) < 0.4


def test_a_thousand_points_are_enough(frontal):
    on_face = frontal[np.linalg.norm(frontal, axis=1) < 100]
    sparse = nasion.prepare(np.random.default_rng(0).permutation(on_face)[:1000])
    assert np.linalg.norm(sparse.nose_tip_mm) < 3
    assert nasion.compare(sparse, frontal).match


def test_spikes_are_removed_and_a_hole_is_filled_but_remembered(face, frontal):
    points = frontal[np.hypot(frontal[:, 0] - 35, frontal[:, 1] + 5) > 10].copy()
    points[::50, 2] += np.random.default_rng(0).choice([-30, -6, 6, 30], len(points[::50]))
    spoiled = nasion.prepare(points)
    assert not spoiled.measured[disc(35, -5, 7)].any()
    assert np.abs(spoiled.depth - face.depth)[disc(35, -5, 7)].max() < 1.5
    assert np.abs(spoiled.depth - face.depth)[disc(-35, -5, 12)].max() < 1.2


def test_a_patch_on_the_skin_is_left_out(frontal):
    points = frontal.copy()
    points[:, 2] += 6 * (np.hypot(points[:, 0] - 35, points[:, 1] + 5) < 14)
    stages = run_stages(points)
    assert stages.image.covered[disc(35, -5, 10)].all()
    assert not stages.face.measured[disc(35, -5, 10)].any()


def test_what_shows_between_two_locks_of_hair_is_left_out(frontal):
    points = frontal.copy()
    x, y, _ = points.T
    points[:, 2] += 6 * ((np.abs(x) > 7) & (np.abs(x) < 25) & (y > 50))
    stages = run_stages(points)
    assert stages.image.covered[disc(0, 68, 5)].all()
    assert stages.face.measured[disc(0, 20, 15)].mean() > 0.95


def test_the_inside_of_the_nostrils_does_not_hide_a_sneering_face(facekit):
    for person in population(100, seed=555)[20::22]:
        truth = capture(facekit, person, Take(person.seed, "disgust", strength=1.0, sensor=None))
        stages = run_stages(truth.scan)
        assert stages.located.face.confidence > 1.5
        assert np.linalg.norm(stages.face.nose_tip_mm - truth.nose_tip) < 3


def test_raised_brows_are_measured_and_an_open_mouth_is_not(facekit):
    (person,) = population(1, seed=555)
    face = nasion.prepare(capture(facekit, person, Take(1, "surprise", strength=1.0)).scan)
    assert face.measured[disc(-32, 42, 12) | disc(32, 42, 12)].mean() > 0.9
    assert face.measured[disc(0, -48, 5)].mean() < 0.2


def test_a_hidden_forehead_is_named(frontal):
    points = frontal.copy()
    points[:, 2] += 20 * (points[:, 1] > 45)
    assert nasion.prepare(points).quality.advice[0].startswith("forehead")


def test_a_turn_is_measured_from_the_sensor(frontal):
    sensor = 1000 * np.array([-np.sin(np.radians(65)), 0, np.cos(np.radians(65))])
    quality = nasion.prepare(nasion.Scan(frontal[frontal[:, 0] < 12], sensor=sensor)).quality
    assert quality.yaw_deg == pytest.approx(65, abs=3)
    assert quality.advice[0] == f"turned {quality.yaw_deg:.0f}°, face the sensor"
    assert "right side of the face not measured" in quality.advice


def test_too_little_of_a_face_is_located_but_refused(frontal):
    middle = frontal[(np.abs(frontal[:, 0]) < 24) & (np.abs(frontal[:, 1] - 10) < 35)]
    scan = nasion.Scan(middle, units="mm")
    assert np.linalg.norm(run_stages(scan).face.nose_tip_mm) < 4
    with pytest.raises(nasion.NoFaceError, match="of the face was measured"):
        nasion.prepare(scan)


def test_nearest_of_two_faces_is_taken_unless_the_other_is_pointed_at():
    near, far = sample("ada/neutral"), sample("ben/neutral")
    far_shift = np.array([400, 0, 500])
    both, far_nose = np.vstack([far.points + far_shift, near.points]), nasion.prepare(far).nose_tip_mm + far_shift
    face = nasion.prepare(both)
    assert face.n_faces == 2
    assert np.linalg.norm(face.nose_tip_mm - nasion.prepare(near).nose_tip_mm) < 2
    pointed_at = nasion.prepare(nasion.Scan(both, nose=far_nose + 8))
    assert pointed_at.n_faces == 1
    assert np.linalg.norm(pointed_at.nose_tip_mm - far_nose) < 2


@pytest.mark.parametrize("size", [1 / 25.4, 0.6, 1.4, 3])
def test_face_of_the_wrong_size_is_refused_with_its_scale(frontal, size):
    with pytest.raises(nasion.ScanError, match=r"scale is unknown.*--scale"):
        nasion.prepare(frontal * size)
    assert nasion.prepare(nasion.Scan(frontal * size, scale=1 / size)).quality.coverage > 0.8


def things_that_are_not_faces():
    rng = np.random.default_rng(0)
    x, y = np.meshgrid(*2 * [np.arange(-120.0, 120, 2)])
    egg = Rotation.random(20_000, random_state=0).apply([0, 0, 1]) * [75, 110, 95]
    yield from ([[0, 0, 0]], np.ones((500, 3)), np.linspace([0, 0, 0], [300, 0, 0], 500), rng.normal(0, 60, (9000, 3)))
    yield from (egg, np.dstack([x, y, 0 * x]), [[0, 0, 0], [1e11, 0, 0], [0, -1e11, 1e11]])
    for width in (4, 7, 10):
        hills = gaussian_filter(rng.normal(size=x.shape), width)
        yield np.dstack([x, y, 2 * width * hills / hills.std() - x * x / 300])


@pytest.mark.parametrize("points", list(things_that_are_not_faces()))
def test_other_shapes_are_not_faces(points):
    with pytest.raises(nasion.NoFaceError, match="no face found"):
        nasion.prepare(np.array(points))


def test_stored_surface_gives_the_face_again(face):
    assert gap_mm(nasion.prepare(measured_surface(sample("ada/neutral"), face)), face) < 0.3


def test_burst_of_noisy_frames_fuses_into_a_cleaner_face(face, frontal):
    rng = np.random.default_rng(0)
    turns = Rotation.from_rotvec(rng.normal(0, 0.1, (6, 3)))
    frames = [
        turn.apply(frontal[n::2] + rng.normal(0, [0, 0, 1.5], frontal[n::2].shape)) for n, turn in enumerate(turns)
    ]

    def roughness(other):
        return np.std(np.diff(gaussian_filter(other.depth - face.depth, 1.5))[disc(0, 60, 15)[:, 1:]])

    assert roughness(nasion.prepare(nasion.fuse(*frames))) < 0.7 * roughness(nasion.prepare(frames[0]))


def test_burst_of_two_people_is_refused():
    with pytest.raises(nasion.ScanError, match="differs from the rest"):
        nasion.fuse(sample("ada/neutral"), sample("ada/neutral"), sample("ben/neutral"))
