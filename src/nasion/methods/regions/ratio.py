"""The likelihood ratio of two identity vectors: one person, against two people who resemble each other.

A vector's elements are standardised, and its grade says how reliable they are. Element by element, two vectors of one
person correlate by c, which follows from their grades, and two lookalikes' by `_SHARED_VARIANCE` times c. The logarithm
of the ratio of those two normal densities is a dot product plus a term for each side.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

N_GRADES = 24
# Each grade's precision, relative to a typical good scan's.
PRECISIONS = np.geomspace(0.01, 4, N_GRADES)
_SHARED_VARIANCE = 0.5
# No element is ever trusted further than this: real faces change in ways that no simulator knows.
_MAX_CORRELATION = 0.92
# An unusual face is stronger evidence than a usual one, but only up to this mean square. Beyond it, what two scans have
# in common may be a fault, so only their difference counts.
_MOST_UNUSUAL = 1.25


@dataclass(frozen=True, eq=False)
class Ratio:
    """Tables for the log ratio, with g and h for grades and d for elements.

    Attributes
    ----------
    reliability : (g, d), the share of an element's variance that is the person's
    gains : (g, d), by which each vector is multiplied for the dot product
    squares : (g, h, d), the weight of the square of an element of grade g, against grade h
    constants : (g, h), half of the constant term
    """

    reliability: np.ndarray
    gains: np.ndarray
    squares: np.ndarray
    constants: np.ndarray

    @classmethod
    def of(cls, typical: np.ndarray) -> Self:
        """The tables for a method whose good scans have this (d,) reliability."""
        precision = PRECISIONS[:, None] * typical / (1 - typical) + 1e-6
        reliability = precision / (1 + precision)
        correlation = _MAX_CORRELATION * np.sqrt(reliability[:, None] * reliability)
        product, square, constant = _log_density(correlation) - _log_density(_SHARED_VARIANCE * correlation)
        # One gain for each side makes the products a plain dot product. Between unequal grades that is a little
        # off, so each element's other terms are scaled to match: it stays a true ratio, to a power near 1.
        gains = np.sqrt(product.diagonal().T)
        power = gains[:, None] * gains / product
        tables = reliability, gains, power * square, (power * constant).sum(axis=2) / 2
        return cls(*(table.astype(np.float32) for table in tables))

    def grade_of(self, reliability: np.ndarray) -> int:
        """The grade that is nearest to a scan's (d,) reliability."""
        return int(np.abs(self.reliability.sum(axis=1) - reliability.sum()).argmin())

    def stretched(self, vectors: np.ndarray, grades: np.ndarray) -> np.ndarray:
        """(n, d) vectors, with the short ones stretched to the expected length.

        A sensor that smooths faces draws them all towards the mean, and so together. Long vectors are not shrunk:
        that would draw together faces that share an oddity.
        """
        lengths = np.sqrt(np.average(vectors**2, axis=1, weights=self.reliability[grades]))
        return vectors / np.clip(lengths, 1e-3, 1)[:, None]

    def terms(self, vectors: np.ndarray, grade: int) -> np.ndarray:
        """(N_GRADES, n): the own term of each of (n, d) vectors of one grade, against every grade."""
        squares = np.square(vectors).T
        # These would be the weights of the squares, were the ratio written with the difference for the dot product.
        unusualness = (self.squares[grade] + self.gains[grade] * self.gains / 2) @ (squares - _MOST_UNUSUAL)
        return self.squares[grade] @ squares + self.constants[grade, :, None] - np.maximum(unusualness, 0)


def _log_density(c: np.ndarray) -> np.ndarray:
    """The weights of ab, of a² + b² and of 1 in the log density of unit normals a and b that correlate by c."""
    rest = 1 - c * c
    return np.stack([c / rest, -0.5 / rest, -0.5 * np.log(rest)])
