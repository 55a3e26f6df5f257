"""From a raw scan to a face."""

from nasion.preparation.pipeline import REVISIONS, check_preparation, prepare, prepare_all
from nasion.preparation.surface import measured_surface

__all__ = ["REVISIONS", "check_preparation", "measured_surface", "prepare", "prepare_all"]
