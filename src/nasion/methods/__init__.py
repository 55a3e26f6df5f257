"""The recognition methods, by name."""

from importlib import import_module

from nasion.errors import ModelError
from nasion.methods.base import Method

DEFAULT = "regions"

# Imported on use: a command pays only for the method that it runs.
_CLASSES = {
    "regions": "regions:Regions",
    "lei": "lei:Lei",
    "lin": "lin:Lin",
    "icp": "icp:Icp",
}
_FUSION = "fusion:Fusion"
NAMES = tuple(_CLASSES)


def method_class(name: str) -> type[Method]:
    """The class of a built-in method, or of a fusion of several such as `regions+lin`."""
    parts = name.split("+")
    if not all(part in _CLASSES for part in parts) or len(set(parts)) < len(parts):
        raise ModelError(
            f"there is no method called {name!r}", f"Use one of {', '.join(NAMES)}, or join several with +."
        )
    module, attribute = (_FUSION if len(parts) > 1 else _CLASSES[name]).split(":")
    return getattr(import_module(f"{__name__}.{module}"), attribute)
