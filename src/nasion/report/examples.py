"""The pictures in an evaluation's report: the pairs that came nearest to an error, and the scans that failed."""

from dataclasses import dataclass

import numpy as np

from nasion.datasets import Entry
from nasion.datasets.cache import prepared_faces
from nasion.errors import ScanError
from nasion.evaluation import Evaluation, Result
from nasion.evaluation.table import Pairs
from nasion.face import Face
from nasion.readers import as_scan
from nasion.report import faces

N_PAIRS = 6
N_PICTURED_FAILURES = 12


@dataclass(frozen=True, eq=False)
class PairExample:
    """A pair, with pictures of its probe, its reference and their difference if both can be prepared."""

    probe: Entry
    reference: Entry
    n_enrolled: int
    score: float
    pictures: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class FailureExample:
    """A scan that failed, the methods for which it did, and its picture if it is among the first and can be read."""

    scan: Entry
    error: ScanError
    methods: list[str]
    picture: np.ndarray | None


def worst_pairs(evaluation: Evaluation, result: Result) -> tuple[list[PairExample], list[PairExample]]:
    """The lowest genuine pairs and the highest impostor pairs, each of other people than the ones before."""
    genuine = result.metrics.genuine[~np.isnan(result.metrics.genuine.scores)]
    lowest = genuine[np.argsort(genuine.scores, kind="stable")]
    return _examples(evaluation, result, lowest), _examples(evaluation, result, result.metrics.highest_impostors)


def failed_scans(evaluation: Evaluation) -> list[FailureExample]:
    """Every scan that failed for any method."""
    examples: list[FailureExample] = []
    for scan in evaluation.protocol.dataset.entries:
        errors = {name: each.failures[scan.id] for name, each in evaluation.results.items() if scan.id in each.failures}
        if errors:
            picture = _raw_picture(scan) if len(examples) < N_PICTURED_FAILURES else None
            examples.append(FailureExample(scan, next(iter(errors.values())), list(errors), picture))
    return examples


def _examples(evaluation: Evaluation, result: Result, pairs: Pairs) -> list[PairExample]:
    protocol, (probes, references) = evaluation.protocol, result.table.labels
    people = np.sort([probes[pairs.probes], references[pairs.references]], axis=0).astype(np.int64)
    _, firsts = np.unique(people[0] << 32 | people[1], return_index=True)
    chosen = pairs[np.sort(firsts)[:N_PAIRS]]
    preparation = result.contender.preparation if result.contender else "default"
    examples = []
    for row, column, score in zip(chosen.probes, chosen.references, chosen.scores.tolist(), strict=True):
        enrolled = [
            s for s in protocol.splits[protocol.split_of(row)].references[column] if s.id not in result.failures
        ]
        scans = protocol.probes[row], enrolled[0]
        probe, reference = prepared_faces(scans, preparation, evaluation.cache, cropped=protocol.dataset.cropped)
        pictures = []
        if isinstance(probe, Face) and isinstance(reference, Face):
            pictures = [faces.portrait(probe), faces.portrait(reference), faces.shaded_difference(reference, probe)]
        examples.append(PairExample(*scans, len(enrolled), score, pictures))
    return examples


def _raw_picture(scan: Entry) -> np.ndarray | None:
    try:
        return faces.shaded_scan(as_scan(scan.file))
    except ScanError:
        return None
