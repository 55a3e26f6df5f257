"""The method of Lin, Wong, Boston and Hu (2007): summation invariants of ten regions, and fusion of their scores."""

from nasion.methods.lin.method import Lin

__all__ = ["Lin"]
