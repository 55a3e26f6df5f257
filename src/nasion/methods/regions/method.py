"""`regions` as a method: the face at rest, its identity by PLDA, and a normalised likelihood ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from nasion.errors import ModelError
from nasion.face import Face
from nasion.methods.base import Method
from nasion.methods.regions import waves
from nasion.methods.regions.observation import Observation, observe
from nasion.methods.regions.plda import N_IDENTITY, N_NUISANCE, N_SMOOTHING, Plda
from nasion.methods.regions.ratio import N_GRADES
from nasion.methods.regions.scoring import N_FAULTS, Rows, Scorer
from nasion.preparation.rest import sites
from nasion.runtime.archive import Arrays
from nasion.runtime.parallel import track

# Fewer people than this cannot even span the identity factors.
_MIN_PEOPLE_FROM_SCRATCH = 2 * N_IDENTITY + 1
_MIN_COVERAGE = 0.8


@dataclass(frozen=True, eq=False)
class Regions(Method):
    """The default method. Training a trained one adapts it; see docs/methods.md.

    Attributes
    ----------
    plda : how faces vary between and within people, or None before training
    scorer : how templates are made and compared, or None before training
    """

    plda: Plda | None = None
    scorer: Scorer | None = None

    name = "regions"
    revision = 2
    block_size = 16384
    n_quality_elements = N_FAULTS + 1

    def train(self, faces: Sequence[Face], labels: np.ndarray) -> Self:
        from nasion.methods.regions.normalisation import train_scorer
        from nasion.methods.regions.training import adapt, learn

        scans = [observe(face) for face in track(faces, "Measuring faces", len(faces))]
        if self.plda:
            return replace(self, plda=adapt(self.plda, scans, labels))
        whole = _whole_repeats(scans, labels)
        plda = learn([scans[place] for place in whole], np.unique_inverse(labels[whole]).inverse_indices)
        return type(self)(plda, train_scorer(plda, scans, labels))

    def encode(self, face: Face) -> np.ndarray:
        plda, scorer = self._trained
        return scorer.template(plda.infer(observe(face)), face.quality)

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        _, scorer = self._trained
        return scorer.score(scorer.rows(references), scorer.rows(probes))

    def owner_score(self, face: Face, template: np.ndarray) -> float:
        return self._trained[1].owner_scores[template[-1]].item()

    def index(self, templates: np.ndarray, labels: np.ndarray) -> Arrays:
        _, scorer = self._trained
        return scorer.rows(scorer.pool(templates, labels))._asdict()

    def score(self, index: Arrays, probes: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        (_, scorer), rows = self._trained, Rows(**index)
        if candidates is not None:
            rows = Rows(rows.codes[candidates], rows.grades[candidates], rows.terms.take(candidates, axis=1))
        return scorer.score(rows, scorer.rows(probes))

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {field.name: getattr(part, field.name) for part in self._trained for field in fields(part)}

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        if settings:
            raise ModelError("regions has no settings", "Leave out --set.")
        if not arrays:
            return cls()
        if {name: array.shape for name, array in arrays.items()} != _shapes():
            raise ValueError("the arrays have the wrong shapes")
        plda, scorer = ([arrays[field.name] for field in fields(kind)] for kind in (Plda, Scorer))
        return cls(Plda(*plda), Scorer(*scorer))

    @classmethod
    def from_earlier_state(cls, settings: Mapping[str, Any], arrays: Arrays, revision: int, shipped: Self) -> Self:
        """Training adapted the nuisance alone, so today's model takes on whatever of that it lacks."""
        from nasion.methods.regions.training import covering

        if revision > 1:
            return super().from_earlier_state(settings, arrays, revision, shipped)
        return replace(shipped, plda=covering(shipped._trained[0], arrays["nuisance"]))

    @property
    def _trained(self) -> tuple[Plda, Scorer]:
        if self.plda is None or self.scorer is None:
            raise ModelError("regions has not been trained", "Use nasion.Model.shipped(), or train it.")
        return self.plda, self.scorer


def _shapes() -> dict[str, tuple[int, ...]]:
    n = len(sites())
    return {
        **dict.fromkeys(["mean", "noise"], (n,)),
        **{"identity": (n, N_IDENTITY), "nuisance": (n, N_NUISANCE), "smoothing": (n, N_SMOOTHING)},
        **{"reliability": (N_IDENTITY,), "spread": ()},
        **dict.fromkeys(["lookalike_means", "lookalike_deviations"], (N_GRADES, N_GRADES)),
        **{"usual_spectrum": waves.SHAPE, "owner_scores": (N_GRADES,)},
    }


def _whole_repeats(scans: Sequence[Observation], labels: np.ndarray) -> np.ndarray:
    """The places of the scans that show nearly the whole face, of people who have more than one."""
    is_whole = np.array([scan.quality.coverage > _MIN_COVERAGE for scan in scans])
    is_repeated = np.bincount(labels, is_whole) > 1
    if is_repeated.sum() < _MIN_PEOPLE_FROM_SCRATCH:
        cause = f"regions needs two whole scans each of {_MIN_PEOPLE_FROM_SCRATCH} people to start afresh"
        raise ModelError(cause, "Adapt the shipped model, as `nasion train` does.")
    return np.flatnonzero(is_whole & is_repeated[labels])
