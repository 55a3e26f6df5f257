"""Lin's method: training, its variants and settings, and the shipped model. No face is a real one."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from methods.bumpy import bumpy_face, bumpy_people, encoded

import nasion
from nasion.errors import ModelError
from nasion.face import NOSE_COL, NOSE_ROW, pixel_positions
from nasion.geometry.filters import sample
from nasion.learning.lda import score_vectors
from nasion.methods.lin import Lin
from nasion.methods.lin.invariants import ORDERS
from nasion.methods.lin.method import AS_PUBLISHED
from nasion.methods.lin.regions import normalised
from nasion.methods.lin.subspace import SIMILARITIES, Subspace
from nasion.model import Model
from nasion.model.calibration import Calibration

SAMPLES = Path(nasion.__file__).parent / "data" / "samples"


@pytest.fixture(scope="module")
def training():
    return bumpy_people(0, 60)


@pytest.fixture(scope="module")
def strangers():
    return bumpy_people(1000, 12)


@pytest.fixture(scope="module")
def lin(training):
    return Lin(n_components=20).train(*training)


def separation(method, faces, labels):
    """The gap between genuine and impostor scores, in standard deviations."""
    templates = encoded(method, faces)
    genuine, impostor = score_vectors([method.compare(templates, templates)], labels)
    return (genuine.mean() - impostor.mean()) / np.sqrt((genuine.var() + impostor.var()) / 2)


def test_lda_beats_the_sum_rule_which_beats_the_single_region(lin, training, strangers):
    single = Lin(regions="single", n_components=20).train(*training)
    assert separation(lin, *strangers) > separation(lin.by_sum_rule(), *strangers) > separation(single, *strangers) > 2


def test_lda_gives_little_weight_to_a_region_that_expressions_change(lin):
    assert abs(lin.weights[lin.regions.index("mouth-and-chin")]) < 0.5 / len(lin.regions)


def test_the_score_is_the_weighted_sum_of_each_regions_own(lin, strangers):
    templates = encoded(lin, strangers[0])
    alone = [
        replace(lin, regions=[name], subspaces=(subspace,)).by_sum_rule()
        for name, subspace in zip(lin.regions, lin.subspaces, strict=True)
    ]
    scores = [one.compare(*[encoded(one, strangers[0][:5])] * 2) for one in alone]
    np.testing.assert_allclose(
        lin.compare(templates[:5], templates[:5]), np.tensordot(lin.weights, scores, 1), atol=1e-5
    )


@pytest.mark.parametrize("held_out", [True, False])
def test_the_weights_come_from_faces_that_did_not_fit_the_pca_unless_asked(held_out, training, monkeypatch):
    fit, project, fitted, seen_before = Subspace.fit, Subspace.project, {}, []

    def noting_fit(features, labels, **settings):
        subspace = fit(features, labels, **settings)
        fitted[subspace] = {row.tobytes() for row in features}
        return subspace

    def noting_project(subspace, features, coverage):
        seen_before.extend(row.tobytes() in fitted[subspace] for row in features)
        return project(subspace, features, coverage)

    monkeypatch.setattr(Subspace, "fit", noting_fit)
    monkeypatch.setattr(Subspace, "project", noting_project)
    Lin(regions="nose,forehead", held_out=held_out).train(*training)
    assert seen_before == [not held_out] * 2 * len(training[0])


@pytest.mark.parametrize(
    "settings",
    [*({"order": order} for order in ORDERS), *({"similarity": name} for name in SIMILARITIES), {"window": 9}],
    ids=str,
)
def test_every_setting_tells_people_apart(settings, training, strangers):
    method = Lin(regions=[[-40, 40, 0, 70]], n_components=20, **settings).train(training[0][:90], training[1][:90])
    assert separation(method, *strangers) > 2


def test_as_published_a_template_depends_on_no_label_and_no_mask(training):
    method, (faces, labels) = Lin(regions="nose", n_components=20, **AS_PUBLISHED), training
    labelled, shuffled = (method.train(faces[:30], own) for own in (labels[:30], np.arange(30) % 10))
    holed = replace(faces[40], measured=pixel_positions()[0] > 0)
    np.testing.assert_array_equal(labelled.encode(faces[40]), shuffled.encode(holed))


def test_a_larger_face_with_its_nose_elsewhere_is_normalised_to_the_same_image():
    face = bumpy_face(0, 0)
    (x, y), nose = pixel_positions(), np.array([3, -2, 5], np.float32)
    depth = 1.1 * sample(face.depth, NOSE_ROW - (y - nose[1]) / 1.1, NOSE_COL + (x - nose[0]) / 1.1) + nose[2]
    other = replace(face, depth=depth, landmarks={name: 1.1 * point + nose for name, point in face.landmarks.items()})
    middle = np.s_[20:-20, 20:-20]
    assert np.abs(normalised(other)[0] - normalised(face)[0])[middle].max() < 0.15  # Resampled twice.
    assert np.abs(normalised(other, scaled=False)[0] - normalised(face)[0])[middle].max() > 1


def test_two_people_who_share_a_hole_and_its_filling_do_not_look_alike(lin, strangers):
    hole, filling = pixel_positions()[1] > 0, bumpy_face(5000, 0).depth
    holed = [replace(face, depth=np.where(hole, filling, face.depth), measured=~hole) for face in strangers[0]]
    whole, cut = (
        score_vectors([lin.compare(t, t)], strangers[1]) for t in (encoded(lin, strangers[0]), encoded(lin, holed))
    )
    assert cut[1].max() < whole[1].max() < whole[0].min()


def test_a_saved_model_gives_the_same_templates_and_scores(lin, strangers):
    model = Model(lin, Calibration((0.1, 0.01), (0.2, 0.3)))
    loaded = Model.from_bytes(model.to_bytes())
    templates = encoded(lin, strangers[0])
    assert loaded.fingerprint == model.fingerprint
    assert np.array_equal(encoded(loaded.method, strangers[0]), templates)
    assert np.array_equal(loaded.method.compare(templates, templates), lin.compare(templates, templates))


def test_a_few_people_give_the_sum_rule_and_finite_scores(strangers, caplog):
    method = Lin().train(*bumpy_people(0, 3, n_takes=2))
    assert method.fusion == "sum"
    assert "sum rule" in caplog.text
    assert np.isfinite(separation(method, *strangers))


def test_settings_may_come_as_the_command_line_gives_them():
    method = Lin.from_state({"regions": "nose, forehead", "order": 20}, {})
    assert (method.regions, method.order) == (["nose", "forehead"], "20")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"regions": "ear"}, "'ear' is not one of nose"),
        ({"regions": []}, "no regions"),
        ({"regions": [-40, 40, -40, 40]}, "neither a name nor"),
        ({"regions": [[-400, 40, 0, 50]]}, "not a rectangle within"),
        ({"regions": [[0, 2, 0, 2]]}, "no room for any window"),
        ({"window": 60}, "window is 60, not from 3 to 48"),
        ({"window": 21.0}, "window is 21.0"),
        ({"block": 0}, "block is 0, not from 1 to 8"),
        ({"order": 12}, "order is '12'"),
        ({"n_components": 300}, "not from 2 to 204"),
        ({"scaled": "no"}, "scaled is 'no'"),
        ({"weights": [1]}, "weights is not one of"),
        ({"size": 5}, "size is not one of regions"),
    ],
)
def test_a_wrong_setting_is_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        Lin.from_state(settings, {})


def test_untrained_it_says_how_to_train():
    with pytest.raises(ModelError, match="nasion train"):
        Lin().encode(bumpy_face(0, 0))


def test_the_shipped_model_is_small_and_needs_no_scikit_learn():
    model = Model.shipped("lin")
    assert len(model.to_bytes()) < 4 << 20
    assert model.encode(SAMPLES / "ada" / "neutral.png").nbytes <= 2048
    code = "import sys, nasion; nasion.compare(*sys.argv[1:], method='lin'); assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, *sorted((SAMPLES / "ada").glob("*.png"))[:2]], check=True)
