import csv
import json
import shutil

import numpy as np
import pytest
from evaluation import toys

import nasion
from nasion.errors import DatasetError, ModelError, ScanError
from nasion.model.calibration import Calibration

CALIBRATION = Calibration((0.1, 0.001), (-9.0, -1.0))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("faces")


def manifest(folder, **roles):
    """A manifest of the samples in which some people's scans all have one role."""
    rows = [
        (path, path.parent.name, roles.get(path.parent.name, "enrol" if path.stem == "neutral" else "probe"))
        for path in sorted(toys.SAMPLES.glob("???/*.png"))
    ]
    with (folder / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "subject", "role"), *rows])
    return folder / "manifest.csv"


def test_a_users_method_runs_on_our_faces_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = nasion.evaluate(toys.SAMPLES, method=toys.Nearest())
    searches = done.metrics.identification
    assert list(done.results) == ["Nearest"]
    assert (searches.n_searches, searches.n_strangers) == (18, 1)
    assert searches.rank[1].value > 0.7
    assert done.metrics.verification.at_threshold is None
    assert not list(tmp_path.iterdir())


def test_scores_and_thresholds_are_those_that_a_gallery_gives(tmp_path, cache):
    result = nasion.evaluate(toys.SAMPLES, cache=cache).results["regions"]
    gallery = nasion.Gallery(tmp_path / "people.db")
    for subject in result.table.reference_subjects:
        gallery.enrol(subject, toys.SAMPLES / subject / "neutral.png")
    found = gallery.identify(toys.SAMPLES / "ada" / "happy.png", top=6)
    expected = dict(zip(result.table.reference_subjects, result.table.scores[0].tolist(), strict=True))
    assert {each.subject: each.score for each in found.candidates} == pytest.approx(expected, rel=1e-3, abs=1e-2)
    assert result.metrics.identification.at_threshold.threshold == pytest.approx(found.threshold)


def test_a_users_method_learns_from_the_training_scans_alone(tmp_path, cache):
    class Learner(toys.Nearest):
        def train(self, faces, labels):
            trained = Learner(step=3)
            trained.seen = [face.source.split("/")[-2] for face in faces], labels.tolist()
            return trained

    done = nasion.evaluate(manifest(tmp_path, eli="train", fay="train"), Learner(), cache=cache)
    assert done.results["Learner"].contender.method.seen == (["eli"] * 4 + ["fay"] * 4, [0] * 4 + [1] * 4)
    assert set(done.results["Learner"].table.probe_subjects) == {"ada", "ben", "dev"}


def test_a_corrupt_training_scan_is_left_out_and_costs_no_pair(tmp_path, cache, monkeypatch):
    class Learner(toys.Nearest):
        def train(self, faces, labels):
            return Learner(step=3)

    monkeypatch.setattr("nasion.report.examples.N_PAIRS", 0)
    (tmp_path / "cut.png").write_bytes(b"broken")
    with manifest(tmp_path, eli="train").open("a") as file:
        file.write("cut.png,eli,train\n")
    done = nasion.evaluate(tmp_path, Learner(), cache=cache)
    assert (list(done.results["Learner"].left_out), done.results["Learner"].failures) == (["cut.png"], {})
    page = nasion.write_report(done, tmp_path / "out").read_text()
    assert "Left out of training: 1 scan." in page
    assert "4 training scans" in page
    assert "count against" not in page
    record = json.loads((tmp_path / "out/metrics.json").read_text())
    assert record["protocol"]["n_training_scans"] == 4
    assert list(record["methods"]["Learner"]["left_out_of_training"]) == ["cut.png"]


def test_a_model_is_not_tested_on_people_that_it_learnt_from(tmp_path, cache):
    model = nasion.Model(toys.Nearest(), CALIBRATION, trained_on=("eli", "zed"))
    with pytest.raises(DatasetError, match=r"trained on people who are in the test set: eli\."):
        nasion.evaluate(toys.SAMPLES, model=model)
    done = nasion.evaluate(manifest(tmp_path, eli="train"), model=model, cache=cache)
    assert done.metrics.verification.at_threshold.threshold == -1


def test_methods_of_one_name_stand_side_by_side(cache):
    done = nasion.evaluate(toys.SAMPLES, [toys.Nearest(2), toys.Nearest(8)], protocol="all-pairs", cache=cache)
    assert list(done.results) == ["Nearest", "Nearest 2"]
    assert not np.array_equal(*(result.metrics.genuine.scores for result in done.results.values()))


def test_a_copied_scan_is_refused_but_equally_broken_files_only_fail(tmp_path, cache):
    scans = shutil.copytree(toys.SAMPLES, tmp_path / "scans")
    for name in ("ada/neutral.png", "ada/happy.png"):
        (scans / name).write_bytes(b"broken")
    done = nasion.evaluate(scans, toys.Nearest(), cache=cache)
    assert set(done.results["Nearest"].failures) == {"ada/neutral.png", "ada/happy.png"}
    assert done.metrics.identification.cmc[-1] == 15 / 18
    shutil.copy(scans / "ben/neutral.png", scans / "ben/happy.png")
    with pytest.raises(DatasetError, match="the same scan is on both sides"):
        nasion.evaluate(scans, toys.Nearest(), cache=cache)


def test_when_no_scan_can_be_used_the_reason_is_the_error():
    with pytest.raises(ScanError, match=r"a/0\.ply: no scan could be used"):
        nasion.evaluate(toys.dataset("ab", 2), toys.Nearest())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "nowhere.at_all:Method"}, "cannot be imported"),
        ({"method": "evaluation.toys:dataset"}, "not a method"),
        ({"method": "nasion:Method"}, "cannot be made"),
        ({"method": toys.Nearest}, "an instance"),
        ({"method": "evaluation.toys:Nearest", "settings": {"stride": 2}}, "stride"),
        ({"method": toys.Nearest(), "settings": {"step": 2}}, "cannot change"),
        ({"method": "icp", "model": nasion.Model(toys.Nearest(), CALIBRATION)}, "not among the methods"),
        ({"model": nasion.Model(toys.Nearest(), CALIBRATION), "preparation": "paper"}, "default preparation"),
    ],
)
def test_a_method_that_cannot_run_is_refused_before_any_scan_is_read(options, cause):
    with pytest.raises(ModelError, match=cause):
        nasion.evaluate("no such folder", **options)
