"""Find what is wrong in a collection: one person under two names, wrong labels, copied files and unusable scans."""

import math
import os
from dataclasses import dataclass

import numpy as np

from nasion.audit import findings
from nasion.audit.copies import Copies
from nasion.audit.findings import Finding, Kind
from nasion.audit.identities import Identities, Thresholds, places_of
from nasion.datasets import Dataset, DatasetLike, Entry, open_dataset
from nasion.datasets.cache import face_source
from nasion.errors import ScanError
from nasion.methods.batches import each_template
from nasion.model import Model
from nasion.model.calibration import DEFAULT_FMR

__all__ = ["Audit", "Finding", "Kind", "Thresholds", "audit"]

# How many pairs of strangers may be taken for one person in a whole collection, whatever its size.
FALSE_DUPLICATES = 1.0
# A scan is unlike its subject if this share of strangers would score higher.
UNLIKE_FMR = 0.1


@dataclass(frozen=True)
class Audit:
    """What `audit` found, kind by kind and surest first."""

    dataset: Dataset
    model: Model
    findings: tuple[Finding, ...]
    thresholds: Thresholds


def audit(dataset: DatasetLike, model: Model | None = None, *, cache: str | os.PathLike[str] | None = None) -> Audit:
    """Compare every scan of a dataset, or of a flat folder, with every other.

    Parameters
    ----------
    model : the shipped default unless given
    cache : a folder that keeps the prepared faces for later runs and for the report's pictures
    """
    dataset, model = open_dataset(dataset, unlabelled=True), model or Model.shipped()
    copies = Copies(dataset.entries)
    originals = [group[0] for group in copies.groups]
    face_of = face_source(model.preparation, cache, cropped=dataset.cropped)
    results = each_template(model.method, face_of, originals, label="Preparing faces")
    outcomes = {scan.id: result for scan, result in zip(originals, results, strict=True)}
    unusable = [
        findings.unusable(scan, error) for scan in originals if isinstance(error := outcomes[scan.id], ScanError)
    ]

    scans = [scan for scan in copies.to_compare() if not isinstance(outcomes[copies.of(scan)[0].id], ScanError)]
    subjects, templates = [scan.subject for scan in scans], [outcomes[copies.of(scan)[0].id] for scan in scans]
    thresholds = _thresholds(model, len(set(subjects)))
    who = Identities(subjects, np.array(templates), model.method, thresholds)
    found = (
        *_duplicates(who, scans, copies),
        *_mislabelled(who, scans, copies),
        *_conflicts(who, scans),
        *_identical(who, scans, copies),
        *unusable,
    )
    return Audit(dataset, model, found, thresholds)


def _thresholds(model: Model, n_subjects: int) -> Thresholds:
    n_pairs = max(1, math.comb(n_subjects, 2))
    return Thresholds(
        duplicate=model.calibration.threshold(min(DEFAULT_FMR, FALSE_DUPLICATES / n_pairs)),
        match=model.calibration.threshold(),
        unlike=model.calibration.threshold(UNLIKE_FMR),
    )


def _duplicates(who: Identities, scans: list[Entry], copies: Copies) -> list[Finding]:
    best = {who.people[first]: score for (first, _), score in sorted(who.links.items(), key=lambda link: link[1])}
    names, found = list(who.rows), []
    for person, places in places_of(who.people[name] for name in names).items():
        shown = [scans[who.cores.get(names[place], who.rows[names[place]])[0]] for place in places]
        copied = [copy for scan in shown for copy in copies.in_copied_folders(scan)]
        if len(shown + copied) > 1:
            found.append(findings.duplicate(shown + copied, best.get(person), [copy.subject for copy in copied]))
    return sorted(found, key=lambda finding: -math.inf if finding.score is None else -finding.score)


def _mislabelled(who: Identities, scans: list[Entry], copies: Copies) -> list[Finding]:
    found, in_cores = [], {scans[row].id for core in who.cores.values() for row in core}
    for row in who.outsiders():
        core, other = who.cores[scans[row].subject], who.lookalike([row])
        lookalike = None if other is None else scans[other]
        # A stray copy of another subject's file is to be removed, not refiled, and is reported as identical.
        if not any(copy.id in in_cores for copy in copies.of(scans[row])):
            score = who.score([row], core)
            is_clear = len(core) > 1 and score < who.thresholds.unlike
            found.append(findings.mislabelled(scans[row], scans[core[0]], lookalike, score, is_clear=is_clear))
    return sorted(found, key=lambda finding: (-len(finding.entries), finding.score))


def _conflicts(who: Identities, scans: list[Entry]) -> list[Finding]:
    found = []
    for subject, clusters in who.clusters.items():
        if subject not in who.cores:
            rows = [cluster[0] for cluster in clusters]
            lookalikes = [scans[who.matches[row][0]] if who.matches[row] else None for row in rows]
            found.append(findings.conflicting([scans[row] for row in rows], lookalikes, who.score(*clusters[:2])))
    return sorted(found, key=lambda finding: finding.score or 0)


def _identical(who: Identities, scans: list[Entry], copies: Copies) -> list[Finding]:
    compared, outside = {scan.id for scan in scans}, {scans[row].id for row in who.outsiders()}
    found = []
    for group in copies.repeated():
        agreeing = [scan for scan in group if scan.id in compared and scan.id not in outside]
        is_clear = len(agreeing) == 1 and any(scan.id in outside for scan in group)
        found.append(findings.identical(group, agreeing[0] if is_clear else None))
    return found
