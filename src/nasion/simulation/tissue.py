"""What soft tissue does under an expression, which ICT-FaceKit's shapes leave out.

Those shapes move everybody's skin alike. Real flesh keeps its volume, so it bulges where the skin is squeezed and
hollows where it is stretched. It also folds, and slides over bone that is the person's own. The sizes here leave about
1 mm on the cheeks and 0.5 mm on the forehead that no mixture of the shapes explains.
"""

import numpy as np

from nasion.simulation.fields import field, ramp, stream, symmetric_field
from nasion.simulation.people import Person
from nasion.simulation.rig import Rig

_THICKNESS_MM = 7.0
_FOLD_MM, _FOLD_WIDTHS_MM = 2.5, (2.0, 6.0)
_SLIDING_MM, _SLIDING_WIDTHS_MM = 1.15, (6.0, 28.0)
# Skin that has travelled this far lies over quite other bone and fat.
_FULL_TRAVEL_MM = 5.0


def soft_tissue(rig: Rig, weights: np.ndarray, motion: np.ndarray, person: Person, expression: str) -> np.ndarray:
    """What this person's flesh adds to the (n, 3) `motion` that these `weights` of the expression shapes make."""
    points, own = rig.kit.mean, stream("tissue", person.seed)
    squeeze = np.clip(weights @ rig.squeeze, -0.4, 0.4)
    thickness_mm = _THICKNESS_MM * own.lognormal(0, 0.3) * np.exp(0.4 * symmetric_field(own, points, (12, 30)))
    folds_mm = _FOLD_MM * symmetric_field(own, points, _FOLD_WIDTHS_MM) * np.maximum(squeeze, 0)

    travel_mm = np.linalg.norm(motion, axis=1)
    habit = stream(f"sliding {expression}", person.seed)
    sliding = (
        symmetric_field(habit, points, _SLIDING_WIDTHS_MM) + 0.4 * field(habit, points, _SLIDING_WIDTHS_MM, 1)[:, 0]
    )
    sliding_mm = _SLIDING_MM * habit.lognormal(0, 0.3) * sliding * np.minimum(travel_mm / _FULL_TRAVEL_MM, 1)
    plumpness = 1 - 0.5 * ramp(points[:, 1], 35, 65)  # From the eyes up, little lies between skin and skull.
    rises_mm = plumpness * (thickness_mm * squeeze + sliding_mm) + folds_mm
    return rises_mm[:, None].astype(np.float32) * rig.outward
