"""A model: a preparation, a trained method and its calibration, in one file."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import resources
from pathlib import Path

import numpy as np

from nasion import methods
from nasion.errors import ModelError
from nasion.face import Face
from nasion.methods import MethodName
from nasion.methods.base import Method
from nasion.methods.fusion import Fusion
from nasion.model.calibration import Calibration
from nasion.model.file import Baseline, SavedModel, damaged, too_new
from nasion.preparation import REVISIONS, check_preparation, prepare
from nasion.readers import ScanLike
from nasion.runtime import archive
from nasion.runtime.parallel import one_blas_thread

# In place of a method's name, the shipped file that has the weights and calibrations of all fusions.
FUSIONS = "fusions"

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Model:
    """Everything needed to go from a scan to a decision.

    Attributes
    ----------
    method : a trained method
    calibration : its thresholds for one-scan and enrolled references alike
    preparation : the preparation that it was trained with, and the only one it accepts
    trained_on : the names of the user's subjects that it learnt from, which a fair test must leave out.
        The copy that a gallery carries loses the name of anyone who is removed from that gallery.
    """

    method: Method
    calibration: Calibration
    preparation: str = "default"
    trained_on: tuple[str, ...] = ()

    def prepare(self, scan: ScanLike | Face) -> Face:
        """Prepare a scan this model's way. A face that is already prepared that way passes through."""
        if not isinstance(scan, Face):
            return prepare(scan, preparation=self.preparation)
        if scan.preparation != self.preparation:
            raise ModelError(
                f"the model was trained with the {self.preparation} preparation, not {scan.preparation}",
                f"Use --prepare {self.preparation}, or train a model with --prepare {scan.preparation}.",
                scan.source,
            )
        return scan

    @one_blas_thread()
    def encode(self, scan: ScanLike | Face) -> np.ndarray:
        """The template of a scan or a prepared face."""
        return np.asarray(self.method.encode(self.prepare(scan)))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two models only if their templates and scores are interchangeable."""
        return self._saved().fingerprint

    def was_saved_as(self, saved: SavedModel) -> bool:
        """Whether `saved` has this model's method and preparation, whatever revisions the code had then."""
        name = self.method.name if saved.method == Method.name else saved.method
        revisions = self.method.revision, REVISIONS[self.preparation]
        revised = replace(saved, method=name, revision=revisions[0], preparation_revision=revisions[1])
        return revised.fingerprint == self.fingerprint

    def to_bytes(self, *, to_ship: bool = False) -> bytes:
        """The model as JSON and arrays, for `from_bytes`.

        The shipped model's thresholds go with it, so that a later release can tell how much stricter this one's are.
        A model `to_ship` is its own baseline.
        """
        saved = self._saved()
        if methods.is_built_in(self.method.name):
            shipped = self if to_ship else Model.shipped(self.method.name, self.preparation)
            saved = replace(saved, baseline=Baseline(shipped.calibration, shipped.fingerprint))
        return saved.to_bytes()

    @staticmethod
    def from_bytes(data: bytes, *, method: MethodName | None = None, source: object = "") -> "Model":
        """Read what `to_bytes` wrote, in any release so far. Raises ModelError, naming `source`, for anything else."""
        return Model.from_saved(SavedModel.from_bytes(data, source=source), method=method, source=source)

    @staticmethod
    def from_saved(saved: SavedModel, *, method: MethodName | None = None, source: object = "") -> "Model":
        """Rebuild a model. One from before a revision of its method or preparation is migrated, with a warning."""
        with _interpreting(source):
            kind, preparation_revision = _kind_of(saved, method), REVISIONS[saved.preparation]
            if saved.preparation_revision <= preparation_revision and not methods.is_built_in(saved.method):
                return _users_own(saved, kind, source)
            if saved.revision > kind.revision or saved.preparation_revision > preparation_revision:
                raise too_new(source)
            method_is_earlier = kind.is_earlier_state(saved.settings, saved.revision)
            if not method_is_earlier and saved.preparation_revision == preparation_revision:
                return _unchanged(saved, kind)
            model, outcome = _migrated(saved, method_is_earlier)
        _warn_once(f"{source or 'The model'} is from an earlier nasion, and was migrated. {outcome}")
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, readable by its owner alone. An earlier file stays whole until this one is."""
        archive.write_privately(Path(path), self.to_bytes())

    @staticmethod
    def load(path: str | os.PathLike[str], method: MethodName | None = None) -> "Model":
        """Read a model that `save` or `nasion train` wrote.

        A file never causes code to be imported. If its method is neither built in nor installed, give as `method`
        the class, or "package.module:Class".
        """
        return Model.from_saved(SavedModel.load(path), method=method, source=path)

    @staticmethod
    @cache
    def shipped(method: str = methods.DEFAULT, preparation: str = "default") -> "Model":
        """The model that comes with nasion for a built-in method, trained on simulated people."""
        kind = methods.method_class(method)
        if not methods.is_built_in(method):
            raise _not_shipped(method)
        check_preparation(preparation)
        names = method.split("+")
        file = resources.files("nasion") / "data" / shipped_name(FUSIONS if len(names) > 1 else method, preparation)
        if len(names) == 1:
            with _interpreting(file):
                return _unchanged(SavedModel.from_bytes(file.read_bytes(), source=file), kind)
        parts = [Model.shipped(name, preparation).method for name in names]
        stored = archive.unpack(file.read_bytes())[0]["+".join(sorted(names))]
        fusion = Fusion(parts, *([stored[key][name] for name in names] for key in ("weights", "layouts")))
        return Model(fusion, Calibration.from_json(stored["calibration"]), preparation)

    def _saved(self) -> SavedModel:
        method = (self.method.name, self.method.revision, *self.method.state())
        return SavedModel(*method, self.preparation, REVISIONS[self.preparation], self.calibration, self.trained_on)


ModelLike = Model | str | os.PathLike[str]


def choose_model(
    method: MethodName | None = None, model: ModelLike | None = None, preparation: str | None = None
) -> Model:
    """The model that the options `--method`, `--model` and `--prepare` ask for. Raises ModelError if they clash."""
    if isinstance(method, Method) or isinstance(model, Method):
        remedy = "Give a built-in method's name, or as `model` what nasion.train(dataset, method) returns."
        raise ModelError("a bare method has no thresholds to decide with", remedy)
    if model is None:
        name = methods.choose(method or methods.DEFAULT).name
        if not methods.is_built_in(name):
            raise _not_shipped(method)
        return Model.shipped(name, preparation or "default")
    chosen, source = (model, "") if isinstance(model, Model) else (Model.load(model, method), model)
    if method and not methods.is_named(chosen.method.name, method):
        raise _for_another(chosen.method.name, methods.choose(method).name)
    if preparation not in (None, chosen.preparation):
        cause = f"the model was trained with the {chosen.preparation} preparation, not {preparation}"
        raise ModelError(cause, "Leave out --prepare.", source)
    return chosen


def shipped_name(method: str, preparation: str) -> str:
    """The file name of a shipped model, in `nasion/data`."""
    return f"{method}.{preparation}.npz"


def _not_shipped(method: MethodName | None) -> ModelError:
    typed = f"{method.__module__}:{method.__name__}" if isinstance(method, type) else method
    remedy = f"Make one with `nasion train DATASET --method {typed} --out MODEL`, and add --model MODEL."
    return ModelError(f"no model is shipped for {typed}", remedy, code="no-model")


def _for_another(saved: str, named: str) -> ModelError:
    remedy = "Leave out --method." if methods.is_built_in(saved) else f"Give --method the class of {saved}."
    return ModelError(f"the model is for {saved}, not {named}", remedy)


def _kind_of(saved: SavedModel, method: MethodName | None) -> type[Method]:
    """The class that the user named, or else a built-in or installed one. What the file says is never imported."""
    if method:
        choice = methods.choose(method)
        if not methods.is_named(saved.method, method):
            raise _for_another(saved.method, choice.name)
        return choice.kind
    try:
        return methods.method_class(saved.method)
    except ModelError as error:
        if error.code != "unknown-method":
            raise
    typed = "+".join(part if methods.is_built_in(part) else "package.module:Class" for part in saved.method.split("+"))
    cause = f"the model is for {saved.method!r}, which is neither built in nor installed"
    raise ModelError(cause, f"Name the class with --method {typed}.", code="unnamed-method")


def _unchanged(saved: SavedModel, kind: type[Method]) -> Model:
    return Model(kind.from_state(saved.settings, saved.arrays), saved.calibration, saved.preparation, saved.trained_on)


def _users_own(saved: SavedModel, kind: type[Method], source: object) -> Model:
    """A model of a method that is not built in. No shipped one says how to migrate it or its thresholds."""
    remedy = "Train it again with `nasion train`, and move any gallery to the new model with `nasion reencode`."
    if saved.revision > kind.revision or kind.is_earlier_state(saved.settings, saved.revision):
        raise ModelError(f"the model is for another revision of {saved.method}", remedy)
    try:
        model = _unchanged(saved, kind)
    except (ValueError, KeyError, TypeError, RuntimeError) as error:
        raise ModelError(f"{saved.method} cannot be rebuilt from the model ({error!r})", remedy) from None
    if saved.preparation_revision < REVISIONS[saved.preparation]:
        _warn_once(f"{source or 'The model'} has thresholds from before preparation was revised. {remedy}")
    return model


def _migrated(saved: SavedModel, method_is_earlier: bool) -> tuple[Model, str]:
    """Today's form of a model from before a revision, and what its user should know about that."""
    shipped = Model.shipped(saved.method, saved.preparation)
    baseline = saved.baseline or Baseline(shipped.calibration, fingerprint="")
    on_shipped_scale = saved.calibration.carried(baseline.calibration, shipped.calibration)
    if saved.fingerprint == baseline.fingerprint:
        outcome = "It was a copy of the shipped model, so today's takes its place. Save it again, or leave out --model."
        return replace(shipped, calibration=on_shipped_scale, trained_on=saved.trained_on), outcome

    if method_is_earlier:
        method = shipped.method.from_earlier_state(saved.settings, saved.arrays, saved.revision, shipped.method)
    else:
        method = shipped.method.from_state(saved.settings, saved.arrays)
    if method_is_earlier and method.has_settings_of(shipped.method):
        calibration = on_shipped_scale
    else:
        # It scores as it did, perhaps on a scale of its own. Its thresholds rise as far as the shipped ones have.
        calibration = shipped.calibration.carried(baseline.calibration, saved.calibration)
    outcome = (
        f"Its default threshold was {saved.calibration.threshold():.4g} and is now {calibration.threshold():.4g}. "
        "For its full accuracy, train it again with `nasion train`."
    )
    return Model(method, calibration, saved.preparation, saved.trained_on), outcome


@contextmanager
def _interpreting(source: object) -> Iterator[None]:
    """Blame `source` for a state that makes no sense."""
    try:
        yield
    except (ValueError, KeyError, TypeError):
        raise damaged(source) from None
    except ModelError as error:
        raise ModelError(error.cause, error.remedy, error.source or source, error.code) from None


@cache
def _warn_once(message: str) -> None:
    _log.warning(message)
