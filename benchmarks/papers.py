"""The figures of docs/lei.md, lin.md and fusion.md: `python benchmarks/papers.py DATA CACHE [TABLE ...]`.

DATA holds `practice/` and `lookalikes/`, whose manifests have the column `condition`, and CACHE keeps their faces.
A TABLE is `shipped`, `fusions`, `lei` or `lin`; without any, all are printed.
Rates are in per cent, with 95% intervals from resampling people. A scan that is refused counts as a miss.
"""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from decisions import print_table
from scipy.linalg import block_diag

import nasion
from nasion.datasets import Dataset, open_dataset
from nasion.datasets.cache import CachedFaces, cached_faces
from nasion.evaluation import ScoreTable
from nasion.evaluation.metrics import measure
from nasion.evaluation.protocols import choose_protocol
from nasion.evaluation.rates import Rate
from nasion.evaluation.scoring import score_protocol
from nasion.methods.lei import Lei
from nasion.methods.lei import settings as lei_settings
from nasion.methods.lin import Lin
from nasion.methods.lin import method as lin_method

FMR = 0.001


def shipped(data: Path, cache: Path) -> None:
    at_threshold(data, cache, ("lei", "lin"), ("neutral", "expression", "turned", "camera"))


def fusions(data: Path, cache: Path) -> None:
    at_threshold(data, cache, ("regions", "regions+lin", "regions+lin+lei", "lin+lei"), ("expression",))


def at_threshold(data: Path, cache: Path, names: Sequence[str], kinds: Sequence[str]) -> None:
    """One neutral scan of each person is enrolled, and compared with probes of each kind."""
    practice, lookalikes, rows = open_dataset(data / "practice"), open_dataset(data / "lookalikes"), []
    for name in names:
        model = nasion.Model.shipped(name)
        method, threshold = model.method, model.calibration.threshold()
        templates = encoded(
            method, cached_faces(with_conditions(practice, "gallery", *kinds).entries, "default", cache)
        )
        for kind in kinds:
            protocol = choose_protocol(with_conditions(practice, "gallery", kind), "roles")
            found = measure(score_protocol(method, protocol, templates), threshold=threshold)
            rates = found.identification.rank[1], found.verification.vr[FMR]
            accepted = found.verification.at_threshold.frr.complement()
            rows.append([f"`{name}`", kind, *map(cell, (*rates, accepted)), ""])
        templates = encoded(method, cached_faces(lookalikes.entries, "default", cache))
        found = measure(
            score_protocol(method, choose_protocol(lookalikes, "all-pairs"), templates), threshold=threshold
        )
        errors = found.verification.at_threshold
        rates = cell(found.verification.vr[FMR]), cell(errors.frr.complement()), cell(errors.fmr, 2)
        rows.append([f"`{name}`", "lookalikes", "", *rates])
    print_table(["Method", "Probes", "Rank-1", "VR", "Accepted", "FMR"], rows)


def lei(data: Path, cache: Path) -> None:
    """From the method as published to nasion's variant, a change at a time: neutral scans against expressions."""
    protocol, rows = choose_protocol(open_dataset(data / "practice"), "neutral-vs-expression"), []
    for preparation, ranges, counts in [
        ("paper", *lei_settings.AS_PUBLISHED.values()),
        ("paper", "per-scan", "root"),
        ("paper", "fixed", "plain"),
        ("paper", "fixed", "root"),
        ("default", *lei_settings.AS_PUBLISHED.values()),
        ("default", "fixed", "root"),
    ]:
        method = Lei(ranges=ranges, counts=counts)
        found = measure(
            score_protocol(method, protocol, encoded(method, cached_faces(protocol.scans, preparation, cache)))
        )
        rows.append([preparation, ranges, counts, cell(found.identification.rank[1]), cell(found.verification.vr[FMR])])
    print_table(["Preparation", "`ranges`", "`counts`", "Rank-1", "VR"], rows)


def lin(data: Path, cache: Path) -> None:
    """Each half of the people trains, and the other's expressions are tested against one neutral scan each."""
    practice, published = open_dataset(data / "practice"), lin_method.AS_PUBLISHED
    changes = [{"regions": "single"}, {"fusion": "sum"}]
    departures = [{"similarity": "cosine"}, {"scaled": False}, *({name: getattr(Lin(), name)} for name in published)]
    rows = [
        [start, described(change), *map(cell, both_halves(Lin(**settings | change), practice, cache))]
        for start, settings, own in (("As published", published, changes + departures), ("nasion's", {}, changes))
        for change in [{}, *own]
    ]
    print_table(["From", "Change", "VR", "EER"], rows)


def both_halves(untrained: Lin, practice: Dataset, cache: Path) -> tuple[Rate, Rate]:
    """The VR and the EER of the two halves' scores together."""
    faces, blocks = cached_faces(practice.entries, "default", cache), []
    subjects, conditions = np.array([(scan.subject, scan.tags["condition"]) for scan in faces.entries]).T
    for half in (practice.subjects[::2], practice.subjects[1::2]):
        is_tested = np.isin(subjects, half)
        method = untrained.train(faces.take(np.flatnonzero(~is_tested)), np.unique_inverse(subjects[~is_tested])[1])
        tested = with_conditions(practice, "gallery", "expression")
        tested = replace(tested, entries=tuple(scan for scan in tested.entries if scan.subject in half))
        templates = encoded(
            method, faces.take(np.flatnonzero(is_tested & np.isin(conditions, ["gallery", "expression"])))
        )
        blocks.append(score_protocol(method, choose_protocol(tested, "roles"), templates))
    scores = [np.vstack([block.scores for block in table.blocks()]) for table in blocks]
    names = [
        np.concatenate([getattr(table, side) for table in blocks]) for side in ("probe_subjects", "reference_subjects")
    ]
    found = measure(ScoreTable(block_diag(*scores), *names, block_diag(*(np.ones(own.shape, bool) for own in scores))))
    return found.verification.vr[FMR], found.verification.eer


def with_conditions(dataset: Dataset, *conditions: str) -> Dataset:
    return replace(dataset, entries=tuple(scan for scan in dataset.entries if scan.tags["condition"] in conditions))


def encoded(method: nasion.Method, faces: CachedFaces) -> dict[str, np.ndarray]:
    return {scan.id: method.encode(face) for scan, face in zip(faces.entries, faces, strict=True)}


def described(change: Mapping[str, Any]) -> str:
    return "".join(f"`{name}={str(value).lower()}`" for name, value in change.items()) or "none"


def cell(rate: Rate, n_digits: int = 1) -> str:
    value, low, high = (f"{100 * share:.{n_digits}f}" for share in (rate.value, rate.low, rate.high))
    return f"{value} ({low} to {high})"


if __name__ == "__main__":
    tables = {table.__name__: table for table in (shipped, fusions, lei, lin)}
    for wanted in sys.argv[3:] or tables:
        tables[wanted](*map(Path, sys.argv[1:3]))
