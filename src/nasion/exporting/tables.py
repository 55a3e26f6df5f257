"""What describes a whole export: its manifest, its failures, and the one array of embeddings."""

import base64
import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from nasion.datasets import Entry
from nasion.datasets.tables import inert
from nasion.errors import ScanError
from nasion.methods.base import Method
from nasion.runtime import archive

MANIFEST, FAILURES, EMBEDDINGS = "manifest.csv", "failures.csv", "embeddings.npz"

_NUMBER = re.compile(r"[+-]?\d+\.?\d*([eE][+-]?\d+)?")


def write_manifest(folder: Path, rows: Sequence[tuple[Entry, Mapping[str, str]]]) -> None:
    """A row for each output, from its scan's labels and its own cells. A tag with a name of ours gets a prefix."""
    own = dict.fromkeys(["path", "original", *(name for _, cells in rows for name in cells)])
    tags = {name: f"original_{name}" if name in own else name for entry, _ in rows for name in entry.tags}
    labelled = (
        {tags[name]: text for name, text in entry.tags.items()} | _labels(entry) | dict(cells) for entry, cells in rows
    )
    _write(folder / MANIFEST, list(dict.fromkeys(["path", "subject", "role", *tags.values(), *own])), labelled)


def write_failures(folder: Path, failures: Iterable[tuple[Entry, int, ScanError]]) -> None:
    """A row for each scan, or each numbered copy of one, that has no output."""
    rows = (
        _labels(entry) | {"copy": str(copy), "code": error.code, "cause": error.cause, "remedy": error.remedy}
        for entry, copy, error in failures
    )
    _write(folder / FAILURES, ["original", "subject", "role", "copy", "code", "cause", "remedy"], rows)


def write_embeddings(folder: Path, method: Method, entries: Sequence[Entry], templates: Sequence[str]) -> None:
    """One row a scan, from the templates that `as_text` wrote."""
    stacked = np.stack([np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False) for text in templates])
    embeddings, quality = method.features(stacked)
    ids, subjects = [entry.id for entry in entries], [entry.subject for entry in entries]
    with archive.private_draft(folder / EMBEDDINGS) as draft:
        np.savez(draft, embeddings=embeddings, quality=quality, templates=stacked, ids=ids, subjects=subjects)


def as_text(template: np.ndarray) -> str:
    """A template for the journal."""
    file = io.BytesIO()
    np.save(file, template, allow_pickle=False)
    return base64.b64encode(file.getbuffer()).decode()


def _labels(entry: Entry) -> dict[str, str]:
    return {"original": entry.id, "subject": entry.subject, "role": entry.role or ""}


def _write(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, str]]) -> None:
    with (
        archive.private_draft(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(name, "")) for name in columns] for row in rows)


def _cell(text: str) -> str:
    """A negative number stays one."""
    return text if _NUMBER.fullmatch(text) else inert(text)
