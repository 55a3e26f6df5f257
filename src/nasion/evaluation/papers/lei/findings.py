"""From the results of an experiment's steps to its table and curves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nasion.datasets.dataset import Dataset, counted
from nasion.evaluation.metrics import Metrics, measure
from nasion.evaluation.papers.lei import published
from nasion.evaluation.papers.lei.experiments import Experiment, Variant
from nasion.evaluation.papers.supported import PAPERS_VR, explain_rates, supported_rates
from nasion.evaluation.papers.tables import Row, Table
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.rates import Rate
from nasion.evaluation.table import ScoreTable
from nasion.methods.lei.closed_set import min_max
from nasion.runtime.archive import Arrays

_STRETCHED = " after min-max"


@dataclass(frozen=True, eq=False)
class Finding:
    """An experiment on one dataset. `curves` has the first edition's metrics after min-max, if the paper draws them."""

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
    """Put each variant's results, one for each repeat, beside the paper's. The edition as published comes first."""
    dataset = next(iter(results)).protocols[0].dataset
    rows, curves, notes = (_with_curves if experiment.draws_curves else _repeated)(results)
    paper = published.DATA[experiment.database]
    if experiment.best:
        notes.append(f"Best here, in the first column: {_winners(rows)}. Best in the paper: {experiment.best}.")
    notes.append(f"The paper has {experiment.size}.")
    if dataset.kind != experiment.database:
        notes.append(f"This dataset is not {paper}, so the experiment is scaled to it.")
    table = Table(experiment.title, experiment.heading, tuple(rows), dataset.title, paper, tuple(notes))
    return Finding(experiment, dataset, table, curves)


_Contents = tuple[list[Row], dict[str, Metrics], list[str]]


def _repeated(results: Mapping[Variant, Sequence[Arrays]]) -> _Contents:
    """A row for each value of the setting, with a column for each edition."""
    protocols = next(iter(results)).protocols
    measured: dict[str, dict[str, Rate]] = defaultdict(dict)
    for variant, repeats in results.items():
        rates = np.array([repeat["rank_1"] for repeat in repeats])
        rate = Rate.estimate(rates.mean(), rates, len(protocols[0].probes))
        measured[variant.label][f"{variant.edition.name}: rank-1"] = rate
    figures = {variant.label: [_share(figure) for figure in variant.published if figure] for variant in results}
    rows = [
        Row(label, measured[label], {"rank-1": own[0]} if own else {}, tuple(own[1:])) for label, own in figures.items()
    ]
    notes = [
        f"{protocols[0].description} {counted(len(protocols), 'draw')} of {_size(protocols)}.",
        "Each rate is the mean of the draws. Its interval spans the middle 95% of them, and at least Wilson's for one.",
    ]
    return rows, {}, notes


def _with_curves(results: Mapping[Variant, Sequence[Arrays]]) -> _Contents:
    """A row for each edition of each variant. The paper's figures stand beside the first edition's."""
    first = next(iter(results))
    plain, stretched, sizes = {}, {}, defaultdict(list)
    for variant, (blocks,) in results.items():
        (protocol,), scores = variant.protocols, np.vstack([blocks[start] for start in sorted(blocks)])
        plain[variant], stretched[variant] = measure(protocol.table(scores)), measure(protocol.table(min_max(scores)))
        sizes[protocol.description.rstrip(".")].append(_size([protocol]))

    rows, by_scaling = [], (supported_rates(list(own.values())) for own in (plain, stretched))
    for variant, without, after in zip(results, *by_scaling, strict=True):
        search = plain[variant].identification
        measured = ({"Rank-1": search.rank[1]} if search else {}) | without
        measured |= {name + _STRETCHED: rate for name, rate in after.items() if name.startswith("VR")}
        figures = zip(("Rank-1", PAPERS_VR + _STRETCHED), variant.published, strict=True)
        shares = {name: _share(figure) for name, figure in figures if figure and variant.edition is first.edition}
        rows.append(Row(f"{variant.edition.name}: {variant.label}, {_scans_each(variant.protocols)}", measured, shares))

    notes = [f"{description}: {'; '.join(dict.fromkeys(own))}." for description, own in sizes.items()]
    notes += [
        explain_rates(list(plain.values()), len(first.protocols[0].dataset.subjects)),
        "The paper stretches each probe's scores from 0 to 1 (min-max, Eq. 8), which assumes that everybody is "
        "enrolled; only the VR without it compares with other work. Every misnamed probe then gives an impostor the "
        "top score, so too many of them leave a VR of 0.",
    ]
    return rows, {variant.label: own for variant, own in stretched.items() if variant.edition is first.edition}, notes


def _winners(rows: Sequence[Row]) -> str:
    rates = {row.label: next(iter(row.measured.values())).value for row in rows}
    return ", ".join(label for label, rate in rates.items() if rate > max(rates.values()) - 1e-9)


def _share(per_cent: float) -> float:
    return round(per_cent / 100, 3)


def _size(protocols: Sequence[Protocol]) -> str:
    n_probes, n_people = np.mean([protocol.shape for protocol in protocols], axis=0).round().astype(int).tolist()
    return f"{n_people:,} people enrolled by {_scans_each(protocols)}, and {counted(n_probes, 'probe')}"


def _scans_each(protocols: Sequence[Protocol]) -> str:
    mean = np.mean([len(scans) for protocol in protocols for scans in protocol.splits[0].references])
    return f"{round(mean, 1):g} scan{'' if round(mean, 1) == 1 else 's'} each"
