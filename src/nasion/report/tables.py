"""The figures of an evaluation as tables, with a cell for each method."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from nasion.evaluation import Evaluation, Metrics
from nasion.evaluation.metrics import FMRS, FPIRS, RANKS
from nasion.evaluation.rates import Rate, nominal

# A rate, a threshold or a count; None where a method has no such figure.
Cell = Rate | float | int | None


@dataclass(frozen=True)
class Row:
    """One figure: its `name` as the field abbreviates it, the same in `words`, and its value for each method."""

    name: str
    words: str
    cells: tuple[Cell, ...]


# The rows under each heading.
Table = dict[str, list[Row]]
# One method's rows under their headings. Every method has the same ones.
_Column = Iterator[tuple[str, Row]]


def summary_table(evaluation: Evaluation) -> Table:
    """The results over all the probes. What no method has is left out."""
    return _side_by_side(_figures(result.metrics) for result in evaluation.results.values())


def tables_by_tag(evaluation: Evaluation) -> dict[str, Table]:
    """For each tag, a table whose headings are the tag's values."""
    results = evaluation.results.values()
    return {tag: _side_by_side(_by_tag(each.metrics, tag) for each in results) for tag in evaluation.metrics.breakdown}


def cell_text(cell: Cell) -> str:
    """A cell for people to read."""
    match cell:
        case None:
            return "-"
        case Rate():
            return str(cell)
        case int():
            return f"{cell:,}"
    return f"{cell:.4g}"


def _side_by_side(columns: Iterable[_Column]) -> Table:
    table: Table = {}
    for line in zip(*columns, strict=True):
        heading, first = line[0]
        cells = tuple(cell for _, row in line for cell in row.cells)
        if any(cell is not None for cell in cells):
            table.setdefault(heading, []).append(replace(first, cells=cells))
    return table


def _by_tag(metrics: Metrics, tag: str) -> _Column:
    headline = metrics.verification and metrics.verification.headline_fmr
    for value, group in metrics.breakdown[tag].items():
        yield value, _rank(1, group.rank_1)
        for fmr in FMRS:
            yield value, _verification_rate(fmr, group.vr if fmr == headline else None)


def _figures(metrics: Metrics) -> _Column:
    pairs, searches = metrics.verification, metrics.identification
    for fmr in FMRS:
        yield "Verification", _verification_rate(fmr, pairs and pairs.vr.get(fmr))
    yield "Verification", _row("Equal error rate", "where false matches and rejections balance", pairs and pairs.eer)
    for rank in RANKS:
        yield "Identification", _rank(rank, searches and searches.rank.get(rank))
    for fpir in FPIRS:
        words = f"enrolled people missed when {nominal(fpir)} of strangers are named"
        yield "Identification", _row(f"FNIR at {nominal(fpir)} FPIR", words, searches and searches.fnir.get(fpir))

    verify, identify = pairs and pairs.at_threshold, searches and searches.at_threshold
    for row in (
        _row("Threshold to verify", "", verify and verify.threshold),
        _row("FMR", "false match rate", verify and verify.fmr),
        _row("FNMR", "false non-match rate", verify and verify.fnmr),
        _row("FRR, with failed scans", "false reject rate", verify and verify.frr),
        _row("Threshold to identify", "", identify and identify.threshold),
        _row("FPIR", "false positive identification rate", identify and identify.fpir),
        _row("FNIR", "false negative identification rate", identify and identify.fnir),
    ):
        yield "At the model's own thresholds", row
    for row in (
        _row("Failure to enrol", "references with no usable scan", metrics.fte),
        _row("Failure to acquire", "probes that cannot be used", metrics.fta),
        _row("Genuine pairs", "", int(metrics.n_genuine)),
        _row("Impostor pairs", "", int(metrics.n_impostors)),
        _row("Pairs without a score", "", int(metrics.n_failed_pairs)),
    ):
        yield "Scans and pairs", row


def _verification_rate(fmr: float, rate: Rate | None) -> Row:
    return _row(f"VR at {nominal(fmr)} FMR", f"verification rate at a false match rate of {nominal(fmr)}", rate)


def _rank(rank: int, rate: Rate | None) -> Row:
    return _row(f"Rank {rank}", f"the right person is {'first' if rank == 1 else f'among the first {rank}'}", rate)


def _row(name: str, words: str, cell: Cell) -> Row:
    return Row(name, words, (cell,))
