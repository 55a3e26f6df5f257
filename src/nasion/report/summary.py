"""The figures of an evaluation, as a table for people and as a record for programs."""

import math
import platform
from collections.abc import Iterator
from dataclasses import asdict, is_dataclass
from importlib import metadata
from typing import Any

import nasion
from nasion.evaluation import Evaluation, Metrics, Result
from nasion.evaluation.metrics import FMRS, FPIRS, RANKS
from nasion.evaluation.rates import N_RESAMPLES, Rate, nominal

Cell = Rate | str | None
Table = dict[str, list[Cell]]
# One method's headings, names and values. Every method has the same headings and names, with None for what it lacks.
_Column = Iterator[tuple[str, str, Cell]]

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn")


def tables(evaluation: Evaluation) -> dict[str, Table]:
    """Under each heading, each figure's name with a cell for every method. What no method has is left out."""
    return _side_by_side([_figures(result.metrics) for result in evaluation.results.values()])


def breakdown(evaluation: Evaluation) -> dict[str, dict[str, Table]]:
    """For each tag, a table like `tables` whose headings are the tag's values."""
    results = evaluation.results.values()
    return {
        tag: _side_by_side([_by_tag(each.metrics, tag) for each in results]) for tag in evaluation.metrics.breakdown
    }


def record(evaluation: Evaluation) -> dict[str, Any]:
    """Every figure, with what it takes to get it again, as JSON can hold it. Rates are shares, not percentages."""
    protocol, dataset = evaluation.protocol, evaluation.protocol.dataset
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    return _plain(
        {
            "dataset": {
                "root": dataset.root,
                "kind": dataset.kind,
                "n_scans": len(dataset.entries),
                "n_subjects": len(dataset.subjects),
                "read_options": dataset.entries[0].file.options,
            },
            "protocol": {
                "name": protocol.name,
                "description": protocol.description,
                "n_probes": len(protocol.splits[0].probes),
                "n_references": protocol.shape[1],
                "n_splits": len(protocol.splits),
                "n_training_scans": len(protocol.training),
            },
            "notes": evaluation.notes,
            "seed": evaluation.seed,
            "intervals": {"level": 0.95, "n_resamples": N_RESAMPLES},
            "versions": {"nasion": nasion.__version__, "python": platform.python_version(), **versions},
            "methods": {name: _result_record(result) for name, result in evaluation.results.items()},
        }
    )


def _side_by_side(columns: list[_Column]) -> dict[str, Table]:
    found: dict[str, Table] = {}
    for row in zip(*columns, strict=True):
        heading, name, _ = row[0]
        if any(cells := [cell for _, _, cell in row]):
            found.setdefault(heading, {})[name] = cells
    return found


def _by_tag(metrics: Metrics, tag: str) -> _Column:
    headline = metrics.verification and metrics.verification.headline_fmr
    for value, group in metrics.breakdown[tag].items():
        yield value, "Rank 1", group.rank_1
        for fmr in FMRS:
            yield value, f"VR at {nominal(fmr)} FMR", group.vr if fmr == headline else None


def _figures(metrics: Metrics) -> _Column:
    pairs, searches = metrics.verification, metrics.identification
    for fmr in FMRS:
        yield "Verification", f"VR at {nominal(fmr)} FMR", pairs and pairs.vr.get(fmr)
    yield "Verification", "Equal error rate", pairs and pairs.eer
    for rank in RANKS:
        yield "Identification", f"Rank {rank}", searches and searches.rank.get(rank)
    for fpir in FPIRS:
        yield "Identification", f"FNIR at {nominal(fpir)} FPIR", searches and searches.fnir.get(fpir)

    heading = "At the model's own thresholds"
    verify, identify = pairs and pairs.at_threshold, searches and searches.at_threshold
    yield heading, "Threshold to verify", verify and f"{verify.threshold:.4g}"
    yield heading, "FMR", verify and verify.fmr
    yield heading, "FNMR", verify and verify.fnmr
    yield heading, "FRR, with failed scans", verify and verify.frr
    yield heading, "Threshold to identify", identify and f"{identify.threshold:.4g}"
    yield heading, "FPIR", identify and identify.fpir
    yield heading, "FNIR", identify and identify.fnir

    yield "Scans and pairs", "Failure to enrol", metrics.fte
    yield "Scans and pairs", "Failure to acquire", metrics.fta
    yield "Scans and pairs", "Genuine pairs", f"{metrics.n_genuine:,}"
    yield "Scans and pairs", "Impostor pairs", f"{metrics.n_impostors:,}"
    yield "Scans and pairs", "Pairs without a score", f"{metrics.n_failed_pairs:,}"


def _result_record(result: Result) -> dict[str, Any]:
    contender, metrics = result.contender, result.metrics
    return {
        "origin": result.origin,
        "preparation": contender and contender.preparation,
        "settings": contender and contender.method.state()[0],
        "fingerprint": contender and contender.model and contender.model.fingerprint,
        **_fields(metrics, "n_genuine", "n_impostors", "n_failed_pairs", "fte", "fta"),
        "verification": metrics.verification
        and _fields(metrics.verification, "eer", "vr", "thresholds", "at_threshold"),
        "identification": metrics.identification
        and _fields(metrics.identification, "n_searches", "n_strangers", "rank", "fnir", "at_threshold", "cmc"),
        "breakdown": metrics.breakdown,
        "failures": {name: error.cause for name, error in result.failures.items()},
    }


def _fields(owner: object, *names: str) -> dict[str, Any]:
    return {name: getattr(owner, name) for name in names}


def _plain(value: Any) -> Any:
    """`value` in JSON's own types. A number that is not finite becomes null, and anything unknown its text."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case float():
            return value if math.isfinite(value) else None
        case None | int() | str():
            return value
    return str(value)
