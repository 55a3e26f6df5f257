"""Tying the 68 usual landmarks to the morphable model's grid, which has only six of its own."""

import numpy as np
from scipy.spatial import KDTree

from nasion.exporting.landmarks import Anchors
from nasion.shipping.morphable_model import cast_rays
from nasion.simulation.facekit import NOSE_TIP, FaceKit

_N_ANCHORS = 16
# A typical expression uses a shape at about this strength.
_EXPRESSION_STRENGTH = 0.3
# How far each vertex of a fit strays on its own. It keeps the weights from growing large.
_STRAY_MM = 0.5


def learn_anchors(kit: FaceKit) -> Anchors:
    """Weigh the vertices near each landmark so that they move as it does under ICT-FaceKit's modes (ridge regression).

    The nearest vertex alone might be on the other lip, and the ends of the jaw line lie beyond the grid.
    """
    head = kit.mean - kit.mean[NOSE_TIP]
    corners, shares = cast_rays(head, kit.triangles)
    grid = np.einsum("vcx,vc->vx", head[corners], shares)
    nearby = KDTree(grid).query(head[kit.landmarks], _N_ANCHORS)[1]
    modes = np.concatenate([kit.identity, _EXPRESSION_STRENGTH * kit.expression])
    anchor_moves = np.einsum("mlacx,lac->lamx", modes[:, corners[nearby]], shares[nearby])
    misses = (anchor_moves - modes[:, kit.landmarks].swapaxes(0, 1)[:, None]).reshape(*nearby.shape, -1)
    scatter = misses @ misses.swapaxes(1, 2) + 3 * _STRAY_MM**2 * np.eye(_N_ANCHORS)
    weights = np.linalg.solve(scatter, np.ones(_N_ANCHORS))
    weights /= weights.sum(axis=1, keepdims=True)
    offsets = head[kit.landmarks] - np.einsum("la,lax->lx", weights, grid[nearby])
    return Anchors(nearby.astype(np.int16), weights.astype(np.float32), offsets.astype(np.float32))
