"""Bicubic interpolation across holes of any shape."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu

# A cubic overshoots across a wide hole with a steep rim, such as an open mouth. Under this tension, a patch follows
# its rim's slope for about five pixels (Smith and Wessel's splines in tension, 1990).
_TENSION = 0.04


def fill_bicubic(image: np.ndarray, *, tension: float = _TENSION) -> np.ndarray:
    """Fill the NaNs that have values all around them, in a (rows, cols) or (rows, cols, k) float32 image.

    Each patch is the one that bends least along rows and columns together. That is a cubic spline in both directions:
    without `tension`, it restores any bicubic surface exactly. Nothing is extrapolated past the outer edge.
    """
    # With a border of NaNs, no difference around a hole runs off the image.
    padded = np.pad(np.atleast_3d(image), [(1, 1), (1, 1), (0, 0)], constant_values=np.nan)
    known, values = np.isfinite(padded[..., 0]), padded.reshape(-1, padded.shape[2])
    inside = ndimage.binary_fill_holes(known)
    holes = np.flatnonzero(inside & ~known)
    if len(holes):
        bends, slopes = (_differences(stencil, inside, holes) for stencil in ([1, -2, 1], [-1, 1]))
        terms = sparse.vstack([bends, tension**0.5 * slopes], format="csr")
        unknowns = terms[:, holes]
        values[holes] = 0
        normal_equations = splu((unknowns.T @ unknowns).tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0)
        values[holes] = normal_equations.solve(-(unknowns.T @ (terms @ values)))
    return padded[1:-1, 1:-1].reshape(image.shape)


def _differences(stencil: list[int], inside: np.ndarray, holes: np.ndarray) -> sparse.csr_array:
    """A row for each place where the stencil touches one of the `holes` and fits `inside`, along a row or a column."""
    size = len(stencil)
    offsets = [stride * np.arange(size) for stride in (1, inside.shape[1])]
    places = np.vstack([np.unique(holes[:, None] - own)[:, None] + own for own in offsets])
    places = places[inside.take(places).all(axis=1)]
    weights, starts = np.tile(np.array(stencil, float), len(places)), size * np.arange(len(places) + 1)
    return sparse.csr_array((weights, places.ravel(), starts), shape=(len(places), inside.size))
