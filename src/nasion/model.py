"""A model: a preparation, a trained method and its calibration, in one file."""

import hashlib
import os
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from importlib import resources
from pathlib import Path
from typing import Any, Self

import numpy as np

from nasion import archive, methods
from nasion.calibration import Calibration
from nasion.errors import ModelError
from nasion.face import Face
from nasion.methods.base import Method
from nasion.methods.fusion import Fusion
from nasion.parallel import one_blas_thread
from nasion.preparation import REVISIONS, check_preparation, prepare
from nasion.readers import ScanLike

FORMAT = 1
# In place of a method's name, the shipped file that has the weights and calibrations of all fusions.
FUSIONS = "fusions"
_RETRAIN = "Train it again with `nasion train`."


@dataclass(frozen=True, eq=False)
class Model:
    """Everything needed to go from a scan to a decision.

    Attributes
    ----------
    method : a trained method
    calibration : its thresholds for one-scan and enrolled references alike
    preparation : the preparation that it was trained with, and the only one it accepts
    trained_on : the names of the user's subjects that it learnt from, which a fair test must leave out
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
        code = f"{self.method.name} {self.method.revision} {self.preparation} {REVISIONS[self.preparation]}"
        settings, arrays = self.method.state()
        digest = hashlib.sha256(code.encode() + archive.pack(settings, {}))
        for name, array in sorted(arrays.items()):
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        """The model as JSON and arrays, for `from_bytes`."""
        settings, arrays = self.method.state()
        header = {
            "format": FORMAT,
            "method": {"name": self.method.name, "revision": self.method.revision, "settings": settings},
            "preparation": {"name": self.preparation, "revision": REVISIONS[self.preparation]},
            "calibration": asdict(self.calibration),
            "trained_on": self.trained_on,
        }
        return archive.pack(header, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, *, source: object = "") -> Self:
        """Read what `to_bytes` wrote. Raises ModelError, naming `source`, for anything else."""
        try:
            header, arrays = archive.unpack(data)
            if header["format"] > FORMAT:
                raise ModelError("the model comes from a newer nasion", "Upgrade nasion.", source)
            stored, preparation = header["method"], header["preparation"]
            kind = methods.method_class(stored["name"])
            if stored["revision"] > kind.revision or preparation["revision"] > REVISIONS[preparation["name"]]:
                raise ModelError("the model comes from a newer nasion", "Upgrade nasion.", source)
            method = kind.from_state(stored["settings"], arrays)
            return cls(method, _calibration(header), preparation["name"], tuple(header["trained_on"]))
        except (ValueError, KeyError, TypeError):
            raise ModelError("this is not a nasion model, or it is damaged", _RETRAIN, source) from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, readable by its owner alone. An earlier file stays whole until this one is."""
        archive.write_privately(Path(path), self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` or `nasion train` wrote."""
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise ModelError(f"the model cannot be read ({error.strerror})", "Check the path.", path) from None
        return cls.from_bytes(data, source=path)

    @staticmethod
    @cache
    def shipped(method: str = methods.DEFAULT, preparation: str = "default") -> "Model":
        """The model that comes with nasion for a built-in method, trained on simulated people."""
        methods.method_class(method)
        check_preparation(preparation)
        names = method.split("+")
        file = resources.files("nasion") / "data" / shipped_name(FUSIONS if len(names) > 1 else method, preparation)
        if len(names) == 1:
            return Model.from_bytes(file.read_bytes(), source=file)
        parts = [Model.shipped(name, preparation).method for name in names]
        stored = archive.unpack(file.read_bytes())[0]["+".join(sorted(names))]
        fusion = Fusion(parts, *([stored[key][name] for name in names] for key in ("weights", "layouts")))
        return Model(fusion, _calibration(stored), preparation)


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


def _calibration(stored: dict[str, Any]) -> Calibration:
    return Calibration(*(tuple(stored["calibration"][key]) for key in ("rates", "scores")))
