"""What the command line prints: results to stdout, messages and progress to stderr."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from nasion import parallel
from nasion.errors import NasionError

EXIT_NO_MATCH = 1
EXIT_ERROR = 2


def print_json(record: Mapping[str, Any]) -> None:
    """Print one result as one line of JSON."""
    print(json.dumps(record, allow_nan=False), flush=True)


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    print(message, file=sys.stderr)


def complain(error: NasionError) -> None:
    """Tell the user what went wrong."""
    say(f"error: {error}")


@contextmanager
def session() -> Iterator[None]:
    """Show the library's log messages and progress while a command runs."""
    logger = logging.getLogger("nasion")
    handler = logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with parallel.showing_progress(_progress_bar):
            yield
    finally:
        logger.removeHandler(handler)


def _progress_bar(steps: Iterable[Any], label: str, total: int) -> Iterable[Any]:
    if total < 2 or not sys.stderr.isatty():
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, label, total, console=Console(stderr=True), transient=True)
