"""From the results of an experiment's steps to its table and curves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nasion.archive import Arrays
from nasion.calibration import DEFAULT_FMR
from nasion.datasets.dataset import Dataset, counted
from nasion.evaluation.metrics import Metrics, measure
from nasion.evaluation.papers.lei import published
from nasion.evaluation.papers.lei.experiments import Experiment, Variant
from nasion.evaluation.papers.tables import Row, Table, data_title
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.rates import Rate
from nasion.evaluation.table import ScoreTable
from nasion.methods.lei.closed_set import min_max


@dataclass(frozen=True, eq=False)
class Finding:
    """An experiment on one dataset. `curves` has each variant's metrics after min-max, if the paper draws them."""

    experiment: Experiment
    dataset: Dataset
    table: Table
    curves: dict[str, Metrics]


def rank_1(table: ScoreTable) -> np.ndarray:
    """The share of probes whose own subject scores above every other. A failed scan is a miss."""
    hits = [
        np.where(block.genuine, block.scores, -np.inf).max(axis=1)
        > np.fmax.reduce(np.where(block.impostor, block.scores, -np.inf), axis=1)
        for block in table.blocks()
    ]
    return np.array(np.concatenate(hits).mean())


def tabulate(experiment: Experiment, results: Mapping[Variant, Sequence[Arrays]]) -> Finding:
    """Put each variant's results, one for each repeat, beside the paper's."""
    dataset = next(iter(results)).protocols[0].dataset
    measures, rows, curves, notes = (_with_curves if experiment.draws_curves else _repeated)(results)
    paper = published.DATA[experiment.database]
    if experiment.best:
        best = max(row.measured[0].value for row in rows if row.measured[0])
        winners = ", ".join(row.label for row in rows if row.measured[0] and row.measured[0].value > best - 1e-9)
        notes.append(f"Best here: {winners}. Best in the paper: {experiment.best}.")
    notes.append(f"The paper has {experiment.size}.")
    if dataset.kind != experiment.database:
        notes.append(f"This dataset is not {paper}, so the experiment is scaled to it.")
    table = Table(experiment.title, experiment.heading, measures, tuple(rows), data_title(dataset), paper, tuple(notes))
    return Finding(experiment, dataset, table, curves)


_Contents = tuple[tuple[str, ...], list[Row], dict[str, Metrics], list[str]]


def _repeated(results: Mapping[Variant, Sequence[Arrays]]) -> _Contents:
    protocols, rows = next(iter(results)).protocols, []
    for variant, repeats in results.items():
        rates = np.array([repeat["rank_1"] for repeat in repeats])
        rows.append(_row(variant.label, variant, [Rate.estimate(rates.mean(), rates, len(protocols[0].probes))]))
    notes = [
        f"{protocols[0].description} {counted(len(protocols), 'draw')} of {_size(protocols)}.",
        "Each rate is the mean of the draws. Its interval spans the middle 95% of them, and at least Wilson's for one.",
    ]
    return ("Rank-1",), rows, {}, notes


def _with_curves(results: Mapping[Variant, Sequence[Arrays]]) -> _Contents:
    rows, curves, sizes = [], {}, defaultdict(list)
    for variant, (blocks,) in results.items():
        (protocol,), scores = variant.protocols, np.vstack([blocks[start] for start in sorted(blocks)])
        stretched, plain = measure(protocol.table(min_max(scores))), measure(protocol.table(scores))
        first = plain.identification.rank[1] if plain.identification else None
        vrs = [metrics.verification and metrics.verification.vr.get(DEFAULT_FMR) for metrics in (stretched, plain)]
        rows.append(_row(f"{variant.label}, {_scans_each([protocol])}", variant, [first, *vrs]))
        curves[variant.label] = stretched
        sizes[protocol.description.rstrip(".")].append(_size([protocol]))
    notes = [f"{description}: {'; '.join(dict.fromkeys(own))}." for description, own in sizes.items()]
    notes.append(
        "VR is at 0.1% false accepts, and is left out below 3,000 impostor pairs. The paper stretches each probe's "
        "scores from 0 to 1 (Eq. 8), which assumes that everybody is enrolled; only the VR without it compares with "
        "other work. Every misnamed probe then gives an impostor the top score, so too many of them leave a VR of 0."
    )
    return ("Rank-1", "VR with min-max", "VR without"), rows, curves, notes


def _row(label: str, variant: Variant, rates: Sequence[Rate | None]) -> Row:
    shares = [None if figure is None else round(figure / 100, 3) for figure in variant.published]
    interval = tuple(round(bound / 100, 3) for bound in variant.published_interval)
    return Row(label, tuple(rates), (*shares, *[None] * (len(rates) - len(shares))), interval)


def _size(protocols: Sequence[Protocol]) -> str:
    n_probes, n_people = np.mean([protocol.shape for protocol in protocols], axis=0).round().astype(int).tolist()
    return f"{n_people:,} people enrolled by {_scans_each(protocols)}, and {counted(n_probes, 'probe')}"


def _scans_each(protocols: Sequence[Protocol]) -> str:
    mean = np.mean([len(scans) for protocol in protocols for scans in protocol.splits[0].references])
    return f"{round(mean, 1):g} scan{'' if round(mean, 1) == 1 else 's'} each"
