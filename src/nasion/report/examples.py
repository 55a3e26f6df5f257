"""The pairs that an evaluation's report pictures: those that were errors, or came nearest to one."""

from dataclasses import dataclass

import numpy as np

from nasion.datasets import Entry
from nasion.datasets.cache import prepared_faces
from nasion.evaluation import Evaluation, Result
from nasion.evaluation.table import Pairs, take_rows
from nasion.face import Face
from nasion.report import faces

N_PAIRS = 6


@dataclass(frozen=True, eq=False)
class PairExample:
    """A pair, with pictures of its probe, its reference and their difference if both can be prepared.

    Attributes
    ----------
    is_match : whether the score reaches `HardPairs.threshold`; None if there is none
    rank : the reference's place in the probe's search; None if the protocol has no searches
    """

    probe: Entry
    reference: Entry
    n_enrolled: int
    score: float
    is_match: bool | None
    rank: int | None
    pictures: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class HardPairs:
    """A method's lowest genuine pairs and highest impostor pairs, each of other people than the ones before.

    Attributes
    ----------
    threshold : the model's own if `is_own_threshold`, or else that of the equal error rate
    """

    threshold: float | None
    is_own_threshold: bool
    genuine: list[PairExample]
    impostors: list[PairExample]


def hard_pairs(evaluation: Evaluation, result: Result) -> HardPairs:
    """The pairs to picture for one method."""
    metrics = result.metrics
    own = metrics.verification and metrics.verification.at_threshold
    threshold = own.threshold if own else metrics.verification and metrics.verification.tradeoff.curve.eer_threshold()
    genuine = metrics.genuine[~np.isnan(metrics.genuine.scores)]
    lowest, highest = (
        [_example(evaluation, result, threshold, *pair) for pair in _of_different_people(result, pairs)]
        for pairs in (genuine[np.argsort(genuine.scores, kind="stable")], metrics.highest_impostors)
    )
    return HardPairs(threshold, own is not None, lowest, highest)


def _of_different_people(result: Result, pairs: Pairs) -> list[tuple[int, int, float]]:
    """The row, column and score of the first few pairs that are not of the same people as an earlier one."""
    probes, references = result.table.labels
    people = np.sort([probes[pairs.probes], references[pairs.references]], axis=0).astype(np.int64)
    _, firsts = np.unique(people[0] << 32 | people[1], return_index=True)
    chosen = pairs[np.sort(firsts)[:N_PAIRS]]
    return list(zip(chosen.probes.tolist(), chosen.references.tolist(), chosen.scores.tolist(), strict=True))


def _example(
    evaluation: Evaluation, result: Result, threshold: float | None, row: int, column: int, score: float
) -> PairExample:
    protocol = evaluation.protocol
    enrolled = [
        scan for scan in protocol.splits[protocol.split_of(row)].references[column] if scan.id not in result.failures
    ]
    scans = protocol.probes[row], enrolled[0]
    preparation = result.contender.preparation if result.contender else "default"
    probe, reference = prepared_faces(scans, preparation, evaluation.cache, cropped=protocol.dataset.cropped)
    pictures = []
    if isinstance(probe, Face) and isinstance(reference, Face):
        pictures = [faces.portrait(probe), faces.portrait(reference), faces.shaded_difference(reference, probe)]
    rank = None
    if result.metrics.identification:
        (scores,) = take_rows(result.table.scores, slice(row, row + 1))
        rank = int(np.count_nonzero(scores >= scores[column]))
    return PairExample(*scans, len(enrolled), score, None if threshold is None else score >= threshold, rank, pictures)
