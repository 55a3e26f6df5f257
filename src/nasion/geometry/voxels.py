"""Thinning a point cloud on a grid of cubes."""

import numpy as np

from nasion.jit import kernel

# A cube's key holds its place along each axis in 21 bits. Place 0 stands for anything further out.
_HALF = 1 << 20
_BLOCK = 512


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
    coordinates = np.ascontiguousarray(points, np.float32).ravel()
    # A head has a few thousand cubes however many points it has, and a small table stays in the processor's cache.
    room, places = min(len(points), 1 << 15), np.empty(3 * _BLOCK, np.int32)
    while True:
        n_bits = room.bit_length() + 1
        slots, keys, sums = np.zeros(1 << n_bits, np.int32), np.empty(room, np.int64), np.empty((room, 4))
        if (n := _add_up(coordinates, 1 / size_mm, n_bits, places, slots, keys, sums)) >= 0:
            return (sums[:n, :3] / sums[:n, 3:]).astype(np.float32), sums[:n, 3].astype(np.int32)
        room = min(len(points), 8 * room)


@kernel
def _add_up(
    coordinates: np.ndarray,
    per_mm: float,
    n_bits: int,
    places: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Sum each cube's x, y, z and 1. Returns the number of cubes, or -1 if there is no room for them.

    `slots` is an open-addressed hash table of the cubes' numbers plus one.
    """
    n, last_key, cube, mask = 0, -1, np.uint32(0), len(slots) - 1
    for start in range(0, len(coordinates), len(places)):
        block = coordinates[start : start + len(places)]
        # On its own, this loop runs on vectors.
        for k in range(len(block)):
            place = block[k] * per_mm
            places[k] = np.int32(place + _HALF if abs(place) < _HALF - 1 else 0.0)
        for i in range(len(block) // 3):
            x, y, z = places[3 * i], places[3 * i + 1], places[3 * i + 2]
            if min(x, y, z) == 0:
                continue
            key = x << 42 | y << 21 | z
            if key != last_key:
                slot = (key * 0x2545F4914F6CDD1D >> (63 - n_bits)) & mask
                while slots[slot] != 0 and keys[slots[slot] - 1] != key:
                    slot = (slot + 1) & mask
                if slots[slot] == 0:
                    if n == len(keys):
                        return -1
                    keys[n], slots[slot] = key, n + 1
                    sums[n, 0] = sums[n, 1] = sums[n, 2] = sums[n, 3] = 0
                    n += 1
                last_key, cube = key, np.uint32(slots[slot] - 1)
            for axis in range(3):
                sums[cube, axis] += block[3 * i + axis]
            sums[cube, 3] += 1
    return n
