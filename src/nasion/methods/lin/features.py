"""A region's summation invariant feature vector (Lin et al. 2007, section 2)."""

from collections.abc import Sequence

import numpy as np

from nasion.methods.lin.invariants import summation_invariant
from nasion.methods.lin.regions import Region

# Neighbouring windows say nearly the same, so we average squares of this many a side. A model is the smaller for it.
BLOCK = 4


def region_features(
    depth: np.ndarray, measured: np.ndarray, regions: Sequence[Region], *, window: int, order: str
) -> list[np.ndarray]:
    """The invariant of every window that fits in a region, down its columns and then along its rows.

    Returns
    -------
    A float32 vector for each region, with NaN for the windows that are centred on a hole.
    """
    down, along = (_of_columns(*images, window, order) for images in ((depth, measured), (depth.T, measured.T)))
    return [
        np.concatenate([_inside(down, area.rows, area.cols, window), _inside(along, area.cols, area.rows, window)])
        for area in regions
    ]


def _of_columns(depth: np.ndarray, measured: np.ndarray, window: int, order: str) -> np.ndarray:
    """At [row, col], the mean invariant of the block of windows that start from there on."""
    eta = summation_invariant(np.arange(len(depth)), depth, window=window, order=order)
    middles = measured[window // 2 :][: len(eta)].astype(np.float32, order="C")
    return np.where(_block_means(middles) > 0.5, _block_means(eta), np.float32(np.nan))


def _block_means(image: np.ndarray) -> np.ndarray:
    n_rows, n_cols = np.subtract(image.shape, BLOCK - 1)
    strips = np.sum([image[row : row + n_rows] for row in range(BLOCK)], axis=0)
    return np.sum([strips[:, col : col + n_cols] for col in range(BLOCK)], axis=0) / BLOCK**2


def _inside(blocks: np.ndarray, rows: range, cols: range, window: int) -> np.ndarray:
    return blocks[
        rows.start : rows.stop - window - BLOCK + 2 : BLOCK, cols.start : cols.stop - BLOCK + 1 : BLOCK
    ].ravel()
