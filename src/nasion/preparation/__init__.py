"""From a raw scan to a face."""

from nasion.preparation.pipeline import REVISIONS, measured_surface, prepare

__all__ = ["REVISIONS", "measured_surface", "prepare"]
