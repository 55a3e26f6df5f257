"""The 68 landmarks of Multi-PIE and 300-W, placed by the registered mesh."""

from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np

from nasion.runtime import archive

FILE_NAME = "landmarks.npz"

# Right and left are the subject's own. Their right is the viewer's left, where x < 0.
_R, _L = "subject_right", "subject_left"
NAMES = (
    *(f"{_R}_jaw_{n}" for n in range(8, 0, -1)), "chin", *(f"{_L}_jaw_{n}" for n in range(1, 9)),
    *(f"{_R}_brow_{n}" for n in range(5, 0, -1)), *(f"{_L}_brow_{n}" for n in range(1, 6)),
    "nasion", "nose_bridge_upper", "nose_bridge_lower", "nose_tip",
    f"{_R}_nose_base_2", f"{_R}_nose_base_1", "nose_base", f"{_L}_nose_base_1", f"{_L}_nose_base_2",
    f"{_R}_eye_outer", f"{_R}_upper_lid_2", f"{_R}_upper_lid_1",
    f"{_R}_eye_inner", f"{_R}_lower_lid_1", f"{_R}_lower_lid_2",
    f"{_L}_eye_inner", f"{_L}_upper_lid_1", f"{_L}_upper_lid_2",
    f"{_L}_eye_outer", f"{_L}_lower_lid_2", f"{_L}_lower_lid_1",
    f"{_R}_mouth_corner", f"{_R}_upper_lip_2", f"{_R}_upper_lip_1",
    "upper_lip", f"{_L}_upper_lip_1", f"{_L}_upper_lip_2",
    f"{_L}_mouth_corner", f"{_L}_lower_lip_2", f"{_L}_lower_lip_1",
    "lower_lip", f"{_R}_lower_lip_1", f"{_R}_lower_lip_2",
    f"{_R}_inner_mouth_corner", f"{_R}_inner_upper_lip", "inner_upper_lip", f"{_L}_inner_upper_lip",
    f"{_L}_inner_mouth_corner", f"{_L}_inner_lower_lip", "inner_lower_lip", f"{_R}_inner_lower_lip",
)  # fmt: skip


class Anchors(NamedTuple):
    """Each landmark is a weighted mean of some of the mesh's vertices, plus an offset.

    Attributes
    ----------
    vertices : (68, k) int, nearest first
    weights : (68, k) float32, each row summing to 1
    offsets : (68, 3) float32, in mm in the face's frame
    """

    vertices: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    def place(self, mesh_vertices: np.ndarray) -> np.ndarray:
        """The (68, 3) landmarks of a mesh."""
        return (self.weights[:, None] @ mesh_vertices[self.vertices])[:, 0] + self.offsets


@cache
def anchors() -> Anchors:
    """Those that ship with nasion, from ICT-FaceKit."""
    return Anchors(**archive.unpack((resources.files("nasion") / "data" / FILE_NAME).read_bytes())[1])
