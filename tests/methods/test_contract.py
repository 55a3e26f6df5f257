"""What every shipped method must do, whichever it is."""

from dataclasses import replace

import numpy as np
import pytest

import nasion
from nasion import methods, parallel
from nasion.demo import SAMPLES
from nasion.errors import ModelError

PEOPLE = ["ada", "ben", "cleo", "dev", "eli", "fay"]


@pytest.fixture(scope="module")
def faces():
    return [nasion.prepare(SAMPLES / name / f"{take}.png") for take in ("neutral", "happy") for name in PEOPLE]


@pytest.fixture(scope="module", params=[*methods.NAMES, "regions+lin+lei", "outside"])
def model(request):
    if request.param == "outside":
        return request.getfixturevalue("outside_model")
    return nasion.Model.shipped(request.param)


@pytest.fixture(scope="module")
def templates(model, faces):
    return np.stack([model.encode(face) for face in faces])


def test_templates_are_small_and_do_not_depend_on_threads(model, faces, templates):
    assert templates[0].nbytes <= 2048
    np.testing.assert_array_equal(list(parallel.each(model.encode, faces)), templates)


def test_a_batch_gives_the_templates_of_its_faces(model, faces, templates):
    np.testing.assert_allclose(model.method.encode_batch(faces[:3]), templates[:3], rtol=1e-3, atol=1e-4)


def test_each_scan_matches_itself_and_no_other_person(model, templates):
    scores = model.method.compare(templates[:6], templates)
    assert (scores.shape, scores.dtype) == ((12, 6), np.float32)
    matches = scores >= model.calibration.threshold()
    assert matches[:6].diagonal().all()
    assert not matches[~np.tile(np.eye(6, dtype=bool), (2, 1))].any()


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


def test_two_people_who_share_a_hole_do_not_match(model, faces):
    holed = [replace(face, measured=face.measured & (np.indices(face.measured.shape)[0] > 70)) for face in faces[:6]]
    templates = np.stack([model.encode(face) for face in holed])
    scores = model.method.compare(templates, templates)
    assert scores[~np.eye(6, dtype=bool)].max() < model.calibration.threshold()


def test_a_saved_model_gives_the_same_templates_and_thresholds(model, faces, templates, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = nasion.Model.load(
        tmp_path / "model.npz", None if methods.is_built_in(model.method.name) else type(model.method)
    )
    assert (loaded.fingerprint, loaded.calibration) == (model.fingerprint, model.calibration)
    np.testing.assert_array_equal(loaded.encode(faces[0]), templates[0])


def test_a_face_from_another_preparation_is_refused(model, faces):
    with pytest.raises(ModelError, match="trained with the default preparation"):
        model.encode(replace(faces[0], preparation="paper"))


@pytest.mark.parametrize("name", [*methods.NAMES, "regions+lin+lei"])
def test_a_model_ships_for_the_papers_preparation_too(name):
    scans = SAMPLES / "ada" / "neutral.png", SAMPLES / "ben" / "neutral.png"
    paper = nasion.Model.shipped(name, "paper")
    assert nasion.compare(scans[0], scans[0], model=paper).match
    assert not nasion.compare(*scans, model=paper).match
