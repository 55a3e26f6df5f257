"""Pairs and scores for other tools: CSV with the columns that Bob reads, and BEE matrices."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from nasion.datasets import bee
from nasion.datasets.tables import inert
from nasion.evaluation.importing import BEE_FAILED
from nasion.evaluation.metrics import Metrics
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.table import Pairs, ScoreTable, row_blocks
from nasion.runtime import parallel
from nasion.runtime.archive import private_draft

# Above this many pairs, a score file keeps to the genuine pairs and the highest impostors unless all are asked for.
MAX_WRITTEN_PAIRS = 10_000_000

_ID_COLUMNS = "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id"
SIGNATURE_SETS = _TARGETS, _QUERIES = "targets.xml", "queries.xml"


def is_abridged(metrics: Metrics) -> bool:
    """Whether there are too many pairs to write them all unasked."""
    return metrics.n_genuine + metrics.n_impostors > MAX_WRITTEN_PAIRS


def write_scores(path: Path, protocol: Protocol, table: ScoreTable, only: Pairs | None = None) -> None:
    """Write every pair that counts, or `only` these, probe by probe. The text gives back each score exactly."""
    probes, references = _id_cells(protocol)
    with _open(path) as file:
        file.write(f"{_ID_COLUMNS},score\n")
        rows = _every_row(table) if only is None else _rows_of(only)
        for row, columns, scores in parallel.track(rows, f"Writing {path.name}", len(probes)):
            number = "%.9g" if scores.dtype == np.float32 else "%r"
            texts = (f"{number} " * len(scores) % tuple(scores.tolist())).replace("nan", "NaN").split()
            lines = [f"{probes[row]},{references[c]},{text}\n" for c, text in zip(columns.tolist(), texts, strict=True)]
            file.write("".join(lines))


def write_pairs(folder: Path, protocol: Protocol) -> None:
    """Write `pairs.csv`, which lacks only a `score` column, and `pairs-scans.csv`, which gives each scan's role."""
    probes, references = _id_cells(protocol)
    with _open(folder / "pairs.csv") as file:
        file.write(f"{_ID_COLUMNS}\n")
        for row, probe in enumerate(probes):
            columns = np.flatnonzero(protocol.counted_pairs(slice(row, row + 1))).tolist()
            file.write("".join(f"{probe},{references[column]}\n" for column in columns))
    with _open(folder / "pairs-scans.csv") as file:
        file.write("path,subject,role,split\n")
        for number, split in enumerate(protocol.splits, start=1):
            enrolled = [scan for scans in split.references for scan in scans]
            for role, scans in (("train", protocol.training), ("enrol", enrolled), ("probe", split.probes)):
                file.writelines(f"{_cells(scan.id, scan.subject)},{role},{number}\n" for scan in scans)


def write_bee_protocol(folder: Path, protocol: Protocol) -> None:
    """Write the protocol's two signature sets and its mask, `pairs.mask`."""
    references = [scans[0] for scans in protocol.splits[0].references]
    for file, names, scans in (
        (_TARGETS, protocol.reference_ids, references),
        (_QUERIES, protocol.probe_ids, protocol.probes),
    ):
        signatures = (bee.Signature(scan.subject, name, (scan.id,)) for name, scan in zip(names, scans, strict=True))
        with private_draft(folder / file) as draft:
            bee.write_signatures(draft, signatures)
    blocks = protocol.table(np.broadcast_to(np.float32(0), protocol.shape)).blocks()
    kinds = (block.genuine * np.uint8(bee.GENUINE) + block.impostor * np.uint8(bee.IMPOSTOR) for block in blocks)
    _write_matrix(folder / "pairs.mask", protocol.shape, np.uint8, kinds)


def write_bee_scores(path: Path, table: ScoreTable) -> None:
    """Write a similarity matrix for the sets of `write_bee_protocol`. Failed and masked pairs get the lowest float."""
    scores = (
        np.where((block.genuine | block.impostor) & ~np.isnan(block.scores), block.scores, BEE_FAILED)
        for block in table.blocks()
    )
    _write_matrix(path, table.shape, np.float32, scores)


def _write_matrix(path: Path, shape: tuple[int, int], dtype: type, blocks: Iterable[np.ndarray]) -> None:
    """Gather the blocks on disk, because the whole may not fit in memory."""
    with private_draft(path) as draft, tempfile.TemporaryFile(dir=path.parent) as scratch:
        cells = np.memmap(scratch, dtype, "w+", shape=shape)
        for rows, block in zip(row_blocks(*shape), blocks, strict=True):
            cells[rows] = block
        bee.write_matrix(draft, bee.Matrix(cells, _TARGETS, _QUERIES))


def _every_row(table: ScoreTable) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    for block in table.blocks():
        for offset, counted in enumerate(block.genuine | block.impostor):
            yield block.rows.start + offset, np.flatnonzero(counted), block.scores[offset, counted]


def _rows_of(pairs: Pairs) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    pairs = pairs[np.lexsort((pairs.references, pairs.probes))]
    rows, starts, counts = np.unique(pairs.probes, return_index=True, return_counts=True)
    for row, start, end in zip(rows.tolist(), starts, starts + counts, strict=True):
        yield row, pairs.references[start:end], pairs.scores[start:end]


def _id_cells(protocol: Protocol) -> tuple[list[str], list[str]]:
    """The two id cells of each probe and of each reference, written once and not once a pair."""
    return (
        list(map(_cells, protocol.probe_ids, (probe.subject for probe in protocol.probes))),
        list(map(_cells, protocol.reference_ids, (scans[0].subject for scans in protocol.splits[0].references))),
    )


def _cells(*texts: str) -> str:
    """Cells that stay text, quoted if they hold anything that a spreadsheet might take for a separator."""
    cells = map(inert, texts)
    return ",".join('"' + cell.replace('"', '""') + '"' if set(cell) & set(',;"\t\r\n') else cell for cell in cells)


@contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    with private_draft(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield file
