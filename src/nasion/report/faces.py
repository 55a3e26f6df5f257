"""Pictures of faces, of raw scans, and of where two faces differ. Each is uint8, and RGB unless it says otherwise."""

import io
import os
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from nasion.errors import NasionError
from nasion.face import NOSE_COL, NOSE_ROW, SHAPE, Face, pixel_positions
from nasion.geometry.filters import blur, fill_holes
from nasion.geometry.mesh import cover_with_points, rasterise
from nasion.geometry.rigid import head_rotation, move
from nasion.runtime import archive
from nasion.scan import Scan

DIFFERENCE_RANGE_MM = 5.0
_DIFFERENCE_COLOURS = "RdBu_r"
_SKIN, _UNMEASURED, _BACKGROUND = (238, 226, 212), (150, 178, 214), (244, 245, 247)
_LIGHT = np.array([-0.35, 0.35, 0.87])
_MIN_SHARED_PIXELS = 100


def shaded(face: Face) -> np.ndarray:
    """The face lit from the upper left, tinted blue wherever it was filled in and not measured."""
    return _lit(face.depth, np.where(face.measured[..., None], _SKIN, _UNMEASURED))


def outline(face: Face) -> np.ndarray:
    """Where a range image is worth showing: what was measured, and all that lies between."""
    inside = face.measured
    for axis in (1, 0):
        n_so_far = inside.cumsum(axis)
        inside = inside | ((n_so_far > 0) & (n_so_far < n_so_far.max(axis, keepdims=True)))
    return blur(inside, 3.0) > 0.55


def portrait(face: Face, picture: np.ndarray | None = None) -> np.ndarray:
    """The `shaded` face, or another picture of it, as (rows, cols, 4) uint8 that is clear outside its `outline`."""
    opacity = (255 * blur(outline(face), 0.7)).clip(0, 255).astype(np.uint8)
    return np.dstack([shaded(face) if picture is None else picture, opacity])


def relief(depth: np.ndarray) -> np.ndarray:
    """Any depth image, lit as a face is, as RGBA: clear where it is NaN, but for pinholes."""
    picture = _lit(fill_holes(depth), np.array(_SKIN))
    return np.dstack([picture, np.uint8(255) * (blur(np.isfinite(depth), 1.0) > 0.45)])


def scan_around(scan: Scan, face: Face, *, extent: float = 2.2) -> np.ndarray:
    """The `relief` of a raw scan, `extent` range images wide: upright, and from the sensor or else from the front."""
    scan, quality = scan.at_scale(face.scale), face.quality
    pixel_mm = max(1.2 * quality.spacing_mm, 1.0) if scan.triangles is None else 1.0
    turn = head_rotation(quality.yaw_deg or 0, quality.pitch_deg or 0, 0)
    points = cover_with_points(scan.points, scan.triangles, pixel_mm / 2)
    x, y, z = (move(points, face.scan_to_face) @ turn.T).T / pixel_mm
    half_rows, half_cols = (round(extent * half / pixel_mm) for half in (NOSE_ROW, NOSE_COL))
    shown = (np.abs(x) < half_cols) & (np.abs(y) < half_rows) & (np.abs(z) < 1.5 * half_rows)
    depth = np.full((2 * half_rows + 1, 2 * half_cols + 1), np.nan, np.float32)
    np.fmax.at(depth, tuple(np.rint([half_rows - y[shown], half_cols + x[shown]]).astype(int)), z[shown])
    return relief(depth)


def shaded_scan(scan: Scan) -> np.ndarray:
    """A scan with no known face, as its sensor saw it or else from its flattest side. Near is bright."""
    triangles = scan.triangles if scan.grid is None else None
    if scan.grid is None:
        centred = scan.points - scan.points.mean(axis=0)
        axes = np.linalg.eigh(centred.T.astype(float) @ centred)[1]
        # Each axis points as the file's nearest one does, which shows most files upright and from the front.
        thinnest, middle, longest = (centred @ (axes * np.sign(axes.max(axis=0) + axes.min(axis=0) + 1e-9))).T
        places, depths = np.stack([-longest, middle], axis=1), thinnest
    else:
        places, depths = np.argwhere(scan.grid >= 0).astype(float), scan.points[scan.grid[scan.grid >= 0], 2]
        depths = -np.abs(depths - (0 if scan.sensor is None else scan.sensor[2]))
    # Fewer pixels for fewer points, so that a sparse scan still looks like a surface.
    size = int(np.clip(np.sqrt(len(depths)) / 1.5, 24, SHAPE[0])) if triangles is None else SHAPE[0]
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    pixels_per_unit = 0.92 * (size - 1) / (2 * np.abs(places).max() or 1)
    pixels = places * pixels_per_unit + (size - 1) / 2
    nearest = np.full((size, size), np.nan)
    np.fmax.at(nearest, tuple(np.rint(pixels).astype(int).T), depths)
    colours = np.array(_SKIN)
    if triangles is not None:
        surface = rasterise(pixels[:, ::-1], depths, triangles, nearest.shape)
        nearest = np.where(np.isnan(surface), nearest, surface)
        colours = _lit(np.nan_to_num(nearest, nan=depths.min()) * pixels_per_unit, colours, ambient=0.45)
    seen = np.isfinite(nearest)
    order = np.searchsorted(np.sort(nearest[seen]), nearest, side="right") / seen.sum()
    return np.where(seen[..., None], (0.4 + 0.5 * order[..., None]) * colours, _BACKGROUND).astype(np.uint8)


def difference(face: Face, other: Face) -> np.ndarray:
    """How far `other` lies in front of `face`, along its normal: `SHAPE` float32, in mm, NaN unless both measured it.

    The small rigid motion that is left between two prepared faces is taken out first. It is fitted to the parts
    that agree, so an open mouth shows as a difference in the mouth alone.
    """
    shared = face.measured & other.measured
    result = np.full(SHAPE, np.nan, dtype=np.float32)
    if shared.sum() < _MIN_SHARED_PIXELS:
        return result
    middle = (face.depth + other.depth) / 2
    points, normals = np.stack([*pixel_positions(), middle], axis=-1)[shared], _normals(middle)[shared]
    gaps = residuals = (other.depth - face.depth)[shared] * normals[:, 2]
    # To first order, a turn and a shift change each gap by these six columns.
    effects = np.hstack([np.cross(points, normals), normals])
    for _ in range(10):
        weights = 1 / (1 + (residuals / (2 * np.median(np.abs(residuals)) + 0.05)) ** 2)
        residuals = gaps - effects @ np.linalg.lstsq(effects * weights[:, None], gaps * weights)[0]
    result[shared] = residuals
    return result


def shaded_difference(face: Face, other: Face) -> np.ndarray:
    """`difference` on a `portrait`: red where `other` is `DIFFERENCE_RANGE_MM` in front, blue where as far behind."""
    gaps = difference(face, other)
    colours = 255 * colormaps[_DIFFERENCE_COLOURS](0.5 + gaps / (2 * DIFFERENCE_RANGE_MM))[..., :3]
    picture = np.where(np.isnan(gaps)[..., None], np.uint8(200), _lit(face.depth, colours, ambient=0.7))
    return portrait(face, picture)


def draw_difference(face: Face, other: Face, path: str | os.PathLike[str]) -> None:
    """Write a picture of two faces and of where they differ. Raises NasionError if `path` names no image format."""
    figure = Figure(figsize=(8.4, 3.2), dpi=130, layout="constrained")
    panels = {"First": portrait(face), "Second": portrait(other), "Difference": shaded_difference(face, other)}
    for axes, (title, picture) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(picture, interpolation="bicubic")
        axes.set_title(title)
        axes.set_axis_off()
    scale = ScalarMappable(Normalize(-DIFFERENCE_RANGE_MM, DIFFERENCE_RANGE_MM), _DIFFERENCE_COLOURS)
    figure.colorbar(scale, ax=axes, shrink=0.8, extend="both", label="Second in front of first (mm)")
    file = io.BytesIO()
    try:
        figure.savefig(file, format=Path(path).suffix.removeprefix(".") or "none")
    except ValueError:
        raise NasionError("this is not the name of a picture", "End it with .png, .jpg or .pdf.", path) from None
    archive.write_privately(Path(path), file.getvalue())


def _normals(depth: np.ndarray) -> np.ndarray:
    down, right = np.gradient(depth)
    normals = np.stack([-right, down, np.ones_like(depth)], axis=-1)
    return normals / np.linalg.norm(normals, axis=-1, keepdims=True)


def _lit(depth: np.ndarray, colours: np.ndarray, ambient: float = 0.2) -> np.ndarray:
    light = ambient + (1 - ambient) * np.clip(_normals(depth) @ _LIGHT, 0, 1)
    return (light[..., None] * colours).astype(np.uint8)
