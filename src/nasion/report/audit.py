"""An audit's files: a page with pictures for people, and the same findings as JSON and CSV."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import nasion
from nasion.audit import Audit, Finding, Kind
from nasion.datasets import Entry
from nasion.datasets.cache import each_face
from nasion.datasets.tables import inert
from nasion.report.faces import shaded
from nasion.report.failures import raw_picture
from nasion.report.folder import new_run
from nasion.report.page import write_page
from nasion.report.table_files import spreadsheet
from nasion.runtime import archive, parallel

HEADINGS: dict[Kind, str] = {
    "duplicate": "Likely duplicate people",
    "mislabelled": "Scans unlike their own subject",
    "conflicting": "Subjects whose scans disagree",
    "identical": "Identical files",
    "unusable": "Unusable scans",
}
MAX_SHOWN = 100
MAX_PICTURES = 6


def write_audit(audit: Audit, out: Path, cache: str | os.PathLike[str] | None = None) -> None:
    """Write `report.html`, `findings.json` and `findings.csv` in `out`. The audit's `cache` saves time."""
    summary = {
        "version": nasion.__version__,
        "dataset": str(audit.dataset.root),
        "n_scans": len(audit.dataset.entries),
        "method": audit.model.method.name,
        "thresholds": asdict(audit.thresholds),
        "findings": [record(finding) for finding in audit.findings],
    }
    by_kind = {kind: [finding for finding in audit.findings if finding.kind == kind] for kind in HEADINGS}
    shown = {kind: findings[:MAX_SHOWN] for kind, findings in by_kind.items()}
    pictured = {entry.id: entry for some in shown.values() for each in some for entry in each.entries[:MAX_PICTURES]}
    with new_run(out, "audit") as folder:
        archive.write_privately(folder / "findings.json", json.dumps(summary, indent=2).encode())
        archive.write_privately(folder / "findings.csv", _csv(audit))
        write_page(
            "audit.html",
            folder / "report.html",
            about=[audit.dataset],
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
        "action": finding.action,
        "parts": list(finding.parts),
    }


def _csv(audit: Audit) -> bytes:
    """A row for each scan in doubt. The others of a finding are there to compare with."""
    lines: list[tuple[object, ...]] = [("finding", "kind", "scan", "subject", "score", "detail", "action")]
    for number, finding in enumerate(audit.findings, start=1):
        words = inert(finding.detail), inert(finding.action)
        lines += [
            (number, finding.kind, inert(entry.id), inert(entry.subject), finding.score, *words)
            for entry, part in zip(finding.entries, finding.parts, strict=True)
            if part == "doubted"
        ]
    return spreadsheet(lines)


def _pictures(entries: list[Entry], audit: Audit, cache: str | os.PathLike[str] | None) -> dict[str, np.ndarray]:
    """Each entry's face, or else its raw scan. A file that cannot be read has no picture."""
    faces = each_face(shaded, entries, audit.model.preparation, cache, cropped=audit.dataset.cropped, label="Drawing")
    drawn: dict[str, object] = {entry.id: picture for entry, picture in zip(entries, faces, strict=True)}
    faceless = [entry for entry in entries if not isinstance(drawn[entry.id], np.ndarray)]
    raw = list(parallel.each(raw_picture, faceless))
    drawn.update(zip((entry.id for entry in faceless), raw, strict=True))
    return {name: picture for name, picture in drawn.items() if isinstance(picture, np.ndarray)}
