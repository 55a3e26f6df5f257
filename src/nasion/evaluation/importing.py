"""Scores that were made elsewhere, as a CSV file or a BEE matrix, laid onto a protocol's pairs."""

import unicodedata
from array import array
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from nasion.datasets import Dataset, Entry, bee, frgc
from nasion.datasets.dataset import counted
from nasion.datasets.tables import Row, inert, read_table
from nasion.errors import DatasetError
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.table import ScoreTable

# How OpenBR marks a pair that has no score.
BEE_FAILED = np.finfo(np.float32).min
MAX_PAIRS = 100_000_000

_EXPORT = "`nasion evaluate --pairs` lists the protocol's pairs."


def read_scores(path: Path, protocol: Protocol) -> ScoreTable:
    """The scores that a file gives to a protocol's pairs. Its other pairs are ignored.

    A pair of scans may be given either way round.

    Raises
    ------
    DatasetError
        If the file is neither kind, or leaves out any pair: the missing ones might be the errors.
    """
    if protocol.shape[0] * protocol.shape[1] > MAX_PAIRS:
        raise DatasetError(f"the protocol has more than {MAX_PAIRS:,} pairs", "Run the method with --method.", path)
    probes, references, cells = (_read_matrix if bee.is_matrix(path) else _read_csv)(path, protocol)
    row_names = [[name] for name in protocol.probe_ids]
    column_names = _column_names(protocol)
    scores = _picked(cells, _places(row_names, probes), _places(column_names, references))
    swapped = _picked(cells.T, _places(row_names, references), _places(column_names, probes))
    scores = np.where(np.isinf(scores) | (np.isnan(scores) & np.isfinite(swapped)), swapped, scores)

    wanted = protocol.counted_pairs(slice(None))
    if (missing := np.isinf(scores) & wanted).any():
        row, column = divmod(int(missing.argmax()), missing.shape[1])
        example = f"{protocol.probe_ids[row]} against {protocol.reference_ids[column]}"
        cause = f"there is no score for {counted(int(missing.sum()), 'pair')} of {protocol.name}, such as {example}"
        raise DatasetError(cause, f"Score every pair, with NaN where a scan failed. {_EXPORT}", path)
    return protocol.table(scores, _never_scored(protocol, wanted & ~np.isnan(scores)))


def _read_csv(path: Path, protocol: Protocol) -> tuple[list[str], list[str], np.ndarray]:
    """The names of the rows and of the columns, and the scores: NaN where one failed, and infinite where not given."""
    scans = {_key(scan.id) for scan in protocol.dataset.entries}
    probes: dict[str, int] = {}
    references: dict[tuple[str, str], int] = {}
    rows, columns, values = array("i"), array("i"), array("d")
    for row in read_table(path, ("probe_template_id", "score")):
        reference = row.cells.get("bio_ref_template_id", ""), row.cells.get("bio_ref_subject_id", "")
        rows.append(probes.setdefault(row["probe_template_id"], len(probes)))
        columns.append(references.setdefault(reference, len(references)))
        values.append(_score(row))
    if len(probes) * len(references) > MAX_PAIRS:
        raise DatasetError(f"its probes and references make more than {MAX_PAIRS:,} pairs", _EXPORT, path)
    # An enrolled subject's template may have any name, so one that is not a scan goes by its subject.
    names = [template if _key(template) in scans else subject or template for template, subject in references]

    given = np.nan_to_num(values, nan=np.nan)
    cells = np.full((len(probes), len(references)), np.inf)
    cells[rows, columns] = given
    clashes = np.flatnonzero(~np.isclose(cells[rows, columns], given, rtol=0, atol=0, equal_nan=True))
    if len(clashes):
        pair = f"{list(probes)[rows[clashes[0]]]} against {names[columns[clashes[0]]]}"
        raise DatasetError(f"there are two different scores for {pair}", "Keep one score a pair.", path)
    if repeated := [key for side in (probes, names) for key, count in Counter(map(_key, side)).items() if count > 1]:
        raise DatasetError(f"{repeated[0]} is there under two names", f"Give it one name. {_EXPORT}", path)
    return list(probes), names, cells


def _score(row: Row) -> float:
    return row.number("score") if row.cells.get("score", "").upper() not in ("", "NA", "N/A", "#N/A") else np.nan


def _read_matrix(path: Path, protocol: Protocol) -> tuple[list[str], list[str], np.ndarray]:
    """As `_read_csv`. The signature sets that the header names say which scan each row and column is."""
    matrix = bee.read_matrix(path)
    if matrix.cells.dtype == np.uint8:
        raise DatasetError("this is a mask, and holds no scores", "Give the similarity matrix.", path)
    probes = _signature_names(matrix.queries or "FRGC_Exp_2.0.3_Query.xml", path, protocol.dataset)
    references = _signature_names(matrix.targets or "FRGC_Exp_2.0.3_Target.xml", path, protocol.dataset)
    if matrix.cells.shape != (len(probes), len(references)):
        cause = (
            f"the matrix is {matrix.cells.shape}, but its sets have {len(probes)} queries and {len(references)} targets"
        )
        raise DatasetError(cause, "Write a row for each query and a column for each target.", path)
    return probes, references, np.where(matrix.cells > BEE_FAILED, np.nan_to_num(matrix.cells), np.nan)


def _signature_names(set_name: str, matrix: Path, dataset: Dataset) -> list[str]:
    name = PureWindowsPath(set_name).name
    file = matrix.parent / name if (matrix.parent / name).is_file() else frgc.find_bee_file(dataset.root, name)
    if file is None:
        raise DatasetError(f"its signature set {name} was not found", "Put it beside the matrix.", matrix)
    signatures = bee.read_signatures(file)
    ids = {entry.id for entry in dataset.entries}
    scans = frgc.resolve(signatures, dataset) if dataset.kind == "frgc" else [None] * len(signatures)

    def name_of(signature: bee.Signature, scan: Entry | None) -> str:
        # In the sets that we export, a recording is named as its row or column is: by scan, or by subject.
        if signature.recording == signature.subject or signature.recording.partition("#")[0] in ids:
            return signature.recording
        return scan.id if scan else next(iter(signature.files), "")

    return list(map(name_of, signatures, scans))


def _column_names(protocol: Protocol) -> list[list[str]]:
    """What each reference may be called: by its id, or by its scan if it always has the same single one."""
    alone = [[scans[0].id] * (len(scans) == len(protocol.splits) == 1) for scans in protocol.splits[0].references]
    return [[name, *scan] for name, scan in zip(protocol.reference_ids, alone, strict=True)]


def _places(wanted: list[list[str]], names: Sequence[str]) -> np.ndarray:
    """Where in `names` each of `wanted` is, under any of its names, or -1."""
    places = {_key(name): place for place, name in enumerate(names)}
    return np.array([next((places[key] for key in map(_key, each) if key in places), -1) for each in wanted])


def _picked(cells: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The cells at these places. A place of -1 falls in the padding, and gives infinity."""
    return np.pad(cells, (0, 1), constant_values=np.inf)[np.ix_(rows, columns)]


def _never_scored(protocol: Protocol, scored: np.ndarray) -> set[str]:
    used = {protocol.probes[row].id for row in np.flatnonzero(scored.any(axis=1))}
    for split, rows in zip(protocol.splits, np.split(scored, len(protocol.splits)), strict=True):
        used |= {scan.id for column in np.flatnonzero(rows.any(axis=0)) for scan in split.references[column]}
    return {scan.id for scan in protocol.scans} - used


def _key(name: str) -> str:
    """A name in the one form in which a file's and the protocol's are compared."""
    return inert(unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./"))
