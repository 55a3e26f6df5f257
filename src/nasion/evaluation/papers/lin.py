"""The experiments of Lin et al. 2007: three variants on FRGC's ROC I, II and III, and one region on FRGC v1.0."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nasion.datasets import Dataset, Entry
from nasion.datasets.cache import CachedFaces, Folder, cached_faces
from nasion.datasets.dataset import counted
from nasion.datasets.frgc import TRAINING_PARTITION
from nasion.errors import DatasetError, ModelError
from nasion.evaluation.metrics import Metrics, measure
from nasion.evaluation.papers.editions import Edition, choose_editions
from nasion.evaluation.papers.supported import PAPERS_VR, explain_rates, supported_rates
from nasion.evaluation.papers.tables import Row, Table
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.protocols import choose_protocol
from nasion.evaluation.scoring import score_protocol
from nasion.methods.lin import Lin
from nasion.methods.lin.method import AS_PUBLISHED, MIN_PEOPLE_PER_WEIGHT
from nasion.runtime import parallel

SINGLE, SUM, LDA = "Single region", "Sum rule", "LDA"

_ROCS = {"ROC I": "roc1", "ROC II": "roc2", "ROC III": "roc3"}
# Verification rates at 0.1% false accepts on those three, from sections 2, 3.2 and 3.3.
_PUBLISHED = {SINGLE: (0.75, 0.73, 0.715), SUM: (0.90, 0.89, 0.88), LDA: (0.915, 0.91, 0.90)}
_PUBLISHED_V1 = 0.972

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Outcome:
    """One edition's results.

    Attributes
    ----------
    variants : the trained methods, by name. `LDA` is missing if there were too few people to fit its weights.
    metrics : by protocol, and then by variant
    """

    edition: Edition
    variants: dict[str, Lin]
    metrics: dict[str, dict[str, Metrics]]


@dataclass(frozen=True, eq=False)
class Reproduction:
    """What the experiments found.

    Attributes
    ----------
    outcomes : as published, and then of nasion's variant
    faces : every scan's, with the reasons why some failed
    training_ids : the scans that train, and are not tested
    """

    dataset: Dataset
    settings: dict[str, Any]
    outcomes: list[Outcome]
    tables: list[Table]
    faces: CachedFaces
    training_ids: set[str]
    notes: list[str]


def reproduce(
    dataset: Dataset,
    cache: Folder,
    *,
    preparation: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Reproduction:
    """Train the paper's three variants on the dataset itself and test them: as published, and with nasion's changes.

    Parameters
    ----------
    cache : a folder that keeps the prepared faces
    preparation, settings : for both editions. The settings are those of `Lin`.
    seed : for splitting people between training and test where the dataset does not, and for the intervals

    Raises
    ------
    NasionError
        If a setting is wrong, or there are too few people. A test scan that fails counts as an error.
    """
    editions = _editions(preparation, settings or {})
    protocols = _protocols(dataset, seed, cache)
    faces = cached_faces(dataset.entries, editions[0].preparation, cache, cropped=dataset.cropped)
    training_scans = next(iter(protocols.values())).training
    training, training_ids = _among(faces, training_scans), {scan.id for scan in training_scans}
    for scan, failure in faces.failures:
        _log.warning("%s: %s", "Left out of training" if scan.id in training_ids else "Counted as failed", failure)

    outcomes = [_outcome(edition, training, faces, protocols, seed) for edition in editions]
    tables = [_variants_table(dataset, protocols, outcomes, len(training))]
    if protocols.keys() == _ROCS.keys():
        tables.append(_versions_table(dataset, faces, outcomes, seed))
    supplied = any(scan.landmarks for scan in dataset.entries)
    notes = [*dataset.notes, *(note for protocol in protocols.values() for note in protocol.notes)]
    if not supplied:
        notes.insert(0, "The nose tips and eye corners were found automatically. The paper's were supplied with FRGC.")
    used = {"landmarks": "supplied" if supplied else "automatic", "seed": seed}
    return Reproduction(dataset, used, outcomes, tables, faces, training_ids, list(dict.fromkeys(notes)))


def _editions(preparation: str | None, settings: Mapping[str, Any]) -> list[Edition]:
    published = Edition("As published", "default", Lin.from_state(AS_PUBLISHED, {}).state()[0])
    ours = Edition("nasion's supervised variant", "default", Lin().state()[0])
    editions = choose_editions(published, ours, preparation, {**settings, "fusion": "lda"})
    try:
        for edition in editions:
            replace(Lin.from_state(edition.settings, {}), regions=["single"])
    except (TypeError, ValueError) as error:
        raise ModelError(f"lin cannot take these settings ({error})", "See its page in the docs.") from None
    return editions


def _outcome(
    edition: Edition, training: CachedFaces, faces: CachedFaces, protocols: Mapping[str, Protocol], seed: int
) -> Outcome:
    untrained = Lin.from_state(edition.settings, {})
    ten, single = _trained(untrained, training), _trained(replace(untrained, regions=["single"]), training)
    variants = {SINGLE: single, SUM: ten.by_sum_rule()} | ({LDA: ten} if ten.fusion == "lda" else {})
    templates = {SINGLE: _templates(single, faces)} | dict.fromkeys((SUM, LDA), _templates(ten, faces))
    metrics = {
        title: {
            name: measure(score_protocol(variants[name], protocol, templates[name]), seed=seed) for name in variants
        }
        for title, protocol in parallel.track(protocols.items(), "Scoring", len(protocols))
    }
    return Outcome(edition, variants, metrics)


def _among(faces: CachedFaces, scans: Sequence[Entry]) -> CachedFaces:
    ids = {scan.id for scan in scans}
    return faces.take([place for place, scan in enumerate(faces.entries) if scan.id in ids])


def _trained(method: Lin, faces: CachedFaces) -> Lin:
    subjects, labels = np.unique_inverse([scan.subject for scan in faces.entries])
    if len(subjects) < 2:
        raise DatasetError("fewer than two people have a usable training scan", "Use more people, or better scans.")
    return method.train(faces, labels)


def _templates(method: Lin, faces: CachedFaces) -> dict[str, np.ndarray]:
    steps = parallel.track(zip(faces.entries, faces, strict=True), "Encoding", len(faces))
    return {scan.id: method.encode(face) for scan, face in steps}


def _protocols(dataset: Dataset, seed: int, cache: Folder) -> dict[str, Protocol]:
    """FRGC's three if the dataset has its semesters, or else the dataset's own. All have the same training scans."""
    usual = choose_protocol(dataset, seed=seed, cache=cache)
    if not usual.training:
        usual = choose_protocol(_half_for_training(dataset, seed), usual.name, seed=seed, cache=cache)
        note = "The dataset names no training scans, so a random half of its people train and the others are tested."
        usual = replace(usual, notes=(note, *usual.notes))
    if usual.name == _ROCS["ROC III"]:
        return {title: choose_protocol(usual.dataset, name) for title, name in _ROCS.items()}
    note = f"The dataset does not have FRGC's semesters, so its own protocol, {usual.name}, stands in for the paper's."
    return {usual.name: replace(usual, notes=(note, *usual.notes))}


def _half_for_training(dataset: Dataset, seed: int) -> Dataset:
    training = set(np.random.default_rng(seed).permutation(dataset.subjects)[::2])
    entries = (replace(scan, role="train") if scan.subject in training else scan for scan in dataset.entries)
    return replace(dataset, entries=tuple(entries))


def _variants_table(
    dataset: Dataset, protocols: Mapping[str, Protocol], outcomes: Sequence[Outcome], n_training_scans: int
) -> Table:
    """Fig. 3. Without the paper's protocols, its hardest stands beside ours."""
    is_frgc = protocols.keys() == _ROCS.keys()
    suffixes = [f", {title}" for title in _ROCS] if is_frgc else [""]
    variants = [(outcome, name) for outcome in outcomes for name in outcome.variants]
    results = [outcome.metrics[title][name] for outcome, name in variants for title in protocols]
    rates, rows = iter(supported_rates(results)), []
    for outcome, name in variants:
        measured = {measure + suffix: rate for suffix in suffixes for measure, rate in next(rates).items()}
        figures = zip(suffixes, _PUBLISHED[name][-len(suffixes) :], strict=True) if outcome is outcomes[0] else ()
        rows.append(Row(f"{outcome.edition.name}: {name}", measured, {PAPERS_VR + end: vr for end, vr in figures}))
    notes = (
        f"Trained on {counted(n_training_scans, 'scan')}.",
        *_why_no_lda(outcomes[0]),
        *(protocol.description for protocol in protocols.values()),
        explain_rates(results, len(dataset.subjects)),
    )
    published_on = "FRGC v2.0" if is_frgc else "FRGC v2.0, ROC III"
    return Table("Verification (Fig. 3)", "Variant", tuple(rows), dataset.title, published_on, notes)


def _why_no_lda(outcome: Outcome) -> list[str]:
    if LDA in outcome.variants:
        return []
    if (n_regions := len(outcome.variants[SUM].regions)) == 1:
        return ["There is no LDA, because one region leaves nothing to weigh."]
    return [f"There is no LDA: its weights need {MIN_PEOPLE_PER_WEIGHT * n_regions} training people with two scans."]


def _versions_table(dataset: Dataset, faces: CachedFaces, outcomes: Sequence[Outcome], seed: int) -> Table:
    """Section 2: the single region without expressions, on FRGC v1.0, and with them."""
    scans = tuple(scan for scan in dataset.entries if scan.tags.get("partition") == TRAINING_PARTITION)
    protocol = choose_protocol(_half_for_training(replace(dataset, entries=scans), seed), "all-pairs")
    results = {}
    for outcome in outcomes:
        single, name = _trained(outcome.variants[SINGLE], _among(faces, protocol.training)), outcome.edition.name
        scores = score_protocol(single, protocol, _templates(single, _among(faces, scans)))
        results[f"{name}: v1.0 (Spring2003range)"] = measure(scores, seed=seed)
        results |= {f"{name}: v2.0, {title}": found[SINGLE] for title, found in outcome.metrics.items()}
    published = [{PAPERS_VR: vr} for vr in (_PUBLISHED_V1, *_PUBLISHED[SINGLE])]
    published += [{}] * (len(results) - len(published))
    cells = zip(results, supported_rates(list(results.values())), published, strict=True)
    notes = (
        "For v1.0, whose own lists are not used, half its people train and all pairs of the others' scans are tested.",
        explain_rates(list(results.values()), len(dataset.subjects)),
    )
    title = "The single region on both versions of FRGC (section 2)"
    return Table(title, "Version", tuple(Row(*own) for own in cells), dataset.title, "FRGC", notes)
