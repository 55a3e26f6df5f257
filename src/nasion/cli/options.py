"""Options that several commands share, each described once."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nasion.errors import NasionError

if TYPE_CHECKING:
    from nasion.readers import ReadOptions

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
DatasetPath = Annotated[
    Path,
    typer.Argument(metavar="DATASET", help="A folder of subjects, a CSV manifest or a known database's root."),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run the per-scan work on this Dask cluster."),
]
Cache = Annotated[
    Path | None,
    typer.Option("--cache", metavar="DIR", help="Keep the prepared faces here, and not with the output."),
]
Landmarks = Annotated[
    str | None,
    typer.Option("--landmarks", metavar="FILE|frgc", help="Use this table's landmarks, or FRGC's 2D ones, not ours."),
]
Raw = Annotated[bool, typer.Option("--raw", help="Take BU-3DFE's RAW scans in place of F3D, or Texas's unprocessed.")]

MethodName = Annotated[
    str | None, typer.Option("--method", help="regions (the default), lei, lin, icp, or several joined by +.")
]
ModelPath = Annotated[Path | None, typer.Option("--model", metavar="FILE", help="A model from `nasion train`.")]
Preparation = Annotated[
    str | None, typer.Option("--prepare", metavar="default|paper", help="Prepare scans our way, or Lei's.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method, as listed on its page in the docs."),
]

Units = Annotated[
    str | None, typer.Option("--units", metavar="mm|cm|m|in", help="The scans' unit. Inferred if left out.")
]
Scale = Annotated[float | None, typer.Option("--scale", help="Millimetres in one unit of the scans.")]
Intrinsics = Annotated[
    str | None,
    typer.Option("--intrinsics", metavar="FILE|FX,FY,CX,CY|ortho:MM", help="The camera that took the depth images."),
]
DepthUnit = Annotated[
    float | None, typer.Option("--depth-unit", metavar="MM", help="Millimetres in one step of a depth image.")
]
Nose = Annotated[
    str | None,
    typer.Option("--nose", metavar="X,Y,Z", help="Roughly where the nose tip is, in the scan's unit."),
]


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """The values of `--set`: numbers, true, false and lists as in JSON, and anything else as text."""
    settings = {}
    for assignment in assignments or []:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise NasionError(f"{assignment!r} sets nothing", "Write it as --set NAME=VALUE.")
        try:
            value = json.loads(text.lower() if text in ("True", "False") else text)
        except ValueError:
            value = text
        settings[name.replace("-", "_")] = value
    return settings


def read_options(
    units: Any, scale: float | None, intrinsics: str | None, depth_unit: float | None, nose: str | None = None
) -> "ReadOptions":
    """Gather the options that say how to read scans."""
    from nasion.readers import ReadOptions
    from nasion.readers.source import parse_point

    return ReadOptions(units, scale, intrinsics, depth_unit, None if nose is None else parse_point(nose))
