"""The method of Lei, Bennamoun and El-Sallam (Pattern Recognition 46, 2013), from a face to a score.

`regions` is section 3.2, `features` 3.3, `classifiers` 3.4, and `closed_set` 3.5 and 3.6.
`open_set` is ours. Each lists what we chose where the paper is silent.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nasion.archive import Arrays, joined, part_of
from nasion.errors import ModelError
from nasion.face import Face
from nasion.methods.base import Method
from nasion.methods.lei import closed_set
from nasion.methods.lei.features import describe
from nasion.methods.lei.open_set import Background, Enrolled
from nasion.methods.lei.settings import Settings
from nasion.methods.sharpness import sharpness

# A trained template ends with what the scan takes off its scores: this times the sharpness that it lacks.
_BLUR_PENALTY = 1.8


class Lei(Method):
    """Histograms of triangles from the nose tip, and an SVM for each subject. Keywords are those of `Settings`.

    Untrained, it is the paper's closed-set method, and learns everything from the people it indexes. Once trained
    on other people, it also compares two scans, and its scores have one scale in every gallery. Training it
    again adapts it.
    """

    name = "lei"
    revision = 2
    block_size = None
    # Every change to a gallery trains all its SVMs again, on a kernel matrix that grows as the square.
    max_scans = 5000

    def __init__(self, backgrounds: Iterable[Background] = (), /, **settings: Any) -> None:
        offered = [field.name for field in fields(Settings)]
        if unknown := set(settings).difference(offered):
            raise ValueError(f"{min(unknown)} is not one of {', '.join(offered)}")
        self.settings, self._backgrounds = Settings(**settings), tuple(backgrounds)
        self.n_quality_elements = int(bool(self._backgrounds))

    def train(self, faces: Sequence[Face], labels: np.ndarray) -> Self:
        labels = _checked(labels)
        if labels.max() == 0:
            raise ModelError("lei cannot learn from one person", "Train it on more people.")
        descriptors = np.stack([self._describe(face) for face in faces])
        if self._backgrounds:
            backgrounds = [own.adapted(part, labels) for own, part in self._with_backgrounds(descriptors)]
        else:
            backgrounds = [
                Background.train(part, labels, self.settings.classifier) for part in self._parts(descriptors)
            ]
        return type(self)(backgrounds, **asdict(self.settings))

    def encode(self, face: Face) -> np.ndarray:
        descriptor = self._describe(face)
        if not self._backgrounds:
            return descriptor
        vectors = [own.scaling(part)[0] for own, part in self._with_backgrounds(descriptor[None])]
        return np.concatenate([*vectors, [_BLUR_PENALTY * (1 - sharpness(face))]], dtype=np.float32)

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        if not self._backgrounds:
            remedy = "Train a model with `nasion train --method lei`, and pass it as --model."
            raise ModelError("lei cannot compare single scans until it is trained with these settings", remedy)
        enrolled = [own.enrol_apart(part) for own, part in self._with_backgrounds(references[:, :-1])]
        return self._open_set(enrolled, references[:, -1], probes)

    def index(self, templates: np.ndarray, labels: np.ndarray) -> Arrays:
        labels = _checked(labels)
        if self._backgrounds:
            parts = [own.enrol(part, labels).to_arrays() for own, part in self._with_backgrounds(templates[:, :-1])]
            penalties = np.bincount(labels, templates[:, -1]) / np.bincount(labels)
            return joined(dict(enumerate(parts))) | {"penalties": penalties.astype(np.float32)}
        if labels.max() == 0:
            raise ModelError("untrained, lei needs two enrolled people or more", "Enrol more, or train a model.")
        parts = [closed_set.train(part, labels, self.settings) for part in self._parts(templates)]
        return joined(dict(enumerate(parts)))

    def score(self, index: Arrays, probes: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        parts = [part_of(index, number) for number in range(self.settings.n_parts)]
        if self._backgrounds:
            enrolled = [Enrolled.from_arrays(part, self.settings.classifier) for part in parts]
            return self._open_set(enrolled, index["penalties"], probes, candidates)
        scores = closed_set.score(parts, self._parts(probes), self.settings)
        return scores if candidates is None else scores[:, candidates]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return asdict(self.settings), joined(dict(enumerate(map(Background.to_arrays, self._backgrounds))))

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        chosen = cls(**settings).settings
        parts = [part_of(arrays, number) for number in range(chosen.n_parts if arrays else 0)]
        return cls([Background.from_arrays(part, chosen.classifier) for part in parts], **settings)

    def _describe(self, face: Face) -> np.ndarray:
        settings = self.settings
        regions = settings.regions.split("+")
        return settings.concatenate([describe(face, region, settings.n_bins, settings.ranges) for region in regions])

    def _open_set(
        self, parts: list[Enrolled], penalties: np.ndarray, probes: np.ndarray, chosen: np.ndarray | None = None
    ) -> np.ndarray:
        """The regions count equally, because the probabilities of section 3.6 assume that the probe is enrolled."""
        scores = [part.score(own, chosen) for part, own in zip(parts, self._parts(probes[:, :-1]), strict=True)]
        return np.mean(scores, axis=0) - probes[:, -1:] - (penalties if chosen is None else penalties[chosen])

    def _parts(self, vectors: np.ndarray) -> np.ndarray:
        """(n, d) as (n_parts, n, d / n_parts)."""
        return np.stack(np.hsplit(vectors, self.settings.n_parts))

    def _with_backgrounds(self, vectors: np.ndarray) -> Iterable[tuple[Background, np.ndarray]]:
        return zip(self._backgrounds, self._parts(vectors), strict=True)


def _checked(labels: ArrayLike) -> np.ndarray:
    """A number that nobody has would get an SVM with no positives, and scores that are not numbers."""
    numbers = np.unique_inverse(labels).inverse_indices
    if not np.array_equal(numbers, labels):
        remedy = "Use np.unique(names, return_inverse=True)[1]."
        raise ModelError("the labels do not number the subjects from 0 without gaps", remedy)
    return numbers
