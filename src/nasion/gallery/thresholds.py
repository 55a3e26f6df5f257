"""Thresholds from the user's own scans, no lower than their number can justify."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nasion.errors import DatasetError, ScanError
from nasion.gallery.names import visible
from nasion.methods.batches import each_template
from nasion.model import Model
from nasion.model.calibration import DEFAULT_FMR, DEFAULT_FPIR, RATES, Calibration, reached_by, supported_rate
from nasion.readers import ScanLike

logger = logging.getLogger(__name__)

# Every pair is scored. One scan each of this many people supports a rate of four in a million.
MAX_SCANS = 4000
# The highest of 19 resamples is a one-sided 95% bound.
_N_RESAMPLES = 19


@dataclass(frozen=True)
class CalibrationReport:
    """What `Gallery.calibrate` found and set.

    Attributes
    ----------
    fmr : the false match rate that was asked for
    supported_fmr : the lowest rate that this many people can measure, or None if they can measure none
    threshold : the threshold for `fmr` from now on
    measured_threshold, default_threshold : what these scans call for, and what the model does
    observed_fmr, observed_fnmr : the errors on these scans at `threshold`; the second needs two scans of someone
    n_subjects, n_scans : how many were used
    failures : the scans that could not be used
    """

    fmr: float
    supported_fmr: float | None
    threshold: float
    measured_threshold: float
    default_threshold: float
    observed_fmr: float
    observed_fnmr: float | None
    n_subjects: int
    n_scans: int
    failures: tuple[ScanError, ...]


def calibrate(
    model: Model, entries: Sequence[tuple[str, ScanLike]], fmr: float, *, force: bool
) -> tuple[Calibration, CalibrationReport]:
    """Measure `model`'s impostor scores on labelled scans, and say what thresholds they call for."""
    templates, labels, failures = _encoded(model, _fair_sample(entries, model.trained_on))
    scores = model.method.compare(templates, templates)
    # More scans of the same two people say little that is new, so only pairs of people count.
    n_subjects = int(labels.max()) + 1
    supported = supported_rate(n_subjects * (n_subjects - 1) / 2)

    # Past the last rate that is measured, scores are taken to rise as they do in the model's own calibration.
    edge, default = min(fmr, supported), model.calibration
    rates = np.union1d(RATES, [fmr, edge])[::-1]
    rise = np.where(rates < edge, default.thresholds(rates) - default.threshold(edge), -np.inf)
    measured = Calibration.with_tail(partial(_upper_quantiles, scores, labels), edge, rise, rates)
    calibration = measured if force else measured.at_least(default)

    threshold = calibration.threshold(fmr)
    matches, same = scores >= np.float64(threshold), labels[:, None] == labels
    genuine = matches[same & ~np.eye(len(labels), dtype=bool)]
    return calibration, CalibrationReport(
        fmr=fmr,
        supported_fmr=supported if supported < 1 else None,
        threshold=threshold,
        measured_threshold=measured.threshold(fmr),
        default_threshold=default.threshold(fmr),
        observed_fmr=matches[~same].mean().item(),
        observed_fnmr=1 - genuine.mean().item() if len(genuine) else None,
        n_subjects=n_subjects,
        n_scans=len(labels),
        failures=failures,
    )


def no_looser_than_default(fmr: float, fpir: float) -> tuple[float, float]:
    """The rates to keep unforced. A 0.1 that was meant as 0.1% would otherwise loosen every later decision."""
    if fmr > DEFAULT_FMR or fpir > DEFAULT_FPIR:
        logger.warning(f"Keeping to an FMR of {DEFAULT_FMR} and an FPIR of {DEFAULT_FPIR} at most: more takes --force.")
    return min(fmr, DEFAULT_FMR), min(fpir, DEFAULT_FPIR)


def _fair_sample(entries: Sequence[tuple[str, ScanLike]], trained_on: Sequence[str]) -> list[tuple[str, ScanLike]]:
    """People whom the model has not seen: everyone's first scan, then everyone's second, up to `MAX_SCANS`."""
    entries = [(visible(str(subject)), scan) for subject, scan in entries]
    known, n_taken = {visible(str(name)) for name in trained_on}, Counter[str]()
    turns = []
    for position, (subject, _) in enumerate(entries):
        if subject not in known:
            n_taken[subject] += 1
            turns.append((n_taken[subject], position))
    if len(turns) < len(entries):
        logger.warning(f"Leaving out {len(entries) - len(turns):,} scans of people whom the model was trained on.")
    if len(turns) > MAX_SCANS:
        logger.info(f"Using {MAX_SCANS:,} of the {len(turns):,} scans, from as many people as possible.")
    return [entries[position] for _, position in sorted(turns)[:MAX_SCANS]]


def _encoded(
    model: Model, entries: Sequence[tuple[str, ScanLike]]
) -> tuple[np.ndarray, np.ndarray, tuple[ScanError, ...]]:
    """Stacked templates, their subjects numbered from 0, and the failures."""
    results = list(each_template(model.method, model.prepare, [scan for _, scan in entries], label="Encoding"))
    failures = tuple(result for result in results if isinstance(result, ScanError))
    subjects = [entry[0] for entry, result in zip(entries, results, strict=True) if not isinstance(result, ScanError)]
    if len(set(subjects)) < 2:
        remedy = f"The first to fail was {failures[0]}" if failures else "Give scans of many people new to the model."
        raise DatasetError("fewer than two people have a usable scan", remedy)
    templates = np.stack([result for result in results if not isinstance(result, ScanError)])
    return templates, np.unique(subjects, return_inverse=True)[1], failures


def _upper_quantiles(scores: np.ndarray, labels: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """For each rate, a score that no more impostor pairs reach, with 95% confidence.

    One person who resembles many is in many false matches, so it is people that are resampled, and not pairs.
    """
    rng = np.random.default_rng(0)
    by_subject, counts = np.argsort(labels), np.bincount(labels)
    starts = np.cumsum(counts) - counts
    samples = [by_subject]
    for people in rng.integers(len(counts), size=(_N_RESAMPLES, len(counts))):
        samples.append(by_subject[starts[people] + rng.integers(counts[people])])
    impostors = (scores[np.ix_(rows, rows)][labels[rows, None] != labels[rows]] for rows in samples)
    return np.max([reached_by(some, rates) for some in impostors if len(some)], axis=0)
