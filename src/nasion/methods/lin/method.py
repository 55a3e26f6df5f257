"""Lin's method: a similarity score for each region, fused by the sum rule or by LDA (sections 3.1 to 3.3).

The paper leaves open the ten rectangles, the PCA's size and the similarity measure; those are ours. `AS_PUBLISHED` has
the settings that follow it in everything else. The defaults depart from it four times: they whiten by how one person's
scans differ, average the invariants in small blocks, discount holes and blur, and fit the weights on held-out people.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nasion.errors import ModelError
from nasion.face import Face
from nasion.learning.lda import fusion_weights, pooled_fusion_weights, score_vectors, weighing_folds
from nasion.methods.base import Method
from nasion.methods.lin.features import region_features
from nasion.methods.lin.invariants import ORDERS
from nasion.methods.lin.regions import TEN, Region, normalised, region_of
from nasion.methods.lin.subspace import SIMILARITIES, Subspace
from nasion.methods.sharpness import sharpness
from nasion.runtime.archive import Arrays

AS_PUBLISHED = {"block": 1, "similarity": "whitened", "discount": False, "held_out": False}
MAX_TEMPLATE_BYTES = 2048
# An LDA needs this many people with two scans for each region's weight.
MIN_PEOPLE_PER_WEIGHT = 3

# A template holds each component in one signed byte.
_UNIT = 127
_SETTINGS = (
    "regions",
    "scaled",
    "window",
    "order",
    "block",
    "n_components",
    "similarity",
    "discount",
    "fusion",
    "held_out",
)
_N_FOLDS = 3
_MAX_BLOCK = 8
_ROWS_AT_ONCE = 128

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
    block : the side of the squares in which the invariants are averaged
    n_components : the size of each region's PCA
    similarity : "within-subject", "whitened" or "cosine"
    discount : whether a region scores less as far as it was not measured, or is blurred
    fusion : "lda" or "sum"
    held_out : whether the LDA's scores come from people whom the PCA has not seen, or are the paper's: all pairs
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
    block: int = 4
    n_components: int = 100
    similarity: str = "within-subject"
    discount: bool = True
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
        self._check("block", range(1, _MAX_BLOCK + 1))
        shortest_side = min(len(side) for area in self.rectangles for side in (area.rows, area.cols))
        allowed: dict[str, Sequence[object]] = {
            "scaled": (True, False),
            "window": range(3, shortest_side - self.block + 2),
            "order": ORDERS,
            "n_components": range(2, MAX_TEMPLATE_BYTES // len(regions) + 1),
            "similarity": SIMILARITIES,
            "discount": (True, False),
            "fusion": ("lda", "sum"),
            "held_out": (True, False),
        }
        for name, values in allowed.items():
            self._check(name, values)

    def _check(self, name: str, values: Sequence[object]) -> None:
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
        if np.count_nonzero(np.bincount(labels) > 1) < MIN_PEOPLE_PER_WEIGHT * len(regions):
            _log.warning("Too few people have two scans to weigh lin's regions by LDA, so it uses the sum rule.")
            return summing
        weigh = summing._weights_on_held_out_people if self.held_out else summing._weights_on_all_pairs
        return replace(self, subspaces=summing.subspaces, weights=weigh(regions, labels).astype(np.float32))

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
        features = region_features(depth, self.rectangles, window=self.window, order=self.order, block=self.block)
        trust = np.array([sharpness(face) * area.of(measured).mean(dtype=np.float32) for area in self.rectangles])
        return list(zip(features, trust if self.discount else np.ones_like(trust), strict=True))

    def _fit(self, features: np.ndarray, labels: np.ndarray) -> Subspace:
        return Subspace.fit(features, labels, n_components=self.n_components, similarity=self.similarity)

    def _weights_on_all_pairs(self, regions: list[_Described], labels: np.ndarray) -> np.ndarray:
        """Section 3.3: every pair of the scans that fitted the PCAs."""
        components = [subspace.project(*region) for subspace, region in zip(self.subspaces, regions, strict=True)]
        return pooled_fusion_weights(
            score_vectors([own[first : first + _ROWS_AT_ONCE] @ own.T for own in components], labels, first)
            for first in range(0, len(labels), _ROWS_AT_ONCE)
        )

    def _weights_on_held_out_people(self, regions: list[_Described], labels: np.ndarray) -> np.ndarray:
        """Each fold of people is held out in turn, and scored by PCAs fitted again without it."""
        classes = []
        for fold in weighing_folds(labels, _N_FOLDS):
            others, scores = ~np.isin(labels, labels[fold]), []
            for features, trust in regions:
                components = self._fit(features[others], labels[others]).project(features[fold], trust[fold])
                scores.append(components @ components.T)
            classes.append(score_vectors(scores, labels[fold]))
        return fusion_weights(*map(np.hstack, zip(*classes, strict=True)))
