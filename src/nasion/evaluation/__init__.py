"""Benchmarks: protocols choose the pairs, methods score them, metrics count the errors."""

from nasion.evaluation.metrics import Metrics, measure
from nasion.evaluation.table import ScoreTable

__all__ = ["Metrics", "ScoreTable", "measure"]
