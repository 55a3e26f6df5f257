"""From a scan's raw points to a range image, in the order of Lei et al., section 3.1.

The paper only cites its nose tip finder, so the default preparation stands in for it. From its face we take the nose
tip, which way is front and up, and the correction of a wrong scale or focal length, if the scan needed one. No depth
comes from the morphable model, and the pose is the PCA's alone.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import polar

from nasion.face import NOSE_COL, NOSE_ROW, Face
from nasion.geometry.filters import fill_holes
from nasion.geometry.rigid import inverse, motion, move
from nasion.preparation.paper.matrices import coordinate_matrices, mean_filter, smooth_spikes
from nasion.preparation.paper.patches import fill_bicubic
from nasion.preparation.paper.range_images import (
    crop,
    gaussian_filter,
    nearest_axes,
    principal_pose,
    range_image,
    turned,
)
from nasion.scan import Scan

# A mesh or a cloud that faces further than this from all of its own axes has no scanner's view to keep.
_MAX_OFF_AXIS_DEG = 30.0


def prepare_as_published(scan: Scan, found: Face, *, cropped: bool) -> Face:
    """Prepare `scan`, in which the default preparation `found` a face. One that is `cropped` is only resampled."""
    scan_to_view, view_to_found = _scanners_view(scan, found, cropped=cropped)
    raw = coordinate_matrices(scan, scan_to_view, found.quality.spacing_mm)
    if cropped:
        return _face(found, scan_to_view, range_image(fill_bicubic(raw)), np.isfinite(range_image(raw)))

    smooth = mean_filter(smooth_spikes(raw))
    depth = crop(gaussian_filter(range_image(fill_bicubic(smooth))))
    pose = principal_pose(depth, view_to_found)
    posed = fill_bicubic(turned(depth, pose))
    without_patches = turned(np.where(np.isfinite(range_image(smooth)), depth, np.nan), pose)
    return _face(found, pose @ scan_to_view, posed, np.isfinite(without_patches))


def _scanners_view(scan: Scan, found: Face, *, cropped: bool) -> tuple[np.ndarray, np.ndarray]:
    """The (4, 4) map to the scan's own axes at the nose tip, and the (3, 3) turn from those to the `found` face's.

    The axes are only renamed, so that z is towards the scanner and y is up.
    """
    rotation, correction = polar(found.scan_to_face[:3, :3])
    view = nearest_axes(np.eye(3), rotation)
    if scan.grid is None and not cropped and view[2] @ rotation[2] < math.cos(math.radians(_MAX_OFF_AXIS_DEG)):
        view = rotation
    return motion(view @ correction, -view @ correction @ found.nose_tip_mm), rotation @ view.T


def _face(found: Face, scan_to_image: np.ndarray, depth: np.ndarray, measured: np.ndarray) -> Face:
    """The `found` face with the paper's range image. Beyond its edge is padding, since a face is finite everywhere."""
    padded = fill_holes(depth)
    lift = padded[NOSE_ROW, NOSE_COL]
    scan_to_face = motion(np.eye(3), np.array([0, 0, -lift])) @ scan_to_image
    change = scan_to_face @ inverse(found.scan_to_face)
    return replace(
        found,
        depth=padded - lift,
        measured=measured,
        interpolated=np.isfinite(depth) & ~measured,
        landmarks={name: move(point, change) for name, point in found.landmarks.items()} | {"nose_tip": np.zeros(3)},
        scan_to_face=scan_to_face,
        preparation="paper",
    )
