"""Fusions of whole methods, trained and shipped. No face is a real one."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from methods.bumpy import bumpy_face, bumpy_people, encoded

import nasion
from nasion import methods
from nasion.errors import ModelError
from nasion.learning.lda import score_vectors
from nasion.learning.logistic import logistic_weights
from nasion.methods.base import Method
from nasion.methods.fusion import Fusion
from nasion.model import Model
from nasion.model.calibration import Calibration
from nasion.runtime import archive
from nasion.shipping.fusions import fit_fusions

SAMPLES = Path(nasion.__file__).parent / "data" / "samples"


class Patch(Method):
    """Minus the distance between a few pixels, in its own dtype and on its own scale."""

    def __init__(self, name, rows, dtype, scale, learnt=()):
        self.name, self.rows, self.dtype, self.scale, self.learnt = name, rows, dtype, scale, learnt

    def train(self, faces, labels):
        return Patch(self.name, self.rows, self.dtype, self.scale, list(faces))

    def encode(self, face):
        assert face not in self.learnt
        return face.depth[self.rows, 20:141:20].ravel().astype(self.dtype)

    def compare(self, references, probes):
        return -self.scale * np.linalg.norm(probes[:, None].astype(np.float32) - references, axis=-1)


PATCHES = [Patch("brow", [30], np.float16, 100), Patch("eyes", [60], np.float64, 1), Patch("chin", [150], np.int8, 1)]


@pytest.fixture(scope="module")
def people():
    return bumpy_people(0, 60)


@pytest.fixture(scope="module")
def fusion(people):
    return Fusion(PATCHES).train(*people)


def separation(scores, labels):
    genuine, impostor = score_vectors([scores], labels)
    return (genuine.mean() - impostor.mean()) / np.sqrt(genuine.var() + impostor.var())


def test_fusion_beats_each_of_its_parts_whatever_their_scales(fusion):
    faces, labels = bumpy_people(1000, 30)
    found = [separation(method.compare(*[encoded(method, faces)] * 2), labels) for method in (fusion, *PATCHES)]
    assert fusion.name == "brow+eyes+chin"
    assert found[0] > 1.1 * max(found[1:])


def test_a_search_is_the_weighted_sum_of_the_parts_searches(fusion):
    faces, labels = bumpy_people(1000, 4)

    def search(method):
        templates = encoded(method, faces)
        return method.score(method.index(templates, labels), templates[:5], np.array([1, 3]))

    expected = sum(weight * search(part) for weight, part in zip(fusion.weights, PATCHES, strict=True))
    np.testing.assert_allclose(search(fusion), expected, rtol=1e-5)


def test_it_keeps_the_limits_of_its_parts():
    with_lei, without = (Fusion.from_state({"parts": ["lin", other]}, {}) for other in ("lei", "regions"))
    assert (with_lei.block_size, with_lei.max_scans) == (None, with_lei.parts[1].max_scans)
    assert without.block_size
    assert without.max_scans is None


def test_a_parts_settings_go_under_its_name():
    assert Fusion.from_state({"parts": ["lin", "icp"], "lin": {"window": 15}}, {}).parts[0].window == 15
    with pytest.raises(ValueError, match="window is not one of its methods"):
        Fusion.from_state({"parts": ["lin", "icp"], "window": 15}, {})


def test_untrained_or_with_too_few_people_it_says_what_to_do():
    with pytest.raises(ModelError, match="nasion train"):
        Fusion(PATCHES).encode(bumpy_face(0, 0))
    with pytest.raises(ModelError, match="too few people"):
        Fusion(PATCHES).train(*bumpy_people(0, 3))


def test_every_combination_is_calibrated_on_its_own_fused_scores(people):
    impostors = {part.name: [np.random.default_rng(seed).normal(size=5000)] for seed, part in enumerate(PATCHES)}
    stored, arrays = archive.unpack(fit_fusions(PATCHES, *people, impostors))
    assert (list(stored), arrays) == (["brow+chin", "brow+chin+eyes", "brow+eyes", "chin+eyes"], {})
    for one in stored.values():
        fused = sum(weight * impostors[name][0] for name, weight in one["weights"].items())
        assert np.mean(fused >= Calibration(**one["calibration"]).threshold(0.01)) == pytest.approx(0.01, abs=0.001)


@pytest.mark.parametrize("names", [names for n in (2, 3, 4) for names in combinations(methods.NAMES, n)], ids="+".join)
def test_every_shipped_fusion_needs_no_training_and_scores_alike_in_any_order(names):
    faces = [nasion.prepare(SAMPLES / scan) for scan in ("ada/neutral.png", "ada/surprise.png", "ben/neutral.png")]
    forwards, backwards = (Model.shipped("+".join(order)) for order in (names, names[::-1]))
    scores, reordered = (model.method.compare(*[encoded(model, faces)] * 2) for model in (forwards, backwards))
    np.testing.assert_allclose(scores, reordered, atol=1e-4)
    assert scores[0, 0] >= forwards.calibration.threshold() > scores[2, 0]
    assert scores[1, 0] > scores[2, 0]


def test_a_fusion_is_saved_whole_and_runs_a_gallery(tmp_path):
    shipped = Model.shipped("regions+lin+lei")
    shipped.save(tmp_path / "fused.model")
    assert Model.load(tmp_path / "fused.model").fingerprint == shipped.fingerprint
    gallery = nasion.Gallery(tmp_path / "people.db", method="regions+lin+lei")
    for name in ("ada", "ben"):
        gallery.enrol(name, SAMPLES / name / "neutral.png")
    reopened = nasion.Gallery(tmp_path / "people.db")
    assert reopened.identify(SAMPLES / "ben" / "happy.png").subject == "ben"
    assert reopened.identify(SAMPLES / "stranger" / "neutral.png").subject is None


def test_a_method_keeps_its_weight_however_low_it_scores_unlike_people():
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal([[6], [2]], 1, (2, 300)), rng.normal(0, 1, (2, 20_000))
    impostor[0] = np.where(impostor[0] < 0, -100 * impostor[0] ** 2, impostor[0])
    strong, weak = logistic_weights(genuine, impostor)
    assert strong > weak > 0
