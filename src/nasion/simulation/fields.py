"""Seeded randomness: independent streams, and smooth random fields over points and over images."""

import zlib

import numpy as np


def stream(purpose: str, *seeds: int) -> np.random.Generator:
    """A generator that depends on its arguments alone, so that changing one thing in a scan leaves the rest."""
    side_by_side = sum(int(seed) << (32 + 96 * place) for place, seed in enumerate(seeds))
    return np.random.default_rng(zlib.crc32(purpose.encode()) + side_by_side)


def waves(rng: np.random.Generator, points: np.ndarray, widths_mm: np.ndarray) -> np.ndarray:
    """One random plane wave of unit variance for each of k widths, at (n, 3) points: (n, k) float32.

    A random sum of them is a Gaussian field whose correlation falls to 0.6 over one width.
    """
    frequencies = (rng.standard_normal((3, len(widths_mm))) / widths_mm).astype(np.float32)
    phases = points.astype(np.float32) @ frequencies
    phases += rng.uniform(0, 2 * np.pi, len(widths_mm)).astype(np.float32)
    return np.multiply(np.sin(phases, out=phases), np.float32(np.sqrt(2)), out=phases)


def field(rng: np.random.Generator, points: np.ndarray, widths_mm: tuple[float, float], n_values: int) -> np.ndarray:
    """Smooth fields of unit variance with features between two widths, at (n, 3) points: (n, n_values)."""
    n_waves = 16
    weights = rng.standard_normal((n_waves, n_values), dtype=np.float32) / np.float32(np.sqrt(n_waves))
    return waves(rng, points, np.geomspace(*widths_mm, n_waves)) @ weights


def symmetric_field(rng: np.random.Generator, points: np.ndarray, widths_mm: tuple[float, float]) -> np.ndarray:
    """One such field that is the same on both sides of the plane x = 0: (n,)."""
    return field(rng, folded(points), widths_mm, 1)[:, 0]


def folded(points: np.ndarray) -> np.ndarray:
    """Points with their left side mirrored onto their right. The fold is rounded, or it would crease the midline."""
    return np.column_stack([np.hypot(points[:, 0], 4), points[:, 1:]])


def image_field(rng: np.random.Generator, shape: tuple[int, int], width_px: float) -> np.ndarray:
    """A smooth float32 image of unit variance, whose features are about `width_px` across."""
    down, across = (_bumps(length, max(width_px, 1.0)) for length in shape)
    return down @ rng.standard_normal((down.shape[1], across.shape[1]), dtype=np.float32) @ across.T


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """Rise smoothly from 0 at `start` to 1 at `end`, which may be the lower of the two."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def _bumps(length: int, width_px: float) -> np.ndarray:
    """Overlapping bumps along one axis, one a column, whose squares sum to 1 at every pixel."""
    centres = np.arange(-1, length / width_px + 1, dtype=np.float32)
    distances = np.arange(length, dtype=np.float32)[:, None] / np.float32(width_px) - centres
    bumps = np.square(np.maximum(1 - np.square(distances / 1.7), 0))
    return bumps / np.linalg.norm(bumps, axis=1, keepdims=True)
