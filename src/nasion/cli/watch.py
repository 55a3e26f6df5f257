"""The commands that follow a stream: `watch`, and the work of `enrol --stream`."""

import shutil
import signal
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.exceptions import Exit

from nasion.cli import options
from nasion.cli.output import EXIT_INTERRUPTED, print_json, say

if TYPE_CHECKING:
    from nasion.gallery import Visit
    from nasion.readers import ReadOptions
    from nasion.scan import Scan


@click.command()
@options.gallery
@click.argument("source", help="A folder of depth frames, a recording, or `realsense` for a live camera.")
@options.fpir
@options.fmr
@options.own_method
@options.reading
@options.as_json
def watch(
    gallery: Path,
    source: str,
    fpir: float | None,
    fmr: float | None,
    method: str | None,
    how: "ReadOptions",
    as_json: bool,
) -> None:
    """Follow everyone in view, and give one verdict a visit. Ctrl-C stops it.

    \b
    Examples:
      nasion watch people.db realsense
      nasion watch people.db door.bag --json
    """
    from nasion.gallery import Gallery
    from nasion.sources import open_frames

    watching, verdicts, n_frames = Gallery(gallery, method=method).watch(fpir=fpir, fmr=fmr), Verdicts(as_json), 0
    times = deque([time.perf_counter()], maxlen=30)
    with closing(open_frames(source, how)) as frames, _deferring_interrupts() as interrupts:
        try:
            for n_frames, frame in enumerate(frames, start=1):
                visits = watching.update(frame)
                verdicts.print(visits)
                in_view = "; ".join(f"visit {visit.id}: {_summary(visit)}" for visit in visits if not visit.ended)
                times.append(time.perf_counter())
                rate = (len(times) - 1) / (times[-1] - times[0])
                _show_status(f"frame {n_frames - 1}, {rate:.0f} a second: {in_view or 'nobody in view'}")
                if interrupts:
                    break
        finally:  # A recording that is cut short still gives its verdicts.
            verdicts.print(watching.finish())
            _show_status("")
    say(verdicts.summary(n_frames))
    if interrupts:
        raise Exit(EXIT_INTERRUPTED)


def guided_scan(source: str, how: "ReadOptions") -> "Scan":
    """Tell the person in a stream what to do, until their frames make a scan to enrol."""
    from nasion.sources import open_frames
    from nasion.streams.guide import Guide

    guide, last_code = Guide(source), ""
    with closing(open_frames(source, how)) as frames:
        try:
            for frame in frames:
                advice = guide.update(frame)
                if sys.stderr.isatty():
                    _show_status(f"{advice} ({guide.n_frames} frames)")
                elif advice.code != last_code:
                    say(f"{advice.code}: {advice}")
                last_code = advice.code
                if guide.is_done:
                    break
        finally:
            _show_status("")
    scan = guide.scan()
    if not guide.is_done:
        say(f"note: {source} ended early. A longer recording, with a turn to each side, gives a better scan.")
    return scan


class Verdicts:
    """Prints each visit when it is decided or ends undecided, and again only if a change to the gallery changes it."""

    def __init__(self, as_json: bool = False) -> None:
        self._as_json, self._printed, self._ended = as_json, dict[int, object](), Counter[str]()

    def print(self, visits: "list[Visit]") -> None:
        for visit in visits:
            outcome = visit.verdict, visit.subject
            is_news = visit.verdict != "undecided" or visit.ended or visit.id in self._printed
            if is_news and outcome != self._printed.get(visit.id):
                self._printed[visit.id] = outcome
                self._print(visit)
            if visit.ended:
                del self._printed[visit.id]
                self._ended[visit.verdict] += 1

    def summary(self, n_frames: int) -> str:
        """How the visits ended."""
        from nasion.datasets.dataset import counted

        frames = counted(n_frames, "frame")
        if not self._ended:
            return f"No face in {frames}. If there was one, it was too far, or --intrinsics or --depth-unit is wrong."
        verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in sorted(self._ended.items()))
        return f"{counted(self._ended.total(), 'visit')} in {frames}: {verdicts}."

    def _print(self, visit: "Visit") -> None:
        _show_status("")
        if self._as_json:
            names = "verdict", "subject", "score", "threshold", "first_frame", "frame", "ended", "advice"
            record = {"visit": visit.id} | {name: getattr(visit, name) for name in names}
            codes, nose_tip_mm = [line.code for line in visit.advice], visit.nose_tip_mm.astype(float).round(1)
            print_json(record | {"advice_codes": codes, "nose_tip_mm": nose_tip_mm.tolist()})
        else:
            score = "no score" if visit.score is None else f"score {visit.score:.2f}"
            frames = f"frames {visit.first_frame} to {visit.frame}"
            print(f"visit {visit.id}, {frames}: {_summary(visit)} ({score}, threshold {visit.threshold:.2f})")


def _summary(visit: "Visit") -> str:
    from nasion.gallery.names import as_verdict

    return ", ".join([visit.verdict, *visit.advice[:1]]) if visit.subject is None else as_verdict(visit.subject)


def _show_status(line: str) -> None:
    """Rewrite the terminal's last line, if there is a terminal."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)


@contextmanager
def _deferring_interrupts() -> Iterator[list[int]]:
    """Note the first Ctrl-C in the list, so that a frame is never left half done. A second one interrupts at once."""
    interrupts: list[int] = []

    def note(number: int, _: object) -> None:
        interrupts.append(number)
        signal.signal(signal.SIGINT, usual)

    usual = signal.signal(signal.SIGINT, note)
    try:
        yield interrupts
    finally:
        signal.signal(signal.SIGINT, usual)
