"""Several methods as one, by a weighted sum of their scores."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np

from nasion import methods
from nasion.errors import ModelError
from nasion.face import Face
from nasion.learning.lda import score_vectors, weighing_folds
from nasion.learning.logistic import logistic_weights
from nasion.methods.base import Method
from nasion.methods.batches import templates_of
from nasion.runtime.archive import Arrays, joined, part_of

# A template's dtype and length.
Layout = tuple[str, int]

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Fusion(Method):
    """A weighted sum of other methods' scores. Its template is the bytes of theirs, one after another.

    Attributes
    ----------
    parts : methods, each at most once
    weights, layouts : one for each part, from training
    """

    parts: Sequence[Method]
    weights: Sequence[float] = ()
    layouts: Sequence[Layout] = ()

    # The classes that the user has named, which a saved state could not lead to.
    _known: ClassVar[Mapping[str, type[Method]]] = {}

    @classmethod
    def of(cls, kinds: Sequence[type[Method]]) -> type["Fusion"]:
        """A class that can rebuild fusions of these, whether they are built in or not."""
        return type(cls.__name__, (cls,), {"_known": {kind.name: kind for kind in kinds}})

    def __post_init__(self) -> None:
        self.name = "+".join(part.name for part in self.parts)
        self.max_scans = min((part.max_scans for part in self.parts if part.max_scans), default=None)
        sizes = [part.block_size or 0 for part in self.parts]
        self.block_size = min(sizes) or None
        self.batch_size = max(part.batch_size for part in self.parts)

    def train(self, faces: Sequence[Face], labels: np.ndarray) -> Self:
        """Train the parts on two thirds of the people, and weigh them on the rest."""
        weighing = weighing_folds(labels, 3)[0]
        others = np.flatnonzero(~np.isin(labels, labels[weighing]))
        if len(np.unique(labels[weighing])) < 2:
            raise ModelError(f"too few people have two scans to train {self.name}", "Scan more people twice.")
        parts = [part.train(_Some(faces, others), np.unique_inverse(labels[others])[1]) for part in self.parts]
        templates = [templates_of(part, _Some(faces, weighing)) for part in parts]
        scores = [part.compare(own, own) for part, own in zip(parts, templates, strict=True)]
        weights = logistic_weights(*score_vectors(scores, labels[weighing])).tolist()
        return replace(self, parts=parts, weights=weights, layouts=[layout_of(own[0]) for own in templates])

    def encode(self, face: Face) -> np.ndarray:
        return self.encode_batch([face])[0]

    def encode_batch(self, faces: Sequence[Face]) -> np.ndarray:
        if not self.weights:
            remedy = f"Train it with `nasion train DATASET --method {self.name} --out MODEL`, and pass --model MODEL."
            raise ModelError(f"{self.name} has not been trained with these settings", remedy)
        return np.hstack([np.ascontiguousarray(templates_of(part, faces)).view(np.uint8) for part in self.parts])

    def features(self, templates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The parts' own, side by side."""
        shares = zip(self.parts, self._split(templates), strict=True)
        of_person, of_scan = zip(*(part.features(own) for part, own in shares), strict=True)
        return np.hstack(of_person), np.hstack(of_scan)

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        shares = zip(self.parts, self._split(references), self._split(probes), strict=True)
        return weighted_sum([part.compare(*own) for part, *own in shares], self.weights)

    def index(self, templates: np.ndarray, labels: np.ndarray) -> Arrays:
        shares = zip(self.parts, self._split(templates), strict=True)
        return joined({part.name: part.index(own, labels) for part, own in shares})

    def score(self, index: Arrays, probes: np.ndarray, candidates: np.ndarray | None = None) -> np.ndarray:
        shares = zip(self.parts, self._split(probes), strict=True)
        scores = [part.score(part_of(index, part.name), own, candidates) for part, own in shares]
        return weighted_sum(scores, self.weights)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        states = {part.name: part.state() for part in self.parts}
        settings = {
            "parts": list(states),
            "revisions": [part.revision for part in self.parts],
            "weights": self.weights,
            "layouts": self.layouts,
            **{name: settings for name, (settings, _) in states.items()},
        }
        return settings, joined({name: arrays for name, (_, arrays) in states.items()})

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        """`settings` has the names of the `parts`, and under each name that part's own settings, if any."""
        names = settings["parts"]
        if unknown := settings.keys() - {"parts", "revisions", "weights", "layouts", *names}:
            raise ValueError(f"{min(unknown)} is not one of its methods, whose settings go in JSON under their names")
        kinds = map(cls._kind, names)
        parts = [kind.from_state(settings.get(kind.name, {}), part_of(arrays, kind.name)) for kind in kinds]
        # Of the plain class, which can be pickled for a cluster.
        return cast(Self, Fusion(parts, settings.get("weights", ()), settings.get("layouts", ())))

    @classmethod
    def is_earlier_state(cls, settings: Mapping[str, Any], revision: int) -> bool:
        """It is if any part's is. Raises ModelError if a part's is from a later revision."""
        parts = list(zip(map(cls._kind, settings["parts"]), settings["revisions"], strict=True))
        if any(saved > kind.revision for kind, saved in parts):
            raise ModelError("the model comes from a newer nasion", "Upgrade nasion.")
        return revision < cls.revision or any(saved < kind.revision for kind, saved in parts)

    @classmethod
    def from_earlier_state(cls, settings: Mapping[str, Any], arrays: Arrays, revision: int, shipped: Self) -> Self:
        """The saved parts, under the shipped weights: the saved weights were for a score scale that is gone.

        A part with settings of its own has a scale that those weights do not fit, so the shipped part replaces it.
        """
        parts = []
        for standard, saved in zip(shipped.parts, settings["revisions"], strict=True):
            own_settings, own_arrays = settings[standard.name], part_of(arrays, standard.name)
            if standard.is_earlier_state(own_settings, saved):
                part = standard.from_earlier_state(own_settings, own_arrays, saved, standard)
            else:
                part = standard.from_state(own_settings, own_arrays)
            if not part.has_settings_of(standard):
                _log.warning(f"{shipped.name} has no weights for your settings of {part.name}, and uses the defaults.")
                part = standard
            parts.append(part)
        return replace(shipped, parts=parts)

    @classmethod
    def _kind(cls, name: str) -> type[Method]:
        return cls._known.get(name) or methods.method_class(name)

    def _split(self, templates: np.ndarray) -> list[np.ndarray]:
        """Stacked templates as each part's own."""
        ends = np.cumsum([np.dtype(dtype).itemsize * length for dtype, length in self.layouts])
        pieces = zip(np.hsplit(templates, ends[:-1]), self.layouts, strict=True)
        return [piece.copy().view(dtype) for piece, (dtype, _) in pieces]


@dataclass(frozen=True)
class _Some(Sequence[Face]):
    """The faces at some places, left unread, as a training set may be too large for memory."""

    faces: Sequence[Face]
    places: np.ndarray

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        return _Some(self.faces, self.places[index]) if isinstance(index, slice) else self.faces[self.places[index]]


def layout_of(template: np.ndarray) -> Layout:
    """What a fusion must know to find a part's template in its own."""
    return template.dtype.str, len(template)


def weighted_sum(scores: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """The fused float32 scores, from each part's scores of the same pairs."""
    return np.tensordot(np.array(weights, np.float32), scores, axes=1)
