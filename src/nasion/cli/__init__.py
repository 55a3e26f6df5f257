"""The command line: parse, call, print. Command modules import the library only when they run."""

import gc
import os
import sys
import traceback

import click

import nasion
from nasion.cli import audit, demo, evaluate, export, gallery, matching, reproduce, scans, serve, simulate, train, watch
from nasion.cli.output import EXIT_ERROR, EXIT_INTERRUPTED, complain, say, session
from nasion.errors import NasionError

_COMMANDS = (
    *(demo.demo, scans.inspect, matching.compare, gallery.enrol, matching.verify, matching.identify, watch.watch),
    *(gallery.list_subjects, gallery.remove, gallery.backup, gallery.calibrate, gallery.reencode),
    *(audit.audit, evaluate.evaluate, train.train, export.export, reproduce.reproduce, simulate.simulate, serve.serve),
)


class _Commands(click.Group):
    """Lists the commands in the order in which users meet them, and also takes the spelling `enroll`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, "enrol" if cmd_name == "enroll" else cmd_name)


@click.group(cls=_Commands, commands=_COMMANDS, context_settings={"show_default": True})
@click.version_option(nasion.__version__, message="nasion %(version)s")
def app() -> None:
    """Recognise people from the 3D shape of their face.

    \b
    Examples:
      nasion demo
      nasion enrol people.db ada ada.ply
      nasion identify people.db visitor.ply
    """


def main() -> None:
    """Run the command line, and exit with its status."""
    # Loading Numba makes very many lasting objects. Searching them for garbage, again and again and once more at the
    # exit, would take a fifth of a short command's time.
    gc.set_threshold(250_000)
    status = _run()
    gc.freeze()
    sys.exit(status)


def _run() -> int:
    """Turn what the user can put right into a message. Click would end some of it with 1, which here means no match."""
    try:
        with session():
            return app(prog_name="nasion", standalone_mode=False) or 0
    except click.Abort as abort:
        if not isinstance(abort.__cause__, EOFError):  # Click takes any early end of a file for Ctrl-D.
            return EXIT_INTERRUPTED
        complain(NasionError(f"a file ended too soon ({abort.__cause__})", "Check the files that your method reads."))
    except click.ClickException as error:
        error.show()
    except NasionError as error:
        complain(error)
    except OSError as error:
        complain(NasionError(str(error.strerror or error), "Check the path and the disk.", error.filename or ""))
    except MemoryError:
        complain(NasionError("there is not enough memory", "Close other programs, or use fewer or smaller scans."))
    except Exception as error:
        _report_fault(error)
    except SystemExit as end:  # Click has completed a word, the reader of a pipe has gone, or a user's method quit.
        if isinstance(end.code, str):
            say(end.code)
        return EXIT_ERROR if end.code else 0
    return EXIT_ERROR


def _report_fault(error: Exception) -> None:
    """A fault in nasion, a library or the user's own method. Python would end it with 1 too."""
    if os.environ.get("NASION_TRACEBACK"):
        traceback.print_exception(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"unexpected {type(error).__name__} at line {place.lineno} ({error})"
    complain(NasionError(cause, "Set NASION_TRACEBACK=1 to see how it came about.", place.filename))
