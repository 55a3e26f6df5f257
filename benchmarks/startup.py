"""New processes, beside the least that any Numba program costs: `python benchmarks/startup.py [OTHER_SRC]`.

Given the `src` folder of another checkout, it also times the first `compare`, which compiles, in both.
"""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import Row, print_rows, seconds

import nasion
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


def rows(other_src: Path | None) -> Iterator[Row]:
    if other_src:
        yield first_compare(other_src)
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


def first_compare(other_src: Path) -> Row:
    """The processor's time with nothing compiled yet: the best of two for each checkout, taken in turn."""
    if not (other_src / "nasion").is_dir():
        sys.exit(f"{other_src} holds no nasion package. Give the src folder of a checkout.")
    sources = Path(nasion.__file__).parents[1], other_src
    ours, theirs = np.min([[_first_compare_seconds(src) for src in sources] for _ in range(2)], axis=0).tolist()
    note = f"{ours / theirs:.2f} times as long"
    return Row("The first `nasion compare`, compiling", "two depth PNGs", ours, "the other checkout", theirs, note=note)


def _first_compare_seconds(src: Path) -> float:
    command = [sys.executable, "-m", "nasion", "compare", SAMPLES / "ada/neutral.png", SAMPLES / "ada/happy.png"]
    with tempfile.TemporaryDirectory() as cache:
        return seconds(_run, command, {"PYTHONPATH": str(src), "NUMBA_CACHE_DIR": cache}, clock=_children_seconds)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _best_in_turn(*commands: list[object]) -> list[float]:
    return np.min([[seconds(_run, command) for command in commands] for _ in range(10)], axis=0).tolist()


def _run(command: list[object], variables: dict[str, str] | None = None) -> None:
    # Both sides may keep their bytecode, as any installed program does.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | (variables or {})
    subprocess.run(list(map(str, command)), env=environment, check=True, capture_output=True)


if __name__ == "__main__":
    print_rows(rows(Path(sys.argv[1]) if sys.argv[1:] else None))
