"""A region's summation invariant feature vector (Lin et al. 2007, section 2)."""

from collections.abc import Sequence

import numpy as np

from nasion.methods.lin.invariants import summation_invariant
from nasion.methods.lin.regions import Region

# Neighbouring windows say nearly the same, so we average squares of this many a side. A model is the smaller for it.
BLOCK = 4


def region_features(depth: np.ndarray, regions: Sequence[Region], *, window: int, order: str) -> list[np.ndarray]:
    """A float32 vector for each region: the invariant of every window in it, down its columns and along its rows."""
    down, along = (
        _block_means(summation_invariant(np.arange(len(image)), image, window=window, order=order))
        for image in (depth, depth.T)
    )
    return [
        np.concatenate([_inside(down, area.rows, area.cols, window), _inside(along, area.cols, area.rows, window)])
        for area in regions
    ]


def _block_means(image: np.ndarray) -> np.ndarray:
    """At each pixel, the mean of the block that starts there."""
    n_rows, n_cols = np.subtract(image.shape, BLOCK - 1)
    strips = np.sum([image[row : row + n_rows] for row in range(BLOCK)], axis=0)
    return np.sum([strips[:, col : col + n_cols] for col in range(BLOCK)], axis=0) / BLOCK**2


def _inside(blocks: np.ndarray, rows: range, cols: range, window: int) -> np.ndarray:
    """The blocks that tile a region, of windows that run down the columns."""
    last_row, last_col = rows.stop - (window - 1) - BLOCK, cols.stop - BLOCK
    return blocks[rows.start : last_row + 1 : BLOCK, cols.start : last_col + 1 : BLOCK].ravel()
