"""Fusing faces of one person into one surface: a running weighted mean on the morphable model, in constant memory.

Each frame's measured surface is carried along its fit to the face at rest, where the same node is the same place on
the skin whatever the pose and the expression. The mean is given the frames' mean expression back, and becomes an
ordinary `Scan`. So any method can use it, and preparation measures what is left of ripple, blur and expression.
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import cache

import numpy as np

from nasion.face import NOSE_COL, NOSE_ROW, Face, Quality
from nasion.geometry.filters import sample
from nasion.geometry.rigid import inverse, motion, move
from nasion.preparation.morphable_model import GRID, grid_normals, morphable_model, render_depth
from nasion.runtime.jit import kernel
from nasion.scan import Scan

# The nodes are the grid's vertices and the midpoints between them, about this far apart.
_NODES, _NODE_SPACING_MM = (2 * GRID[0] - 1, 2 * GRID[1] - 1), 1.35

# The numbers from here on were tuned on simulated depth cameras.
# The variance in mm² that every frame has, and what a millimetre of the skin's travel adds, squared.
# Travel counts for much, since what the fit misses of an expression does not average out as noise does.
_LEAST_MM2, _PER_TRAVEL = 0.1, 0.4
# Frames share this much of their error if the face is in the same place: its anchors within this distance.
_SHARED_ERROR, _SAME_PLACE_MM, _N_PLACES = 0.3, 3.0, 64
_ANCHORS = np.array([[0.0, 0, 0], [-50, 30, -40], [50, 30, -40]])
# A frame whose squared change from the last is less than this share of its variance is partly a repeat.
_REPEATED = 0.2
# However many there are, earlier frames weigh no more than this many like the best. So poor ones give way.
_MOST_FRAMES = 12.0
# The mean of the last few frames keeps this share of their weight from one frame to the next.
_RECENT_KEPT = 0.6
# A node is left out if it has less than this share of the weight that it could have had.
_LEAST_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Layer:
    """One frame on the face at rest, in the morphable model's frame.

    Attributes
    ----------
    face : the frame's
    points : (n_nodes, 3) float32, in mm
    precisions : (n_nodes,) float32, in 1/mm², and 0 where nothing was measured
    worth : the mean precision
    error_mm : the standard deviation to expect of the sensor's errors
    """

    face: Face
    points: np.ndarray
    precisions: np.ndarray
    worth: float
    error_mm: float

    @classmethod
    def of(cls, face: Face) -> "Layer":
        """Carry a face of the default preparation to rest. Skin weighs less the further it had moved."""
        assert face.fit is not None
        model, (coefficients, scan_to_model) = morphable_model(), face.fit
        vertices, normals = model.surface(coefficients)
        at_rest = model.vertices(coefficients * ~model.is_expression)
        in_image = move(vertices, face.scan_to_face @ inverse(scan_to_model))
        x, y, _ = (in_image.take(_parents()[:, 0], axis=0) + in_image.take(_parents()[:, 1], axis=0)).T / 2
        depths, fitted = (
            sample(one, NOSE_ROW - y, NOSE_COL + x) for one in (face.measured_depth, render_depth(in_image))
        )
        travels_mm2, variance_mm2 = np.square(vertices - at_rest).sum(axis=1), _variance_mm2(face.quality)
        points, precisions = np.empty((len(x), 3), np.float32), np.empty(len(x), np.float32)
        _carry(_parents(), in_image, travels_mm2, at_rest, normals, depths, fitted, variance_mm2, points, precisions)
        return cls(face, points, precisions, float(precisions.mean()), math.sqrt(variance_mm2))


class Fusion:
    """The weighted mean of layers of one person.

    Attributes
    ----------
    n_frames : how many were added
    evidence : their summed worth, each as far as it was new
    best_worth : the highest worth among them
    last : the latest
    """

    def __init__(self, *layers: Layer) -> None:
        self.n_frames, self.evidence = 0, 0.0
        (self._sums, self._weights), self._recent = _no_sums(), _no_sums()
        # Weighted sums over whole frames: of their `_traits`, and of 1.
        self._traits, self._total = dict[str, np.ndarray](), 0.0
        self.best_worth, self._places = 0.0, deque[np.ndarray](maxlen=_N_PLACES)
        for layer in layers:
            self.add(layer)

    def add(self, layer: Layer) -> None:
        """Take in one more frame."""
        place = _place(layer.face)
        if self.n_frames:
            novelty = self._novelty(layer, place)
        else:
            novelty, self._first = 1.0, layer.face
        self.best_worth, weight = max(self.best_worth, layer.worth), novelty * layer.worth
        kept = min(1, _MOST_FRAMES * self.best_worth / max(self._total, 1e-9))
        _accumulate(self._sums, self._weights, kept, layer.points, layer.precisions, novelty)
        _accumulate(*self._recent, _RECENT_KEPT, layer.points, layer.precisions, 1.0)
        for name, value in _traits(layer.face).items():
            self._traits[name] = kept * self._traits.get(name, 0) + weight * value
        self._total, self.last = kept * self._total + weight, layer
        self.n_frames, self.evidence = self.n_frames + 1, self.evidence + weight
        self._places.append(place)

    def departure_mm(self, layer: Layer) -> float:
        """How far a layer lies above or below the mean of the last few, as a weighted root mean square."""
        return _distance(layer.points, layer.precisions, *self._recent, _normals())

    def scan(self, source: str) -> Scan:
        """The mean surface, where the first frame had the face. It is no finer than its frames could make it."""
        mean = {name: total / self._total for name, total in self._traits.items()}
        model, is_kept = morphable_model(), np.zeros(_NODES, bool)
        step = max(round(mean["spacing_mm"].item() / math.sqrt(self._total / self.best_worth) / _NODE_SPACING_MM), 1)
        is_kept[::step, ::step] = True
        kept = np.flatnonzero(is_kept.ravel() & (self._weights > _LEAST_SHARE * self._total))
        expression = (model.vertices(mean["expression"]) - model.mean)[_parents()[kept]].mean(axis=1)
        points = self._sums[kept] / self._weights[kept, None] + expression

        assert self._first.fit is not None
        first = self._first.fit.scan_to_model
        model_to_scan = inverse(motion(mean["strain"] @ inverse(_strain(first)), np.zeros(3)) @ first)
        sensor = None if self._first.quality.yaw_deg is None else move(mean["sensor"], model_to_scan)
        nose = move(points[points[:, 2].argmax()], model_to_scan)
        return Scan(move(points, model_to_scan), units="mm", sensor=sensor, nose=nose, source=source)

    def _novelty(self, layer: Layer, place: np.ndarray) -> float:
        """From 1 down to 0, for a frame that shows the face where earlier ones did, or that repeats the last."""
        apart_mm2 = np.square(np.array(self._places) - place).mean(axis=1) * 3
        n_alike = float(np.exp(-apart_mm2 / (2 * _SAME_PLACE_MM**2)).sum())
        weights = self.last.precisions
        change_mm = _distance(layer.points, layer.precisions, self.last.points * weights[:, None], weights, _normals())
        return min((change_mm / layer.error_mm) ** 2 / _REPEATED, 1) / (1 + _SHARED_ERROR * n_alike)


def _no_sums() -> tuple[np.ndarray, np.ndarray]:
    """For each node, a weighted sum of points and the sum of their weights."""
    return np.zeros((len(_parents()), 3), np.float32), np.zeros(len(_parents()), np.float32)


def _variance_mm2(quality: Quality) -> float:
    """Of the errors that averaging can remove, and of blur, which only a better frame can."""
    grain_mm = quality.noise_mm * min(quality.spacing_mm, 4) / 4
    blur_mm = 0.3 * max(quality.blur_mm - 1.5, 0)
    return _LEAST_MM2 + quality.ripple_mm**2 + grain_mm**2 + blur_mm**2 + (quality.spacing_mm / 8) ** 2


def _place(face: Face) -> np.ndarray:
    """Where the `_ANCHORS` were, along the frame's axes."""
    return move(_ANCHORS, inverse(face.scan_to_face)).ravel()


def _traits(face: Face) -> dict[str, np.ndarray]:
    """What describes a frame as a whole. The fused scan has the mean of each, and so is honest about its faults."""
    assert face.fit is not None
    coefficients, scan_to_model = face.fit
    return {
        "expression": coefficients * morphable_model().is_expression,
        "strain": _strain(scan_to_model),
        "sensor": _sensor(face.quality),
        "spacing_mm": np.array(face.quality.spacing_mm),
    }


def _strain(scan_to_model: np.ndarray) -> np.ndarray:
    """The symmetric part of the map's polar decomposition: the wrong size or stretch that preparation undid."""
    left, sizes, _ = np.linalg.svd(scan_to_model[:3, :3])
    return (left * sizes) @ left.T


def _sensor(quality: Quality) -> np.ndarray:
    """A point in the sensor's direction, in the face's frame."""
    yaw, pitch = math.radians(quality.yaw_deg or 0), math.radians(quality.pitch_deg or 0)
    return 1000 * np.array([-math.sin(yaw) * math.cos(pitch), math.sin(pitch), math.cos(yaw) * math.cos(pitch)])


@cache
def _parents() -> np.ndarray:
    """(n_nodes, 2): the two vertices that each node lies midway between. They share an edge, or are the same."""
    rows, cols = np.indices(_NODES).reshape(2, -1)
    return np.column_stack([rows // 2 * GRID[1] + cols // 2, (rows + 1) // 2 * GRID[1] + (cols + 1) // 2])


@cache
def _normals() -> np.ndarray:
    """(n_nodes, 3): the mean face's normal at each node."""
    return grid_normals(morphable_model().mean)[_parents()].mean(axis=1)


@kernel
def _midway(values: np.ndarray, a: int, b: int) -> tuple[float, float, float]:
    return (values[a, 0] + values[b, 0]) / 2, (values[a, 1] + values[b, 1]) / 2, (values[a, 2] + values[b, 2]) / 2


@kernel
def _carry(
    parents: np.ndarray,
    in_image: np.ndarray,
    travels_mm2: np.ndarray,
    at_rest: np.ndarray,
    normals: np.ndarray,
    depths: np.ndarray,
    fitted: np.ndarray,
    variance_mm2: float,
    points: np.ndarray,
    precisions: np.ndarray,
) -> None:
    """Lift each node at rest along its normal. One that faces away, or lies behind other skin, was not measured."""
    for i in range(len(parents)):
        a, b = parents[i, 0], parents[i, 1]
        (nx, ny, nz), z = _midway(normals, a, b), (in_image[a, 2] + in_image[b, 2]) / 2
        is_measured = nz > 0.15 and abs(fitted[i] - z) < 2 and not math.isnan(depths[i])
        height = nz * (depths[i] - z) if is_measured else 0.0
        x, y, z = _midway(at_rest, a, b)
        points[i, 0], points[i, 1], points[i, 2] = x + height * nx, y + height * ny, z + height * nz
        precisions[i] = is_measured / (variance_mm2 + _PER_TRAVEL * travels_mm2[a])


@kernel
def _accumulate(
    sums: np.ndarray, weights: np.ndarray, kept: float, points: np.ndarray, precisions: np.ndarray, novelty: float
) -> None:
    for i in range(len(weights)):
        weight = novelty * precisions[i]
        weights[i] = kept * weights[i] + weight
        for axis in range(3):
            sums[i, axis] = kept * sums[i, axis] + weight * points[i, axis]


@kernel
def _distance(
    points: np.ndarray, precisions: np.ndarray, sums: np.ndarray, weights: np.ndarray, normals: np.ndarray
) -> float:
    """The weighted root mean square height above the means `sums / weights`: infinite if there is no overlap."""
    squares = total = 0.0
    for i in range(0, len(weights), 3):
        if precisions[i] > 0 and weights[i] > 1e-6:
            height, weight = 0.0, min(precisions[i], weights[i])
            for axis in range(3):
                height += normals[i, axis] * (points[i, axis] - sums[i, axis] / weights[i])
            squares, total = squares + weight * height**2, total + weight
    return math.sqrt(squares / total) if total else math.inf
