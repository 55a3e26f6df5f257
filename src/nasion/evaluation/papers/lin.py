"""The experiments of Lin et al. 2007: three variants on FRGC's ROC I, II and III, and one region on FRGC v1.0."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nasion import parallel
from nasion.datasets import Dataset, Entry
from nasion.datasets.cache import CachedFaces, Folder, cached_faces
from nasion.datasets.dataset import counted
from nasion.datasets.frgc import TRAINING_PARTITION
from nasion.datasets.landmarks import FRGC, Points, supplied_landmarks, with_landmarks
from nasion.errors import DatasetError, ModelError, ScanError
from nasion.evaluation.metrics import Metrics, measure
from nasion.evaluation.papers.tables import Row, Table, data_title
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.protocols import choose_protocol
from nasion.evaluation.rates import Rate
from nasion.evaluation.scoring import score_protocol
from nasion.face import Face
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
    example : a face to draw the regions on
    """

    dataset: Dataset
    settings: dict[str, Any]
    variants: dict[str, Lin]
    metrics: dict[str, dict[str, Metrics]]
    tables: list[Table]
    example: Face
    notes: list[str]
    failures: list[ScanError]


def reproduce(
    dataset: Dataset,
    cache: Folder,
    *,
    preparation: str = "default",
    settings: Mapping[str, Any] | None = None,
    landmarks: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> Reproduction:
    """Train the paper's three variants on the dataset itself, and test them.

    Parameters
    ----------
    cache : a folder that keeps the prepared faces
    settings : those of `Lin`
    landmarks : a table of landmarks, or "frgc" for FRGC's own, in place of the automatic ones
    seed : for splitting people between training and test where the dataset does not, and for the intervals

    Raises
    ------
    NasionError
        If a setting or the landmarks are wrong, or there are too few people. A failed scan counts as an error.
    """
    try:
        ten = Lin.from_state({**(settings or {}), "fusion": "lda"}, {})
        single = replace(ten, regions=["single"])
    except (TypeError, ValueError) as error:
        raise ModelError(f"lin cannot take these settings ({error})", "See its page in the docs.") from None
    protocols = _protocols(dataset, seed, cache)
    faces = _Faces.prepare(dataset, preparation, cache, landmarks)

    first, *_ = protocols.values()
    ten, single = faces.train(ten, first.training), faces.train(single, first.training)
    variants = {SINGLE: single, SUM: ten.by_sum_rule(), LDA: ten}
    templates = {SINGLE: faces.encode(single)} | dict.fromkeys((SUM, LDA), faces.encode(ten))
    metrics = {
        title: {
            name: measure(score_protocol(variants[name], protocol, templates[name]), seed=seed) for name in variants
        }
        for title, protocol in parallel.track(protocols.items(), "Scoring", len(protocols))
    }
    tables = [_variants_table(dataset, protocols, metrics, ten)]
    if metrics.keys() == _ROCS.keys():
        tables.append(_versions_table(dataset, faces, single, metrics, seed))
    used = {"preparation": preparation, "landmarks": str(landmarks or "automatic"), "seed": seed, **ten.state()[0]}
    notes = [faces.landmarks_note, *dataset.notes, *(note for each in protocols.values() for note in each.notes)]
    example = faces.face(next(scan for scan in first.scans if scan.id in faces.places))
    return Reproduction(dataset, used, variants, metrics, tables, example, list(dict.fromkeys(notes)), faces.failures)


@dataclass(frozen=True)
class _Faces:
    """A dataset's prepared faces, each with the user's landmarks if it has any. `places` omits those that failed."""

    cached: CachedFaces
    supplied: Mapping[str, Points]
    landmarks_note: str
    places: dict[str, int] = field(default_factory=dict)
    failures: list[ScanError] = field(default_factory=list)

    @classmethod
    def prepare(
        cls, dataset: Dataset, preparation: str, cache: Folder, landmarks: str | os.PathLike[str] | None
    ) -> "_Faces":
        supplied = {} if landmarks is None else supplied_landmarks(dataset, landmarks)
        note = "The nose tips and eye corners were found automatically. The paper used landmarks supplied with FRGC."
        if supplied:
            source = "FRGC's 2D points, lifted through each scan's grid" if landmarks == FRGC else landmarks
            note = f"The landmarks of {counted(len(supplied), 'scan')} were supplied, from {source}."
            if n_others := len(dataset.entries) - len(supplied):
                note += f" Those of the other {n_others:,} were found automatically."
        cached = cached_faces(dataset.entries, preparation, cache, cropped=dataset.cropped)
        faces = cls(cached, supplied, note, failures=[error for _, error in cached.failures])
        for place, scan in enumerate(cached.entries):
            try:
                if scan.id in supplied:
                    with_landmarks(cached[place], supplied[scan.id])
                faces.places[scan.id] = place
            except ScanError as error:
                faces.failures.append(error)
        if not faces.places:
            raise faces.failures[-1]
        for failure in faces.failures:
            _log.warning("Counted as failed: %s", failure)
        return faces

    def face(self, scan: Entry) -> Face:
        face = self.cached[self.places[scan.id]]
        return with_landmarks(face, self.supplied[scan.id]) if scan.id in self.supplied else face

    def train(self, method: Lin, scans: Sequence[Entry]) -> Lin:
        usable = [scan for scan in scans if scan.id in self.places]
        subjects, labels = np.unique_inverse([scan.subject for scan in usable])
        if len(subjects) < 2:
            raise DatasetError("fewer than two people have a usable training scan", "Use a larger dataset.")
        return method.train([self.face(scan) for scan in usable], labels)

    def encode(self, method: Lin) -> dict[str, np.ndarray]:
        scans = [scan for scan in self.cached.entries if scan.id in self.places]
        return {scan.id: method.encode(self.face(scan)) for scan in parallel.track(scans, "Encoding", len(scans))}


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
    dataset: Dataset, faces: _Faces, single: Lin, metrics: Mapping[str, Mapping[str, Metrics]], seed: int
) -> Table:
    """Section 2: the single region without expressions, on FRGC v1.0, and with them."""
    scans = tuple(scan for scan in dataset.entries if scan.tags.get("partition") == TRAINING_PARTITION)
    protocol = choose_protocol(_half_for_training(replace(dataset, entries=scans), seed), "all-pairs")
    single = faces.train(single, protocol.training)
    first = measure(score_protocol(single, protocol, faces.encode(single)), seed=seed)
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
