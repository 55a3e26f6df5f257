"""One benchmark from end to end: a dataset and some methods in, their metrics out."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from nasion import methods
from nasion.datasets import DatasetLike, Entry, open_dataset
from nasion.datasets.cache import Folder, face_source
from nasion.errors import ScanError
from nasion.evaluation.contenders import Contender, MethodLike, choose_contenders
from nasion.evaluation.importing import read_scores
from nasion.evaluation.metrics import Metrics, measure
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.protocols import choose_protocol
from nasion.evaluation.scoring import score_protocol
from nasion.evaluation.table import ScoreTable
from nasion.face import Face
from nasion.methods.batches import each_encoded
from nasion.model import ModelLike

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Result:
    """How one method did.

    Attributes
    ----------
    origin : where the method or the scores come from
    contender : the method as it was tested, or None for a file of scores
    failures : why each failed probe or reference could not be used, by its id. They count against the results.
    notes : what a reader of the results should know
    left_out : the same as `failures` for training scans, which cost no pair
    file : the file of scores, if that is where they come from
    """

    name: str
    origin: str
    metrics: Metrics = field(repr=False)
    table: ScoreTable = field(repr=False)
    contender: Contender | None = field(default=None, repr=False)
    failures: Mapping[str, ScanError] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = ()
    left_out: Mapping[str, ScanError] = field(default_factory=dict, repr=False)
    file: Path | None = None


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The results of one protocol, by each method's name."""

    protocol: Protocol = field(repr=False)
    results: dict[str, Result]
    seed: int
    cache: Folder | None

    @property
    def metrics(self) -> Metrics:
        """The metrics of the first method, which is often the only one."""
        return next(iter(self.results.values())).metrics

    @property
    def notes(self) -> list[str]:
        """Everything that a reader of the results should know."""
        of_results = (note for result in self.results.values() for note in result.notes)
        return list(dict.fromkeys([*self.protocol.dataset.notes, *self.protocol.notes, *of_results]))


def evaluate(
    dataset: DatasetLike | Protocol,
    method: MethodLike | Sequence[MethodLike] = (),
    *,
    protocol: str | None = None,
    model: ModelLike | None = None,
    preparation: str | None = None,
    settings: Mapping[str, Any] | None = None,
    scores: Sequence[str | os.PathLike[str]] = (),
    seed: int = 0,
    cache: Folder | None = None,
) -> Evaluation:
    """Benchmark methods on a dataset. Nothing is written but the `cache`; `nasion.write_report` writes the rest.

    Parameters
    ----------
    dataset : a folder of subjects, a manifest or a known database; or a `Protocol`, which brings its dataset
    method : a built-in method's name, "package.module:Class", a `Method` or a `Model`; or a list of these.
        What has no model is trained on the protocol's training scans, if there are any.
    protocol : a protocol's name. If left out, the manifest's roles, or what is usual for the database.
    model : a model that stands in for the shipped one of its method
    preparation : "default" or "paper"
    settings : settings for the methods that are given by name
    scores : files of scores from elsewhere, as our CSV or as BEE matrices. With these, no method runs unless named.
    seed : for random splits, and for the resampling behind the intervals
    cache : a folder that keeps the prepared faces for other methods and later runs

    Raises
    ------
    NasionError
        If the test would not be fair, or no scan can be used. A single scan that fails counts against the result.
    """
    wanted = [method] if isinstance(method, str) or not isinstance(method, Sequence) else list(method)
    if not wanted and not scores and model is None:
        wanted = [methods.DEFAULT]
    contenders = choose_contenders(wanted, model, preparation, settings or {})
    if not isinstance(dataset, Protocol):
        dataset = choose_protocol(open_dataset(dataset), protocol, seed=seed, cache=cache)
    for contender in contenders:
        contender.check(dataset)
    outside = [_from_file(Path(file), dataset, seed) for file in scores]
    own = [_run(contender, dataset, seed, cache) for contender in contenders]
    return Evaluation(dataset, _by_name(own + outside), seed, cache)


def _run(contender: Contender, protocol: Protocol, seed: int, cache: Folder | None) -> Result:
    started = time.perf_counter()
    contender, left_out = contender.trained(protocol, cache)
    for error in left_out.values():
        _log.warning("Left out of training: %s", error)
    templates, digests, failures = _encode_all(contender, protocol, cache)
    notes = protocol.check_copies(digests)
    encoded = time.perf_counter()

    table = score_protocol(contender.method, protocol, templates)
    threshold = search_threshold = None
    if contender.model:
        threshold = contender.model.calibration.threshold()
        search_threshold = contender.model.calibration.search_threshold(protocol.shape[1])
    metrics = measure(table, threshold=threshold, search_threshold=search_threshold, seed=seed)

    name = contender.method.name
    seconds = encoded - started, time.perf_counter() - encoded
    _log.info("%s: %.1f s to prepare and encode, %.1f s to score and measure.", name, *seconds)
    return Result(name, contender.origin, metrics, table, contender, failures, notes, left_out)


def _encode_all(
    contender: Contender, protocol: Protocol, cache: Folder | None
) -> tuple[dict[str, np.ndarray], dict[str, bytes], dict[str, ScanError]]:
    """By scan id: the templates, the digests of their faces, and why the other scans failed."""
    templates, digests, failures = {}, {}, {}
    work = partial(_with_digest, face_source(contender.preparation, cache, cropped=protocol.dataset.cropped))
    outcomes = each_encoded(contender.method, work, protocol.scans, label="Preparing faces")
    for scan, outcome in zip(protocol.scans, outcomes, strict=True):
        if isinstance(outcome, ScanError):
            _log.warning("Counted as failed: %s", outcome)
            failures[scan.id] = outcome
        else:
            templates[scan.id], digests[scan.id] = outcome
    if not templates:
        first = failures[protocol.scans[0].id]
        raise ScanError(f"no scan could be used; for this one, {first.cause}", first.remedy, first.source, first.code)
    return templates, digests, failures


def _with_digest(face_of: Callable[[Entry], Face], scan: Entry) -> tuple[Face, bytes]:
    face = face_of(scan)
    return face, hashlib.sha256(face.depth.tobytes()).digest()


def _from_file(path: Path, protocol: Protocol, seed: int) -> Result:
    table = read_scores(path, protocol)
    return Result(path.stem, f"scores read from {path.name}", measure(table, seed=seed), table, file=path)


def _by_name(results: list[Result]) -> dict[str, Result]:
    """Number the results that share a name."""
    named: dict[str, Result] = {}
    for result in results:
        name, number = result.name, 1
        while name in named:
            number += 1
            name = f"{result.name} {number}"
        named[name] = replace(result, name=name)
    return named
