"""A region's summation invariant feature vector (Lin et al. 2007, section 2)."""

from collections.abc import Sequence

import numpy as np

from nasion.methods.lin.invariants import summation_invariant
from nasion.methods.lin.regions import Region


def region_features(
    depth: np.ndarray, regions: Sequence[Region], *, window: int, order: str, block: int
) -> list[np.ndarray]:
    """A float32 vector for each region: the invariant of every window in it, down its columns and along its rows.

    Neighbouring windows say nearly the same, so they can be averaged in squares with a side of `block`. The last rows
    and columns of a region, which do not fill a square, are then dropped. The paper has no such step: its `block` is 1.
    """
    down, along = (
        _block_means(summation_invariant(np.arange(len(image)), image, window=window, order=order), block)
        for image in (depth, depth.T)
    )

    def inside(means: np.ndarray, rows: range, cols: range) -> np.ndarray:
        """The squares that tile a region, of windows that run down the columns."""
        last_row, last_col = rows.stop - (window - 1) - block, cols.stop - block
        return means[rows.start : last_row + 1 : block, cols.start : last_col + 1 : block].ravel()

    return [
        np.concatenate([inside(down, area.rows, area.cols), inside(along, area.cols, area.rows)]) for area in regions
    ]


def _block_means(image: np.ndarray, block: int) -> np.ndarray:
    """At each pixel, the mean of the square that starts there."""
    n_rows, n_cols = np.subtract(image.shape, block - 1)
    strips = np.sum([image[row : row + n_rows] for row in range(block)], axis=0)
    return np.sum([strips[:, col : col + n_cols] for col in range(block)], axis=0) / block**2
