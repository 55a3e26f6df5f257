"""From a raw scan to a face."""

from nasion.preparation.pipeline import REVISIONS, prepare
from nasion.preparation.surface import fuse, measured_surface

__all__ = ["REVISIONS", "fuse", "measured_surface", "prepare"]
