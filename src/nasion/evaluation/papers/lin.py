"""The experiments of Lin et al. 2007: three variants on FRGC's ROC I, II and III, and one region on FRGC v1.0."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nasion import parallel
from nasion.datasets import Dataset, Entry
from nasion.datasets.cache import CachedFaces, Folder, cached_faces
from nasion.datasets.dataset import counted
from nasion.datasets.frgc import TRAINING_PARTITION
from nasion.errors import DatasetError, ModelError
from nasion.evaluation.metrics import Metrics, measure
from nasion.evaluation.papers.tables import Row, Table, data_title
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.protocols import choose_protocol
from nasion.evaluation.rates import Rate
from nasion.evaluation.scoring import score_protocol
from nasion.methods.lin import Lin

SINGLE, SUM, LDA = "Single region", "Sum rule", "LDA"

_FMR = 0.001
_ROCS = {"ROC I": "roc1", "ROC II": "roc2", "ROC III": "roc3"}
# Verification rates at 0.1% false accepts, from sections 2, 3.2 and 3.3.
_PUBLISHED = {SINGLE: (0.75, 0.73, 0.715), SUM: (0.90, 0.89, 0.88), LDA: (0.915, 0.91, 0.90)}
_PUBLISHED_V1 = 0.972

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reproduction:
    """What the experiments found.

    Attributes
    ----------
    variants : the trained methods, by name
    metrics : by protocol, and then by variant
    faces : every scan's, with the reasons why some failed
    """

    dataset: Dataset
    settings: dict[str, Any]
    variants: dict[str, Lin]
    metrics: dict[str, dict[str, Metrics]]
    tables: list[Table]
    faces: CachedFaces
    notes: list[str]


def reproduce(
    dataset: Dataset,
    cache: Folder,
    *,
    preparation: str = "default",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Reproduction:
    """Train the paper's three variants on the dataset itself, and test them.

    Parameters
    ----------
    cache : a folder that keeps the prepared faces
    settings : those of `Lin`
    seed : for splitting people between training and test where the dataset does not, and for the intervals

    Raises
    ------
    NasionError
        If a setting is wrong, or there are too few people. A failed scan counts as an error.
    """
    try:
        ten = Lin.from_state({**(settings or {}), "fusion": "lda"}, {})
        single = replace(ten, regions=["single"])
    except (TypeError, ValueError) as error:
        raise ModelError(f"lin cannot take these settings ({error})", "See its page in the docs.") from None
    protocols = _protocols(dataset, seed, cache)
    faces = cached_faces(dataset.entries, preparation, cache, cropped=dataset.cropped)
    for _, failure in faces.failures:
        _log.warning("Counted as failed: %s", failure)

    first, *_ = protocols.values()
    ten, single = _trained(ten, faces, first.training), _trained(single, faces, first.training)
    variants = {SINGLE: single, SUM: ten.by_sum_rule(), LDA: ten}
    templates = {SINGLE: _templates(single, faces)} | dict.fromkeys((SUM, LDA), _templates(ten, faces))
    metrics = {
        title: {
            name: measure(score_protocol(variants[name], protocol, templates[name]), seed=seed) for name in variants
        }
        for title, protocol in parallel.track(protocols.items(), "Scoring", len(protocols))
    }
    tables = [_variants_table(dataset, protocols, metrics, ten)]
    if metrics.keys() == _ROCS.keys():
        tables.append(_versions_table(dataset, faces, single, metrics, seed))
    supplied = any(scan.landmarks for scan in dataset.entries)
    used = {"preparation": preparation, "landmarks": "supplied" if supplied else "automatic", "seed": seed}
    notes = [*dataset.notes, *(note for protocol in protocols.values() for note in protocol.notes)]
    if not supplied:
        notes.insert(0, "The nose tips and eye corners were found automatically. The paper's were supplied with FRGC.")
    return Reproduction(dataset, used | ten.state()[0], variants, metrics, tables, faces, list(dict.fromkeys(notes)))


def _trained(method: Lin, faces: CachedFaces, scans: Sequence[Entry]) -> Lin:
    ids = {scan.id for scan in scans}
    faces = faces.take([place for place, scan in enumerate(faces.entries) if scan.id in ids])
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
    dataset: Dataset, protocols: Mapping[str, Protocol], metrics: Mapping[str, Mapping[str, Metrics]], lin: Lin
) -> Table:
    """Fig. 3. Without the paper's protocols, its hardest stands beside ours."""
    n_protocols = len(protocols)
    rows = tuple(
        Row(name, tuple(_rate(found[name]) for found in metrics.values()), published[-n_protocols:])
        for name, published in _PUBLISHED.items()
    )
    training = next(iter(protocols.values())).training
    notes = (
        f"Trained on {counted(len(training), 'scan')}. {_weights_note(lin)}",
        *(protocol.description for protocol in protocols.values()),
        *["A dash means too few impostor pairs to measure this rate."] * (None in rows[0].measured),
    )
    published_on = "FRGC v2.0" if n_protocols == len(_ROCS) else "FRGC v2.0, ROC III"
    title = "Verification rate at 0.1% false matches (Fig. 3)"
    return Table(title, "Variant", tuple(protocols), rows, data_title(dataset), published_on, notes)


def _weights_note(lin: Lin) -> str:
    if lin.fusion == "sum":
        return "There are too few people or regions for an LDA, so its row repeats the sum rule."
    source = "people held out of the PCA in turn" if lin.held_out else "the scans that fitted the PCA, as in the paper"
    return f"The LDA's weights come from {source}."


def _versions_table(
    dataset: Dataset, faces: CachedFaces, single: Lin, metrics: Mapping[str, Mapping[str, Metrics]], seed: int
) -> Table:
    """Section 2: the single region without expressions, on FRGC v1.0, and with them."""
    scans = tuple(scan for scan in dataset.entries if scan.tags.get("partition") == TRAINING_PARTITION)
    protocol = choose_protocol(_half_for_training(replace(dataset, entries=scans), seed), "all-pairs")
    single = _trained(single, faces, protocol.training)
    first = measure(score_protocol(single, protocol, _templates(single, faces)), seed=seed)
    rows = [Row("v1.0 (Spring2003range)", (_rate(first),), (_PUBLISHED_V1,))]
    for (title, found), published in zip(metrics.items(), _PUBLISHED[SINGLE], strict=True):
        rows.append(Row(f"v2.0, {title}", (_rate(found[SINGLE]),), (published,)))
    note = (
        "For v1.0, whose own lists are not used, half its people train and all pairs of the others' scans are tested."
    )
    title = "The single region on both versions of FRGC (section 2)"
    return Table(title, "Version", ("VR at 0.1% FMR",), tuple(rows), data_title(dataset), "FRGC", (note,))


def _rate(metrics: Metrics) -> Rate | None:
    return metrics.verification.vr.get(_FMR) if metrics.verification else None
