"""The experiments of Lei et al. 2013, section 4."""

from nasion.evaluation.papers.lei.findings import Finding
from nasion.evaluation.papers.lei.run import SEARCH, Reproduction, reproduce

__all__ = ["SEARCH", "Finding", "Reproduction", "reproduce"]
