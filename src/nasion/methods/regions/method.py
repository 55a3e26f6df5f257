"""`regions` as a method: the face at rest, its identity factors, and their likelihood ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from nasion.archive import Arrays
from nasion.errors import ModelError
from nasion.face import Face
from nasion.methods.base import Method
from nasion.methods.regions.factors import N_IDENTITY, N_NUISANCE, Factors, adapt, learn
from nasion.methods.regions.ratio import Ratio, Rows
from nasion.parallel import track
from nasion.preparation.rest import at_rest, sites

# Fewer people than this cannot even span the identity factors.
_MIN_PEOPLE_FROM_SCRATCH = 2 * N_IDENTITY + 1
_DENSE_ENOUGH_MM = 4.5
_N_TYPICAL_SCANS = 200


@dataclass(frozen=True, eq=False)
class Regions(Method):
    """The default method. Training a trained one adapts it; see docs/methods.md.

    Attributes
    ----------
    factors : how faces vary between and within people, or None before training
    reliability : (N_IDENTITY,), how well a typical good scan reveals each factor
    """

    factors: Factors | None = None
    reliability: np.ndarray | None = None

    name = "regions"
    block_size = 16384

    def train(self, faces: Sequence[Face], labels: np.ndarray) -> Self:
        # A scan's own noise is allowed for when it is encoded, so a new model learns from clean scans alone.
        chosen = np.arange(len(faces)) if self.factors else _clean_repeats(faces, labels)
        scans = [_measure(faces[place]) for place in track(chosen.tolist(), "Measuring faces", len(chosen))]
        heights, weights = np.stack([scan.heights for scan in scans]), np.stack([scan.weights for scan in scans])
        people = np.unique(labels[chosen], return_inverse=True)[1]
        factors = adapt(self.factors, heights, weights, people) if self.factors else learn(heights, weights, people)
        reliabilities = [factors.infer(*scan)[1] for scan in scans[:: len(scans) // _N_TYPICAL_SCANS + 1]]
        return type(self)(factors, np.quantile(reliabilities, 0.6, axis=0).astype(np.float32))

    def encode(self, face: Face) -> np.ndarray:
        factors, _ = self._trained
        return self._ratio.template(*factors.infer(*_measure(face)))

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        return self._ratio.score(self._ratio.rows(references), self._ratio.rows(probes))

    def index(self, templates: np.ndarray, labels: np.ndarray) -> Arrays:
        return self._ratio.rows(self._ratio.pool(templates, labels))._asdict()

    def score(self, index: Arrays, probes: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        rows = Rows(**index)
        if candidates is not None:
            rows = Rows(rows.codes[candidates], rows.grades[candidates], rows.terms.take(candidates, axis=1))
        return self._ratio.score(rows, self._ratio.rows(probes))

    def state(self) -> tuple[dict[str, Any], Arrays]:
        factors, reliability = self._trained
        return {}, {part.name: getattr(factors, part.name) for part in fields(factors)} | {"reliability": reliability}

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        if settings:
            raise ModelError("regions has no settings", "Leave out --set.")
        if not arrays:
            return cls()
        n = len(sites())
        shapes = {"mean": (n,), "identity": (n, N_IDENTITY), "nuisance": (n, N_NUISANCE), "noise": (n,)}
        if {name: array.shape for name, array in arrays.items()} != shapes | {"reliability": (N_IDENTITY,)}:
            raise ValueError("the arrays have the wrong shapes")
        return cls(Factors(*(arrays[part.name] for part in fields(Factors))), arrays["reliability"])

    @property
    def _trained(self) -> tuple[Factors, np.ndarray]:
        if self.factors is None or self.reliability is None:
            raise ModelError("regions has not been trained", "Use nasion.Model.shipped(), or train it.")
        return self.factors, self.reliability

    @cached_property
    def _ratio(self) -> Ratio:
        return Ratio.of(self._trained[1])


class _Measures(NamedTuple):
    heights: np.ndarray
    weights: np.ndarray
    noise_mm: float


def _measure(face: Face) -> _Measures:
    """A site weighs less at the edge of a hole, and where sites outnumber the scan's points."""
    heights, shares = at_rest(face)
    sites_per_point = max(face.quality.spacing_mm / _DENSE_ENOUGH_MM, 1) ** 2
    return _Measures(heights, (shares > 0.5) * shares**2 / sites_per_point, face.quality.noise_mm)


def _clean_repeats(faces: Sequence[Face], labels: np.ndarray) -> np.ndarray:
    """The places of the clean scans of people who have more than one."""
    qualities = (face.quality for face in faces)
    clean = np.array([one.noise_mm < 0.3 and one.spacing_mm < 2 and one.coverage > 0.8 for one in qualities])
    repeated = np.bincount(labels, clean) > 1
    if repeated.sum() < _MIN_PEOPLE_FROM_SCRATCH:
        cause = f"regions needs two clean scans each of {_MIN_PEOPLE_FROM_SCRATCH} people to start afresh"
        raise ModelError(cause, "Adapt the shipped model, as `nasion train` does.")
    return np.flatnonzero(clean & repeated[labels])
