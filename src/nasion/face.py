"""A prepared face: the frontal range image that every method starts from."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import numpy as np

from nasion.runtime import archive

# One pixel a millimetre, with the nose tip in the middle: x = col - NOSE_COL and y = NOSE_ROW - row.
NOSE_ROW, NOSE_COL = 90, 80
SHAPE = (2 * NOSE_ROW + 1, 2 * NOSE_COL + 1)

# Left and right are the viewer's: left is x < 0.
LANDMARKS = ("nose_tip", "nasion", "eye_outer_left", "eye_inner_left", "eye_inner_right", "eye_outer_right")


class Advice(str):
    """A line of advice. Its words may change from release to release, and its `code`, for programs, does not."""

    code: str

    def __new__(cls, words: str, code: str = "") -> Self:
        advice = super().__new__(cls, words)
        advice.code = code
        return advice

    @classmethod
    def __get_pydantic_core_schema__(cls, _: type, handler: Callable[[type], object]) -> object:
        """To a web service it is a plain string."""
        return handler(str)


_NO_ADVICE = Advice("")


@dataclass(frozen=True)
class Quality:
    """How good a scan is for recognition.

    Attributes
    ----------
    score : from 0 (useless) to 1
    coverage : the share of the face that was measured and not covered
    noise_mm : the grain: how far single points scatter about the surface
    spacing_mm : the distance between neighbouring points
    expression_mm : how far, as a root mean square, the expression moved the face from rest
    yaw_deg, pitch_deg : how far the head was turned from the sensor, or None if the scan does not show it
    advice : what would make the next scan better, worst fault first
    ripple_mm : the standard deviation of the error, several millimetres wide, that neighbouring points share
    blur_mm : how much the face has been smoothed, as the standard deviation of a Gaussian filter
    size : against an adult's face of the same shape
    stretch : how many times more the scan enlarges the face in one direction than in another
    worst_fault : as a line of `advice`, even if it is too slight to be among them
    """

    score: float
    coverage: float
    noise_mm: float
    spacing_mm: float
    expression_mm: float
    yaw_deg: float | None = None
    pitch_deg: float | None = None
    advice: tuple[Advice, ...] = ()
    ripple_mm: float = 0.0
    blur_mm: float = 0.0
    size: float = 1.0
    stretch: float = 1.0
    worst_fault: Advice = _NO_ADVICE


class ModelFit(NamedTuple):
    """The `coefficients` of preparation's morphable model, and the (4, 4) map from the scan into its frame."""

    coefficients: np.ndarray
    scan_to_model: np.ndarray


@dataclass(frozen=True, eq=False)
class Face:
    """A face in the common frame: x to the viewer's right, y up, z towards the viewer, nose tip at the origin.

    Attributes
    ----------
    depth : `SHAPE` float32
        z in mm. Finite everywhere: what was not measured is filled in.
    measured : `SHAPE` bool
        Where `depth` is the skin as measured, and not a hole, hair, a hand or the space around the face.
    landmarks : (3,) float for each name in `LANDMARKS`, in the face's frame
    scan_to_face : (4, 4) float
        The motion from the scan's own axes, in mm. It is rigid, unless it also undoes an unusual size or stretch.
    quality : Quality
    fit : how the morphable model lies on the scan; None for a face that preparation did not make
    preparation : the name of the preparation that made it
    scale : millimetres in one unit of the scan's source
    n_faces : how many faces the scan showed; this is the nearest to the sensor
    source : what the scan was called
    interpolated : `SHAPE` bool or None
        The holes that were patched from their own rims. The default preparation fills from its model, and has None.
    """

    depth: np.ndarray
    measured: np.ndarray
    landmarks: Mapping[str, np.ndarray]
    scan_to_face: np.ndarray
    quality: Quality
    fit: ModelFit | None = None
    preparation: str = "default"
    scale: float = 1.0
    n_faces: int = 1
    source: str = ""
    interpolated: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"<Face from {self.source}: quality {self.quality.score:.2f}>"

    @property
    def nose_tip_mm(self) -> np.ndarray:
        """The nose tip along the scan's own axes, in mm."""
        return np.linalg.inv(self.scan_to_face)[:3, 3]

    @property
    def measured_depth(self) -> np.ndarray:
        """`depth` with NaN wherever it was not measured."""
        return np.where(self.measured, self.depth, np.float32(np.nan))

    @property
    def points(self) -> np.ndarray:
        """Every pixel as a point, `(*SHAPE, 3)` in mm. Index it with `measured` for the measured ones."""
        return np.stack([*pixel_positions(), self.depth], axis=-1)

    def to_bytes(self) -> bytes:
        """The whole face, exactly, for `from_bytes`."""
        lines = *self.quality.advice, self.quality.worst_fault
        header = {
            "landmarks": {name: point.tolist() for name, point in self.landmarks.items()},
            "scan_to_face": self.scan_to_face.tolist(),
            "quality": asdict(self.quality),
            "codes": {line: line.code for line in lines if isinstance(line, Advice)},
            "fit": self.fit and [part.tolist() for part in self.fit],
            "origin": {name: getattr(self, name) for name in ("preparation", "scale", "n_faces", "source")},
        }
        patches = {} if self.interpolated is None else {"interpolated": np.packbits(self.interpolated)}
        return archive.pack(header, {"depth": self.depth, "measured": np.packbits(self.measured), **patches})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote. Raises ValueError if it is damaged."""
        header, arrays = archive.unpack(data)
        quality, codes = header["quality"], header.get("codes", {})
        lines = *quality["advice"], quality.get("worst_fault", "")
        *advice, worst_fault = (Advice(line, codes.get(line, "")) for line in lines)
        return cls(
            depth=arrays["depth"],
            measured=_unpacked(arrays["measured"]),
            interpolated=_unpacked(arrays["interpolated"]) if "interpolated" in arrays else None,
            landmarks={name: np.array(header["landmarks"][name]) for name in LANDMARKS},
            scan_to_face=np.array(header["scan_to_face"]),
            quality=Quality(**quality | {"advice": tuple(advice), "worst_fault": worst_fault}),
            fit=header["fit"] and ModelFit(*map(np.array, header["fit"])),
            **header["origin"],
        )


def pixel_positions() -> tuple[np.ndarray, np.ndarray]:
    """The x and y of every pixel of a range image, each `SHAPE` float32, in mm."""
    rows, cols = np.indices(SHAPE, dtype=np.float32)
    return cols - NOSE_COL, NOSE_ROW - rows


def _unpacked(bits: np.ndarray) -> np.ndarray:
    return np.unpackbits(bits, count=SHAPE[0] * SHAPE[1]).reshape(SHAPE).view(bool)
