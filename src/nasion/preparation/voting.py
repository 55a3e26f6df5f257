"""Guessing where a face lies, by letting the points around each keypoint vote.

This is point-pair voting (Drost et al. 2010) with a learnt table. A pair of a keypoint and another point is
described by four numbers that no rigid motion changes. For each description, the table lists the anchors (nose tip,
eye socket, chin and so on) at which simulated faces showed it, and in which direction.
"""

import math
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from nasion.geometry import neighbours
from nasion.preparation.cloud import Cloud
from nasion.runtime import archive
from nasion.runtime.jit import kernel

FILE_NAME = "votes.npz"

N_DIRECTIONS = 24
_SLOPES = tuple(math.tan(2 * math.pi * k / N_DIRECTIONS) for k in range(1, N_DIRECTIONS // 4))
_REACH_MM = 72.0
_STEP_MM = 8.0
_N_RADII, _N_HEIGHTS, _N_TILTS = 9, 18, 5
N_DESCRIPTIONS = _N_RADII * _N_HEIGHTS * _N_TILTS**2


@dataclass(frozen=True, eq=False)
class VoteTable:
    """Description `d` adds `weights[starts[d]:starts[d + 1]]` to the same slice of `cells`.

    Attributes
    ----------
    anchor_to_face : (n_anchors, 4, 4), each anchor's position and `frames` on the mean face
    starts : (N_DESCRIPTIONS + 1,) int32
    cells : uint16, `2 * N_DIRECTIONS * anchor + N_DIRECTIONS - direction`; the gaps save taking a remainder
    weights : uint8
    """

    anchor_to_face: np.ndarray
    starts: np.ndarray
    cells: np.ndarray
    weights: np.ndarray


class Pairs(NamedTuple):
    """Keypoint `k` has the pairs `starts[k]:starts[k + 1]`."""

    starts: np.ndarray
    descriptions: np.ndarray
    directions: np.ndarray


@cache
def vote_table() -> VoteTable:
    """The table that ships with nasion, learnt from simulated scans."""
    return VoteTable(**archive.unpack((resources.files("nasion") / "data" / FILE_NAME).read_bytes())[1])


def frames(normals: np.ndarray, across: np.ndarray) -> np.ndarray:
    """(k, 3, 3) rotations whose rows are an x axis as near to `across` as can be, a y axis and each normal."""
    rows = np.empty((len(normals), 3, 3), np.float32)
    rows[:, 0], rows[:, 2] = across, normals
    _orthonormalise(rows)
    return rows


def pair_up(cloud: Cloud, keypoints: np.ndarray, keypoint_frames: np.ndarray) -> Pairs:
    """Describe the pairs of each keypoint with the points in its reach. Half of those points are enough."""
    has_normal = np.einsum("ij,ij->i", cloud.normals, cloud.normals) > 0
    voters = cloud.part(np.flatnonzero(has_normal & (cloud.weights > 0.5))[::2])
    centres = cloud.points[keypoints]
    near = neighbours.within(voters.points, centres, _REACH_MM)
    descriptions, directions = np.empty((2, len(near.indices)), np.int32)
    _describe(voters.points, voters.normals, centres, keypoint_frames, *near, descriptions, directions)
    return Pairs(near.starts, descriptions, directions)


def vote(cloud: Cloud, keypoints: np.ndarray, table: VoteTable) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest pose of a face at each keypoint: (k, 4, 4) motions from scan to face, and their (k,) votes."""
    normals = cloud.normals[keypoints]
    keypoint_frames = frames(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    pairs = pair_up(cloud, keypoints, keypoint_frames)
    tally = np.empty(2 * N_DIRECTIONS * len(table.anchor_to_face), np.int32)
    winners = np.zeros((3, len(keypoints)), np.int32)
    _count(*pairs, table.starts, table.cells, table.weights, tally, winners)
    votes, anchors, turns = winners

    angles = 2 * np.pi / N_DIRECTIONS * turns[:, None]
    turned = frames(normals, np.cos(angles) * keypoint_frames[:, 0] + np.sin(angles) * keypoint_frames[:, 1])
    scan_to_anchor = np.tile(np.eye(4), (len(keypoints), 1, 1))
    scan_to_anchor[:, :3, :3] = turned
    scan_to_anchor[:, :3, 3] = -np.einsum("kij,kj->ki", turned, cloud.points[keypoints])
    return table.anchor_to_face[anchors] @ scan_to_anchor, votes


@kernel
def _orthonormalise(frames: np.ndarray) -> None:
    """Given each frame's z axis and a rough x axis, work out y and the true x, ten times as fast as `np.cross`."""
    for k in range(len(frames)):
        for axis in range(1, -1, -1):
            a, b, product = frames[k, (axis + 1) % 3], frames[k, (axis + 2) % 3], frames[k, axis]
            x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
            length = math.sqrt(x * x + y * y + z * z)
            product[0], product[1], product[2] = x / length, y / length, z / length


@kernel
def _describe(
    points: np.ndarray,
    normals: np.ndarray,
    centres: np.ndarray,
    frames: np.ndarray,
    starts: np.ndarray,
    indices: np.ndarray,
    descriptions: np.ndarray,
    directions: np.ndarray,
) -> None:
    """In the keypoint's frame: the other point's radius and height, and its normal's tilt outwards and sideways."""
    for k in range(len(centres)):
        frame = frames[k]
        for pair in range(starts[k], starts[k + 1]):
            j = indices[pair]
            x = y = z = nx = ny = nz = np.float32(0)
            for axis in range(3):
                offset, normal = points[j, axis] - centres[k, axis], normals[j, axis]
                x, y, z = x + frame[0, axis] * offset, y + frame[1, axis] * offset, z + frame[2, axis] * offset
                nx, ny, nz = nx + frame[0, axis] * normal, ny + frame[1, axis] * normal, nz + frame[2, axis] * normal
            radius = math.sqrt(x * x + y * y) + 1e-3
            # The other normal's sign means nothing here, so it is turned to agree with the keypoint's.
            per_tilt = math.copysign(0.499 * _N_TILTS, nz) / radius
            outwards = int((nx * x + ny * y) * per_tilt + _N_TILTS / 2)
            sideways = int((ny * x - nx * y) * per_tilt + _N_TILTS / 2)
            place = min(int(radius / _STEP_MM), _N_RADII - 1) * _N_HEIGHTS + int((0.999 * z + _REACH_MM) / _STEP_MM)
            descriptions[pair] = (place * _N_TILTS + outwards) * _N_TILTS + sideways
            directions[pair] = _direction(x, y)


@kernel
def _direction(x: np.float32, y: np.float32) -> int:
    """Which of the equal sectors, anticlockwise from the x axis, holds a vector. An arctangent takes longer."""
    sector = 0
    for slope in _SLOPES:
        sector += int(abs(y) > slope * abs(x))
    sector = sector if x >= 0 else N_DIRECTIONS // 2 - 1 - sector
    return sector if y >= 0 else N_DIRECTIONS - 1 - sector


@kernel
def _count(
    pair_starts: np.ndarray,
    descriptions: np.ndarray,
    directions: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    tally: np.ndarray,
    winners: np.ndarray,
) -> None:
    for k in range(len(pair_starts) - 1):
        for cell in range(len(tally)):
            tally[cell] = 0
        for pair in range(pair_starts[k], pair_starts[k + 1]):
            turned = tally[directions[pair] :]
            for entry in range(np.uint64(starts[descriptions[pair]]), np.uint64(starts[descriptions[pair] + 1])):
                turned[cells[entry]] += weights[entry]
        for anchor in range(len(tally) // (2 * N_DIRECTIONS)):
            for turn in range(N_DIRECTIONS):
                cell = 2 * N_DIRECTIONS * anchor + turn
                votes = tally[cell] + tally[cell + N_DIRECTIONS]
                if votes > winners[0, k]:
                    winners[0, k], winners[1, k], winners[2, k] = votes, anchor, turn
