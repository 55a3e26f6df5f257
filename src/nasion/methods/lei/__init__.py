"""Lei et al. 2013: histograms of triangle features, and a support vector machine for each subject."""

from nasion.methods.lei.method import Lei, OpenSetLei

__all__ = ["Lei", "OpenSetLei"]
