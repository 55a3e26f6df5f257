"""The command line: parse, call, print. Command modules import the library only when they run."""

import gc
import sys
from typing import Annotated

import typer

import nasion
from nasion.cli import audit, demo, evaluate, gallery, reproduce, scans, serve, simulate, train
from nasion.cli.output import EXIT_ERROR, complain, session
from nasion.errors import NasionError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for _module in (demo, scans, gallery, audit, evaluate, train, reproduce, simulate, serve):
    app.add_typer(_module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"nasion {nasion.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Recognise people from the 3D shape of their face.

    \b
    Examples:
      nasion demo
      nasion enrol people.db ada ada.ply
      nasion identify people.db visitor.ply
    """


def main() -> None:
    """Run the command line, and turn what the user can put right into a message and exit status 2."""
    # Loading Numba makes very many lasting objects. Searching them for garbage, again and again and once more at the
    # exit, would take a fifth of a short command's time.
    gc.set_threshold(250_000)
    try:
        with session():
            app(prog_name="nasion")
    except NasionError as error:
        complain(error)
        sys.exit(EXIT_ERROR)
    except OSError as error:
        complain(NasionError(str(error.strerror or error), "Check the path and the disk.", error.filename or ""))
        sys.exit(EXIT_ERROR)
    except SystemExit as end:
        # Typer ends quietly when the reader of a pipe has gone, but with the status that here means no match.
        sys.exit(EXIT_ERROR if isinstance(end.__context__, BrokenPipeError) else end.code)
    finally:
        gc.freeze()
