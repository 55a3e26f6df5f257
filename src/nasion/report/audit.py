"""An audit's files: a page with pictures for people, and the same findings as JSON and CSV."""

import csv
import io
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import nasion
from nasion import archive, parallel, readers
from nasion.audit import Audit, Finding, Kind
from nasion.datasets import Entry
from nasion.datasets.cache import each_face
from nasion.datasets.tables import inert
from nasion.report.faces import shaded, shaded_scan
from nasion.report.page import write_page

HEADINGS: dict[Kind, str] = {
    "duplicate": "Likely duplicate people",
    "mislabelled": "Scans unlike their own subject",
    "identical": "Identical files",
    "unusable": "Unusable scans",
}
MAX_SHOWN = 100
MAX_PICTURES = 6


def write_audit(audit: Audit, out: Path, cache: str | os.PathLike[str] | None = None) -> None:
    """Write `report.html`, `findings.json` and `findings.csv` in `out`. The audit's `cache` saves time."""
    out.mkdir(parents=True, exist_ok=True)
    summary = {
        "version": nasion.__version__,
        "dataset": str(audit.dataset.root),
        "n_scans": len(audit.dataset.entries),
        "method": audit.model.method.name,
        "thresholds": asdict(audit.thresholds),
        "findings": [record(finding) for finding in audit.findings],
    }
    archive.write_privately(out / "findings.json", json.dumps(summary, indent=2).encode())
    archive.write_privately(out / "findings.csv", _csv(audit).encode("utf-8-sig", errors="backslashreplace"))
    by_kind = {kind: [finding for finding in audit.findings if finding.kind == kind] for kind in HEADINGS}
    shown = {kind: findings[:MAX_SHOWN] for kind, findings in by_kind.items()}
    pictured = {entry.id: entry for some in shown.values() for each in some for entry in each.entries[:MAX_PICTURES]}
    write_page(
        "audit.html",
        out / "report.html",
        audit=audit,
        headings=HEADINGS,
        by_kind=by_kind,
        shown=shown,
        max_pictures=MAX_PICTURES,
        pictures=_pictures(list(pictured.values()), audit, cache),
    )


def record(finding: Finding) -> dict[str, Any]:
    """A finding as JSON holds it."""
    return {
        "kind": finding.kind,
        "scans": [entry.id for entry in finding.entries],
        "subjects": [entry.subject for entry in finding.entries],
        "score": finding.score,
        "detail": finding.detail,
    }


def _csv(audit: Audit) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["finding", "kind", "scan", "subject", "score", "detail"])
    for number, finding in enumerate(audit.findings, start=1):
        # The other scans of a mislabelled one are there to compare with, and are not in doubt.
        for entry in finding.entries[: 1 if finding.kind == "mislabelled" else None]:
            texts = inert(entry.id), inert(entry.subject)
            writer.writerow([number, finding.kind, *texts, finding.score, inert(finding.detail)])
    return text.getvalue()


def _pictures(entries: list[Entry], audit: Audit, cache: str | os.PathLike[str] | None) -> dict[str, np.ndarray]:
    """Each entry's face, or else its raw scan. A file that cannot be read has no picture."""
    faces = each_face(shaded, entries, audit.model.preparation, cache, cropped=audit.dataset.cropped, label="Drawing")
    drawn = {entry.id: picture for entry, picture in zip(entries, faces, strict=True)}
    faceless = [entry for entry in entries if not isinstance(drawn[entry.id], np.ndarray)]
    drawn.update(zip((entry.id for entry in faceless), parallel.each(_raw_picture, faceless), strict=True))
    return {name: picture for name, picture in drawn.items() if isinstance(picture, np.ndarray)}


def _raw_picture(entry: Entry) -> np.ndarray:
    return shaded_scan(readers.as_scan(entry.file))
