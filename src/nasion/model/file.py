"""What a model's file holds, exactly as the release that wrote it left it."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, Self

import numpy as np

from nasion.errors import ModelError
from nasion.model.calibration import Calibration
from nasion.runtime import archive

FORMAT = 2


@dataclass(frozen=True)
class Baseline:
    """The shipped model of the same method and preparation, as it was when a user's model was saved."""

    calibration: Calibration
    fingerprint: str

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(Calibration.from_json(stored["calibration"]), stored["fingerprint"])


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A model as plain data.

    Attributes
    ----------
    method, revision, settings, arrays : the method's name, its revision and its state
    preparation, preparation_revision, calibration, trained_on : see `Model`
    baseline : None for a user's own kind of method, of which no model is shipped
    """

    method: str
    revision: int
    settings: dict[str, Any]
    arrays: archive.Arrays
    preparation: str
    preparation_revision: int
    calibration: Calibration
    trained_on: tuple[str, ...] = ()
    baseline: Baseline | None = None

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of all that decides templates and scores."""
        code = f"{self.method} {self.revision} {self.preparation} {self.preparation_revision}"
        digest = hashlib.sha256(code.encode() + archive.pack(self.settings, {}))
        for name, array in sorted(self.arrays.items()):
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def to_bytes(self) -> bytes:
        header = {
            "format": FORMAT,
            "method": {"name": self.method, "revision": self.revision, "settings": self.settings},
            "preparation": {"name": self.preparation, "revision": self.preparation_revision},
            "calibration": asdict(self.calibration),
            "trained_on": self.trained_on,
            "baseline": self.baseline and asdict(self.baseline),
        }
        return archive.pack(header, self.arrays)

    @classmethod
    def from_bytes(cls, data: bytes, *, source: object = "") -> Self:
        """Read a file of this format or an earlier one. Raises ModelError, naming `source`, for anything else."""
        try:
            header, arrays = archive.unpack(data)
            if header["format"] > FORMAT:
                raise too_new(source)
            method, preparation = header["method"], header["preparation"]
            if header["format"] == 1:
                baseline = format_1_baseline(method["name"], preparation["name"])
            else:
                baseline = header["baseline"] and Baseline.from_json(header["baseline"])
            return cls(
                method=method["name"],
                revision=method["revision"],
                settings=method["settings"],
                arrays=arrays,
                preparation=preparation["name"],
                preparation_revision=preparation["revision"],
                calibration=Calibration.from_json(header["calibration"]),
                trained_on=tuple(header["trained_on"]),
                baseline=baseline,
            )
        except (ValueError, KeyError, TypeError):
            raise damaged(source) from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model's file. Raises ModelError if it cannot be read, or is something else."""
        try:
            data = Path(path).read_bytes()
        except OSError as error:
            raise ModelError(f"the model cannot be read ({error.strerror})", "Check the path.", path) from None
        return cls.from_bytes(data, source=path)


def with_fewer_names(data: bytes, keep: Callable[[list[str]], tuple[str, ...]], *, source: object = "") -> bytes | None:
    """A model's file with only the names in `trained_on` that `keep` returns, or None if that is all of them.

    Nothing else changes, not even the format, so whatever could read the file still can.
    """
    try:
        header, arrays = archive.unpack(data)
        names = header["trained_on"]
    except (ValueError, KeyError):
        raise damaged(source) from None
    kept = keep(names)
    return None if len(kept) == len(names) else archive.pack(header | {"trained_on": kept}, arrays)


def format_1_baseline(method: str, preparation: str) -> Baseline | None:
    """What release 0.1.0 shipped, which its models and galleries do not record. None if it shipped no such model."""
    stored = _format_1_baselines().get(preparation, {}).get(method)
    return stored and Baseline.from_json(stored)


def too_new(source: object = "") -> ModelError:
    return ModelError("the model comes from a newer nasion", "Upgrade nasion.", source)


def damaged(source: object) -> ModelError:
    return ModelError("this is not a nasion model, or it is damaged", "Train it again with `nasion train`.", source)


@cache
def _format_1_baselines() -> dict[str, Any]:
    return archive.unpack((resources.files("nasion") / "data" / "baselines-1.npz").read_bytes())[0]
