"""The method of Lei, Bennamoun and El-Sallam (Pattern Recognition 46, 2013), from a face to a score.

`regions` is section 3.2, `features` 3.3, `classifiers` 3.4, and `closed_set` 3.5 and 3.6.
`open_set` is ours. Each lists what we chose where the paper is silent.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nasion.errors import ModelError
from nasion.face import Face
from nasion.methods.base import Method
from nasion.methods.lei import closed_set
from nasion.methods.lei.features import describe
from nasion.methods.lei.open_set import Background, Enrolled
from nasion.methods.lei.regions import measured_share, own_surface
from nasion.methods.lei.settings import Settings
from nasion.methods.sharpness import sharpness
from nasion.runtime.archive import Arrays, joined, part_of

# Blur and gaps make everybody more alike. A scan's penalty is this times the sharpness that it lacks.
_BLUR_PENALTY = 1.8
# If it has less than this share of its seeds measured, it also pays this times the logarithm of how many times less.
# Tuned so that simulated lookalikes who share a gap score no higher.
_ENOUGH_MEASURED, _GAP_PENALTY = 0.75, 0.7


class Lei(Method):
    """Histograms of triangles from the nose tip, and an SVM for each subject. Keywords are those of `Settings`.

    This is the paper's closed-set method: it learns everything from the people that it indexes, and says which of them
    is likeliest. Training it on other people gives an `OpenSetLei`.
    """

    name = "lei"
    revision = 2
    block_size = None
    # Every change to a gallery trains all its SVMs again, on a kernel matrix that grows as the square.
    max_scans = 5000

    def __init__(self, **settings: Any) -> None:
        offered = [field.name for field in fields(Settings)]
        if unknown := set(settings).difference(offered):
            raise ValueError(f"{min(unknown)} is not one of {', '.join(offered)}")
        self.settings = Settings(**settings)

    def train(self, faces: Sequence[Face], labels: np.ndarray) -> "OpenSetLei":
        parts, labels = self._training_set(faces, labels)
        backgrounds = [Background.train(part, labels, self.settings.classifier) for part in parts]
        return OpenSetLei(backgrounds, **asdict(self.settings))

    def encode(self, face: Face) -> np.ndarray:
        return self._describe(face)

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        remedy = "Train a model with `nasion train --method lei`, and pass it as --model."
        raise ModelError("lei cannot compare single scans until it is trained with these settings", remedy)

    def index(self, templates: np.ndarray, labels: np.ndarray) -> Arrays:
        labels = _checked(labels)
        if labels.max() == 0:
            raise ModelError("untrained, lei needs two enrolled people or more", "Enrol more, or train a model.")
        return _numbered(closed_set.train(part, labels, self.settings) for part in self._parts(templates))

    def score(self, index: Arrays, probes: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        scores = closed_set.score(self._arrays_by_part(index), self._parts(probes), self.settings)
        return scores if candidates is None else scores[:, candidates]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return asdict(self.settings), {}

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Arrays) -> "Lei":
        untrained = Lei(**settings)
        if not arrays:
            return untrained
        kind = untrained.settings.classifier
        return OpenSetLei([Background.from_arrays(own, kind) for own in untrained._arrays_by_part(arrays)], **settings)

    def _describe(self, face: Face) -> np.ndarray:
        settings, surface = self.settings, own_surface(face)
        how = settings.n_bins, settings.ranges, settings.counts
        return settings.concatenate([describe(surface, region, *how) for region in settings.regions.split("+")])

    def _training_set(self, faces: Sequence[Face], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels = _checked(labels)
        if labels.max() == 0:
            raise ModelError("lei cannot learn from one person", "Train it on more people.")
        return self._parts(np.stack([self._describe(face) for face in faces])), labels

    def _parts(self, vectors: np.ndarray) -> np.ndarray:
        """(n, d) as (n_parts, n, d / n_parts)."""
        return np.stack(np.hsplit(vectors, self.settings.n_parts))

    def _arrays_by_part(self, arrays: Arrays) -> list[Arrays]:
        return [part_of(arrays, number) for number in range(self.settings.n_parts)]


class OpenSetLei(Lei):
    """Lei's histograms and SVMs, made to compare two scans and to turn strangers away. It is not in the paper.

    It has a background from other people for each part, and its scores have one scale in every gallery. Training it
    again adapts it. A template ends with a penalty, which the scan takes off all of its scores.
    """

    name = Lei.name
    n_quality_elements = 1

    def __init__(self, backgrounds: Iterable[Background], /, **settings: Any) -> None:
        super().__init__(**settings)
        self._backgrounds = tuple(backgrounds)

    def train(self, faces: Sequence[Face], labels: np.ndarray) -> "OpenSetLei":
        parts, labels = self._training_set(faces, labels)
        backgrounds = [own.adapted(part, labels) for own, part in zip(self._backgrounds, parts, strict=True)]
        return OpenSetLei(backgrounds, **asdict(self.settings))

    def encode(self, face: Face) -> np.ndarray:
        descriptor = self._describe(face)
        vectors = [own.scaling(part)[0] for own, part in self._with_backgrounds(descriptor[None])]
        shortfall = np.clip(measured_share(face, self.settings.regions.split("+")) / _ENOUGH_MEASURED, 0.01, 1)
        penalty = _BLUR_PENALTY * (1 - sharpness(face)) - _GAP_PENALTY * np.log(shortfall)
        return np.concatenate([*vectors, [penalty]], dtype=np.float32)

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        enrolled = [own.enrol_apart(part) for own, part in self._with_backgrounds(references[:, :-1])]
        return self._scores(enrolled, references[:, -1], probes)

    def index(self, templates: np.ndarray, labels: np.ndarray) -> Arrays:
        labels = _checked(labels)
        parts = _numbered(
            own.enrol(part, labels).to_arrays() for own, part in self._with_backgrounds(templates[:, :-1])
        )
        penalties = np.bincount(labels, templates[:, -1]) / np.bincount(labels)
        return parts | {"penalties": penalties.astype(np.float32)}

    def score(self, index: Arrays, probes: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        enrolled = [Enrolled.from_arrays(part, self.settings.classifier) for part in self._arrays_by_part(index)]
        return self._scores(enrolled, index["penalties"], probes, candidates)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return asdict(self.settings), _numbered(map(Background.to_arrays, self._backgrounds))

    def _scores(
        self, parts: list[Enrolled], penalties: np.ndarray, probes: np.ndarray, chosen: np.ndarray | None = None
    ) -> np.ndarray:
        """The regions count equally, because the probabilities of section 3.6 assume that the probe is enrolled."""
        scores = [part.score(own, chosen) for part, own in zip(parts, self._parts(probes[:, :-1]), strict=True)]
        return np.mean(scores, axis=0) - probes[:, -1:] - (penalties if chosen is None else penalties[chosen])

    def _with_backgrounds(self, vectors: np.ndarray) -> Iterable[tuple[Background, np.ndarray]]:
        return zip(self._backgrounds, self._parts(vectors), strict=True)


def _numbered(parts: Iterable[Arrays]) -> Arrays:
    return joined(dict(enumerate(parts)))


def _checked(labels: ArrayLike) -> np.ndarray:
    """A number that nobody has would get an SVM with no positives, and scores that are not numbers."""
    numbers = np.unique_inverse(labels).inverse_indices
    if not np.array_equal(numbers, labels):
        remedy = "Use np.unique(names, return_inverse=True)[1]."
        raise ModelError("the labels do not number the subjects from 0 without gaps", remedy)
    return numbers
