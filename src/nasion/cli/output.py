"""What the command line prints: results to stdout, messages and progress to stderr."""

import io
import json
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from nasion.errors import NasionError
from nasion.runtime import parallel

EXIT_NO_MATCH = 1
EXIT_ERROR = 2
EXIT_INTERRUPTED = 130


def print_json(record: Mapping[str, Any]) -> None:
    """Print one result as one line of JSON."""
    print(json.dumps(record, allow_nan=False))


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    print(message, file=sys.stderr)


def complain(error: NasionError) -> None:
    """Tell the user what went wrong."""
    say(f"error: {error}")


@contextmanager
def session() -> Iterator[None]:
    """Show each result at once, and the library's log messages and progress, while a command runs."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names of files and people need not fit the terminal's encoding.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    logger = logging.getLogger("nasion")
    handler = logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with parallel.showing_progress(_progress_bar):
            yield
    finally:
        logger.removeHandler(handler)


def _progress_bar(steps: Iterable[Any], label: str, total: int) -> Iterator[Any]:
    if total < 2 or not sys.stderr.isatty():
        yield from steps
        return
    from rich.console import Console
    from rich.progress import Progress

    # Rich moves what is printed meanwhile to the bar's own stream. That is no place for results on their way to a file.
    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(steps, total, description=label)
