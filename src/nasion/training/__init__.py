"""Train a method on the user's scans, and set its thresholds on people whom it has not learnt from."""

import logging
import math
import os
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nasion import methods
from nasion.datasets import Dataset, DatasetLike, Entry, open_dataset
from nasion.datasets.cache import CachedFaces, cached_faces
from nasion.datasets.dataset import counted
from nasion.datasets.frgc import TRAINING_PARTITION
from nasion.errors import DatasetError, ModelError
from nasion.methods.base import Method
from nasion.methods.batches import templates_of
from nasion.model import Model
from nasion.model.calibration import DEFAULT_FMR, Calibration
from nasion.runtime import parallel
from nasion.training import thresholds
from nasion.training.learner import check_saving, learn, starting_point
from nasion.training.thresholds import Trial

MIN_SUBJECTS = 8

_MAX_FOLDS = 4
_MIN_FOLD_SUBJECTS = 6
# This many people make enough pairs to measure the default false match rate.
_MAX_FOLD_SUBJECTS = 250
_MAX_FOLD_SCANS = 2 * _MAX_FOLD_SUBJECTS

_log = logging.getLogger(__name__)


def train(
    dataset: DatasetLike,
    method: str | Method = methods.DEFAULT,
    *,
    preparation: str = "default",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
) -> Model:
    """Train a method on a dataset's training scans, or on all of them if it names none.

    Scans that cannot be prepared are left out. They are logged, as is the error rate that the data supports.

    Parameters
    ----------
    method : a method's name or "package.module:Class", several of those joined by "+", or a `Method`
    preparation : "default" or "paper"
    settings : those of a method that is named. Unless they differ from a shipped model's, training starts from it.
    seed : decides who is held out with whom
    cache : a folder that keeps the prepared faces. Without one, they are deleted at the end.

    Raises
    ------
    DatasetError
        If fewer than `MIN_SUBJECTS` people have a usable scan, or nobody has two.
    ModelError
        If the method or a setting is unknown, the method cannot learn from these scans, or it is named and
        would not be the same once saved and loaded.
    """
    start, shipped = starting_point(method, preparation, settings or {})
    dataset = open_dataset(dataset)
    entries = training_entries(dataset)
    _check_enough(entries, dataset)
    with tempfile.TemporaryDirectory(prefix="nasion-") as scratch:
        faces = cached_faces(entries, preparation, cache or scratch, cropped=dataset.cropped)
        for _, error in faces.failures:
            _log.warning("Left out %s", error)
        _check_enough(faces.entries, dataset)
        subjects = sorted({entry.subject for entry in faces.entries})
        _log.info("Training on %s of %s.", counted(len(faces), "scan"), counted(len(subjects), "subject"))
        trained = learn(start, faces, _labels(faces))
        if isinstance(method, str) and not methods.is_built_in(method):
            check_saving(trained, faces, methods.choose(method).kind)
        calibration = _calibrate(start, shipped, faces, np.random.default_rng(seed), has_learnt=trained is not start)
    return Model(trained, calibration, preparation, trained_on=() if trained is start else tuple(subjects))


def training_entries(dataset: Dataset) -> Sequence[Entry]:
    """The scans that a method learns from."""
    by_role = [entry for entry in dataset.entries if entry.role == "train"]
    by_partition = [entry for entry in dataset.entries if entry.tags.get("partition") == TRAINING_PARTITION]
    return by_role or by_partition or dataset.entries


def _check_enough(entries: Sequence[Entry], dataset: Dataset) -> None:
    n_subjects = len({entry.subject for entry in entries})
    if n_subjects < MIN_SUBJECTS:
        remedy = f"Scan at least {MIN_SUBJECTS} people, and better a few dozen, or use the shipped model."
        raise DatasetError(f"there are training scans of only {counted(n_subjects, 'subject')}", remedy, dataset.root)
    if n_subjects == len(entries):
        raise DatasetError("nobody has two training scans", "Scan each person more than once.", dataset.root)


def _labels(faces: CachedFaces) -> np.ndarray:
    return np.unique([entry.subject for entry in faces.entries], return_inverse=True)[1]


def _calibrate(
    start: Method, shipped: Model | None, faces: CachedFaces, rng: np.random.Generator, *, has_learnt: bool
) -> Calibration:
    """Cross-fit: train again without each fold of people in turn, and score that fold's pairs.

    To a method that has learnt nothing everybody is new, and one fold makes the most pairs.
    """
    labels = _labels(faces)
    folds = _folds(labels.max() + 1, rng, _MAX_FOLDS if has_learnt else 1)
    samples = [faces.take(_sample(labels, fold, rng)) for fold in folds]
    rests = [faces.take(np.flatnonzero(~np.isin(labels, fold)).tolist()) for fold in folds]
    steps = parallel.track(rests, "Setting thresholds", len(rests))
    fitted = [learn(start, rest, _labels(rest)) for rest in steps] if has_learnt else [start]
    trial = _trial(fitted, samples)
    if shipped:
        calibration = thresholds.recalibrated(trial, _trial([start] * len(folds), samples), shipped.calibration)
    else:
        calibration = thresholds.extrapolated(trial)
    _report(trial, calibration)
    return calibration


def _folds(n_subjects: int, rng: np.random.Generator, max_folds: int) -> list[np.ndarray]:
    """Groups of subjects to hold out: everybody in turn, unless fewer make enough pairs."""
    n_folds = min(max(n_subjects // _MIN_FOLD_SUBJECTS, 2), max_folds)
    folds = [fold[:_MAX_FOLD_SUBJECTS] for fold in np.array_split(rng.permutation(n_subjects), n_folds)]
    return folds[: math.ceil((_MAX_FOLD_SUBJECTS / len(folds[0])) ** 2)]


def _sample(labels: np.ndarray, fold: np.ndarray, rng: np.random.Generator) -> list[int]:
    """A bounded number of the fold's scans, so that nobody who was scanned often decides the threshold."""
    n_each = _MAX_FOLD_SCANS // len(fold)
    return [index for label in fold for index in rng.permutation(np.flatnonzero(labels == label))[:n_each].tolist()]


def _trial(fitted: Sequence[Method], samples: Sequence[CachedFaces]) -> Trial:
    genuine, impostor, n_strangers = [], [], 0
    for method, faces in zip(fitted, samples, strict=True):
        templates, labels = templates_of(method, faces), _labels(faces)
        scores = np.asarray(method.compare(templates, templates))
        if scores.shape != (len(faces), len(faces)):
            cause = f"{method.name} gave scores of shape {scores.shape} for {len(faces)} probes and as many references"
            raise ModelError(cause, "Return a row for each probe and a column for each reference.")
        same = labels[:, None] == labels
        genuine.append(scores[same & ~np.eye(len(labels), dtype=bool)])
        impostor.append(scores[~same])
        n_strangers += math.comb(labels.max() + 1, 2)
    trial = Trial(np.concatenate(genuine), np.concatenate(impostor), n_strangers)
    if not np.isfinite(trial.impostor).all():
        raise ModelError("the trained method gives scores that are not numbers", "Train it on more people.")
    return trial


def _report(trial: Trial, calibration: Calibration) -> None:
    pairs = f"{trial.n_strangers:,} pairs of held-out people"
    if trial.supported_fmr < 1:
        support = f"{pairs} can measure false match rates down to {100 * trial.supported_fmr:.2g}%"
    else:
        support = f"{pairs} are too few to measure any false match rate"
    _log.info("%s. Thresholds beyond that are extrapolated, on the strict side.", support)
    threshold = calibration.threshold()
    n_rejected = np.count_nonzero(trial.genuine < threshold)
    _log.info(
        f"The threshold for {DEFAULT_FMR:.1%} false matches is {threshold:.4g}. "
        f"It rejects {n_rejected:,} of their {len(trial.genuine):,} genuine comparisons."
    )
    if 2 * n_rejected > len(trial.genuine):
        _log.warning("That is too strict for daily use: train on more people, or use the shipped model.")
