"""What each experiment varies and how it splits a dataset. Nothing here reads a scan.

On a dataset with fewer people than the paper drew, all of them take part, with as many probes each as in the paper.
"""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from nasion.datasets import Dataset, Entry
from nasion.datasets.frgc import TRAINING_PARTITION
from nasion.errors import DatasetError
from nasion.evaluation.papers.editions import Edition
from nasion.evaluation.papers.lei import published
from nasion.evaluation.protocol import Protocol, Reference, Split
from nasion.evaluation.protocols import choose_protocol
from nasion.methods.lei.settings import FUSIONS, Settings

BIN_COUNTS = range(20, 221, 20)
REGION_SETS = ("N", "S", "R", "N+S", "N+R", "S+R", "N+S+R")
_FRGC_PROBES = 1000
_BU3DFE_SCANS = 25


@dataclass(frozen=True)
class Variant:
    """One result in a table: the method's settings, a protocol for each repeat, and the paper's figures in per cent."""

    edition: Edition
    label: str
    settings: Settings
    protocols: tuple[Protocol, ...]
    published: tuple[float | None, ...]


@dataclass(frozen=True)
class Plan:
    """What every experiment starts from."""

    dataset: Dataset
    edition: Edition
    n_repeats: int
    seed: int

    def variant(self, label: str, protocols: tuple[Protocol, ...], published: tuple, **varied: Any) -> Variant:
        """The plan's edition, with the `varied` settings."""
        return Variant(self.edition, label, Settings(**{**self.edition.settings, **varied}), protocols, published)

    def varying(self, setting: str, values: Mapping, protocols: tuple[Protocol, ...]) -> list[Variant]:
        """A variant for each value of one setting. `values` gives the paper's rank-1 and interval, if any."""
        return [self.variant(str(value), protocols, figures, **{setting: value}) for value, figures in values.items()]


@dataclass(frozen=True)
class Experiment:
    """One of the paper's experiments.

    Attributes
    ----------
    heading : what its variants vary
    variants : raises DatasetError if the dataset lacks what the experiment needs
    database, size : the kind of dataset that the paper ran it on, and how much of it
    best : the paper's winner. None if the experiment draws curves from one split, and does not repeat.
    """

    name: str
    title: str
    heading: str
    variants: Callable[[Plan], list[Variant]]
    database: str
    size: str
    best: str | None = None

    @property
    def draws_curves(self) -> bool:
        """Whether it keeps every score, and not only each repeat's rank-1."""
        return self.best is None


def _bins(plan: Plan) -> list[Variant]:
    """Section 4.2: 150 people of FRGC's training partition, with 300 of their scans as probes."""
    partition = tuple(scan for scan in plan.dataset.entries if scan.tags.get("partition") == TRAINING_PARTITION)
    dataset = replace(plan.dataset, entries=partition or plan.dataset.entries)
    scans = "the training partition" if partition else "the whole dataset, which has no training partition"
    description = f"The people come from {scans}. The probes are drawn from their scans, and the rest are enrolled."
    rng, protocols = np.random.default_rng(plan.seed), []
    for seed in rng.integers(1 << 32, size=plan.n_repeats).tolist():
        whole = choose_protocol(dataset, "random-splits", seed=seed, n_repeats=1)
        drawn = _drawn(whole.splits[0], rng, n_people=150, n_probes=300)
        enrolled, probed = {first.subject: [first] for (first,) in drawn.references}, {scan.id for scan in drawn.probes}
        for scan in _of(whole.probes, drawn.references):
            if scan.id not in probed:
                enrolled[scan.subject].append(scan)
        split = Split(tuple(map(tuple, enrolled.values())), drawn.probes)
        protocols.append(replace(whole, description=description, splits=(split,)))
    return plan.varying("n_bins", dict.fromkeys(BIN_COUNTS, ()), tuple(protocols))


def _ablation(setting: str, values: Mapping, plan: Plan) -> list[Variant]:
    """Sections 4.3 to 4.5: 200 people enrolled by all their neutral scans, and 500 probes with expressions."""
    whole, rng = choose_protocol(plan.dataset, "neutral-vs-expression"), np.random.default_rng(plan.seed)
    splits = [_drawn(whole.splits[0], rng, n_people=200, n_probes=500) for _ in range(plan.n_repeats)]
    return plan.varying(setting, values, tuple(replace(whole, splits=(split,)) for split in splits))


def _recognition(database: str, plan: Plan) -> list[Variant]:
    """Section 4.6: a database's two protocols under both fusions. FRGC's have 1,000 probes."""
    variants = []
    for name, figures in published.RECOGNITION[database].items():
        whole = choose_protocol(plan.dataset, name)
        references, n_probes = whole.splits[0].references, _FRGC_PROBES if database == "frgc" else len(whole.probes)
        split = _drawn(whole.splits[0], np.random.default_rng(plan.seed), n_people=len(references), n_probes=n_probes)
        protocols = (replace(whole, splits=(split,)),)
        variants += [
            plan.variant(f"{name}, {fusion} fusion", protocols, figures[fusion], fusion=fusion) for fusion in FUSIONS
        ]
    return variants


def _ratio(plan: Plan) -> list[Variant]:
    """Section 4.7: 1, 6, 12 and 24 scans of a person's 25 are enrolled, or the same shares of fewer."""
    n_scans = statistics.median_high(Counter(scan.subject for scan in plan.dataset.entries).values())
    variants: dict[int, Variant] = {}
    for n_published, vr in published.RATIO.items():
        n_enrolled = max(1, min(round(n_published * n_scans / _BU3DFE_SCANS), n_scans - 1))
        protocol = choose_protocol(plan.dataset, "random-splits", seed=plan.seed, n_repeats=1, n_enrolled=n_enrolled)
        protocol = replace(protocol, description="Scans drawn at random are enrolled, and the rest are probes.")
        label = f"{n_published} in {_BU3DFE_SCANS}"
        variants.setdefault(n_enrolled, plan.variant(label, (protocol,), (None, vr)))
    return list(variants.values())


def _drawn(split: Split, rng: np.random.Generator, *, n_people: int, n_probes: int) -> Split:
    """Some of a split's people, and some of their probes."""
    references = _some(split.references, n_people, rng)
    probes = _some(_of(split.probes, references), round(n_probes * len(references) / n_people), rng)
    if len(references) < 2 or not probes:
        raise DatasetError("too few people have both a scan to enrol and a probe", "Use a larger dataset.")
    return Split(references, probes)


def _some(things: Sequence, count: int, rng: np.random.Generator) -> tuple:
    return tuple(things[place] for place in np.sort(rng.permutation(len(things))[:count]))


def _of(scans: Iterable[Entry], references: Iterable[Reference]) -> list[Entry]:
    subjects = {reference[0].subject for reference in references}
    return [scan for scan in scans if scan.subject in subjects]


_ABLATION_SIZE = "20 draws of 200 people and 500 probes"

EXPERIMENTS = (
    Experiment(
        "bins", "Histogram size (Fig. 7)", "Bins", _bins, "frgc", "20 draws of 150 people and 300 probes", "180 to 200"
    ),
    Experiment(
        "regions",
        "Regions (Fig. 8)",
        "Regions",
        partial(_ablation, "regions", dict.fromkeys(REGION_SETS, ())),
        "frgc",
        _ABLATION_SIZE,
        "S+R",
    ),
    Experiment(
        "features",
        "Features (Table 1)",
        "Features",
        partial(_ablation, "features", published.FEATURES),
        "frgc",
        _ABLATION_SIZE,
        "A+C+D+N",
    ),
    Experiment(
        "classifiers",
        "Classifiers (Table 2)",
        "Classifier",
        partial(_ablation, "classifier", published.CLASSIFIERS),
        "frgc",
        _ABLATION_SIZE,
        "rbf",
    ),
    Experiment(
        "recognition",
        "Neutral and expression (Figs. 9, 10; Table 3)",
        "Protocol",
        partial(_recognition, "frgc"),
        "frgc",
        "466 people enrolled by 5.2 neutral scans each, or 374 by 4.3 others, and 1,000 probes",
    ),
    Experiment(
        "recognition",
        "Low and high intensity (Figs. 9, 10)",
        "Protocol",
        partial(_recognition, "bu3dfe"),
        "bu3dfe",
        "100 people enrolled by 12 scans each, and 1,200 probes",
    ),
    Experiment(
        "ratio",
        "Training ratio (Fig. 11)",
        "Enrolled",
        _ratio,
        "bu3dfe",
        "100 people with 25 scans each; it gives no size for one of its four subsets, and we take 12",
    ),
)
