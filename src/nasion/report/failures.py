"""The scans that an evaluation could not use, and what each cost."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nasion.datasets import Entry
from nasion.datasets.dataset import counted
from nasion.errors import ScanError
from nasion.evaluation import Evaluation, Result
from nasion.readers import as_scan
from nasion.report.faces import shaded_scan

N_PICTURED = 12


@dataclass(frozen=True, eq=False)
class Failure:
    """A scan that could not be used.

    Attributes
    ----------
    methods : those that could not use it
    cost : what that did to the results of the first of them, as a sentence or two
    picture : if it can be read and is among the first `N_PICTURED` that can
    """

    scan: Entry
    error: ScanError
    methods: list[str]
    cost: str
    picture: np.ndarray | None


def failed_tests(evaluation: Evaluation) -> list[Failure]:
    """The probes and references that failed for any method."""
    errors = {name: result.failures for name, result in evaluation.results.items()}
    costs: dict[str, str] = {}
    for result in evaluation.results.values():
        costs = _costs(evaluation, result) | costs
    return _failures(evaluation, errors, costs)


def left_out_of_training(evaluation: Evaluation) -> list[Failure]:
    """The training scans that any method had to do without."""
    return _failures(evaluation, {name: result.left_out for name, result in evaluation.results.items()}, {})


def raw_picture(scan: Entry) -> np.ndarray | None:
    """The scan as it was read, or None if it cannot be."""
    try:
        return shaded_scan(as_scan(scan.file))
    except ScanError:
        return None


def _failures(
    evaluation: Evaluation, errors: Mapping[str, Mapping[str, ScanError]], costs: Mapping[str, str]
) -> list[Failure]:
    failures, n_pictured = [], 0
    for scan in evaluation.protocol.dataset.entries:
        if methods := [name for name, failed in errors.items() if scan.id in failed]:
            picture = raw_picture(scan) if n_pictured < N_PICTURED else None
            n_pictured += picture is not None
            failures.append(Failure(scan, errors[methods[0]][scan.id], methods, costs.get(scan.id, ""), picture))
    return failures


def _costs(evaluation: Evaluation, result: Result) -> dict[str, str]:
    """What each of a method's failed scans did to its results, by id."""
    protocol, genuine = evaluation.protocol, result.metrics.genuine
    lost = genuine[np.isnan(genuine.scores)]
    as_probe, as_reference = Counter[str](), Counter[str]()
    for row, column in zip(lost.probes.tolist(), lost.references.tolist(), strict=True):
        as_probe[protocol.probes[row].id] += 1
        enrolled = {scan.id for scan in protocol.splits[protocol.split_of(row)].references[column]}
        if enrolled <= result.failures.keys():
            as_reference.update(enrolled)

    def cost(scan: Entry) -> str:
        n_lost = as_probe[scan.id] + as_reference[scan.id]
        if not n_lost:
            return "It cost no genuine pair."
        verb, searches = ("counts", "a search") if n_lost == 1 else ("count", "searches")
        loss = f"{n_lost:,} of the {counted(len(genuine), 'genuine pair')} {verb} as rejected"
        if protocol.mask is not None:
            return f"{loss}."
        loss += f", and as {searches} that found nobody."
        return f"{scan.subject} could not be enrolled, so {loss}" if as_reference[scan.id] else loss

    return {scan.id: cost(scan) for scan in protocol.scans if scan.id in result.failures}
