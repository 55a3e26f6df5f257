"""The baseline: align the rigid parts of two faces by trimmed ICP, and score what distance is left."""

from functools import cache, partial

import numpy as np

from nasion.face import NOSE_COL, NOSE_ROW, Face, pixel_positions
from nasion.geometry.filters import blur
from nasion.geometry.icp import trimmed_errors
from nasion.methods.base import Method
from nasion.methods.sharpness import sharpness
from nasion.runtime import parallel

# A template is this part of the range image, in hundredths of a millimetre: 29 x 35 numbers. The last number
# of the template is the face's sharpness, in hundredths too.
_PIXEL_MM = 3
_WINDOW = np.s_[NOSE_ROW - 75 : NOSE_ROW + 10 : _PIXEL_MM, NOSE_COL - 51 : NOSE_COL + 52 : _PIXEL_MM]
_STEP_MM = 0.01
_MISSING = np.iinfo(np.int16).min

# Tuned on simulated people under every condition.
_BLUR_MM = 1.5
_NOISE_MM = 0.3
_POWER = 0.5

_WORST_ERROR_MM = 10.0
_MIN_PAIRS_A_TASK = 500


class Icp(Method):
    """Trimmed point-to-plane ICP on the nose, eyes and forehead, at or beside what both faces measured.

    A score is minus the logarithm of the distance left in mm, which is first enlarged for blur and for a small overlap.
    """

    name = "icp"
    revision = 2
    n_quality_elements = 1
    # A probe is aligned with every scan in turn, so that a search of this many takes about half a second on one core.
    max_scans = 10_000

    def encode(self, face: Face) -> np.ndarray:
        depth = np.clip(blur(face.depth, _BLUR_MM)[_WINDOW], -300, 300)
        # This reaches a pixel beyond what was measured: the filling is sound there, and trimming drops it if not.
        is_known = (blur(face.measured, _PIXEL_MM)[_WINDOW] > 0.15) & _rigid_part()
        heights = np.where(is_known, np.rint(depth / _STEP_MM), _MISSING)
        return np.append(heights, round(sharpness(face) / _STEP_MM)).astype(np.int16)

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        n_tasks = min(len(references) * len(probes) // _MIN_PAIRS_A_TASK, len(references), 4 * parallel.n_cores())
        blocks = np.array_split(references, max(n_tasks, 1))
        return np.hstack(parallel.all_of(partial(_scores, probes), blocks))


def _scores(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    n_whole = int(_rigid_part().sum())
    errors = trimmed_errors(
        _images(references), _images(probes), pixel_mm=_PIXEL_MM, n_whole=n_whole, noise_mm=_NOISE_MM, power=_POWER
    )
    errors /= np.sqrt(np.outer(probes[:, -1], references[:, -1]), dtype=np.float32) * _STEP_MM
    return -np.log(np.minimum(errors, _WORST_ERROR_MM))


def _images(templates: np.ndarray) -> np.ndarray:
    steps = templates[:, :-1]
    heights = np.where(steps == _MISSING, np.float32(np.nan), steps * np.float32(_STEP_MM))
    return heights.reshape(-1, *_rigid_part().shape)


@cache
def _rigid_part() -> np.ndarray:
    """All of the window but the cheeks, which a smile lifts."""
    x, y = (positions[_WINDOW] for positions in pixel_positions())
    return y > np.minimum(1.2 * (np.abs(x) - 25), 15)
