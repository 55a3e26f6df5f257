"""The default method: many small regions of the face at rest, each weighed by what was really measured there."""

from nasion.methods.regions.method import Regions

__all__ = ["Regions"]
