"""Thinning a point cloud on a grid of cubes."""

import numpy as np

from nasion.runtime.jit import kernel


def voxel_means(points: np.ndarray, size_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """Replace the points in each cube of side `size_mm` by their mean.

    Parameters
    ----------
    points : (n, 3) float, in mm. Those more than a million cubes from the origin are left out.

    Returns
    -------
    means : (m, 3) float32, in the order in which the cubes are first met
    counts : (m,) int32
    """
    n_bits = max(4, (2 * len(points)).bit_length())
    # Zeroed pages cost nothing until they are touched, so the worst case can be allocated.
    slots, keys = np.zeros(1 << n_bits, np.int32), np.empty(len(points), np.int64)
    means, counts = np.empty((len(points), 3), np.float32), np.empty(len(points), np.int32)
    n = _average(np.ascontiguousarray(points, np.float32), 1 / size_mm, n_bits, slots, keys, means, counts)
    return means[:n].copy(), counts[:n].copy()


@kernel
def _average(
    points: np.ndarray,
    per_mm: float,
    n_bits: int,
    slots: np.ndarray,
    keys: np.ndarray,
    means: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Keep running means in an open-addressed hash table, whose slots hold a cube's number plus one."""
    half, mask = 1 << 20, (1 << n_bits) - 1
    n, cube = 0, -1
    for i in range(len(points)):
        x, y, z = points[i, 0] * per_mm, points[i, 1] * per_mm, points[i, 2] * per_mm
        if not abs(x) + abs(y) + abs(z) < half:
            continue
        key = int(x + half) << 42 | int(y + half) << 21 | int(z + half)
        if cube < 0 or key != keys[cube]:
            slot = (key * 0x2545F4914F6CDD1D >> (63 - n_bits)) & mask
            while slots[slot] != 0 and keys[slots[slot] - 1] != key:
                slot = (slot + 1) & mask
            if slots[slot] == 0:
                keys[n], counts[n] = key, 0
                means[n, 0] = means[n, 1] = means[n, 2] = 0
                n += 1
                slots[slot] = n
            cube = slots[slot] - 1
        counts[cube] += 1
        share = np.float32(1) / np.float32(counts[cube])
        for axis in range(3):
            means[cube, axis] += (points[i, axis] - means[cube, axis]) * share
    return n
