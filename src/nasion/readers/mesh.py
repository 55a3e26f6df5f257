"""Meshes from their pieces: polygons, blocks of a file, loose corners and the parts of a scene."""

import secrets
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nasion.geometry.rigid import move
from nasion.readers.source import Geometry, check_size, cut_short, damaged
from nasion.runtime.jit import kernel

MAX_NODES = 20_000
MAX_NESTING = 100
# Where a library expands a scene unchecked. This many references draw at most 3 ** 9 nodes, which is under MAX_NODES.
MAX_REFERENCES = 27

NO_POINTS = np.empty((0, 3), np.float32)
NO_TRIANGLES = np.empty((0, 3), np.int32)


class Part(NamedTuple):
    """A mesh, and the 4 x 4 matrix that places it in a scene."""

    points: np.ndarray
    triangles: np.ndarray
    part_to_scene: np.ndarray


def triangulate(corners: np.ndarray, starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Cut each polygon `corners[start : start + count]` into a fan of (m, 3) int32 triangles.

    A corner that is no index becomes -1, which `Scan` refuses.
    """
    n_triangles = int(np.maximum(counts - 2, 0).sum())
    check_size(0, n_triangles)
    triangles = np.empty((n_triangles, 3), np.int32)
    _fan(corners, starts, counts, triangles)
    return triangles


def record_starts(values: np.ndarray, start: int, count: int, is_list: Sequence[bool]) -> tuple[np.ndarray, int]:
    """Where each of `count` records starts in a run of numbers, and where the last ends.

    A record has a field for each of `is_list`. A list is its length and then its items.
    """
    starts = np.empty(min(count, len(values) + 1), np.int64)
    end = _step_through(values, start, np.array(is_list), starts)
    if end < 0:
        raise cut_short()
    return starts, end


def concatenate(blocks: Iterable[tuple[np.ndarray, np.ndarray]]) -> Geometry:
    """Gather blocks of points and of triangles, which count points from the first block."""
    all_points, all_triangles = [NO_POINTS], [NO_TRIANGLES]
    n_points = n_triangles = 0
    for points, triangles in blocks:
        n_points, n_triangles = n_points + len(points), n_triangles + len(triangles)
        check_size(n_points, n_triangles)
        all_points.append(points)
        all_triangles.append(triangles)
    return Geometry(np.concatenate(all_points), np.concatenate(all_triangles))


def assemble(parts: Sequence[Part]) -> Geometry:
    """One mesh from the parts of a scene, which may share points or repeat them along seams."""
    n_points = sum(len(part.points) for part in parts)
    check_size(n_points, sum(len(part.triangles) for part in parts))
    points, index = weld((move(part.points, part.part_to_scene) for part in parts), n_points)
    triangles, first = [NO_TRIANGLES], 0
    for part in parts:
        if part.triangles.size and not 0 <= part.triangles.min() <= part.triangles.max() < len(part.points):
            raise damaged("a triangle refers to a point that is not there")
        triangles.append(index[first:][part.triangles])
        first += len(part.points)
    return Geometry(points, np.concatenate(triangles))


def stated_scale(mm_per_unit: float) -> float | None:
    """A scene's unit, unless it is one that is inferred: converters write those whatever the numbers are in."""
    return None if round(mm_per_unit, 3) in (1, 10, 1000) else mm_per_unit


def weld(blocks: Iterable[np.ndarray], n_corners: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct points among blocks of (..., 3) corners, in order, and each corner's index into them."""
    points = np.empty((n_corners, 3), np.uint32)
    index = np.empty(n_corners, np.int32)
    slots = np.full(n_corners * 4 // 3 + 1, -1, np.int32)
    # The result does not depend on the multiplier. No file can be made to collide under a random one.
    multiplier = np.uint64(secrets.randbits(64) | 1)
    n_points = first = 0
    for block in blocks:
        # Adding zero turns -0.0 into 0.0, so that equal points have equal bits.
        bits = np.add(block, 0, dtype=np.float32, order="C").reshape(-1, 3).view(np.uint32)
        n_points = _weld(bits, multiplier, slots, points, n_points, index[first:])
        first += len(bits)
    return points[:n_points].view(np.float32), index


@kernel
def _fan(corners: np.ndarray, starts: np.ndarray, counts: np.ndarray, triangles: np.ndarray) -> None:
    row = 0
    for polygon in range(len(starts)):
        for step in range(counts[polygon] - 2):
            for side in range(3):
                corner = corners[starts[polygon] + (step + side if side else 0)]
                triangles[row, side] = corner if 0 <= corner < 2**31 and corner == int(corner) else -1
            row += 1


@kernel
def _step_through(values: np.ndarray, at: int, is_list: np.ndarray, starts: np.ndarray) -> int:
    """Fill `starts`. Return where the last record ends, or -1 if `values` end first."""
    for record in range(len(starts)):
        starts[record] = at
        for field in range(len(is_list)):
            n_items = values[at] if is_list[field] and at < len(values) else 0
            if not 0 <= n_items < len(values) - at:
                return -1
            at += 1 + int(n_items)
    return at


@kernel
def _weld(
    corners: np.ndarray, multiplier: np.uint64, slots: np.ndarray, points: np.ndarray, n_points: int, index: np.ndarray
) -> int:
    """Look each corner up in the hash table `slots`, and append it to `points` if it is new."""
    for corner in range(len(corners)):
        x, y, z = corners[corner, 0], corners[corner, 1], corners[corner, 2]
        mixed = ((x * multiplier + y) * multiplier + z) * multiplier
        slot = np.int64(mixed >> np.uint64(32)) * len(slots) >> 32
        point = slots[slot]
        while point >= 0 and (points[point, 0] != x or points[point, 1] != y or points[point, 2] != z):
            slot = (slot + 1) % len(slots)
            point = slots[slot]
        if point < 0:
            points[n_points, 0], points[n_points, 1], points[n_points, 2] = x, y, z
            slots[slot] = n_points
            n_points += 1
        index[corner] = slots[slot]
    return n_points
