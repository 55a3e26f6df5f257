"""Run the experiments on some datasets: plan them, describe the faces, train and score, and fill in the tables."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache as remembered
from functools import partial
from itertools import chain, product
from typing import Any

from nasion.datasets import Dataset, DatasetLike, Entry, open_dataset
from nasion.datasets.cache import Folder, prepared_faces
from nasion.datasets.expressions import with_estimated_expressions
from nasion.errors import DatasetError, ModelError, ScanError
from nasion.evaluation.papers.editions import Edition, choose_editions
from nasion.evaluation.papers.lei import published
from nasion.evaluation.papers.lei.descriptors import Descriptors
from nasion.evaluation.papers.lei.experiments import EXPERIMENTS, Experiment, Plan, Variant
from nasion.evaluation.papers.lei.findings import Finding, rank_1, tabulate
from nasion.evaluation.papers.steps import Step, choose_experiments, run_steps
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.scoring import check_size, score_protocol
from nasion.face import Face
from nasion.learning.search import CS, GAMMAS, N_FOLDS
from nasion.methods.lei import Lei
from nasion.methods.lei.settings import AS_PUBLISHED, Settings
from nasion.runtime.archive import Arrays

NAMES = ("pictures", *dict.fromkeys(experiment.name for experiment in EXPERIMENTS))
SEARCH = (
    f"Each set of SVMs comes from a {N_FOLDS}-fold search over gamma = {', '.join(f'{gamma:g}' for gamma in GAMMAS)} "
    f"and C = {', '.join(f'{c:g}' for c in CS)}, on standardised vectors of mean squared length 1. The fewest errors "
    "win, and of settings that tie, the first. With one scan of each person, that is the first of all."
)
_N_EXAMPLE_SCANS = 4

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reproduction:
    """All that the report shows.

    Attributes
    ----------
    settings : those of the run
    editions : as published, and then nasion's variant, with their settings wherever an experiment does not vary them
    examples : a few scans of two people from each dataset, with their faces, for Figs. 1, 2, 5 and 6
    notes : what a reader should know, such as an experiment that a dataset has no scans for
    """

    datasets: tuple[Dataset, ...]
    settings: dict[str, Any]
    editions: list[Edition]
    findings: tuple[Finding, ...]
    examples: tuple[list[tuple[Entry, Face]], ...]
    failures: tuple[ScanError, ...]
    notes: tuple[str, ...]


def reproduce(
    datasets: Sequence[DatasetLike],
    cache: Folder,
    *,
    preparation: str | None = None,
    settings: Mapping[str, Any] | None = None,
    only: Collection[str] = (),
    n_repeats: int = 20,
    seed: int = 0,
) -> Reproduction:
    """Run the paper's experiments, on the method as published and on nasion's variant of it.

    Faces and finished steps are kept in the folder `cache`, and never made twice.
    Given both FRGC and BU-3DFE, each experiment runs where the paper ran it. Any other dataset gets them all.

    Parameters
    ----------
    preparation, settings : for both editions. The settings are `Lei`'s, for whatever an experiment does not vary.
    only : some of `NAMES`

    Raises
    ------
    NasionError
        If a setting or an experiment is unknown, or none of the experiments can run on these datasets.
    """
    names, opened = choose_experiments(only, NAMES), [open_dataset(dataset) for dataset in datasets]
    editions = _editions(preparation, settings or {})
    opened = [with_estimated_expressions(dataset, editions[-1].preparation, cache) for dataset in opened]
    notes = [note for dataset in opened for note in dataset.notes]
    planned = [_plan([Plan(own, one, n_repeats, seed) for one in editions], names, opened, notes) for own in opened]
    if not any(planned) and names != ["pictures"]:
        raise DatasetError("none of the experiments can run", " ".join(notes), opened[0].root)

    steps: dict[Variant, list[Step]] = {}
    failures: dict[str, ScanError] = {}
    for (dataset, experiments), edition in product(zip(opened, planned, strict=True), editions):
        variants = {each: [one for one in own if one.edition is edition] for each, own in experiments.items()}
        descriptors = Descriptors.count(dataset, list(chain(*variants.values())), edition.preparation, cache)
        failures |= {str(error): error for error in descriptors.failures.values()}
        steps |= _steps(variants, descriptors, notes)
    for failure in failures:
        _log.warning("Counted as failed: %s", failure)
    if steps:
        _log.info(SEARCH)
    results = run_steps([step for own in steps.values() for step in own], cache)

    findings = tuple(
        tabulate(experiment, {variant: [results[step.key] for step in steps[variant]] for variant in variants})
        for experiments in planned
        for experiment, variants in experiments.items()
    )
    pictured = opened if "pictures" in names else []
    examples = tuple(person for dataset in pictured for person in _examples(dataset, editions[0].preparation, cache))
    chosen, remarks = {"repeats": n_repeats, "seed": seed}, tuple(dict.fromkeys(notes))
    return Reproduction(tuple(opened), chosen, editions, findings, examples, tuple(failures.values()), remarks)


def _editions(preparation: str | None, settings: Mapping[str, Any]) -> list[Edition]:
    try:
        spelt = asdict(Lei(**settings).settings)
    except ValueError as error:
        raise ModelError(f"lei cannot take these settings ({error})", "See its page in the docs.") from None
    as_published = Edition("As published", "paper", asdict(Settings()) | AS_PUBLISHED)
    ours = Edition("nasion's fixed-range variant", "default", asdict(Settings()))
    return choose_editions(as_published, ours, preparation, {name: spelt[name] for name in settings})


def _plan(
    plans: Sequence[Plan], names: list[str], datasets: list[Dataset], notes: list[str]
) -> dict[Experiment, list[Variant]]:
    """The variants of each experiment that belongs on the plans' dataset. One that cannot run there adds a note."""
    dataset, kinds, planned = plans[0].dataset, {dataset.kind for dataset in datasets}, {}
    for experiment in EXPERIMENTS:
        runs_elsewhere = dataset.kind in published.DATA and experiment.database in kinds - {dataset.kind}
        if experiment.name in names and not runs_elsewhere:
            try:
                variants = [variant for plan in plans for variant in experiment.variants(plan)]
                for protocol in (protocol for variant in variants for protocol in variant.protocols):
                    check_size(Lei(), protocol)
                planned[experiment] = variants
            except (DatasetError, ModelError) as error:
                notes.append(f"{experiment.title} is left out on {dataset.title}: {error.cause}.")
                _log.warning(notes[-1])
    return planned


def _steps(
    experiments: Mapping[Experiment, list[Variant]], descriptors: Descriptors, notes: list[str]
) -> dict[Variant, list[Step]]:
    """A step for each repeat of each variant. A scan on both sides of a split is refused, or adds a note."""

    @remembered
    def checked(protocol: Protocol) -> str:
        references = [scan for scans in protocol.splits[0].references for scan in scans]
        if len({scan.subject for scan in references if scan.id in descriptors.digests}) < 2:
            raise next(descriptors.failures[scan.id] for scan in references if scan.id in descriptors.failures)
        notes.extend(protocol.check_copies(descriptors.digests))
        return descriptors.fingerprint(protocol)

    def step(settings: Settings, protocol: Protocol, keep_scores: bool) -> Step:
        key = f"lei {Lei.revision} {SEARCH} {settings} {keep_scores} {checked(protocol)}"
        n_enrolled = len(protocol.scans) - len(protocol.probes)
        work = partial(_train_and_score, descriptors, settings, protocol, keep_scores)
        return Step(key, work, cost=settings.n_parts * n_enrolled * protocol.shape[1])

    return {
        variant: [step(variant.settings, protocol, experiment.draws_curves) for protocol in variant.protocols]
        for experiment, variants in experiments.items()
        for variant in variants
    }


def _train_and_score(descriptors: Descriptors, settings: Settings, protocol: Protocol, keep_scores: bool) -> Arrays:
    table = score_protocol(Lei(**asdict(settings)), protocol, descriptors.templates(protocol, settings))
    if keep_scores:
        return {f"{block.rows.start:09}": block.scores for block in table.blocks()}
    return {"rank_1": rank_1(table)}


def _examples(dataset: Dataset, preparation: str, cache: Folder) -> tuple[list[tuple[Entry, Face]], ...]:
    """The two people with the most kinds of expression."""
    kinds: dict[str, dict[str, Entry]] = {}
    for scan in dataset.entries:
        is_labelled = "expression" in scan.tags and "expression_source" not in scan.tags
        kinds.setdefault(scan.subject, {}).setdefault(scan.tags["expression"] if is_labelled else scan.id, scan)
    examples = []
    for own in sorted(kinds.values(), key=len, reverse=True)[:2]:
        scans = list(own.values())[:_N_EXAMPLE_SCANS]
        faces = prepared_faces(scans, preparation, cache, cropped=dataset.cropped)
        examples.append([(scan, face) for scan, face in zip(scans, faces, strict=True) if isinstance(face, Face)])
    return tuple(filter(None, examples))
