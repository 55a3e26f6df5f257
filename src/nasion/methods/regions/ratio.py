"""The score: the log of how much likelier two templates are to be one person than two who resemble each other.

A template is the scan's identity vector, standardised and rounded to a byte an element, and then its grade, which
says how reliable the vector is. Element by element, two vectors of one person correlate by c, which follows from
their grades, and two lookalikes' by `_LIKENESS` times c. The ratio of those two normal densities is a dot product
plus a term for each side, so that poor scans score near zero, whatever they share.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nasion.jit import kernel

N_GRADES = 24
# Each grade's precision, relative to a typical good scan's.
_PRECISIONS = np.geomspace(0.01, 4, N_GRADES)
_LIKENESS = 0.4
# No element is ever trusted further than this: real faces change in ways that no simulator knows.
_MAX_CORRELATION = 0.9
_MAX_DEVIATIONS = 4.5


class Rows(NamedTuple):
    """Templates ready to score: (n, d) int8 `codes`, (n,) uint8 `grades`, and (N_GRADES, n) `terms` for the other's."""

    codes: np.ndarray
    grades: np.ndarray
    terms: np.ndarray


@dataclass(frozen=True, eq=False)
class Ratio:
    """Tables for the score, with g and h for grades and d for elements.

    Attributes
    ----------
    reliability : (g, d), the share of an element's variance that is the person's
    gains : (g, d), codes in one standard deviation
    products : (d,), the weight of the product of two codes
    squares : (g, h, d), the weight of the square of a code of grade g, against grade h
    constants : (g, h)
    """

    reliability: np.ndarray
    gains: np.ndarray
    products: np.ndarray
    squares: np.ndarray
    constants: np.ndarray

    @classmethod
    def of(cls, typical: np.ndarray) -> Self:
        """The tables for a method whose good scans have this (d,) reliability."""
        precision = _PRECISIONS[:, None] * typical / (1 - typical) + 1e-6
        reliability = precision / (1 + precision)
        correlation = _MAX_CORRELATION * np.sqrt(reliability[:, None] * reliability)
        product, square, constant = _log_density(correlation) - _log_density(_LIKENESS * correlation)
        # One gain for each side makes the products a plain dot product. Between unequal grades that is a little
        # off, so each element's other terms are scaled to match: it stays a true ratio, to a power near 1.
        roots = np.sqrt(product.diagonal().T)
        power = roots[:, None] * roots / product
        steps = roots[-1] * _MAX_DEVIATIONS / 127
        gains = roots / steps
        tables = reliability, gains, steps**2, power * square / gains[:, None] ** 2, (power * constant).sum(axis=2) / 2
        return cls(*(table.astype(np.float32) for table in tables))

    def template(self, identity: np.ndarray, reliability: np.ndarray) -> np.ndarray:
        """The template of one scan, from what `Factors.infer` gives."""
        grade = np.abs(self.reliability.sum(axis=1) - reliability.sum()).argmin(keepdims=True)
        return self._templates(identity[None] / np.sqrt(np.maximum(reliability, 1e-4)), grade)[0]

    def pool(self, templates: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """One template for each label: the weighted mean of its scans, at a grade no worse than their best."""
        order = np.argsort(labels, kind="stable")
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
        grades = templates[order, -1]
        vectors, weights = templates[order, :-1] / self.gains[grades], _PRECISIONS[grades].astype(np.float32)
        totals, best = np.add.reduceat(weights, starts), np.maximum.reduceat(weights, starts)
        means = np.add.reduceat(vectors * weights[:, None], starts) / totals[:, None]
        # Scans add to each other only as far as their errors differ, which frames of one sitting hardly do. At best,
        # precision is taken to grow as the root of their number.
        spread = np.add.reduceat(np.var(vectors - means[labels[order]], axis=1) * weights, starts)
        expected = np.add.reduceat((1 - self.reliability[grades].mean(axis=1)) * weights, starts) * (1 - best / totals)
        precisions = best * (totals / best) ** (np.minimum(spread / (expected + 1e-6), 1) / 2)
        pooled = self._templates(means, np.abs(np.log(precisions[:, None] / _PRECISIONS)).argmin(axis=1))
        return np.where((totals == best)[:, None], templates[order[starts]], pooled)

    def rows(self, templates: np.ndarray) -> Rows:
        """Work out each template's own terms."""
        codes, grades = np.ascontiguousarray(templates[:, :-1]), templates[:, -1].astype(np.uint8)
        terms = np.empty((N_GRADES, len(codes)), np.float32)
        for grade in set(grades.tolist()):
            alike = grades == grade
            squares = np.square(codes[alike], dtype=np.float32)
            terms[:, alike] = self.squares[grade] @ squares.T + self.constants[grade, :, None]
        return Rows(codes, grades, terms)

    def score(self, references: Rows, probes: Rows) -> np.ndarray:
        """(n_probes, n_references) float32 log likelihood ratios."""
        weighted = probes.codes * self.products
        if len(weighted) == 1:
            # One probe does not repay turning a whole gallery into floats.
            scores = np.empty((1, len(references.codes)), np.float32)
            _dot_bytes(references.codes, weighted[0], scores[0])
        else:
            scores = weighted @ references.codes.T.astype(np.float32)
        _add_terms(scores, probes.grades, probes.terms, references.grades, references.terms)
        return scores

    def _templates(self, standardised: np.ndarray, grades: np.ndarray) -> np.ndarray:
        # A sensor that smooths faces draws them all towards the mean, and so together. Short vectors are stretched
        # to the expected length. Long ones are not shrunk: that would draw together faces that share an oddity.
        lengths = np.sqrt(np.average(standardised**2, axis=1, weights=self.reliability[grades]))
        stretched = standardised / np.clip(lengths, 1e-3, 1)[:, None]
        codes = np.clip(np.rint(stretched * self.gains[grades]), -127, 127)
        return np.column_stack([codes, grades]).astype(np.int8)


def _log_density(c: np.ndarray) -> np.ndarray:
    """The weights of ab, of a² + b² and of 1 in the log density of unit normals a and b that correlate by c."""
    rest = 1 - c * c
    return np.stack([c / rest, -0.5 / rest, -0.5 * np.log(rest)])


@kernel
def _dot_bytes(codes: np.ndarray, vector: np.ndarray, products: np.ndarray) -> None:
    for row in range(len(codes)):
        total = np.float32(0)
        for element in range(len(vector)):
            total += np.float32(codes[row, element]) * vector[element]
        products[row] = total


@kernel
def _add_terms(
    scores: np.ndarray, row_grades: np.ndarray, row_terms: np.ndarray, col_grades: np.ndarray, col_terms: np.ndarray
) -> None:
    for row in range(len(scores)):
        own, by_grade, by_col = scores[row], row_terms[:, row], col_terms[row_grades[row]]
        for col in range(len(own)):
            own[col] += by_col[col] + by_grade[col_grades[col]]
