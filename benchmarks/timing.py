"""What the benchmarks share: a row of results, and ways to time fairly. They need Linux."""

import ctypes
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits


class Row(NamedTuple):
    work: str
    size: str
    seconds: float
    peer: str
    peer_seconds: float
    peak_mb: float | None = None
    peer_peak_mb: float | None = None
    note: str = ""


def seconds(
    function: Callable[..., object], *arguments: object, clock: Callable[[], float] = time.perf_counter
) -> float:
    start = clock()
    function(*arguments)
    return clock() - start


def peak_mb(function: Callable[..., object], *arguments: object) -> float:
    """How far the process's resident memory rises during a call."""
    ctypes.CDLL(None).malloc_trim(0)  # Or the call could hide in memory that was freed but not given back.
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_mb("VmRSS")
    function(*arguments)
    return _status_mb("VmHWM") - before


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Hold every thread of this process, and any that it starts, to `count` cores."""
    allowed = os.sched_getaffinity(0)
    _pin(set(sorted(allowed)[:count]))
    try:
        with threadpool_limits(count):
            yield
    finally:
        _pin(allowed)


def print_rows(rows: Iterable[Row]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print("| Work | Size | nasion | Peer | Its time | Ratio | Peak MB, ours / its | Note |\n" + "|---" * 8 + "|")
    for row in rows:
        peaks = " / ".join(f"{peak:,.0f}" for peak in (row.peak_mb, row.peer_peak_mb) if peak is not None)
        ratio = row.peer_seconds / row.seconds
        cells = row.work, row.size, _duration(row.seconds), row.peer, _duration(row.peer_seconds)
        print("|", " | ".join([*cells, f"{ratio:,.{2 if ratio < 10 else 0}f}x", peaks, row.note]), "|", flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def _status_mb(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def _pin(chosen: set[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with suppress(ProcessLookupError):  # The thread has just ended.
            os.sched_setaffinity(int(thread.name), chosen)
