from dataclasses import replace

import numpy as np
import pytest
from gallery import toy

from nasion.errors import DatasetError
from nasion.gallery import Gallery, thresholds
from nasion.model import Model

DEFAULT = toy.CALIBRATION.threshold()


def entries(persons, n_takes=1, **options):
    return [(f"s{person}", toy.scan(person, take, **options)) for person in persons for take in range(n_takes)]


def stretched(factor):
    return replace(toy.CALIBRATION, scores=tuple(factor * score for score in toy.CALIBRATION.scores))


def test_lookalikes_raise_the_thresholds_enough_for_new_people(people, path):
    report = people.calibrate(entries(range(300), 2, shared=0.4))
    assert report.supported_fmr < report.fmr == 0.001
    assert report.observed_fmr <= 0.001 and report.observed_fnmr == 0

    fresh = np.stack([people.model.encode(scan) for _, scan in entries(range(1000, 1600), shared=0.4)])
    impostors = (fresh @ fresh.T)[np.triu_indices(len(fresh), 1)]
    assert np.mean(impostors >= DEFAULT) > 0.5
    assert 0.0001 < np.mean(impostors >= report.threshold) <= 0.001

    reopened = Gallery(path)
    assert reopened.verify("p0", toy.scan(0, 1)).threshold == report.threshold
    assert reopened.identify(toy.scan(0, 1), fpir=1e-6).threshold > report.threshold
    assert len(reopened.subjects()) == 10


def test_more_scans_of_the_same_people_support_no_lower_rate(people):
    assert [people.calibrate(entries(range(25), n_takes)).supported_fmr for n_takes in (1, 8)] == [0.1, 0.1]
    assert people.calibrate(entries(range(2))).supported_fmr is None


@pytest.mark.parametrize("n_people", [3, 300])
def test_the_threshold_goes_below_the_default_only_by_force(people, n_people):
    report = people.calibrate(entries(range(n_people)))
    assert report.measured_threshold < report.threshold == pytest.approx(DEFAULT)
    assert people.calibrate(entries(range(n_people)), force=True).threshold == pytest.approx(report.measured_threshold)


def test_a_few_people_who_match_each_other_still_raise_it(people):
    report = people.calibrate(entries(range(6), shared=0.6))
    assert report.threshold > 0.5 and report.observed_fmr == 0


def test_a_new_model_keeps_the_rates_and_drops_a_forced_looseness(people, caplog):
    assert people.calibrate(entries(range(300)), fmr=0.01, fpir=0.001, force=True).threshold < 0.2
    people.reencode(model=toy.model(-1))
    assert people.verify("p0", toy.scan(0, 1)).threshold == pytest.approx(0.2)
    assert people.identify(toy.scan(0, 1)).threshold == pytest.approx(0.33)
    assert "calibration belonged to the old model" in caplog.text


@pytest.mark.parametrize("shared", [0, 0.4])
def test_encoding_again_with_the_same_model_keeps_the_calibration(people, caplog, shared):
    report = people.calibrate(entries(range(30), shared=shared), force=True)
    people.reencode(method="regions")
    assert people.verify("p0", toy.scan(0, 1)).threshold == report.threshold != DEFAULT
    assert not caplog.text


def test_a_stricter_calibration_is_carried_to_another_scale_and_back(people):
    people.calibrate(entries(range(30), shared=0.4))

    def thresholds():
        return np.array([people.identify(toy.scan(0, 1), fpir=fpir).threshold for fpir in (0.01, 1e-4, 1e-7)])

    before = thresholds()
    people.reencode(model=replace(toy.model(-1), calibration=stretched(10)))
    np.testing.assert_allclose(thresholds(), 10 * before)
    people.reencode(method="regions")
    np.testing.assert_allclose(thresholds(), before)


@pytest.mark.parametrize(("stretch", "rise"), [(0.5, 1), (2, 2)])
def test_new_default_thresholds_for_the_same_scores_can_only_tighten_it(people, path, monkeypatch, stretch, rise):
    report = people.calibrate(entries(range(30), shared=0.4))
    monkeypatch.setattr(Model, "shipped", lambda *names: replace(toy.model(), calibration=stretched(stretch)))
    assert Gallery(path).verify("p0", toy.scan(0, 1)).threshold == pytest.approx(rise * report.threshold)


def test_failed_scans_and_training_subjects_are_left_out(path):
    gallery = Gallery(path, model=replace(toy.model(), trained_on=("s0", "s1")))
    gallery.enrol("ada", toy.scan(0))
    report = gallery.calibrate([*entries(range(5), 2), ("s9", toy.scan(9, source="wall"))])
    assert (report.n_subjects, report.n_scans) == (3, 6)
    assert [failure.source for failure in report.failures] == ["wall"]
    with pytest.raises(DatasetError, match="fewer than two people"):
        gallery.calibrate(entries(range(3), 2))


def test_a_large_dataset_is_cut_to_as_many_people_as_possible(people, monkeypatch):
    monkeypatch.setattr(thresholds, "MAX_SCANS", 25)
    report = people.calibrate(entries(range(20), 5))
    assert (report.n_subjects, report.n_scans) == (20, 25)
