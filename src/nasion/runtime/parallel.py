"""Per-scan work, spread over this machine's cores or over a Dask cluster, with progress."""

import logging
import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any, TypeVar

from nasion.errors import NasionError, ScanError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Given the steps, their label and their number, yields the steps and shows how far they have got.
Tracker = Callable[[Iterable[Any], str, int], Iterable[Any]]


@dataclass(frozen=True)
class _Workers:
    """Where batches run. `submit` returns a future: anything with `result()` and `cancel()`."""

    submit: Callable[[Sequence[Any]], Any]
    count: int
    batch_size: int


_tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)
_client: ContextVar[Any] = ContextVar("client", default=None)
_limiting = threading.Lock()


def each(
    function: Callable[[_Item], _Result], items: Sequence[_Item], *, label: str = ""
) -> Iterator[_Result | ScanError]:
    """Yield `function(item)` for every item, in order, or the `ScanError` that it raised.

    Only a few results wait in memory at a time. To run on a cluster, `function` is a module-level
    function or a `functools.partial` of one. With a `label`, the work shows as progress.
    """
    results = _in_order(partial(in_turn, function), items)
    return iter(track(results, label, len(items))) if label else results


def all_of(function: Callable[[_Item], _Result], items: Sequence[_Item], *, label: str = "") -> list[_Result]:
    """As `each`, for work that is no use unless it is whole: the first `ScanError` is raised."""
    results = []
    for result in each(function, items, label=label):
        if isinstance(result, ScanError):
            raise result
        results.append(result)
    return results


def in_turn(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result | ScanError]:
    """As `each`, but one item after another in this thread."""
    results: list[_Result | ScanError] = []
    for item in items:
        try:
            with one_blas_thread():
                results.append(function(item))
        except ScanError as error:
            # A fresh error, because this one's traceback keeps the whole scan alive.
            results.append(type(error)(*error.args))
    return results


def track(steps: Iterable[_Item], label: str, total: int) -> Iterable[_Item]:
    """Pass `steps` through, showing them as progress if the caller is inside `showing_progress`."""
    tracker = _tracker.get()
    return steps if tracker is None else tracker(steps, label, total)


def showing_progress(tracker: Tracker) -> AbstractContextManager[None]:
    """Send the progress of long work to `tracker` inside this block."""
    return _setting(_tracker, tracker)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Run per-scan work on the Dask scheduler at `address` inside this block, or locally if it is None."""
    if address is None:
        with _setting(_client, None):
            yield
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise NasionError("Dask is not installed", "Install nasion with its `dask` extra.") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise NasionError("no Dask scheduler answers", "Check the address and the port.", address) from None
    try:
        with client, _setting(_client, client):
            yield
    except (CancelledError, KilledWorker) as error:
        remedy = "Check that it is up, and that its workers have the memory, this nasion and any method of your own."
        raise NasionError(f"the cluster gave up on the work ({error})", remedy, address) from None


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold NumPy's BLAS to one thread, in a `with` block or as a decorator.

    More threads gain nothing on one scan's matrices, and round differently, so that a result would depend on the
    machine's cores and on whether the scan came alone or in a batch.
    """
    with _one_thread(_blas()):
        yield


@cache
def _blas() -> Any:
    return _libraries().select(user_api="blas")


def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _one_thread(libraries: Any) -> AbstractContextManager[object]:
    """A limit that another thread holds is left to it. Taken for the original and restored, it would stay for good."""
    with _limiting:
        is_needed = any(library.num_threads != 1 for library in libraries.lib_controllers)
        return libraries.limit(limits=1) if is_needed else nullcontext()


def n_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def _in_order(run: Callable[[Sequence[_Item]], list[_Result]], items: Sequence[_Item]) -> Iterator[_Result]:
    if len(items) <= 1:
        yield from run(items)
        return
    client = _client.get()
    with _threads(run) if client is None else _dask_workers(run, client) as workers:
        starts = range(0, len(items), workers.batch_size)
        futures = (workers.submit(items[start : start + workers.batch_size]) for start in starts)
        waiting = deque(islice(futures, 4 * workers.count))
        try:
            while waiting:
                done = waiting.popleft().result()
                waiting.extend(islice(futures, 1))
                yield from done
        finally:
            for future in waiting:
                future.cancel()


@contextmanager
def _threads(run: Callable[[Sequence[Any]], Any]) -> Iterator[_Workers]:
    with _one_thread(_libraries()), ThreadPoolExecutor(n_cores()) as pool:
        yield _Workers(lambda batch: pool.submit(run, batch), n_cores(), batch_size=1)


@contextmanager
def _dask_workers(run: Callable[[Sequence[Any]], Any], client: Any) -> Iterator[_Workers]:
    # The function may carry a model, so it is sent once. As a task's result, and unlike scattered
    # data, it can be made again when the worker that held it dies.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(partial(partial, run), pure=False)
    if not client.nthreads():
        logging.getLogger(__name__).warning("The cluster has no worker. Waiting for one to join.")
        client.wait_for_workers(1)
    n_threads = max(1, sum(client.nthreads().values()))
    yield _Workers(lambda batch: client.submit(partial(_call, batch), shared, pure=False), n_threads, 8)


def _call(batch: Sequence[Any], run: Callable[[Sequence[Any]], Any]) -> Any:
    return run(batch)
