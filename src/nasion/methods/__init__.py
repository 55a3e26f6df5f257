"""The recognition methods, by name: built in, installed through an entry point, or the user's own class.

A name that was read from a file goes to `method_class`, which finds only what is built in or installed. Only what the
user typed goes to `choose`, which also imports `package.module:Class`.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from nasion.errors import ModelError
from nasion.methods.base import Method

DEFAULT = "regions"
ENTRY_POINTS = "nasion.methods"

# Imported on use: a command pays only for the method that it runs.
_CLASSES = {
    "regions": "regions:Regions",
    "lei": "lei:Lei",
    "lin": "lin:Lin",
    "icp": "icp:Icp",
}
NAMES = tuple(_CLASSES)

HOW_TO_WRITE = "Subclass nasion.Method with `encode` and `compare`, and take any settings as keyword arguments."

# A name, "package.module:Class", several of these joined by "+", or the class itself.
MethodName = str | type[Method]


class Choice(NamedTuple):
    """A method that the user asked for: the `name` that files know it by, and its class."""

    name: str
    kind: type[Method]


def choose(wanted: MethodName) -> Choice:
    """Find, and if need be import, the method that the user named. Raises ModelError if there is none."""
    if not isinstance(wanted, str):
        return Choice(_checked(wanted, repr(wanted)).name, wanted)
    if is_built_in(wanted):
        return Choice(wanted, method_class(wanted))
    kinds = [_imported(part) if ":" in part else method_class(part) for part in wanted.split("+")]
    return Choice("+".join(kind.name for kind in kinds), _alone_or_fused(kinds))


def method_class(name: str) -> type[Method]:
    """The class of a built-in or installed method, or of a fusion of several such as `regions+lin`."""
    return _alone_or_fused([_built_in(part) if part in _CLASSES else _installed(part) for part in name.split("+")])


def is_named(saved: str, wanted: MethodName) -> bool:
    """Whether the user means the method that a file calls `saved`. Release 0.1.0 gave all users' classes one name."""
    if wanted == saved:
        return True
    name = choose(wanted).name
    return saved == name or (saved == Method.name and not is_built_in(name))


def is_built_in(name: str) -> bool:
    """Whether this is one of nasion's own methods, or a fusion of them alone."""
    return all(part in _CLASSES for part in name.split("+"))


def _alone_or_fused(kinds: Sequence[type[Method]]) -> type[Method]:
    if len(kinds) == 1:
        return kinds[0]
    from nasion.methods.fusion import Fusion

    names = [kind.name for kind in kinds]
    if len(set(names)) < len(names):
        raise ModelError(f"there is no method called {'+'.join(names)!r}", "Name each method of a fusion once.")
    return Fusion if is_built_in("+".join(names)) else Fusion.of(kinds)


def _built_in(name: str) -> type[Method]:
    module, attribute = _CLASSES[name].split(":")
    return getattr(import_module(f"{__name__}.{module}"), attribute)


def _installed(name: str) -> type[Method]:
    from importlib.metadata import entry_points

    points = entry_points(group=ENTRY_POINTS)
    found = sorted({point.value: point for point in points if name in (point.name, point.attr)}.items())
    if not found:
        known = ", ".join([*NAMES, *sorted(points.names)])
        remedy = f"Use one of {known} or your own package.module:Class, or join several with +."
        raise ModelError(f"there is no method called {name!r}", remedy, code="unknown-method")
    if len(found) > 1:
        cause = f"{len(found)} installed methods are called {name!r}"
        raise ModelError(cause, f"Say which, as in --method {found[0][0]}.")
    [(address, point)] = found
    kind = _loaded(point.module, point.attr or "", address)
    if kind.name not in (point.name, point.attr):
        cause = f"the method calls itself {kind.name!r}, but is installed as {point.name!r}"
        raise ModelError(cause, "Give its entry point the method's name.", address)
    return kind


def _imported(address: str) -> type[Method]:
    # A console script, unlike `python -m`, does not look in the current folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    module, _, attribute = address.partition(":")
    return _loaded(module, attribute, address)


def _loaded(module: str, attribute: str, address: str) -> type[Method]:
    try:
        return _checked(getattr(import_module(module), attribute), address)
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        remedy = "Write it as package.module:Class, installed or in the current folder."
        raise ModelError(f"the method cannot be imported ({error})", remedy, address) from None


def _checked(kind: object, address: str) -> type[Method]:
    if not (isinstance(kind, type) and issubclass(kind, Method)):
        raise ModelError("this is not a method", HOW_TO_WRITE, address)
    # Its files would otherwise be opened as another method's.
    if "+" in kind.name or (kind.name in _CLASSES and kind is not _built_in(kind.name)):
        remedy = "Give it a `name` that no built-in method has, without a +."
        raise ModelError(f"the method cannot be called {kind.name!r}", remedy, address)
    return kind
