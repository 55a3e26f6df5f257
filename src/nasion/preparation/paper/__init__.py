"""The preparation of Lei et al. (section 3.1), for `--prepare paper`. `steps.py` has its steps in order."""

from nasion.preparation.paper.steps import prepare_as_published

__all__ = ["prepare_as_published"]
