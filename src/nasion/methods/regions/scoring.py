"""Templates and their scores.

A template is a byte for each element of the scan's identity vector, then of its faults, and then its grade. A score
starts from the likelihood ratio of the two identity vectors, and is then normalised (a Z-norm that depends on quality):

1. z is how many standard deviations the ratio lies above the mean for lookalikes of the same two grades.
2. z is lowered by the dot product of the two scans' faults, so by as much as they share them.
3. The score is z squared, with its sign. Each tenfold fall in the false match rate then takes about the same step.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nasion.face import Quality
from nasion.methods.regions import waves
from nasion.methods.regions.plda import N_IDENTITY, Inference
from nasion.methods.regions.ratio import N_GRADES, PRECISIONS, Ratio
from nasion.methods.sharpness import SHARP_MM
from nasion.runtime.jit import kernel

N_FAULTS = waves.N_SIGNATURE + 3
# What z loses if two scans share a square millimetre of blur, a clear expression, or all of a strong ripple. Tuned on
# simulated lookalikes.
_SHARED_BLUR, _SHARED_EXPRESSION, _SHARED_RIPPLE = 0.2, 0.3, 2.0
# And if both have an unusual size or stretch. Preparation has undone that, but children are alike in more than size.
_SHARED_DISTORTION = 0.7
# With this much ripple, half of a signature is ripple and half is the person's own.
_HALF_RIPPLE_MM = 0.5
# The largest element that a byte holds.
_MAX_IDENTITY, _MAX_FAULT = 5.0, 2.0


class Rows(NamedTuple):
    """Templates ready to score: (n, d) int8 `codes`, (n,) uint8 `grades`, and (N_GRADES, n) `terms` for the other's."""

    codes: np.ndarray
    grades: np.ndarray
    terms: np.ndarray


@dataclass(frozen=True, eq=False)
class Scorer:
    """All float32.

    Attributes
    ----------
    reliability : (N_IDENTITY,), how well a typical good scan reveals each element
    spread : (), the elements' standard deviation, over what the PLDA model expects
    lookalike_means, lookalike_deviations : (N_GRADES, N_GRADES), of the log ratio, for each pair of grades
    owner_scores : (N_GRADES,), what nearly all pairs of one person's scans reach, at each grade
    """

    reliability: np.ndarray
    spread: np.ndarray
    lookalike_means: np.ndarray
    lookalike_deviations: np.ndarray
    owner_scores: np.ndarray

    def template(self, inferred: Inference, quality: Quality) -> np.ndarray:
        """The template of one scan."""
        identity = inferred.identity / np.sqrt(np.maximum(inferred.reliability, 1e-4)) / self.spread
        grade = self.ratio.grade_of(inferred.reliability)
        return self.templates(np.append(identity, _faults(inferred, quality))[None], np.array([grade]))[0]

    def templates(self, vectors: np.ndarray, grades: np.ndarray) -> np.ndarray:
        """Round (n, d) vectors, each a standardised identity and then its faults, and add their (n,) grades."""
        stretched = np.hstack([self.ratio.stretched(vectors[:, :N_IDENTITY], grades), vectors[:, N_IDENTITY:]])
        codes = np.clip(np.rint(stretched * self._codes_per_unit[grades]), -127, 127)
        return np.column_stack([codes, grades]).astype(np.int8)

    def pool(self, templates: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """One template for each label: the weighted mean of its scans, at a grade no worse than their best."""
        order = np.argsort(labels, kind="stable")
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
        grades = templates[order, -1]
        vectors, weights = templates[order, :-1] / self._codes_per_unit[grades], PRECISIONS[grades].astype(np.float32)
        totals, best = np.add.reduceat(weights, starts), np.maximum.reduceat(weights, starts)
        means = np.add.reduceat(vectors * weights[:, None], starts) / totals[:, None]
        # Scans add to each other only as far as their errors differ, which frames of one sitting hardly do. At best,
        # precision is taken to grow as the root of their number.
        scatter = np.add.reduceat(np.var((vectors - means[labels[order]])[:, :N_IDENTITY], axis=1) * weights, starts)
        errors = 1 - self.ratio.reliability[grades].mean(axis=1)
        expected = np.add.reduceat(errors * weights, starts) * (1 - best / totals)
        precisions = best * (totals / best) ** (np.minimum(scatter / (expected + 1e-6), 1) / 2)
        pooled = self.templates(means, np.abs(np.log(precisions[:, None] / PRECISIONS)).argmin(axis=1))
        return np.where((totals == best)[:, None], templates[order[starts]], pooled)

    def rows(self, templates: np.ndarray) -> Rows:
        """Work out each template's own terms."""
        codes, grades = np.ascontiguousarray(templates[:, :-1]), templates[:, -1].astype(np.uint8)
        terms = np.empty((N_GRADES, len(codes)), np.float32)
        for grade in set(grades.tolist()):
            alike = grades == grade
            vectors = codes[alike, :N_IDENTITY] / self._codes_per_unit[grade, :N_IDENTITY]
            terms[:, alike] = self.ratio.terms(vectors, grade) - self.lookalike_means[grade, :, None] / 2
        return Rows(codes, grades, terms)

    def score(self, references: Rows, probes: Rows) -> np.ndarray:
        """(n_probes, n_references) float32 scores."""
        weighted = probes.codes * self._products
        if len(weighted) == 1:
            # One probe does not repay turning a whole gallery into floats.
            scores = np.empty((1, len(references.codes)), np.float32)
            _dot_bytes(references.codes, weighted[0], scores[0])
        else:
            scores = weighted @ references.codes.T.astype(np.float32)
        _finish(scores, probes.grades, probes.terms, references.grades, references.terms, 1 / self.lookalike_deviations)
        return scores

    @cached_property
    def ratio(self) -> Ratio:
        return Ratio.of(self.reliability)

    @cached_property
    def _gains(self) -> np.ndarray:
        """(N_GRADES, d). The faults' are such that their product is nearly in deviations, whatever the two grades."""
        fault_gains = np.sqrt(self.lookalike_deviations.diagonal())
        return np.hstack([self.ratio.gains, np.repeat(fault_gains[:, None], N_FAULTS, axis=1)])

    @cached_property
    def _steps(self) -> np.ndarray:
        largest = np.repeat(np.array([_MAX_IDENTITY, _MAX_FAULT], np.float32), [N_IDENTITY, N_FAULTS])
        return self._gains.max(axis=0) * largest / 127

    @cached_property
    def _codes_per_unit(self) -> np.ndarray:
        return self._gains / self._steps

    @cached_property
    def _products(self) -> np.ndarray:
        """The weight of the product of two codes: a shared identity raises the score, and a shared fault lowers it."""
        return self._steps**2 * np.repeat(np.array([1, -1], np.float32), [N_IDENTITY, N_FAULTS])


def _faults(inferred: Inference, quality: Quality) -> np.ndarray:
    """A vector whose dot product with another scan's is what z loses for the faults that they share."""
    ripple_share = quality.ripple_mm**2 / (quality.ripple_mm**2 + _HALF_RIPPLE_MM**2)
    ripple = _SHARED_RIPPLE**0.5 * ripple_share * waves.signature(inferred.spectrum)
    blur = _SHARED_BLUR**0.5 * max(quality.blur_mm - SHARP_MM, 0)
    expression = _SHARED_EXPRESSION**0.5 * np.interp(quality.expression_mm, [1, 3.5], [0, 1])
    strain = max(abs(math.log(quality.size)), math.log(quality.stretch) / 2)
    distortion = _SHARED_DISTORTION**0.5 * np.interp(strain, [0.06, 0.16], [0, 1])
    return np.append(ripple, [blur, expression, distortion])


@kernel
def _dot_bytes(codes: np.ndarray, vector: np.ndarray, products: np.ndarray) -> None:
    for row in range(len(codes)):
        total = np.float32(0)
        for element in range(len(vector)):
            total += np.float32(codes[row, element]) * vector[element]
        products[row] = total


@kernel
def _finish(
    scores: np.ndarray,
    row_grades: np.ndarray,
    row_terms: np.ndarray,
    col_grades: np.ndarray,
    col_terms: np.ndarray,
    per_deviation: np.ndarray,
) -> None:
    """Turn dot products into scores."""
    for row in range(len(scores)):
        own, by_grade, by_col = scores[row], row_terms[:, row], col_terms[row_grades[row]]
        scales = per_deviation[row_grades[row]]
        for col in range(len(own)):
            z = (own[col] + by_col[col] + by_grade[col_grades[col]]) * scales[col_grades[col]]
            own[col] = z * abs(z)
