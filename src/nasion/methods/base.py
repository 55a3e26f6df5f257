"""What every recognition method can do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from nasion.face import Face
from nasion.runtime.archive import Arrays, pack


class Method(ABC):
    """A way to turn faces into templates and templates into scores. A higher score means more alike.

    A method needs only `encode` and `compare`. Override `train` to learn from other people, `index` and
    `score` to learn from the gallery or to search it faster, and `state` and `from_state` to be saved.
    Methods are immutable, and are called from several threads at once.

    Attributes
    ----------
    name : what files and reports call it. Unless the class sets one, it is the name of the class.
    revision : raised whenever the same state would give other templates or scores
    block_size : how many subjects one index holds. A gallery keeps an index for each block of subjects and
        rebuilds only the blocks that change. None if a subject's score depends on who else is enrolled.
    max_scans : how many scans a gallery may hold, or None if there is no limit
    batch_size : the most faces that `encode_batch` is given at once
    n_quality_elements : how many elements at the end of a template describe the scan, and not the person
    """

    name: str = "custom"
    revision: ClassVar[int] = 1
    block_size: int | None = 4096
    max_scans: int | None = None
    batch_size: int = 1
    n_quality_elements: int = 0

    def __init_subclass__(cls) -> None:
        # An inherited name would let one class open the galleries of another.
        super().__init_subclass__()
        if "name" not in vars(cls):
            cls.name = cls.__name__

    def train(self, faces: Sequence[Face], labels: np.ndarray) -> Self:
        """Return a method that has learnt from `faces`; `labels` is (n,) int, numbering their subjects from 0."""
        return self

    @abstractmethod
    def encode(self, face: Face) -> np.ndarray:
        """Return the face's template: a vector of the same length and dtype for every face."""

    def encode_batch(self, faces: Sequence[Face]) -> np.ndarray:
        """Return what `encode` would for each face, stacked. Override it, and raise `batch_size`, if that is faster."""
        return np.stack([self.encode(face) for face in faces])

    def features(self, templates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Split stacked templates into what describes the person and what describes the scan, each (n, k) float32."""
        rows = templates.reshape(len(templates), -1).astype(np.float32)
        n_features = rows.shape[1] - self.n_quality_elements
        return rows[:, :n_features], rows[:, n_features:]

    @abstractmethod
    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """Score stacked templates, each reference on its own: (n_probes, n_references) float32."""

    def owner_score(self, face: Face, template: np.ndarray) -> float:
        """A score that this scan would nearly always reach against its owner. Any less, and it shows someone else.

        Unless overridden, a scan that draws advice might score anything, and any other would pass every threshold.
        """
        return -math.inf if face.quality.advice else math.inf

    def index(self, templates: np.ndarray, labels: np.ndarray) -> Arrays:
        """Get stacked templates ready for `score`; `labels` is (n,) int, and uses every number below its largest."""
        order = np.argsort(labels, kind="stable")
        return {"templates": templates[order], "labels": labels[order]}

    def score(self, index: Arrays, probes: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        """Score stacked templates against the subjects of an index: (n_probes, n_subjects) float32.

        `candidates`, in rising order, keeps to the subjects with those labels. Unless overridden, a subject's
        score is the mean over their scans, so that enrolling more of them gives an impostor no more chances.
        """
        rows = slice(None) if candidates is None else np.isin(index["labels"], candidates)
        _, starts, counts = np.unique(index["labels"][rows], return_index=True, return_counts=True)
        scores = self.compare(index["templates"][rows], probes)
        return np.add.reduceat(scores, starts, axis=1) / counts.astype(np.float32)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """Return everything that `from_state` needs: settings that JSON can hold, and numeric arrays."""
        return {}, {}

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        """Rebuild a method from its `state`. With no arrays, it is untrained and has these settings."""
        return cls(**settings)

    def has_settings_of(self, other: "Method") -> bool:
        """Whether the two differ in nothing but their arrays."""
        return pack(self.state()[0], {}) == pack(other.state()[0], {})

    @classmethod
    def is_earlier_state(cls, settings: Mapping[str, Any], revision: int) -> bool:
        """Whether a state that was saved at `revision` needs `from_earlier_state`."""
        return revision < cls.revision

    @classmethod
    def from_earlier_state(cls, settings: Mapping[str, Any], arrays: Arrays, revision: int, shipped: Self) -> Self:
        """Rebuild a method from the `state` of an earlier `revision`, keeping what can be kept of its training.

        `shipped` is today's shipped method, for whatever the state lacks. A result with the settings of `shipped`
        must have its template layout and its score scale too, because it gets its thresholds and fusion weights.
        """
        return cls.from_state(settings, arrays)
