"""Options that say how to read just one of the two scans that are compared."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from nasion.readers import ReadOptions

SIDES = ("reference", "probe")
_OPTIONS: dict[str, dict[str, Any]] = {
    "units": {"metavar": "UNIT", "help": "--units for the {} alone."},
    "scale": {"type": float, "metavar": "MM", "help": "--scale for the {} alone."},
    "intrinsics": {"metavar": "CAMERA", "help": "--intrinsics for the {} alone."},
    "depth_unit": {"type": float, "metavar": "MM", "help": "--depth-unit for the {} alone."},
    "mirrored": {"is_flag": True, "default": None, "help": "--mirrored for the {} alone."},
    "nose": {"metavar": "X,Y,Z", "help": "Roughly where the {}'s nose tip is, in its own unit."},
}


def reading_each(command: Callable[..., None]) -> Callable[..., None]:
    """Goes below `options.reading`. In place of `how`, the command gets `how_each`: the reference's and the probe's."""

    @wraps(command)
    def gathering(*, how: "ReadOptions", **others: Any) -> None:
        own = [{name: others.pop(f"{side}_{name}") for name in _OPTIONS} for side in SIDES]
        command(how_each=[_overridden(how, given) for given in own], **others)

    # Click lists the option that was added last first.
    for side in reversed(SIDES):
        for name, settings in reversed(_OPTIONS.items()):
            flag = f"--{side}-{name.replace('_', '-')}"
            click.option(flag, **settings | {"help": settings["help"].format(side)})(gathering)
    return gathering


def _overridden(shared: "ReadOptions", given: dict[str, Any]) -> "ReadOptions":
    from nasion.readers.source import parse_point

    own = {name: value for name, value in given.items() if value is not None}
    if "nose" in own:
        own["nose"] = parse_point(own["nose"])
    return shared.overridden(**own)
