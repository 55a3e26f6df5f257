"""A model: a preparation, a trained method and its calibration, in one file."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import resources
from pathlib import Path

import numpy as np

from nasion import archive, methods
from nasion.calibration import Calibration
from nasion.errors import ModelError
from nasion.face import Face
from nasion.methods.base import Method
from nasion.methods.fusion import Fusion
from nasion.model_file import Baseline, SavedModel, damaged, too_new
from nasion.parallel import one_blas_thread
from nasion.preparation import REVISIONS, check_preparation, prepare
from nasion.readers import ScanLike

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
        return self.method.encode(self.prepare(scan))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two models only if their templates and scores are interchangeable."""
        return self._saved().fingerprint

    def was_saved_as(self, saved: SavedModel) -> bool:
        """Whether `saved` has this model's method and preparation, whatever revisions the code had then."""
        revised = replace(saved, revision=self.method.revision, preparation_revision=REVISIONS[self.preparation])
        return revised.fingerprint == self.fingerprint

    def to_bytes(self, *, to_ship: bool = False) -> bytes:
        """The model as JSON and arrays, for `from_bytes`.

        The shipped model's thresholds go with it, so that a later release can tell how much stricter this one's are.
        A model `to_ship` is its own baseline.
        """
        saved = self._saved()
        with suppress(ModelError):  # No model is shipped of a user's own kind of method.
            shipped = self if to_ship else Model.shipped(self.method.name, self.preparation)
            saved = replace(saved, baseline=Baseline(shipped.calibration, shipped.fingerprint))
        return saved.to_bytes()

    @staticmethod
    def from_bytes(data: bytes, *, source: object = "") -> "Model":
        """Read what `to_bytes` wrote, in any release so far. Raises ModelError, naming `source`, for anything else."""
        return Model.from_saved(SavedModel.from_bytes(data, source=source), source=source)

    @staticmethod
    def from_saved(saved: SavedModel, *, source: object = "") -> "Model":
        """Rebuild a model. One from before a revision of its method or preparation is migrated, with a warning."""
        with _interpreting(source):
            kind, preparation_revision = methods.method_class(saved.method), REVISIONS[saved.preparation]
            if saved.revision > kind.revision or saved.preparation_revision > preparation_revision:
                raise too_new(source)
            method_is_earlier = kind.is_earlier_state(saved.settings, saved.revision)
            if not method_is_earlier and saved.preparation_revision == preparation_revision:
                return _unchanged(saved)
            model, outcome = _migrated(saved, method_is_earlier)
        _warn_once(f"{source or 'The model'} is from an earlier nasion, and was migrated. {outcome}")
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, readable by its owner alone. An earlier file stays whole until this one is."""
        archive.write_privately(Path(path), self.to_bytes())

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        """Read a model that `save` or `nasion train` wrote."""
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise ModelError(f"the model cannot be read ({error.strerror})", "Check the path.", path) from None
        return Model.from_bytes(data, source=path)

    @staticmethod
    @cache
    def shipped(method: str = methods.DEFAULT, preparation: str = "default") -> "Model":
        """The model that comes with nasion for a built-in method, trained on simulated people."""
        methods.method_class(method)
        check_preparation(preparation)
        names = method.split("+")
        file = resources.files("nasion") / "data" / shipped_name(FUSIONS if len(names) > 1 else method, preparation)
        if len(names) == 1:
            with _interpreting(file):
                return _unchanged(SavedModel.from_bytes(file.read_bytes(), source=file))
        parts = [Model.shipped(name, preparation).method for name in names]
        stored = archive.unpack(file.read_bytes())[0]["+".join(sorted(names))]
        fusion = Fusion(parts, *([stored[key][name] for name in names] for key in ("weights", "layouts")))
        return Model(fusion, Calibration.from_json(stored["calibration"]), preparation)

    def _saved(self) -> SavedModel:
        method = (self.method.name, self.method.revision, *self.method.state())
        return SavedModel(*method, self.preparation, REVISIONS[self.preparation], self.calibration, self.trained_on)


ModelLike = Model | str | os.PathLike[str]


def choose_model(method: str | None = None, model: ModelLike | None = None, preparation: str | None = None) -> Model:
    """The model that the options `--method`, `--model` and `--prepare` ask for. Raises ModelError if they clash."""
    if isinstance(method, Method) or isinstance(model, Method):
        remedy = "Give a built-in method's name, or as `model` what nasion.train(dataset, method) returns."
        raise ModelError("a bare method has no thresholds to decide with", remedy)
    if model is None:
        return Model.shipped(method or methods.DEFAULT, preparation or "default")
    chosen, source = (model, "") if isinstance(model, Model) else (Model.load(model), model)
    if method not in (None, chosen.method.name):
        raise ModelError(f"the model is for {chosen.method.name}, not {method}", "Leave out --method.", source)
    if preparation not in (None, chosen.preparation):
        cause = f"the model was trained with the {chosen.preparation} preparation, not {preparation}"
        raise ModelError(cause, "Leave out --prepare.", source)
    return chosen


def shipped_name(method: str, preparation: str) -> str:
    """The file name of a shipped model, in `nasion/data`."""
    return f"{method}.{preparation}.npz"


def _unchanged(saved: SavedModel) -> Model:
    method = methods.method_class(saved.method).from_state(saved.settings, saved.arrays)
    return Model(method, saved.calibration, saved.preparation, saved.trained_on)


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
