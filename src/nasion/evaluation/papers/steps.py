"""Long runs as steps that are kept on disk, so that the same command goes on after Ctrl-C."""

import hashlib
import logging
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nasion
from nasion.datasets.cache import Folder
from nasion.datasets.dataset import counted
from nasion.errors import NasionError, ScanError
from nasion.runtime import archive, parallel
from nasion.runtime.archive import Arrays

# The time left is estimated once the steps have run this long.
_TRIAL_SECONDS = 5.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    """A piece of work that takes seconds, and can run beside others.

    Attributes
    ----------
    key : everything that decides the result, the scans' content included. Steps with one key run once.
    cost : how long it takes, relative to the others
    """

    key: str
    work: Callable[[], Arrays]
    cost: float = 1.0


def choose_experiments(only: Collection[str], offered: Collection[str]) -> list[str]:
    """Those `offered` that `--only` names, one by one or with commas; all of them if it names none."""
    wanted = {name.strip().lower() for names in only for name in names.split(",")} - {""}
    if unknown := wanted.difference(offered):
        raise NasionError(f"there is no experiment called {min(unknown)!r}", f"Use {', '.join(offered)}.")
    return [name for name in offered if name in wanted or not wanted]


def run_steps(steps: Sequence[Step], cache: Folder) -> dict[str, Arrays]:
    """Every step's result by its key: from `cache` if it has run before, or else on all cores, with a time estimate."""
    folder = Path(cache)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    distinct = {step.key: step for step in steps}
    results = {}
    for step in distinct.values():
        with suppress(OSError, ValueError):
            results[step.key] = archive.unpack(_place(folder, step).read_bytes())[1]
    waiting = [step for step in distinct.values() if step.key not in results]
    if distinct:
        todo = counted(len(waiting), "step")
        _log.info("%s to run; %d kept from an earlier run. After Ctrl-C, the same command goes on.", todo, len(results))

    started, total, spent, announced = time.monotonic(), sum(step.cost for step in waiting), 0.0, False
    with parallel.cluster(None):
        outcomes = parallel.each(partial(_run, folder), waiting, label="Running experiments")
        for step, outcome in zip(waiting, outcomes, strict=True):
            if isinstance(outcome, ScanError):
                raise outcome
            results[step.key], spent, seconds = outcome, spent + step.cost, time.monotonic() - started
            if not announced and seconds > _TRIAL_SECONDS and step is not waiting[-1]:
                minutes = max(1, round(seconds * (total - spent) / spent / 60))
                _log.info("About %s to go.", counted(minutes, "minute"))
                announced = True
    return results


def _run(folder: Path, step: Step) -> Arrays:
    result = step.work()
    archive.write_privately(_place(folder, step), archive.pack({}, result))
    return result


def _place(folder: Path, step: Step) -> Path:
    return folder / f"step-{hashlib.sha256(f'{nasion.__version__} {step.key}'.encode()).hexdigest()}.npz"
