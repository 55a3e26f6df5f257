"""Lei's features, the paper's closed-set recognition, and the open-set scores. All faces are simulated."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from methods.lei_reference import count, triangle_features
from sklearn.svm import SVC

import nasion
from nasion.errors import ModelError
from nasion.face import pixel_positions
from nasion.geometry.rigid import head_rotation
from nasion.learning.scaling import Scaling
from nasion.learning.search import grid_search
from nasion.methods.lei import Lei, OpenSetLei
from nasion.methods.lei.closed_set import likelihood_weights, min_max
from nasion.methods.lei.features import FIXED_RANGES, MAX_RADIUS_MM, histograms
from nasion.methods.lei.open_set import Background
from nasion.methods.lei.regions import REGIONS, own_surface, region_mask, seed_points
from nasion.methods.lei.settings import AS_PUBLISHED, CLASSIFIERS, FUSIONS
from nasion.model import Model
from nasion.model.calibration import Calibration

SAMPLES = Path(nasion.__file__).parent / "data" / "samples"
PEOPLE = ("ada", "ben", "cleo", "dev", "eli", "fay")
EVERY_VARIANT = pytest.mark.parametrize(
    "settings",
    [{"classifier": kind, "fusion": fusion, "n_bins": 30} for kind in CLASSIFIERS for fusion in FUSIONS],
    ids=str,
)


@pytest.fixture(scope="module")
def faces():
    """Six people with a neutral, a surprised and a disgusted face, and then a happy one of each."""
    takes = ("neutral", "surprise", "disgust", "happy")
    return [nasion.prepare(SAMPLES / name / f"{take}.png") for take in takes for name in PEOPLE]


LABELS = np.arange(18) % 6


def encoded(method, faces):
    return np.stack([method.encode(face) for face in faces])


def templates_of(background, histograms):
    """What `OpenSetLei` makes of faces that have no penalty."""
    return np.pad(background.scaling(histograms), [(0, 0), (0, 1)])


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize("fixed", [True, False])
def test_histograms_agree_with_float64_numpy_but_for_values_on_an_edge(faces, region, fixed):
    seeds = seed_points(faces[0].depth, region)
    features = triangle_features(seeds.astype(np.float64))
    ranges = np.array(FIXED_RANGES[region]) if fixed else np.c_[features.min(axis=1), features.max(axis=1)]
    ranges[1, 1] = min(ranges[1, 1], MAX_RADIUS_MM)
    ours = histograms(seeds, 180, ranges if fixed else None)
    assert (ours.sum(axis=1) == len(seeds) * (len(seeds) - 1) // 2).all()
    # Below each edge lie as many values as in the reference, give or take those within a fiftieth of a bin of it.
    margin = np.diff(ranges) / 180 / 50
    fewest, most = (count(features + shift, 180, ranges).cumsum(axis=1) for shift in (margin, -margin))
    assert ((fewest <= ours.cumsum(axis=1)) & (ours.cumsum(axis=1) <= most)).all()


def test_a_known_triangle_lands_in_its_bins():
    counts = histograms(np.array([[30.5, 0, 0], [0, 0, 40.3]]), 200, np.array([[-0.5, 199.5]] * 4))
    assert counts.argmax(axis=1).tolist() == [90, 25, 51, 37]


@pytest.mark.parametrize("ranges", [np.array(FIXED_RANGES["R"]), None])
def test_corners_in_a_line_or_on_each_other_are_counted(ranges):
    counts = histograms(np.array([[1.0, 1, 1], [2, 2, 2], [-3, -3, -3], [2, 2, 2], [0, 0, 0]]), 20, ranges)
    assert (counts.sum(axis=1) == 10).all()
    assert counts[1, -1] >= 1


def test_only_feature_n_depends_on_the_pose(faces):
    seeds, ranges = seed_points(faces[0].depth, "R"), np.array(FIXED_RANGES["R"])
    moved = np.abs(histograms(seeds, 60, ranges) - histograms(seeds @ head_rotation(20, 10, 5).T, 60, ranges))
    assert moved[:3].sum() < 50 < 5000 < moved[3].sum()


def test_the_regions_do_not_overlap_and_lie_inside_the_crop_of_the_mean_face(faces):
    masks = [region_mask(region) for region in REGIONS]
    radii = np.linalg.norm(np.mean([face.points for face in faces[:6]], axis=0), axis=2)
    assert np.sum(masks, axis=0).max() == 1
    assert all(np.mean(radii[mask] < 82) > 0.98 for mask in masks)


@EVERY_VARIANT
def test_untrained_it_names_enrolled_people_under_a_new_expression(faces, settings):
    method = Lei(**settings)
    templates = encoded(method, faces)
    index = method.index(templates[:18], LABELS)
    scores = method.score(index, templates[18:])
    assert scores.dtype == np.float32
    assert np.count_nonzero(scores.argmax(axis=1) == np.arange(6)) >= 5
    np.testing.assert_array_equal(method.score(index, templates[18:], np.array([1, 4])), scores[:, [1, 4]])
    if settings["fusion"] == "score":
        np.testing.assert_allclose(scores.sum(axis=1), 1, atol=0.05)


def test_untrained_scores_are_scikit_learns_distances_from_the_hyperplanes(faces):
    method = Lei(classifier="linear")
    templates = encoded(method, faces)
    vectors = Scaling.standardising(templates[:18])(templates)
    c, _ = grid_search(vectors[:18], LABELS, "linear")
    machines = [SVC(kernel="linear", C=c, tol=1e-6).fit(vectors[:18], label == LABELS) for label in range(6)]
    theirs = [machine.decision_function(vectors[18:]) / np.linalg.norm(machine.coef_) for machine in machines]
    ours = method.score(method.index(templates[:18], LABELS), templates[18:])
    np.testing.assert_allclose(ours, np.transpose(theirs), atol=2e-3)


@pytest.mark.parametrize("labels", [[0, 2, 5] * 2, list("abcabc")])
def test_labels_that_are_not_numbered_from_zero_are_refused(faces, labels):
    with pytest.raises(ModelError, match="without gaps"):
        Lei().index(encoded(Lei(), faces[:6]), labels)


def test_a_plain_list_of_labels_and_a_numpy_count_of_bins_will_do(faces):
    method = Lei(n_bins=np.int64(20))
    templates = encoded(method, faces[:3])
    assert method.score(method.index(templates, [0, 1, 2]), templates).argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("option", ["method", "model"])
def test_a_bare_method_cannot_decide(faces, option):
    with pytest.raises(ModelError, match=r"no thresholds.*nasion\.train"):
        nasion.compare(faces[0], faces[1], **{option: Lei()})


def test_min_max_and_the_fusion_weights_follow_the_paper():
    np.testing.assert_allclose(min_max(np.array([[-3, -1, np.nan, 1]])), [[0, 0.5, np.nan, 1]])
    np.testing.assert_allclose(likelihood_weights(np.array([[0.9, 0.1], [0.6, 0.4]])), [2 / 3, 2])


def test_untrained_it_refuses_what_needs_a_cohort(faces):
    templates = encoded(Lei(), faces[:2])
    with pytest.raises(ModelError, match="nasion train"):
        Lei().compare(templates, templates)
    with pytest.raises(ModelError, match="two enrolled people"):
        Lei().index(templates, np.zeros(2, int))


@EVERY_VARIANT
def test_trained_a_comparison_is_a_gallery_of_one_and_survives_saving(faces, settings):
    trained = Lei(**settings).train(faces[:18], LABELS)
    method = Model.from_bytes(Model(trained, Calibration((0.1, 0.01), (1.0, 2.0))).to_bytes()).method
    templates = encoded(method, faces[:6] + faces[18:])
    scores = method.compare(templates[:6], templates[6:])
    np.testing.assert_array_equal(scores, trained.compare(templates[:6], templates[6:]))
    alone = method.score(method.index(templates[2:3], np.zeros(1, int)), templates[6:])
    np.testing.assert_allclose(alone[:, 0], scores[:, 2], atol=0.05)
    assert np.count_nonzero(scores.argmax(axis=1) == np.arange(6)) >= 5
    assert templates[0].nbytes <= 2048


@pytest.mark.parametrize(("n_people", "n_scans"), [(1, 1), (1, 12), (40, 1), (40, 12)])
def test_strangers_score_no_higher_in_any_gallery_than_in_a_comparison(n_people, n_scans):
    rng, spread = np.random.default_rng(0), (1 / np.arange(1, 61, dtype=np.float32)) ** 0.5

    def scans(people, n_each):
        return (np.repeat(people, n_each, axis=0) + rng.normal(0, 0.12, (len(people) * n_each, 60))).astype("f")

    background = Background.train(scans(rng.normal(0, spread, (200, 60)), 4), np.arange(800) // 4, "rbf")
    method = OpenSetLei([background])
    lookalikes = 0.4**0.5 * rng.normal(0, spread) + 0.6**0.5 * rng.normal(0, spread, (540, 60))
    enrolled, probes = (
        templates_of(background, own) for own in (scans(lookalikes[:40], n_scans), scans(lookalikes, 1))
    )
    threshold = np.quantile(method.compare(enrolled[::n_scans], probes[40:]), 0.99)
    labels = np.arange(n_people * n_scans) // n_scans
    scores = np.hstack([method.score(method.index(own, labels), probes) for own in np.split(enrolled, 40 // n_people)])
    assert np.mean(scores[40:] >= threshold) <= 0.0105
    assert np.mean(np.diag(scores) >= threshold) >= 0.85


def test_other_enrolled_people_do_not_lower_a_persons_score_for_their_own_scan():
    rng, labels = np.random.default_rng(0), np.arange(300) // 3
    scans = (rng.normal(size=(100, 12))[labels] + rng.normal(0, 0.3, (300, 12))).astype(np.float32)
    background = Background.train(scans, labels, "rbf")
    method, enrolled = OpenSetLei([background]), templates_of(background, scans[::3])
    searched = method.score(method.index(enrolled, np.arange(100)), enrolled)
    assert np.median(np.diag(searched)) == pytest.approx(
        np.median(np.diag(method.compare(enrolled, enrolled))), abs=0.1
    )


def test_adapting_discounts_what_varies_in_a_person_and_keeps_the_scale():
    rng, labels = np.random.default_rng(0), np.arange(400) // 4
    plain = (rng.normal(size=(100, 40))[labels] + rng.normal(0, 0.3, (400, 40))).astype(np.float32)
    shaky = plain + (rng.normal(0, 2, (400, 1)) * np.eye(40)[0]).astype(np.float32)
    before = Background.train(plain, labels, "rbf")
    old, new = (
        OpenSetLei([b]).compare(*[templates_of(b, shaky[200:])] * 2)
        for b in (before, before.adapted(shaky[:200], labels[:200]))
    )
    same = labels[200:, None] == labels[200:]
    assert np.quantile(new[same], 0.1) > np.quantile(old[same], 0.1) + 0.2
    assert np.quantile(new[~same], 0.99) == pytest.approx(np.quantile(old[~same], 0.99), abs=0.1)


def test_a_gallery_is_built_and_searched_without_scikit_learn(faces, tmp_path):
    Model(Lei(n_bins=30).train(faces[:18], LABELS), Calibration((0.1, 0.01), (1.0, 2.0))).save(tmp_path / "lei.model")
    program = f"""
import sys, nasion
gallery = nasion.Gallery({str(tmp_path / "people.db")!r}, model={str(tmp_path / "lei.model")!r})
gallery.enrol("ada", {str(SAMPLES / "ada" / "neutral.png")!r})
print(gallery.identify({str(SAMPLES / "ada" / "happy.png")!r}).candidates[0].subject, "sklearn" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["ada", "False"]


def test_settings_choose_the_histograms(faces):
    everything = Lei(regions="N+S+R", n_bins=20).encode(faces[0]).reshape(3, 4, 20)
    np.testing.assert_array_equal(
        Lei(regions="r, n", features=["N", "c"], n_bins=20).encode(faces[0]), everything[::2, 1::2].ravel()
    )


@pytest.mark.parametrize("settings", [{}, AS_PUBLISHED], ids=str)
def test_what_was_not_measured_does_not_change_the_template(faces, settings):
    x, y = pixel_positions()
    holed = replace(faces[0], measured=faces[0].measured & (y < 60) & (np.hypot(x - 30, y - 30) > 6))
    refilled = replace(holed, depth=np.where(holed.measured, holed.depth, np.float32(25)))
    np.testing.assert_array_equal(Lei(**settings).encode(refilled), Lei(**settings).encode(holed))


def test_holes_are_interpolated_but_the_papers_patches_are_kept_and_nothing_beyond_its_crop(faces):
    x, y = pixel_positions()
    hole, beyond = np.hypot(x - 12, y - 15) < 6, y > 60
    holed = replace(faces[0], measured=faces[0].measured & ~hole & ~beyond)
    assert np.median(np.abs(own_surface(holed) - holed.depth)[hole]) < 1
    as_published = own_surface(replace(holed, interpolated=hole))
    np.testing.assert_array_equal(as_published[hole], holed.depth[hole])
    assert np.isnan(as_published[beyond]).all()


def test_as_published_the_histograms_are_plain_counts_that_ignore_the_size(faces):
    seeds = seed_points(own_surface(faces[0]), "R")
    template = Lei(regions="R", **AS_PUBLISHED).encode(faces[0]).reshape(4, 180)
    np.testing.assert_array_equal(template, histograms(seeds, 180, None))
    assert np.abs(histograms(2 * seeds, 180, None) - template)[[0, 2, 3]].sum() < 1e-3 * template.sum()


@pytest.mark.parametrize("settings", [{}, AS_PUBLISHED], ids=str)
def test_a_face_with_no_seed_in_a_region_has_a_finite_template(faces, settings):
    masked = replace(faces[0], measured=faces[0].measured & (pixel_positions()[1] > 0), interpolated=region_mask("R"))
    assert np.isfinite(Lei(regions="N", **settings).encode(masked)).all()


def test_the_mouth_does_not_change_the_default_template(faces):
    gaping = replace(faces[0], depth=np.where(region_mask("N"), -40, faces[0].depth))
    np.testing.assert_array_equal(Lei().encode(gaping), Lei().encode(faces[0]))


@pytest.mark.parametrize(
    "settings",
    [
        {"regions": "nose"},
        {"features": ""},
        {"n_bins": 1},
        {"n_bins": 10**9},
        {"n_bins": 2.5},
        {"fusion": 1},
        {"bins": 9},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Lei.from_state(settings, {})
