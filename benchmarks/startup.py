"""New processes, beside the least that any Numba program costs: `python benchmarks/startup.py`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import Row, print_rows, seconds

from nasion.demo import SAMPLES

NASION = str(Path(sys.executable).with_name("nasion"))
BARE = [sys.executable, "-c", "import numpy, numba"]
TRIVIAL = """
import numba, numpy, PIL.PngImagePlugin

@numba.njit(cache=True)
def total(values):
    result = 0.0
    for value in values:
        result += value
    return result

total(numpy.ones(3))
"""
# Runs a script with the rare garbage collection by which our command line speeds up Numba's start.
TUNED = """
import gc, runpy, sys

gc.set_threshold(250_000)
runpy.run_path(sys.argv[1], run_name="__main__")
gc.freeze()
"""


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        gallery, trivial = Path(folder) / "people.db", Path(folder) / "trivial.py"
        trivial.write_text(TRIVIAL)
        identify = [NASION, "identify", gallery, SAMPLES / "ada" / "happy.png"]
        _run([NASION, "enrol", gallery, "--from", SAMPLES])

        ours, bare = _best_in_turn([NASION, "--help"], BARE)
        yield Row("`nasion --help`", "", ours, "importing NumPy and Numba", bare)
        ours, *peers = _best_in_turn(identify, [sys.executable, trivial], [sys.executable, "-c", TUNED, trivial])
        for peer, theirs in zip(("one cached kernel and Pillow", "the same, tuned as ours is"), peers, strict=True):
            note = f"{ours / theirs:.2f} times as long"
            yield Row("`nasion identify`, a new process", "one depth PNG", ours, peer, theirs, note=note)
        first = seconds(_run, identify, {"NUMBA_CACHE_DIR": str(Path(folder) / "empty")})
        note = f"{first / bare:.0f} times the import"
        yield Row("The same, compiling", "one depth PNG", first, "importing NumPy and Numba", bare, note=note)


def _best_in_turn(*commands: list[object]) -> list[float]:
    return np.min([[seconds(_run, command) for command in commands] for _ in range(10)], axis=0).tolist()


def _run(command: list[object], variables: dict[str, str] | None = None) -> None:
    # Both sides may keep their bytecode, as any installed program does.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (variables or {})
    subprocess.run(list(map(str, command)), env=environment, check=True, capture_output=True)


if __name__ == "__main__":
    print_rows(rows())
