"""Benchmarks: protocols choose the pairs, methods score them, metrics count the errors."""

from nasion.evaluation.metrics import Metrics, measure
from nasion.evaluation.run import Evaluation, Result, evaluate
from nasion.evaluation.table import ScoreTable

__all__ = ["Evaluation", "Metrics", "Result", "ScoreTable", "evaluate", "measure"]
