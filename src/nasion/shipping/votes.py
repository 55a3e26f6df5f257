"""Learning the table by which preparation votes for a face's pose."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import convolve1d
from sklearn.cluster import KMeans

from nasion.geometry.rigid import motion, move
from nasion.preparation.cloud import Cloud, thin
from nasion.preparation.voting import N_DESCRIPTIONS, N_DIRECTIONS, Pairs, VoteTable, frames, pair_up
from nasion.simulation.capturing import capture
from nasion.simulation.facekit import FaceKit
from nasion.simulation.people import population
from nasion.simulation.takes import take_of

_N_PEOPLE = 2000
N_ANCHORS = 48
_VOTES_PER_DESCRIPTION = 40
# When keypoints are grouped into anchors, a normal turned by one radian counts as this far away.
_NORMAL_MM = 25.0


def posed_clouds(kit: FaceKit, seed: int) -> list[Cloud]:
    """Simulated scans of every kind, a quarter of them turned as far as profile, moved into the face's frame."""
    rng = np.random.default_rng(seed)
    clouds = []
    for number, person in enumerate(population(_N_PEOPLE, seed=seed)):
        take = take_of(person, 0, "any")
        if number % 4 == 0:
            take = replace(take, yaw_deg=rng.uniform(40, 95) * rng.choice([-1, 1]))
        truth = capture(kit, person, take)
        cloud, rotation = thin(truth.scan), truth.scan_to_face[:3, :3].astype(np.float32)
        clouds.append(replace(cloud, points=move(cloud.points, truth.scan_to_face), normals=cloud.normals @ rotation.T))
    return clouds


def learn_votes(clouds: Sequence[Cloud], seed: int) -> VoteTable:
    """Learn from clouds that are already in the face's frame."""
    on_face = [cloud.keypoints[_is_on_face(cloud.points[cloud.keypoints])] for cloud in clouds]
    places = [np.hstack([c.points[k], _NORMAL_MM * c.normals[k]]) for c, k in zip(clouds, on_face, strict=True)]
    anchors = KMeans(N_ANCHORS, n_init=1, random_state=seed).fit(np.concatenate(places))

    counts = np.zeros((N_DESCRIPTIONS, N_ANCHORS, N_DIRECTIONS), np.float32)
    anywhere = np.zeros(N_DESCRIPTIONS)
    for cloud, keypoints, place in zip(clouds, on_face, places, strict=True):
        anywhere += np.bincount(_pairs(cloud, cloud.keypoints).descriptions, minlength=N_DESCRIPTIONS)
        if len(keypoints):
            pairs = _pairs(cloud, keypoints)
            anchor_of_pair = np.repeat(anchors.predict(place), np.diff(pairs.starts))
            np.add.at(counts, (pairs.descriptions, anchor_of_pair, pairs.directions), np.float32(1))

    # A vote weighs the log of how much commoner its pair is at that anchor than at any keypoint at all.
    at_anchor = convolve1d(counts, [0.2, 0.6, 0.2], mode="wrap") / (np.bincount(anchors.labels_)[:, None] + 100)
    anywhere /= N_DIRECTIONS * sum(len(cloud.keypoints) for cloud in clouds)
    weights = np.log((at_anchor + 1e-3) / (anywhere[:, None, None] + 1e-3))
    return _sparse_table(_anchor_motions(anchors.cluster_centers_), weights.reshape(N_DESCRIPTIONS, -1))


def _is_on_face(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm((points - [0, -8, -15]) / [62, 82, 55], axis=1) < 1


def _frames(normals: np.ndarray) -> np.ndarray:
    """Frames that vary smoothly over a face, because no normal there points this way."""
    return frames(normals, np.array([0, 1, -0.6]))


def _pairs(cloud: Cloud, keypoints: np.ndarray) -> Pairs:
    return pair_up(cloud, keypoints, _frames(cloud.normals[keypoints]))


def _anchor_motions(centres: np.ndarray) -> np.ndarray:
    normals = centres[:, 3:] / np.linalg.norm(centres[:, 3:], axis=1, keepdims=True)
    return np.stack([motion(frame.T, centre[:3]) for frame, centre in zip(_frames(normals), centres, strict=True)])


def _sparse_table(anchor_to_face: np.ndarray, weights: np.ndarray) -> VoteTable:
    """Keep each description's heaviest votes."""
    lightest = np.maximum(np.sort(weights, axis=1)[:, -_VOTES_PER_DESCRIPTION, None], 0.5)
    descriptions, columns = np.nonzero(weights >= lightest)
    anchors, directions = np.divmod(columns, N_DIRECTIONS)
    return VoteTable(
        anchor_to_face=anchor_to_face,
        starts=np.searchsorted(descriptions, np.arange(N_DESCRIPTIONS + 1)).astype(np.int32),
        cells=(2 * N_DIRECTIONS * anchors + N_DIRECTIONS - directions).astype(np.uint16),
        weights=np.round(10 * weights[descriptions, columns]).astype(np.uint8),
    )
