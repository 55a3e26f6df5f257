"""The order in which people expect the files of a folder."""

import re
from collections.abc import Iterable

# After a number as long as a Unix time, a point begins a fraction, whose digits compare as text.
_NUMBER = re.compile(r"(\d{9,})(\.\d+)|\d+")


def natural_order(name: str) -> str:
    """A sort key that ignores letter case and orders numbers by value: d92 before d100."""
    return _NUMBER.sub(lambda number: (number[1] or number[0]).zfill(20) + (number[2] or ""), name.casefold())


def visible_in_order(names: Iterable[str]) -> list[str]:
    """The names of a folder's files and subfolders in natural order, without the hidden ones."""
    visible = (name for name in names if not name.startswith(".") and name != "__MACOSX")
    return sorted(visible, key=lambda name: (natural_order(name), name))
