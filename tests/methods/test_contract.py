"""What every shipped method must do, whichever it is."""

from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import nasion
from nasion import methods
from nasion.demo import SAMPLES
from nasion.errors import ModelError
from nasion.face import pixel_positions
from nasion.geometry.rigid import move
from nasion.methods.batches import templates_of
from nasion.runtime import parallel

PEOPLE = ["ada", "ben", "cleo", "dev", "eli", "fay"]
SAME = np.eye(6, dtype=bool)


@pytest.fixture(scope="module")
def faces():
    return [nasion.prepare(SAMPLES / name / f"{take}.png") for take in ("neutral", "happy") for name in PEOPLE]


@pytest.fixture(scope="module")
def rescans():
    """Each neutral face as a second scan would show it: with other noise, and with other points missing."""
    rng, scans = np.random.default_rng(0), []
    for scan in (nasion.read(SAMPLES / name / "neutral.png") for name in PEOPLE):
        noise = np.where(rng.random(scan.depth.steps.shape) < 0.03, np.nan, rng.normal(0, 0.2, scan.depth.steps.shape))
        depth = np.where(scan.grid >= 0, scan.depth.steps * scan.depth.step_mm + noise, np.nan)
        scans.append(nasion.Scan.from_depth(depth, scan.depth.camera, depth_unit=1))
    return scans


@pytest.fixture(scope="module")
def rescanned_faces(rescans):
    return [nasion.prepare(scan) for scan in rescans]


@pytest.fixture(scope="module")
def holed_faces(rescans, faces):
    """Scans that all lack the same side of the forehead, so that preparation fills it in."""
    holed = []
    for scan, face in zip(rescans, faces, strict=False):
        x, y, _ = move(scan.points, face.scan_to_face).T
        holed.append(nasion.prepare(nasion.Scan(scan.points[(x < 5) | (y < 25)], units="mm")))
    return holed


@pytest.fixture(scope="module", params=[*methods.NAMES, "regions+lin+lei", "outside"])
def model(request):
    if request.param == "outside":
        return request.getfixturevalue("outside_model")
    return nasion.Model.shipped(request.param)


@pytest.fixture(scope="module")
def templates(model, faces):
    return encoded(model, faces)


def test_templates_are_small_and_do_not_depend_on_threads(model, faces, templates):
    assert templates[0].nbytes <= 2048
    with threadpool_limits(2):
        np.testing.assert_array_equal(list(parallel.each(model.encode, faces)), templates)
        np.testing.assert_array_equal(model.encode(faces[0]), templates[0])


def test_a_batch_gives_the_templates_of_its_faces(model, faces, templates):
    np.testing.assert_allclose(templates_of(model.method, faces[:3]), templates[:3], rtol=1e-3, atol=1e-4)


def encoded(model, faces):
    return np.stack([model.encode(face) for face in faces])


def test_a_second_scan_matches_its_owner_and_no_other_person(model, templates, rescanned_faces):
    scores = model.method.compare(templates[:6], encoded(model, rescanned_faces))
    assert scores.dtype == np.float32
    np.testing.assert_array_equal(scores >= model.calibration.threshold(), SAME)


def test_a_smile_is_most_like_its_owner_and_matches_no_other_person(model, templates):
    scores = model.method.compare(templates[:6], templates)
    assert scores.shape == (12, 6)
    assert scores[6:].argmax(axis=1).tolist() == list(range(6))
    assert scores[6:][~SAME].max() < model.calibration.threshold()


def test_a_score_does_not_depend_on_its_batch(model, templates):
    alone = model.method.compare(templates[2:3], templates[7:8])
    assert alone.item() == pytest.approx(model.method.compare(templates, templates)[7, 2], rel=1e-3, abs=1e-3)


def test_an_index_scores_its_subjects_in_the_order_of_their_labels(model, templates):
    labels = np.array([3, 0, 5, 1, 4, 2])
    index = model.method.index(templates, np.tile(labels, 2))
    scores = model.method.score(index, templates[:6])
    assert scores.argmax(axis=1).tolist() == labels.tolist()
    some = model.method.score(index, templates[:6], np.array([1, 4]))
    np.testing.assert_allclose(some, scores[:, [1, 4]], rtol=1e-3, atol=1e-3)


def test_two_people_whose_scans_share_a_hole_do_not_match(model, templates, holed_faces):
    holed = encoded(model, holed_faces)
    assert model.method.compare(holed, holed)[~SAME].max() < model.calibration.threshold()
    assert model.method.compare(templates[:6], holed).argmax(axis=1).tolist() == list(range(6))


def test_what_fills_a_hole_is_not_taken_for_the_person(model, faces):
    """Everybody's forehead and eyes are missing, and are filled with the same stranger's."""
    hole, filling = pixel_positions()[1] > 12, nasion.prepare(SAMPLES / "stranger" / "neutral.png").depth
    filled = [
        replace(one, depth=np.where(hole, filling, one.depth), measured=one.measured & ~hole) for one in faces[:6]
    ]
    assert model.method.compare(*[encoded(model, filled)] * 2)[~SAME].max() < model.calibration.threshold()


def test_a_saved_model_gives_the_same_templates_and_thresholds(model, faces, templates, tmp_path, pytestconfig):
    model.save(tmp_path / "model.npz")
    named = pytestconfig.getoption("--method") or type(model.method)
    loaded = nasion.Model.load(tmp_path / "model.npz", None if methods.is_built_in(model.method.name) else named)
    assert (loaded.fingerprint, loaded.calibration) == (model.fingerprint, model.calibration)
    np.testing.assert_array_equal(loaded.encode(faces[0]), templates[0])


def test_a_face_from_another_preparation_is_refused(model, faces):
    with pytest.raises(ModelError, match="trained with the default preparation"):
        model.encode(replace(faces[0], preparation="paper"))


@pytest.mark.parametrize("name", [*methods.NAMES, "regions+lin+lei"])
def test_a_model_ships_for_the_papers_preparation_too(name, rescans):
    paper = nasion.Model.shipped(name, "paper")
    ada = paper.prepare(SAMPLES / "ada" / "neutral.png")
    assert [nasion.compare(ada, scan, model=paper).match for scan in rescans[:2]] == [True, False]
