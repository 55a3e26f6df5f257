"""Write docs/reference.md from the docstrings of the public names: `python docs/make_reference.py`."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import nasion
from nasion.face import Quality
from nasion.gallery import Comparison, Identification
from nasion.gallery.watch import Visit, Watch
from nasion.model.calibration import Calibration

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# API reference

`python docs/make_reference.py` writes this page from the docstrings. [The Python API](api.md) is the guide to it."""
# Types that calls return, and that programs need not import.
RESULTS = (Calibration, Comparison, Identification, Quality, Visit, Watch)


def reference() -> str:
    things = {f"nasion.{name}": getattr(nasion, name) for name in sorted(nasion.__all__, key=str.lower)}
    things |= {kind.__name__: kind for kind in RESULTS}
    return "\n\n".join([INTRODUCTION, *(part for item in things.items() for part in _section(*item))]) + "\n"


def _section(name: str, thing: object) -> Iterator[str]:
    yield f"## `{name}`"
    yield from _entry(name, thing)
    for own_name, member in vars(thing).items() if inspect.isclass(thing) else ():
        is_described = inspect.isroutine(member) or isinstance(member, property | cached_property)
        if is_described and not own_name.startswith("_") and inspect.getdoc(member):
            yield f"### `{name.removeprefix('nasion.')}.{own_name}`"
            yield from _entry(own_name, getattr(thing, own_name))


def _entry(name: str, thing: object) -> Iterator[str]:
    if callable(thing) and thing not in RESULTS:
        signature = inspect.signature(thing)
        bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
        yield f"`{name}{inspect.Signature(bare)}`"
    # The NumPy style: a summary, and then headings underlined with dashes, each over items that may run on indented.
    summary, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(thing) or "")
    yield summary
    for heading, items in zip(sections[::2], sections[1::2], strict=True):
        yield f"**{heading}**"
        yield "\n".join(_item(item) for item in re.split(r"\n(?! )", items) if item)


def _item(text: str) -> str:
    """From "name : kind", with or without indented words below it. Words that only run on start in lower case."""
    head, *lines = re.split(r"\n +", text)
    names, _, kind = head.partition(" : ")
    if kind and lines and lines[0][0].isupper() and not kind.endswith("."):
        kind += "."
    return f"- `{names}`: {' '.join([kind, *lines]).strip()}" if kind or lines else f"- {names}"


if __name__ == "__main__":
    PAGE.write_text(reference())
