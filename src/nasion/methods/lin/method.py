"""Lin's method: a similarity score for each region, fused by the sum rule or by LDA (sections 3.1 to 3.3).

The paper leaves open the ten rectangles, the PCA's size, the similarity measure and what to do with holes; those are
ours. We depart from it twice: the invariants are averaged in small blocks before the PCA, and the weights are fitted
on people whom the PCA has not seen, unless `held_out` is false.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nasion.archive import Arrays
from nasion.errors import ModelError
from nasion.face import Face
from nasion.learning.lda import fusion_weights, score_vectors, weighing_folds
from nasion.methods.base import Method
from nasion.methods.lin.features import BLOCK, region_features
from nasion.methods.lin.invariants import ORDERS
from nasion.methods.lin.regions import TEN, Region, normalised, region_of
from nasion.methods.lin.subspace import SIMILARITIES, Subspace
from nasion.methods.sharpness import sharpness

MAX_TEMPLATE_BYTES = 2048
# A template holds each component in one signed byte.
_UNIT = 127
_SETTINGS = ("regions", "scaled", "window", "order", "n_components", "similarity", "fusion", "held_out")
_N_FOLDS = 3
_MIN_PEOPLE_PER_WEIGHT = 3

# A region's feature vector and how far to trust it (the share measured, less for blur), for one face or many.
_Described = tuple[np.ndarray, np.ndarray]

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True)
class Lin(Method):
    """Summation invariants of rectangular regions. It has to be trained before it can encode a face.

    Attributes
    ----------
    regions : names, in a list or joined by commas, or rectangles [left, right, bottom, top]. "single" is section 2's.
    scaled : whether to bring the eyes to a fixed distance, as the paper does, or to keep millimetres
    window : how many points each invariant is summed over
    order : the i and j of eta_ij: "11", "10", "01", "20" or "02"
    n_components : the size of each region's PCA
    similarity : "within-subject", "whitened" or "cosine"
    fusion : "lda" or "sum"
    held_out : whether the LDA's scores come from people whom the PCA has not seen. The paper's do not.
    subspaces, weights : one for each region, from training

    Raises
    ------
    ValueError
        If a setting is out of range.
    """

    name = "lin"
    revision = 2

    regions: Sequence[str | Sequence[int]] = tuple(TEN)
    scaled: bool = True
    window: int = 21
    order: str = "11"
    n_components: int = 100
    similarity: str = "within-subject"
    fusion: str = "lda"
    held_out: bool = True
    subspaces: tuple[Subspace, ...] = field(default=(), repr=False)
    weights: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32), repr=False)

    def __post_init__(self) -> None:
        # On the command line, names come as one text and most orders as numbers.
        regions = self.regions.replace(",", " ").split() if isinstance(self.regions, str) else list(self.regions)
        object.__setattr__(self, "regions", regions)
        object.__setattr__(self, "order", str(self.order).zfill(2))
        if not regions:
            raise ValueError("there are no regions")
        shortest_side = min(len(side) for area in self.rectangles for side in (area.rows, area.cols))
        allowed: dict[str, Sequence[object]] = {
            "scaled": (True, False),
            "window": range(3, shortest_side - BLOCK + 2),
            "order": ORDERS,
            "n_components": range(2, MAX_TEMPLATE_BYTES // len(regions) + 1),
            "similarity": SIMILARITIES,
            "fusion": ("lda", "sum"),
            "held_out": (True, False),
        }
        for name, values in allowed.items():
            if not values:
                raise ValueError(f"these regions leave no room for any {name}")
            if (value := getattr(self, name)) not in values or type(value) is not type(values[0]):
                choice = f"from {values[0]} to {values[-1]}" if isinstance(values, range) else f"one of {values}"
                raise ValueError(f"{name} is {value!r}, not {choice}")

    @property
    def rectangles(self) -> list[Region]:
        """Where the `regions` lie in the normalised image."""
        return [region_of(wanted) for wanted in self.regions]

    def train(self, faces: Sequence[Face], labels: np.ndarray) -> Self:
        """Fit every region's PCA to all the faces, and the fusion's weights to pairs of them."""
        by_region = zip(*map(self._describe, faces), strict=True)
        regions = [(np.stack([f for f, _ in own]), np.stack([c for _, c in own])) for own in by_region]
        summing = replace(self.by_sum_rule(), subspaces=tuple(self._fit(features, labels) for features, _ in regions))
        if self.fusion == "sum" or len(regions) == 1:
            return summing
        if np.count_nonzero(np.bincount(labels) > 1) < _MIN_PEOPLE_PER_WEIGHT * len(regions):
            _log.warning("Too few people have two scans to weigh lin's regions by LDA, so it uses the sum rule.")
            return summing
        return replace(self, subspaces=summing.subspaces, weights=summing._lda_weights(regions, labels))

    def by_sum_rule(self) -> Self:
        """The same method with equal weights (section 3.2). Its templates are the same too."""
        return replace(self, fusion="sum", weights=np.full(len(self.regions), 1 / len(self.regions), np.float32))

    def encode(self, face: Face) -> np.ndarray:
        """Every region's components in turn, as int8. Raises ModelError if the method is untrained."""
        if not self.subspaces:
            remedy = "Train it with `nasion train DATASET --method lin --set ... --out MODEL`, and pass --model MODEL."
            raise ModelError("lin has not been trained with these settings", remedy)
        components = [own.project(*region) for own, region in zip(self.subspaces, self._describe(face), strict=True)]
        return np.rint(_UNIT * np.concatenate(components)).astype(np.int8)

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        """The weighted sum of the regions' similarities, between -1 and 1, as one matrix product."""
        weighted = probes * np.repeat(self.weights / _UNIT**2, self.n_components)
        return weighted @ references.astype(np.float32).T

    def state(self) -> tuple[dict[str, Any], Arrays]:
        settings = {name: getattr(self, name) for name in _SETTINGS}
        arrays = {"weights": self.weights} if self.subspaces else {}
        for number, subspace in enumerate(self.subspaces):
            arrays |= {f"mean{number}": subspace.mean, f"axes{number}": subspace.axes.astype(np.float16)}
        return settings, arrays

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        if unknown := set(settings).difference(_SETTINGS):
            raise ValueError(f"{min(unknown)} is not one of {', '.join(_SETTINGS)}")
        untrained = cls(**settings)
        if not arrays:
            return untrained
        numbers = range(len(untrained.regions))
        subspaces = tuple(Subspace(arrays[f"mean{n}"], arrays[f"axes{n}"].astype(np.float32)) for n in numbers)
        return replace(untrained, subspaces=subspaces, weights=arrays["weights"])

    def _describe(self, face: Face) -> list[_Described]:
        depth, measured = normalised(face, scaled=self.scaled)
        features = region_features(depth, self.rectangles, window=self.window, order=self.order)
        trust = (sharpness(face) * area.of(measured).mean(dtype=np.float32) for area in self.rectangles)
        return list(zip(features, trust, strict=True))

    def _fit(self, features: np.ndarray, labels: np.ndarray) -> Subspace:
        return Subspace.fit(features, labels, n_components=self.n_components, similarity=self.similarity)

    def _lda_weights(self, regions: list[_Described], labels: np.ndarray) -> np.ndarray:
        """Section 3.3. Each fold of people is held out in turn, and scored by PCAs fitted again without it."""
        classes = []
        for fold in weighing_folds(labels, _N_FOLDS if self.held_out else 1):
            others, scores = ~np.isin(labels, labels[fold]), []
            for (features, coverage), whole in zip(regions, self.subspaces, strict=True):
                subspace = self._fit(features[others], labels[others]) if self.held_out else whole
                components = subspace.project(features[fold], coverage[fold])
                scores.append(components @ components.T)
            classes.append(score_vectors(scores, labels[fold]))
        return fusion_weights(*map(np.hstack, zip(*classes, strict=True))).astype(np.float32)
