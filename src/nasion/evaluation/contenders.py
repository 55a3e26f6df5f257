"""The methods that a benchmark runs: shipped models, the user's models, and the user's own classes."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nasion import methods, training
from nasion.datasets.cache import Folder, prepared_faces
from nasion.datasets.dataset import counted, listed
from nasion.errors import DatasetError, ModelError, ScanError
from nasion.evaluation.protocol import Protocol
from nasion.evaluation.scoring import check_size
from nasion.face import Face
from nasion.methods.base import Method
from nasion.model import Model, ModelLike, choose_model
from nasion.model.file import SavedModel

MethodLike = str | Method | Model

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contender:
    """A method to test.

    Attributes
    ----------
    origin : where it comes from and what it has learnt from, for the report
    model : its model, if it is trained and calibrated already
    """

    method: Method
    preparation: str
    origin: str
    model: Model | None = None

    def check(self, protocol: Protocol) -> None:
        """Raise NasionError if the protocol is too large for the method, or tests people whom it has learnt from."""
        check_size(self.method, protocol)
        learnt = set(self.model.trained_on if self.model else ()) - {scan.subject for scan in protocol.training}
        if seen := protocol.tested_among(learnt):
            cause = f"the {self.method.name} model was trained on people who are in the test set: {listed(seen)}"
            raise DatasetError(cause, "Test it on other people, or train it without these.", protocol.dataset.root)

    def trained(self, protocol: Protocol, cache: Folder | None) -> tuple[Self, dict[str, ScanError]]:
        """Ready for the test, with why any training scan was left out, by id. A model stays as it is."""
        if self.model or not protocol.training or type(self.method).train is Method.train:
            return self, {}
        found = prepared_faces(protocol.training, self.preparation, cache, cropped=protocol.dataset.cropped)
        outcomes = list(zip(protocol.training, found, strict=True))
        faces = [face for _, face in outcomes if isinstance(face, Face)]
        failures = {scan.id: error for scan, error in outcomes if isinstance(error, ScanError)}
        if not faces:
            raise next(iter(failures.values()))
        labels = np.unique([scan.subject for scan, _ in outcomes if scan.id not in failures], return_inverse=True)[1]
        method = training.learn(self.method, faces, labels)
        origin = f"{self.origin}, trained on the protocol's {counted(len(faces), 'training scan')}"
        return replace(self, method=method, origin=origin), failures


def choose_contenders(
    wanted: Sequence[MethodLike], model: ModelLike | None, preparation: str | None, settings: Mapping[str, Any]
) -> list[Contender]:
    """What `evaluate`'s options ask for. `model` stands in for its method's name. Raises ModelError if they clash."""
    if model is not None:
        held = (
            SavedModel.load(model).method
            if isinstance(model, str | os.PathLike)
            else choose_model(None, model).method.name
        )
        named = [each for each in wanted if isinstance(each, str) and methods.is_named(held, each)]
        own = choose_model(next(iter(named), None), model, preparation)
        if wanted and not named:
            cause = f"the model is for {held}, which is not among the methods"
            raise ModelError(cause, f"Leave out --method, or add --method {held}.")
        wanted = [own if each in named else each for each in wanted] or [own]
    return [_contender(each, preparation, settings) for each in wanted]


def _contender(wanted: MethodLike, preparation: str | None, settings: Mapping[str, Any]) -> Contender:
    if isinstance(wanted, str):
        return _named(wanted, preparation or "default", settings)
    if not isinstance(wanted, Model | Method):
        raise ModelError(f"{wanted!r} is not a method", "Give a name, or an instance of a subclass of nasion.Method.")
    if settings:
        raise ModelError("the settings of a finished model or method cannot change", "Set them when you make it.")
    if isinstance(wanted, Method):
        return Contender(wanted, preparation or "default", f"the class {type(wanted).__name__}")
    model = choose_model(None, wanted, preparation)
    origin = f"a model trained on {counted(len(model.trained_on), 'subject')} of the user's"
    return Contender(model.method, model.preparation, origin, model)


def _named(name: str, preparation: str, settings: Mapping[str, Any]) -> Contender:
    method, model = training.starting_point(name, preparation, settings)
    if not methods.is_built_in(method.name):
        return Contender(method, preparation, f"the class {name}")
    if not model:
        _log.warning("With these settings %s starts untrained, without what the shipped model has learnt.", name)
    origin = "the shipped model, trained on simulated people" if model else "built in, without a shipped model"
    return Contender(method, preparation, origin, model)
