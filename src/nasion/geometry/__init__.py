"""Geometry on plain arrays: rigid motion, voxels, rasterising and filters."""
