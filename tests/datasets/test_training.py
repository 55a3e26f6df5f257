"""Training learns from the right scans, and its thresholds keep strangers out however few people there are."""

import logging
import math

import numpy as np
import pytest
from datasets.planted import MODEL, Cosine, write_people, write_scan
from scipy import stats

import nasion
from nasion.cli.options import parse_settings
from nasion.errors import DatasetError, ModelError, NasionError
from nasion.model import Model
from nasion.training.thresholds import Trial, extrapolated, recalibrated

pytestmark = pytest.mark.usefixtures("prepared")


class Memoriser(Cosine):
    """Overfits as badly as can be: strangers score far lower if it was trained on them."""

    def __init__(self, gain=1.0, known=frozenset()):
        self.gain, self.known = gain, known

    def train(self, faces, labels):
        assert np.array_equal(np.unique(labels), np.arange(labels.max() + 1))
        return Memoriser(self.gain, frozenset(face.source for face in faces))

    def encode(self, face):
        return super().encode(face) * (0.1 if face.source in self.known else 1)


@pytest.fixture
def shipped(monkeypatch):
    model = Model(Memoriser(), MODEL.calibration)
    monkeypatch.setattr(Model, "shipped", lambda *names: model)
    monkeypatch.setattr("nasion.methods.method_class", lambda name: Memoriser)
    return model


def test_thresholds_come_from_people_who_were_held_out(tmp_path, caplog):
    caplog.set_level(logging.INFO, "nasion")
    model = nasion.train(write_people(tmp_path, 40, 2), Memoriser())
    assert len(model.method.known) == 80
    assert set(model.trained_on) == {f"p{person}" for person in range(40)}
    assert stats.norm.isf(0.001) < model.calibration.threshold(0.001) < 7
    assert "180 pairs of held-out people can measure false match rates down to 17%" in caplog.text


def test_an_adapted_model_is_never_looser_than_the_shipped_one(tmp_path, shipped):
    calibration = nasion.train(write_people(tmp_path, 12, 2)).calibration
    for fmr in (0.01, 0.001, 1e-6, 1e-8):
        assert calibration.threshold(fmr) >= shipped.calibration.threshold(fmr) - 1e-9
    assert calibration.threshold(1e-6) == pytest.approx(shipped.calibration.threshold(1e-6), abs=0.5)


def test_other_settings_start_afresh_and_get_thresholds_on_their_own_scale(tmp_path, shipped):
    model = nasion.train(write_people(tmp_path, 24, 2), settings={"gain": 100})
    assert model.method.gain == 100
    assert model.calibration.threshold(0.001) > 100 * stats.norm.isf(0.001)
    with pytest.raises(ModelError, match="colour"):
        nasion.train(tmp_path, settings={"colour": "red"})


def test_the_same_seed_gives_the_same_model(tmp_path):
    write_people(tmp_path, 12, 2)
    first, again, other = (nasion.train(tmp_path, Memoriser(), seed=seed).calibration for seed in (1, 1, 2))
    assert first == again != other


def test_only_training_rows_are_learnt_from_and_failures_are_named(tmp_path, caplog):
    write_people(tmp_path, 12, 2)
    write_scan(tmp_path / "p0" / "1.ply", None, 0)
    rows = [f"p{i}/{take}.ply,p{i},{'train' if i < 9 else 'probe'}" for i in range(12) for take in range(2)]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,subject,role", *rows]))
    assert nasion.train(tmp_path, Memoriser()).trained_on == tuple(f"p{i}" for i in range(9))
    assert "1.ply: no face found" in caplog.text


def test_frgc_trains_on_its_training_partition(tmp_path):
    for person in range(10):
        for take in range(2):
            semester = "Spring2003range" if person < 8 else "Fall2003range"
            write_scan(tmp_path / semester / f"0400{person}d{take}.abs", person, take)
    assert nasion.train(tmp_path, Memoriser()).trained_on == tuple(f"0400{person}" for person in range(8))


def test_a_method_that_learns_nothing_bars_nobody_from_tests(tmp_path):
    assert nasion.train(write_people(tmp_path, 8, 2), Cosine()).trained_on == ()


@pytest.mark.parametrize(("n_people", "n_takes", "message"), [(7, 3, "only 7 subjects"), (20, 1, "nobody has two")])
def test_too_little_data_is_refused_before_any_work(tmp_path, prepared, n_people, n_takes, message):
    with pytest.raises(DatasetError, match=message):
        nasion.train(write_people(tmp_path, n_people, n_takes), Memoriser())
    assert not prepared


@pytest.mark.parametrize("n_people", [4, 10, 60])
@pytest.mark.parametrize("scores", [stats.norm(), stats.logistic(), stats.expon()], ids=lambda each: each.dist.name)
def test_extrapolated_thresholds_hold_the_rate_on_average(n_people, scores):
    rng, n_pairs = np.random.default_rng(0), 4 * math.comb(n_people, 2)
    trials = (Trial(np.empty(0), scores.rvs(n_pairs, random_state=rng), n_pairs) for _ in range(300))
    assert np.mean([scores.sf(extrapolated(trial).threshold(0.001)) for trial in trials]) < 0.001


def test_shipped_thresholds_rise_for_people_who_resemble_each_other():
    alike = Trial(np.empty(0), np.random.default_rng(0).normal(3, 1, 500), 500)
    assert recalibrated(alike, alike, MODEL.calibration).threshold(0.001) > 3 + stats.norm.isf(0.002)


def recalibrated_after(change):
    """The default threshold when training turns the shipped model's scores into `change(scores, other_scores)`."""
    scores, others = np.random.default_rng(0).normal(size=(2, 5000))
    trials = (Trial(np.empty(0), each, 5000) for each in (change(scores, others), scores))
    return recalibrated(*trials, MODEL.calibration).threshold()


def test_strangers_who_score_very_low_do_not_loosen_the_shipped_thresholds():
    assert recalibrated_after(lambda scores, _: scores - 20) == pytest.approx(MODEL.calibration.threshold())
    assert recalibrated_after(lambda _, others: others - 20) == pytest.approx(MODEL.calibration.threshold())


def test_thresholds_follow_a_change_of_scale():
    assert 9 < recalibrated_after(lambda scores, _: 3 * scores) < 11
    assert 0.3 < recalibrated_after(lambda _, others: others / 10) < 0.4


def test_settings_are_read_as_people_type_them():
    typed = ["window=21", "fusion = sum", "use-cohort=False", "c=1e-3", "regions=[1,2]"]
    assert parse_settings(typed) == {"window": 21, "fusion": "sum", "use_cohort": False, "c": 0.001, "regions": [1, 2]}
    with pytest.raises(NasionError, match="NAME=VALUE"):
        parse_settings(["window"])


def test_the_command_does_not_write_over_a_file_that_is_not_a_model(tmp_path, run_nasion):
    (tmp_path / "people.db").write_text("precious")
    assert run_nasion("train", tmp_path, "--out", tmp_path / "people.db").returncode == 2
    assert (tmp_path / "people.db").read_text() == "precious"
