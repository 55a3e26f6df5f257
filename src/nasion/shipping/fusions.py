"""The weights and calibration of every fusion of the shipped methods. The methods' own arrays are not repeated."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np

from nasion.face import Face
from nasion.learning.lda import score_vectors, weighing_folds
from nasion.learning.logistic import logistic_weights
from nasion.methods.base import Method
from nasion.methods.fusion import layout_of, weighted_sum
from nasion.model.calibration import Calibration
from nasion.runtime import archive


def fit_fusions(
    parts: Sequence[Method],
    faces: Sequence[Face],
    labels: np.ndarray,
    impostors: Mapping[str, Sequence[np.ndarray]],
    *,
    margin: float = 1.0,
) -> bytes:
    """The content of the file from which `Model.shipped` builds any fusion of these trained methods.

    Parameters
    ----------
    faces, labels : people whom no part has learnt from, to fit the weights on
    impostors : by each part's name, the sets of scores that it was calibrated on: the same pairs for every part
    margin : as for `Calibration.fit`
    """
    (weighing,) = weighing_folds(labels, 1)
    templates = {part.name: np.stack([part.encode(faces[place]) for place in weighing]) for part in parts}
    scores = {part.name: part.compare(templates[part.name], templates[part.name]) for part in parts}
    fusions = {}
    for names in (names for n in range(2, len(parts) + 1) for names in combinations(sorted(scores), n)):
        weights = logistic_weights(*score_vectors([scores[name] for name in names], labels[weighing])).tolist()
        fused = [weighted_sum(same, weights) for same in zip(*(impostors[name] for name in names), strict=True)]
        fusions["+".join(names)] = {
            "weights": dict(zip(names, weights, strict=True)),
            "layouts": {name: layout_of(templates[name][0]) for name in names},
            "calibration": asdict(Calibration.fit(*fused, margin=margin)),
        }
    return archive.pack(fusions, {})
