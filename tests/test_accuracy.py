"""The shipped models on the simulated test sets, which they were not trained on. Nothing is taken from the manifest
but labels and the truth to check against. `pytest -s` prints the figures."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import nasion
from nasion.geometry.rigid import move
from nasion.runtime import parallel

MODEL = nasion.Model.shipped()
THRESHOLD = MODEL.calibration.threshold()
LEI = nasion.Model.shipped("lei")


@dataclass
class Encoded:
    model: nasion.Model
    rows: list
    nose_errors_mm: np.ndarray
    templates: np.ndarray

    def column(self, name):
        return np.array([row[name] for row in self.rows])

    def all_pairs(self):
        """Genuine and impostor scores."""
        scores, subjects = self.model.method.compare(self.templates, self.templates), self.column("subject")
        same, once = subjects[:, None] == subjects, np.tri(len(subjects), k=-1, dtype=bool)
        return scores[same & once], scores[~same & once]

    def search(self, enrolled):
        """Each scan's best match among the people of the `enrolled` scans, and whether it is named."""
        names, labels = np.unique(self.column("subject")[enrolled], return_inverse=True)
        scores = self.model.method.score(self.model.method.index(self.templates[enrolled], labels), self.templates)
        return names[scores.argmax(axis=1)], scores.max(axis=1) >= self.model.calibration.search_threshold(len(names))

    def half_enrolled(self):
        """The shares of strangers' scans and of enrolled people's probes that are named, over 100 seeded halves."""
        subjects, is_first = self.column("subject"), self.column("role") == "enrol"
        rng, rates = np.random.default_rng(0), []
        for _ in range(100):
            known = np.isin(subjects, rng.permutation(subjects[is_first])[: is_first.sum() // 2])
            best, named = self.search(known & is_first)
            rates.append((named[~known].mean(), (named & (best == subjects))[known & ~is_first].mean()))
        print("half enrolled: strangers named {:.2%}, enrolled named {:.1%}".format(*np.mean(rates, axis=0)))
        return np.mean(rates, axis=0)


@cache
def face_of(path):
    """Several tests need the same faces."""
    return nasion.prepare(path)


def encode(folder, spoil=None, model=MODEL):
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))

    def one(row):
        path = folder / row["path"]
        face = nasion.prepare(spoil(nasion.read(path), face_of(path), row)) if spoil else face_of(path)
        return np.linalg.norm(face.nose_tip_mm - true_nose(row)), model.encode(face)

    results = list(parallel.each(one, rows))
    assert not [result for result in results if isinstance(result, nasion.ScanError)]
    return Encoded(model, rows, *map(np.array, zip(*results, strict=True)))


def true_nose(row):
    return np.array([float(row[f"nose_{axis}"]) for axis in "xyz"])


def without_quarter(x_sign, y_sign):
    def spoil(scan, face, _):
        x, y, _ = move(scan.points, face.scan_to_face).T
        return nasion.Scan(scan.points[(x * x_sign < 0) | (y * y_sign < 0)], units="mm")

    return spoil


def with_camera_noise(scan, _, row):
    """A millimetre of noise along each ray, and millimetre steps."""
    depth = scan.points[:, 2]
    noisy = np.round(depth + np.random.default_rng(list(row["path"].encode())).normal(0, 1, len(depth)))
    return nasion.Scan(scan.points * (noisy / depth)[:, None], units="mm")


def test_practice_set_is_recognised(shared):
    practice = encode(shared / "practice")
    errors = practice.nose_errors_mm
    print(f"\nnose within 10 mm {np.mean(errors < 10):.2%}, median {np.median(errors):.2f} mm")
    assert np.mean(errors < 10) >= 0.995
    assert np.median(errors) <= 3

    conditions, subjects = practice.column("condition"), practice.column("subject")
    enrolled = conditions == "gallery"
    scores = MODEL.method.compare(practice.templates[enrolled], practice.templates)
    same = subjects[:, None] == subjects[enrolled]
    floors = {"neutral": (1, 0.99), "expression": (0.995, 0.98), "turned": (0.99, 0.97), "camera": (0.99, 0.95)}
    for condition, (least_rank_1, least_vr) in floors.items():
        some, mated = scores[conditions == condition], same[conditions == condition]
        rank_1 = np.mean(some[mated] > np.where(mated, -np.inf, some).max(axis=1))
        vr = np.mean(some[mated] > np.quantile(some[~mated], 0.999, method="higher"))
        print(f"{condition}: rank-1 {rank_1:.1%}, VR {vr:.1%}, accepted {np.mean(some[mated] >= THRESHOLD):.1%}")
        assert rank_1 >= least_rank_1
        assert vr >= least_vr
    accepted = np.mean(scores[same & ~enrolled[:, None]] >= THRESHOLD)
    print(f"all probes: accepted {accepted:.1%} at {THRESHOLD:.2f}")
    assert accepted >= 0.9


@pytest.mark.parametrize(
    ("model", "most_fnmr", "least_named"), [(MODEL, 0.05, 0.9), (LEI, 0.125, 0.7)], ids=["regions", "lei"]
)
def test_lookalikes_are_told_apart(shared, model, most_fnmr, least_named):
    lookalikes, threshold = encode(shared / "lookalikes", model=model), model.calibration.threshold()
    genuine, impostor = lookalikes.all_pairs()
    print(f"\n{model.method.name}: FMR {np.mean(impostor >= threshold):.3%}, FNMR {np.mean(genuine < threshold):.1%}")
    assert np.mean(impostor >= threshold) <= 0.001
    assert np.mean(genuine < threshold) <= most_fnmr
    strangers_named, enrolled_named = lookalikes.half_enrolled()
    assert strangers_named <= 0.01
    assert enrolled_named >= least_named


@pytest.mark.parametrize(
    "spoil",
    [without_quarter(1, 1), without_quarter(-1, -1), with_camera_noise],
    ids=["no upper right", "no lower left", "camera noise"],
)
def test_a_shared_fault_does_not_make_lookalikes_match(shared, spoil):
    genuine, impostor = encode(shared / "lookalikes", spoil).all_pairs()
    print(f"\nFMR {np.mean(impostor >= THRESHOLD):.3%}, accepted {np.mean(genuine >= THRESHOLD):.1%}")
    assert np.mean(impostor >= THRESHOLD) <= 0.001
    assert np.mean(genuine >= THRESHOLD) >= 0.8


def test_lei_names_people_under_new_expressions(shared):
    practice = encode(shared / "practice", model=LEI)
    takes = np.array([int(Path(path).stem[-1]) for path in practice.column("path")])
    rank_1 = np.mean((practice.search(takes <= 3)[0] == practice.column("subject"))[(takes == 4) | (takes == 5)])
    print(f"\nlei: rank-1 {rank_1:.1%}")
    assert rank_1 >= 0.93


def test_strangers_do_not_match_through_the_same_wrong_intrinsics(shared):
    paths = (shared / "practice" / "laser" / subject / "0.png" for subject in ("s010", "s058"))
    assert not nasion.compare(
        *(nasion.read(path, intrinsics=(1200, 1200, 139.5, 179.5), depth_unit=0.1) for path in paths)
    )
