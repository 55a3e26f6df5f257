"""A gallery at scale and under kills: `python benchmarks/gallery.py [scale|kills]`.

`scale` writes real files of 100 and 100,000 people (about 6 GB, in the temporary folder) and times the command line
on each. The people are the bundled samples over and over, since no time depends on who they are.
`kills` enrols from processes that are killed at random moments, and then from eight at once. It needs `fork`.
"""

import itertools
import multiprocessing
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from importlib import resources
from multiprocessing.queues import SimpleQueue
from pathlib import Path

import nasion
from nasion.gallery.enrolment import each_applicant
from nasion.gallery.file import GalleryFile

SAMPLES = Path(str(resources.files("nasion") / "data" / "samples"))
NEWCOMER = SAMPLES / "stranger" / "neutral.png"
SCANS = sorted(set(SAMPLES.glob("*/*.png")) - {NEWCOMER})


def scale(folder: Path, sizes: tuple[int, ...] = (100, 100_000)) -> None:
    """Print what each operation takes at each size. Processes are timed in turn, and the best of five counts."""
    paths = [_filled(folder / f"{size}.db", size) for size in sizes]
    rounds = [[_seconds(_run, "identify", path, NEWCOMER) for path in paths] for _ in range(5)]
    identify = [min(times) for times in zip(*rounds, strict=True)]
    print(f"{'people':>8} {'file':>9} {'new process':>12} {'identify':>9} {'enrol':>8} {'writes':>8} {'remove':>8}")
    for size, path, process_s in zip(sizes, paths, identify, strict=True):
        gallery = nasion.Gallery(path)
        identify_s = min(_seconds(gallery.identify, NEWCOMER) for _ in range(5))
        written = _bytes_written()
        enrol_s = _seconds(gallery.enrol, "newcomer", NEWCOMER)
        written = _bytes_written() - written
        remove_s = _seconds(gallery.remove, "newcomer")
        print(
            f"{size:8,} {path.stat().st_size / 1e6:6,.0f} MB {process_s:10.2f} s {identify_s * 1e3:6.0f} ms "
            f"{enrol_s * 1e3:5.0f} ms {written / 1e6:5.1f} MB {remove_s * 1e3:5.0f} ms"
        )
    print(f"A new process takes {identify[-1] / identify[0]:.2f} times as long with {sizes[-1]:,} people.")


def kills(folder: Path, n_kills: int = 200, n_writers: int = 8) -> None:
    """Print how many acknowledged scans were lost. SQLite checks the file's integrity after every kill."""
    path, processes, rng = folder / "people.db", multiprocessing.get_context("fork"), random.Random(0)
    nasion.Gallery(folder / "warm-up.db").enrol("newcomer", NEWCOMER)
    acknowledged, n_midway = set[str](), 0
    for kill in range(n_kills):
        queue = processes.SimpleQueue()  # A kill may leave the last one locked.
        child = processes.Process(target=_enrol_each, args=(path, f"killed {kill}", itertools.count(), queue))
        child.start()
        # However fast the machine, the kill comes at any point of the second enrolment or the third.
        started = time.perf_counter()
        acknowledged.add(queue.get())
        time.sleep(rng.uniform(0, 1.5) * (time.perf_counter() - started))
        child.kill()
        child.join()
        n_midway += Path(f"{path}-journal").exists()
        acknowledged.update(queue.get() for _ in iter(queue.empty, True))
        lost = _lost(path, acknowledged)
    print(f"{n_kills} kills, {n_midway} of them leaving a journal: {len(acknowledged)} acknowledged, {lost} lost.")

    queue = processes.SimpleQueue()
    writers = [processes.Process(target=_enrol_each, args=(path, n, range(25), queue)) for n in range(n_writers)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    acknowledged = {queue.get() for _ in iter(queue.empty, True)}
    print(f"{n_writers} writers of 25 scans each: {len(acknowledged)} acknowledged, {_lost(path, acknowledged)} lost.")


def _filled(path: Path, n_people: int) -> Path:
    """Store what enrolment stores, without preparing the same scans again, and have the indexes built."""
    model, file = nasion.Model.shipped(), GalleryFile(path)
    applicants = list(each_applicant(model, [("", scan) for scan in SCANS]))
    file.create(model, carry=False)
    with file.writing() as tables:
        for number, one in zip(range(n_people), itertools.cycle(applicants)):
            tables.add(f"person {number}", one.source, random.randbytes(32), one.template, one.surface)
    _run("identify", path, NEWCOMER)
    return path


def _enrol_each(path: Path, prefix: object, numbers: Iterable[int], acknowledgements: "SimpleQueue[str]") -> None:
    gallery = nasion.Gallery(path)
    for number, scan in zip(numbers, itertools.cycle(SCANS)):
        [enrolment] = gallery.enrol(f"{prefix}.{number}", scan, force=True)
        acknowledgements.put(enrolment.subject)


def _lost(path: Path, acknowledged: set[str]) -> int:
    gallery = nasion.Gallery(path)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    found = gallery.identify(NEWCOMER, top=1_000_000).candidates
    return len(acknowledged - {candidate.subject for candidate in found})


def _run(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "nasion", *map(str, arguments)], check=True, capture_output=True)


def _seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def _bytes_written() -> int:
    """All that this process has written, as Linux counts it."""
    return int(Path("/proc/self/io").read_text().split("wchar:")[1].split()[0])


if __name__ == "__main__":
    for name in sys.argv[1:] or ["scale", "kills"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"scale": scale, "kills": kills}[name](Path(scratch))
