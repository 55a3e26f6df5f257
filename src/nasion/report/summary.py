"""The figures of an evaluation, as a record for programs."""

import math
import platform
from dataclasses import asdict, is_dataclass
from importlib import metadata
from typing import Any

import nasion
from nasion.evaluation import Evaluation, Result
from nasion.evaluation.rates import N_RESAMPLES

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn")


def record(evaluation: Evaluation) -> dict[str, Any]:
    """Every figure, with what it takes to get it again, as JSON can hold it. Rates are shares, not percentages."""
    protocol, dataset = evaluation.protocol, evaluation.protocol.dataset
    left_out = {name for result in evaluation.results.values() for name in result.left_out}
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    return _plain(
        {
            "dataset": {
                "title": dataset.title,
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
                "n_training_scans": len(protocol.training) - len(left_out),
            },
            "notes": evaluation.notes,
            "seed": evaluation.seed,
            "intervals": {"level": 0.95, "n_resamples": N_RESAMPLES},
            "versions": {"nasion": nasion.__version__, "python": platform.python_version(), **versions},
            "methods": {name: _result_record(result) for name, result in evaluation.results.items()},
        }
    )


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
        "left_out_of_training": {name: error.cause for name, error in result.left_out.items()},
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
