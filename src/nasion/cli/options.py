"""Arguments and options that several commands share, each described once."""

import json
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from nasion.errors import NasionError

_Command = Callable[..., None]

# The library checks paths, and its errors give the remedy.
PATH = click.Path(readable=False, path_type=Path)

gallery = click.argument("gallery", type=PATH, help="The gallery's file.")
subject = click.argument("subject", help="The person's name.")
scans = click.argument("scans", type=PATH, nargs=-1, required=True, metavar="SCAN...", help="3D scans or depth images.")
dataset = click.argument("dataset", type=PATH, help="A folder of subjects, a CSV manifest or a known database's root.")

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
out = click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder to write to.")
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The same seed gives the same result."
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run the per-scan work on this Dask cluster.")
cache = click.option("--cache", type=PATH, metavar="DIR", help="Keep the prepared faces here, and not with the output.")
burst = click.option("--burst", is_flag=True, help="The scans are frames of one capture: fuse them into one.")

raw = click.option("--raw", is_flag=True, help="Take BU-3DFE's RAW scans in place of F3D, or Texas's unprocessed.")
labels = click.option(
    "--labels", type=PATH, metavar="FILE", help="A table of expressions, with columns stem and label."
)
landmarks = click.option(
    "--landmarks", metavar="FILE|frgc", help="Use this table's landmarks, or FRGC's 2D ones, not ours."
)

method = click.option(
    "--method", metavar="NAME", help="regions (the default), lei, lin, icp, your package.module:Class, or a+b."
)
own_method = click.option(
    "--method", metavar="NAME", help="The gallery's method, if it is a package.module:Class of your own."
)
model = click.option("--model", type=PATH, metavar="FILE", help="A model from `nasion train`.")
preparation = click.option("--prepare", "preparation", metavar="default|paper", help="Prepare scans our way, or Lei's.")
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=lambda _context, _option, assignments: parse_settings(assignments),
    help="A setting of the method, as listed on its page in the docs.",
)
fmr = click.option(
    "--fmr", type=float, metavar="RATE", help="The share of impostors that may match: 0.001, or as calibrated."
)
fpir = click.option(
    "--fpir", type=float, metavar="RATE", help="The share of strangers that may get a name: 0.01, or as calibrated."
)

# Goes with `reading`, in the commands whose scans show one capture each.
nose = click.option("--nose", metavar="X,Y,Z", help="Roughly where the nose tip is, in the scan's unit.")


def reading(command: _Command) -> _Command:
    """Add the options that say how to read scans. The command gets them as one `ReadOptions`, named `how`."""

    @click.option("--units", metavar="mm|cm|m|in", help="The scans' unit. Inferred if left out.")
    @click.option("--scale", type=float, metavar="MM", help="Millimetres in one unit of the scans.")
    @click.option("--intrinsics", metavar="FILE|FX,FY,CX,CY|ortho:MM", help="The camera that took the depth images.")
    @click.option("--depth-unit", type=float, metavar="MM", help="Millimetres in one step of a depth image.")
    @click.option("--mirrored", is_flag=True, help="The scans are mirror images, as from Kinect v2 or a selfie camera.")
    @wraps(command)
    def gathering(*, nose: str | None = None, **others: Any) -> None:
        from nasion.readers.numbers import parse_point
        from nasion.readers.source import ReadOptions

        given = {name: others.pop(name) for name in ("units", "scale", "intrinsics", "depth_unit", "mirrored")}
        command(how=ReadOptions(**given, nose=None if nose is None else parse_point(nose)), **others)

    return gathering


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """The values of `--set`: numbers, true, false and lists as in JSON, and anything else as text."""
    parsed = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise NasionError(f"{assignment!r} sets nothing", "Write it as --set NAME=VALUE.")
        try:
            value = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            value = text
        parsed[name.replace("-", "_")] = value
    return parsed
