"""Encoding many scans on all cores, in batches for a method that asks for them."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from nasion.errors import ModelError, ScanError
from nasion.face import Face
from nasion.methods.base import Method
from nasion.runtime import parallel

_Item = TypeVar("_Item")
_Extra = TypeVar("_Extra")


def each_template(
    method: Method, face_of: Callable[[_Item], Face], items: Sequence[_Item], *, label: str = ""
) -> Iterator[np.ndarray | ScanError]:
    """Yield the template of each item's face, in order, or the `ScanError` that it met. See `parallel.each`."""
    results = each_encoded(method, partial(_alone, face_of), items, label=label)
    return (result if isinstance(result, ScanError) else result[0] for result in results)


def each_encoded(
    method: Method, work: Callable[[_Item], tuple[Face, _Extra]], items: Sequence[_Item], *, label: str = ""
) -> Iterator[tuple[np.ndarray, _Extra] | ScanError]:
    """As `each_template`, where `work` gives something else beside the face. That comes back beside the template."""
    size = max(1, min(method.batch_size, math.ceil(len(items) / parallel.n_cores())))
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    results = parallel.each(partial(_run_batch, method, work), batches, label=label)
    return chain.from_iterable([batch] if isinstance(batch, ScanError) else batch for batch in results)


def templates_of(method: Method, faces: Sequence[Face]) -> np.ndarray:
    """The stacked templates of faces that are prepared already, in this thread."""
    starts = range(0, len(faces), method.batch_size)
    return np.concatenate([_encode(method, list(faces[start : start + method.batch_size])) for start in starts])


def _alone(face_of: Callable[[_Item], Face], item: _Item) -> tuple[Face, None]:
    return face_of(item), None


def _run_batch(
    method: Method, work: Callable[[_Item], tuple[Face, _Extra]], items: Sequence[_Item]
) -> list[tuple[np.ndarray, _Extra] | ScanError]:
    outcomes = parallel.in_turn(work, items)
    faces = [outcome[0] for outcome in outcomes if not isinstance(outcome, ScanError)]
    try:
        templates: Iterator[np.ndarray | ScanError] = iter(_encode(method, faces) if faces else ())
    except ScanError:  # A face that the method refuses must not take the others with it.
        templates = iter(parallel.in_turn(method.encode, faces))

    def finished(extra: _Extra) -> tuple[np.ndarray, _Extra] | ScanError:
        template = next(templates)
        return template if isinstance(template, ScanError) else (template, extra)

    return [outcome if isinstance(outcome, ScanError) else finished(outcome[1]) for outcome in outcomes]


@parallel.one_blas_thread()
def _encode(method: Method, faces: list[Face]) -> np.ndarray:
    templates = np.asarray(method.encode_batch(faces))
    if len(templates) != len(faces):
        cause = f"{method.name} gave {len(templates)} templates for {len(faces)} faces"
        raise ModelError(cause, "Make `encode_batch` return a row for each face.")
    return templates
