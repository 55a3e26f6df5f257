"""The stages of preparation, in order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nasion.errors import ModelError, NoFaceError
from nasion.face import LANDMARKS, NOSE_COL, NOSE_ROW, Face, ModelFit
from nasion.geometry.rigid import motion, move
from nasion.preparation.locate import Located, locate, locate_all
from nasion.preparation.morphable_model import N_GRID_VERTICES
from nasion.preparation.quality import assess, refusal
from nasion.preparation.resample import RangeImage, resample
from nasion.preparation.rest import expression_mm, image_at_rest
from nasion.preparation.smoothing import blur_of
from nasion.readers import ScanLike, as_scan
from nasion.runtime.parallel import one_blas_thread


@dataclass(frozen=True, eq=False)
class Stages:
    """What each stage made of a scan, and the `refusal` if the face is too poor to match."""

    located: Located
    image: RangeImage
    face: Face
    refusal: NoFaceError | None


@dataclass(frozen=True)
class Preparation:
    """A way to make a range image of a face that has been found. `PREPARATIONS` has them by name.

    Attributes
    ----------
    revision : raised whenever it would give another face for the same scan, so that caches and galleries notice
    of_raw : its stages
    of_cropped : its stages for a scan that the provider has already cropped and posed, if they differ
    """

    revision: int
    of_raw: Callable[[Located], Stages]
    of_cropped: Callable[[Located], Stages] | None = None


def prepare(scan: ScanLike, *, preparation: str = "default", cropped: bool = False) -> Face:
    """Find the face in a scan, and turn it into a frontal range image.

    Parameters
    ----------
    scan : a `Scan`, a file, or an (n, 3) array, in any orientation
    preparation : "default", or "paper" for that of Lei et al.
    cropped : whether the scan is already cropped and posed. Only the paper's preparation relies on it.

    Raises
    ------
    NoFaceError
        If the scan shows no face, or too little of one.
    ScanError
        If it cannot be read, or its scale is unknown.
    """
    stages = run_stages(scan, preparation=preparation, cropped=cropped)
    if stages.refusal:
        raise stages.refusal
    return stages.face


@one_blas_thread()
def prepare_all(scan: ScanLike) -> list[Face]:
    """Every face in a scan that is good enough to match, nearest to the sensor first, or none.

    Raises
    ------
    ScanError
        If the scan cannot be read.
    """
    return [stages.face for stages in map(measure, locate_all(as_scan(scan))) if not stages.refusal]


def check_preparation(name: str) -> Preparation:
    """The preparation of this name. Raises ModelError if there is none."""
    if name not in PREPARATIONS:
        raise ModelError(f"there is no preparation called {name!r}", f"Use {' or '.join(PREPARATIONS)}.")
    return PREPARATIONS[name]


@one_blas_thread()
def run_stages(scan: ScanLike, *, preparation: str = "default", cropped: bool = False) -> Stages:
    """Locate, register, resample and assess. Raises ScanError if there is no face to go on with."""
    chosen = check_preparation(preparation)
    stages_of = chosen.of_cropped if cropped and chosen.of_cropped else chosen.of_raw
    return stages_of(locate(as_scan(scan)))


def measure(located: Located) -> Stages:
    """Register, resample and assess a face that has been found."""
    fit = located.face.fit
    nose_tip = fit.vertices[N_GRID_VERTICES]
    scan_to_face = motion(np.eye(3), -nose_tip) @ fit.scan_to_model
    image = resample(located.scan, scan_to_face, fit.vertices - nose_tip, expression_mm(fit.coefficients))
    face = _face(located, image)
    return Stages(located, image, face, refusal(image, face.quality, face.source))


def _as_published(located: Located, *, cropped: bool = False) -> Stages:
    """The range image of Lei et al. The quality, and with it any refusal, is the default preparation's."""
    from nasion.preparation.paper import prepare_as_published  # It loads SciPy.

    found = measure(located)
    if found.refusal:
        return found
    face = prepare_as_published(located.scan, found.face, cropped=cropped)
    image = replace(found.image, depth=face.depth, measured=face.measured, covered=np.zeros_like(face.measured))
    return replace(found, image=image, face=face)


def _face(located: Located, image: RangeImage) -> Face:
    """Put the origin on the measured nose tip, which lies a little above or below the fitted one."""
    scan, fit = located.scan, located.face.fit
    lift = image.depth[NOSE_ROW, NOSE_COL]
    origin = fit.vertices[N_GRID_VERTICES].astype(np.float64) + np.array([0, 0, lift])
    scan_to_face = motion(np.eye(3), -origin) @ fit.scan_to_model
    landmarks = dict(zip(LANDMARKS, fit.vertices[N_GRID_VERTICES:] - origin, strict=True)) | {"nose_tip": np.zeros(3)}
    depth, vertices = image.depth - lift, fit.vertices - origin.astype(np.float32)
    blur_mm = blur_of(image_at_rest(depth, image.measured, fit.coefficients, vertices, image.fitted - lift).heights)
    sensor = None if scan.sensor is None else move(scan.sensor, scan_to_face)
    return Face(
        depth=depth,
        measured=image.measured,
        landmarks=landmarks,
        scan_to_face=scan_to_face,
        quality=assess(
            image, located.distortion, blur_mm=blur_mm, expression_mm=expression_mm(fit.coefficients), sensor=sensor
        ),
        fit=ModelFit(fit.coefficients, fit.scan_to_model),
        scale=scan.scale,
        n_faces=located.n_faces,
        source=scan.source,
    )


PREPARATIONS = {
    "default": Preparation(revision=2, of_raw=measure),
    "paper": Preparation(revision=2, of_raw=_as_published, of_cropped=partial(_as_published, cropped=True)),
}
REVISIONS = {name: preparation.revision for name, preparation in PREPARATIONS.items()}
