"""Recognition that turns strangers away, which the paper does not attempt. Everything here is our choice.

Training on other people gives a scaling of the histograms and a background cohort. Each subject's SVM has the
cohort among its negatives, so there can be a gallery of one person, and a comparison of two scans.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nasion.learning.scaling import Scaling, within_subjects
from nasion.learning.svm import Machines, each_against_all
from nasion.methods.lei.classifiers import Classifiers, similarities
from nasion.runtime.archive import Arrays

# Tuned on simulated lookalikes. Gamma applies to the scaled vectors, so it follows the training people's spread.
# It is not searched for: naming enrolled people rewards a wide kernel, under which strangers score far higher.
N_AXES = 128
COHORT_SIZE = 128
C = 100.0
GAMMA = 2.5
# Below this, a likeness comes more from the negatives than from the subject, and may be negative.
_FAINT = 0.01
# A margin narrowed by more than this is one person under two names, and widening it would only magnify noise.
_MAX_GAIN = 1.6
# When a background adapts, what it knew weighs as much as this many repeated scans.
_PRIOR_SCANS = 500


@dataclass(frozen=True, eq=False)
class Enrolled:
    """Some subjects' classifiers, and the (q,) `scales` that make their outputs comparable."""

    classifiers: Classifiers
    scales: np.ndarray

    def score(self, probes: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
        """How far each probe lies beyond the negatives' side of the margin, times the margin's width.

        The distance of Eq. 6 cannot share one threshold between galleries: more scans of a subject narrow the margin,
        which lifts every stranger towards the hyperplane. This product is a weighted mean of the probe's likeness to
        the subject's scans, less that to their nearest negatives, so more scans give a stranger no more chances.
        """
        scales = self.scales if chosen is None else self.scales[chosen]
        likeness = (self.classifiers.outputs(probes, chosen) + 1) * scales
        return _unbounded(likeness) if self.classifiers.kind == "rbf" else likeness

    def to_arrays(self) -> Arrays:
        """What `from_arrays` needs."""
        return {"scales": self.scales, **self.classifiers.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, kind: str) -> Self:
        """Read what `to_arrays` gave."""
        return cls(Classifiers.from_arrays(arrays, kind), arrays["scales"])


@dataclass(frozen=True, eq=False)
class Background:
    """What one set of classifiers of this `kind` learns from other people."""

    kind: str
    scaling: Scaling
    cohort: np.ndarray

    @classmethod
    def train(cls, histograms: np.ndarray, labels: np.ndarray, kind: str) -> Self:
        """Learn from (n, d) histograms.

        The cohort is drawn at random with the training people's spread. Were it those people themselves, a model
        would carry their templates, and one of them who enrolled would stand on both sides of their own SVM.
        """
        scaling = Scaling.discriminating(histograms, labels, N_AXES)
        spread = scaling(histograms).std(axis=0)
        return cls(kind, scaling, spread * np.random.default_rng(0).standard_normal((COHORT_SIZE, len(spread)), "f"))

    def adapted(self, histograms: np.ndarray, labels: np.ndarray) -> Self:
        """Discount the directions in which these people's own scans differ. The scores keep their scale."""
        strays = within_subjects(self.scaling(histograms), labels)
        n_repeats, n_axes = len(labels) - labels.max() - 1, strays.shape[1]
        variances, axes = np.linalg.eigh(strays.T @ strays)
        blended = _PRIOR_SCANS + n_repeats * n_axes * variances / (variances.sum() or 1)
        change = (axes / np.sqrt(blended)) @ axes.T
        change = (change * np.linalg.norm(self.cohort) / np.linalg.norm(self.cohort @ change)).astype(np.float32)
        return type(self)(self.kind, Scaling(self.scaling.mean, self.scaling.factors @ change), self.cohort @ change)

    def enrol(self, vectors: np.ndarray, labels: np.ndarray) -> Enrolled:
        """Set each subject against the cohort and everybody else who is enrolled."""
        with_cohort = np.concatenate([np.full(len(self.cohort), -1), labels])
        classifiers = Classifiers.train(np.vstack([self.cohort, vectors]), with_cohort, self.kind, C, GAMMA)
        scales = 1 / classifiers.machines.dual_sums
        if self.kind == "rbf":
            # The others narrow a subject's margin, which would lower every score against them.
            alone = np.array([self._scale_alone(vectors[labels == label]) for label in range(len(scales))])
            scales = np.minimum(alone, _MAX_GAIN * scales)
        return Enrolled(classifiers, scales)

    def enrol_apart(self, vectors: np.ndarray) -> Enrolled:
        """Set each vector against the cohort alone."""
        if self.kind == "lda":  # It has no negatives, so the others make no difference.
            return self.enrol(vectors, np.arange(len(vectors)))
        across = similarities(vectors, self.cohort, self.kind, GAMMA)
        own = np.array([similarities(vector, vector, self.kind, GAMMA).item() for vector in vectors[:, None]])
        machines = each_against_all(self._cohort_gram, across, own, C)
        return Enrolled(
            Classifiers(self.kind, GAMMA, np.vstack([self.cohort, vectors]), machines), 1 / machines.dual_sums
        )

    def to_arrays(self) -> Arrays:
        """What `from_arrays` needs."""
        return {"cohort": self.cohort, **vars(self.scaling)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, kind: str) -> Self:
        """Read what `to_arrays` gave."""
        return cls(kind, Scaling(arrays["mean"], arrays["factors"]), arrays["cohort"])

    @cached_property
    def _cohort_gram(self) -> np.ndarray:
        return similarities(self.cohort, self.cohort, self.kind, GAMMA)

    def _scale_alone(self, own: np.ndarray) -> float:
        """The scale of a subject with these vectors, were nobody else enrolled."""
        among, across = similarities(own, own, self.kind, GAMMA), similarities(own, self.cohort, self.kind, GAMMA)
        gram = np.block([[among, across], [across.T, self._cohort_gram]])
        return 1 / Machines.solve([(gram, np.arange(len(own)))], C).dual_sums[0]


def _unbounded(likeness: np.ndarray) -> np.ndarray:
    """Keep the order, but turn a Gaussian kernel's value into minus the logarithm of the squared distance behind it.

    Impostors' scores then have the exponential tail that a calibration extends to rates too low to measure.
    """
    closeness = np.arcsinh(likeness / _FAINT) / math.asinh(1 / _FAINT)
    return -np.log(np.maximum(1 - closeness, _FAINT))
