"""The registered face: a mesh with the same vertices for everyone, and its landmarks."""

from dataclasses import dataclass, field

import numpy as np

from nasion.exporting.landmarks import NAMES, anchors
from nasion.exporting.registration import grid_lifts, lifts_to_surface, smooth_normals
from nasion.face import Face
from nasion.geometry.mesh import grid_triangles
from nasion.geometry.rigid import inverse, move
from nasion.preparation import prepare
from nasion.preparation.morphable_model import GRID, N_GRID_VERTICES, morphable_model
from nasion.preparation.rest import fitted_vertices
from nasion.preparation.surface import rigid_part
from nasion.readers import ScanLike
from nasion.runtime.parallel import one_blas_thread

# A landmark that is further than this from the measured skin is not on it, like the jaw line or an open mouth's rim.
_LANDMARK_REACH_MM = 2.0


@dataclass(frozen=True, eq=False, repr=False)
class FaceMesh:
    """A face in the common frame, in mm as measured: x to the viewer's right, y up, z towards the viewer.

    Attributes
    ----------
    vertices : (4161, 3) float32
        73 rows of 57, from the forehead down. A vertex is the same place on everyone's skin.
    triangles : (8064, 3) int32, the same for everyone, anticlockwise from outside
    measured : (4161,) bool
        Whether the vertex lies on measured skin. The others are the morphable model's guess.
    landmarks : (68, 3) float32, in the usual order
    landmarks_measured : (68,) bool
    scan_to_face : (4, 4) float, the rigid motion from the scan's own axes, in mm
    landmark_names : 68 names, which say whose right or left is meant, as in "subject_right_eye_outer"
    """

    vertices: np.ndarray
    triangles: np.ndarray
    measured: np.ndarray
    landmarks: np.ndarray
    landmarks_measured: np.ndarray
    scan_to_face: np.ndarray
    landmark_names: tuple[str, ...] = field(default=NAMES, init=False)


@one_blas_thread()
def face_mesh(scan: ScanLike | Face, *, at_rest: bool = False) -> FaceMesh:
    """Register a scan, or a prepared face, to a mesh that has the same vertices for everyone.

    Parameters
    ----------
    at_rest : take the expression out. The measured detail stays, and goes where a neutral face has it.

    Raises
    ------
    ScanError
        If the scan cannot be read or shows no face.
    """
    face = scan if isinstance(scan, Face) else prepare(scan)
    fitted = fitted_vertices(face)[:N_GRID_VERTICES]
    normals = smooth_normals(fitted)
    lifts = grid_lifts(face, fitted, normals)
    vertices = fitted + lifts.mm[:, None] * normals
    landmarks = anchors().place(vertices)
    gaps = lifts_to_surface(face, landmarks, normals[anchors().vertices[:, 0]])
    on_skin = gaps.measured & (np.abs(gaps.mm) < _LANDMARK_REACH_MM)
    if at_rest:
        vertices = _at_rest(face, lifts.mm)
        landmarks = anchors().place(vertices)

    # Preparation undoes an unusual size or stretch, which helps matching but would falsify a measurement.
    rigid = rigid_part(face.scan_to_face)
    vertices, landmarks = (move(points, rigid @ inverse(face.scan_to_face)) for points in (vertices, landmarks))
    return FaceMesh(vertices, grid_triangles(GRID).copy(), lifts.measured, landmarks, on_skin, rigid)


def _at_rest(face: Face, lifts_mm: np.ndarray) -> np.ndarray:
    """The fit without its expression, with the same lifts, and with its nose tip where the fit has its own."""
    assert face.fit is not None
    model = morphable_model()
    neutral = model.vertices(face.fit.coefficients * ~model.is_expression)
    neutral += fitted_vertices(face)[N_GRID_VERTICES] - neutral[N_GRID_VERTICES]
    return neutral[:N_GRID_VERTICES] + lifts_mm[:, None] * smooth_normals(neutral)
