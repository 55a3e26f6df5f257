"""The method that is to learn: making it from its name, and what a user's own must keep to."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nasion import methods
from nasion.errors import ModelError
from nasion.face import Face
from nasion.methods.base import Method
from nasion.methods.batches import templates_of
from nasion.methods.fusion import Fusion
from nasion.model import Model
from nasion.runtime import archive

_N_FACES_CHECKED = 8


def starting_point(method: str | Method, preparation: str, settings: Mapping[str, Any]) -> tuple[Method, Model | None]:
    """The method to train, and the shipped model if it is that one's."""
    if isinstance(method, Method):
        if settings:
            raise ModelError("the settings of a finished method cannot change", "Set them when you make it.")
        return method, None
    if not isinstance(method, str):
        raise ModelError(f"{method!r} is not a method", "Give a name, or an instance of a subclass of nasion.Method.")
    name, kind = methods.choose(method)
    if methods.is_built_in(name):
        shipped = Model.shipped(name, preparation)
        if settings.items() <= shipped.method.state()[0].items():
            return shipped.method, shipped
    elif "+" in name:
        return _fusion(dict(zip(name.split("+"), method.split("+"), strict=True)), preparation, settings), None
    try:
        return kind.from_state({**({"parts": name.split("+")} if "+" in name else {}), **settings}, {}), None
    except (TypeError, ValueError, KeyError) as error:
        if methods.is_built_in(name):
            raise ModelError(f"{name} cannot take these settings ({error})", "See its page in the docs.") from None
        remedy = f"{methods.HOW_TO_WRITE} Given no arrays, `from_state` makes it untrained."
        raise ModelError(f"the method cannot be made ({type(error).__name__}: {error})", remedy, method) from None


def _fusion(typed: Mapping[str, str], preparation: str, settings: Mapping[str, Any]) -> Fusion:
    """An untrained fusion with a user's method in it. `typed` is what the user wrote, by each part's name."""
    if wrong := [key for key, own in settings.items() if key not in typed or not isinstance(own, Mapping)]:
        remedy = f"Give each method's settings in JSON under its name, as in --set '{list(typed)[-1]}={{...}}'."
        raise ModelError(f"{'+'.join(typed)} cannot take the setting {wrong[0]!r}", remedy)
    return Fusion([starting_point(part, preparation, settings.get(name, {}))[0] for name, part in typed.items()])


def learn(method: Method, faces: Sequence[Face], labels: np.ndarray) -> Method:
    """The trained method, leaving `method` as it was. One that has nothing to learn is returned itself."""
    if type(method).train is Method.train:
        return method
    # A `train` that works in place, as in scikit-learn, would carry held-out people from one fold into the next.
    trained = (method if methods.is_built_in(method.name) else copy.deepcopy(method)).train(faces, labels)
    if not isinstance(trained, Method):
        raise ModelError(f"training {method.name} gave no method", "Make `train` return the trained method.")
    return trained


def check_saving(method: Method, faces: Sequence[Face], kind: type[Method]) -> None:
    """Raise ModelError if the method's `state` leaves something out. Its thresholds would then be for another."""
    remedy = "Make `state` return all of its settings and all that it has learnt, and `from_state` take them."
    some = faces[:: max(1, len(faces) // _N_FACES_CHECKED)]
    try:
        rebuilt = kind.from_state(*archive.unpack(archive.pack(*method.state())))
        before, after = (templates_of(one, some) for one in (method, rebuilt))
        scores = method.compare(before, before), rebuilt.compare(before, after)
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise ModelError(f"{method.name} cannot be saved and loaded ({error!r})", remedy) from None
    if not np.allclose(*scores, rtol=1e-3, atol=1e-3 * np.nanstd(scores[0]), equal_nan=True):
        raise ModelError(f"{method.name} scores differently once it is saved and loaded", remedy)
