"""The shipped default on the simulated test sets, which it was not trained on. One scan is enrolled, and nothing
is taken from the manifest but labels and the truth to check against. `pytest -s` prints the figures."""

import csv
from dataclasses import dataclass

import numpy as np
import pytest

import nasion
from nasion import parallel
from nasion.geometry.rigid import move

MODEL = nasion.Model.shipped()
THRESHOLD = MODEL.calibration.threshold()


@dataclass
class Encoded:
    rows: list
    nose_errors_mm: np.ndarray
    templates: np.ndarray

    def column(self, name):
        return np.array([row[name] for row in self.rows])

    def all_pairs(self):
        """Genuine and impostor scores."""
        scores, subjects = MODEL.method.compare(self.templates, self.templates), self.column("subject")
        same, once = subjects[:, None] == subjects, np.tri(len(subjects), k=-1, dtype=bool)
        return scores[same & once], scores[~same & once]


def encode(folder, spoil=lambda scan, row: scan):
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))

    def one(row):
        face = nasion.prepare(spoil(nasion.read(folder / row["path"]), row))
        return np.linalg.norm(face.nose_tip_mm - true_nose(row)), MODEL.encode(face)

    results = list(parallel.each(one, rows))
    assert not [result for result in results if isinstance(result, nasion.ScanError)]
    return Encoded(rows, *map(np.array, zip(*results, strict=True)))


def true_nose(row):
    return np.array([float(row[f"nose_{axis}"]) for axis in "xyz"])


def without_quarter(x_sign, y_sign):
    def spoil(scan, _):
        x, y, _ = move(scan.points, nasion.prepare(scan).scan_to_face).T
        return nasion.Scan(scan.points[(x * x_sign < 0) | (y * y_sign < 0)], units="mm")

    return spoil


def with_camera_noise(scan, row):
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


def test_lookalikes_are_told_apart(shared):
    lookalikes = encode(shared / "lookalikes")
    genuine, impostor = lookalikes.all_pairs()
    print(f"\nFMR {np.mean(impostor >= THRESHOLD):.3%}, FNMR {np.mean(genuine < THRESHOLD):.1%}")
    assert np.mean(impostor >= THRESHOLD) <= 0.001
    assert np.mean(genuine < THRESHOLD) <= 0.05

    subjects, is_first = lookalikes.column("subject"), lookalikes.column("role") == "enrol"
    scores = MODEL.method.compare(lookalikes.templates[is_first], lookalikes.templates)
    rng, rates = np.random.default_rng(0), []
    for _ in range(100):
        half = rng.permutation(is_first.sum())[: is_first.sum() // 2]
        names = subjects[is_first][half]
        named = scores[:, half].max(axis=1) >= MODEL.calibration.search_threshold(len(half))
        right, known = named & (names[scores[:, half].argmax(axis=1)] == subjects), np.isin(subjects, names)
        rates.append((named[~known].mean(), right[known & ~is_first].mean()))
    strangers_named, enrolled_named = np.mean(rates, axis=0)
    print(f"half enrolled: strangers named {strangers_named:.2%}, enrolled named {enrolled_named:.1%}")
    assert strangers_named <= 0.01
    assert enrolled_named >= 0.9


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
