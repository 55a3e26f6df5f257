"""Rating a prepared face, in words that someone at the scanner can act on."""

import math
from functools import cache

import numpy as np

from nasion.errors import NoFaceError
from nasion.face import Advice, Quality, pixel_positions
from nasion.preparation.distortion import Distortion
from nasion.preparation.resample import RangeImage

MIN_COVERAGE = 0.3
MAX_SPACING_MM = 12.0
MAX_BLUR_MM = 5.5
_MIN_CENTRE_COVERAGE = 0.25

# Ellipses of x, y, half-width and half-height in mm. Left and right are the viewer's.
_PARTS = {
    "face": (0, 0, 56, 72),
    "centre": (0, -8, 28, 20),
    "nose": (0, 10, 12, 20),
    "forehead": (0, 60, 38, 12),
    "left side of the face": (-38, 0, 15, 35),
    "right side of the face": (38, 0, 15, 35),
    "lower face": (0, -48, 28, 22),
}

# How bad a fault is, with 1 for bad enough to mention, and what to say about it.
_Fault = tuple[float, Advice]


def assess(
    image: RangeImage, distortion: Distortion, *, blur_mm: float, expression_mm: float, sensor: np.ndarray | None
) -> Quality:
    """Rate a range image. `sensor` is where the sensor stood in the face's frame, if that is known."""
    measured = _shares(image.measured)
    coverage, _ = measured.pop("face"), measured.pop("centre")
    yaw_deg, pitch_deg = (None, None) if sensor is None else _turn(sensor)
    faults = [
        *_pose_faults(yaw_deg or 0, pitch_deg or 0),
        *_missing_parts(measured, _shares(image.covered)),
        *_sensor_faults(image, blur_mm),
        (expression_mm / 5, Advice("strong expression, relax the face", "expression")),
    ]
    # A distortion has been undone, so it is worth a mention but is never what keeps a scan from matching.
    advice = [text for severity, text in sorted(faults + _distortion_faults(distortion), reverse=True) if severity > 1]
    # Each of these is 1 where it takes about a third of a scan's worth.
    losses = (
        image.noise_mm * min(image.spacing_mm, 2) / 2,
        image.ripple_mm / 1.3,
        max(blur_mm - 1.5, 0) / 2.5,
        image.spacing_mm / 6,
        expression_mm / 10,
    )
    return Quality(
        score=coverage * min(measured["nose"] / 0.6, 1) / math.hypot(1, *losses),
        coverage=coverage,
        noise_mm=image.noise_mm,
        spacing_mm=image.spacing_mm,
        expression_mm=expression_mm,
        yaw_deg=yaw_deg,
        pitch_deg=pitch_deg,
        advice=tuple(advice),
        ripple_mm=image.ripple_mm,
        blur_mm=blur_mm,
        size=distortion.size,
        stretch=distortion.stretch,
        worst_fault=max(faults)[1],
    )


def refusal(image: RangeImage, quality: Quality, source: str) -> NoFaceError | None:
    """Why a face with this image and quality cannot be matched, if it cannot."""
    if quality.spacing_mm > MAX_SPACING_MM:
        cause = f"the face is too coarse, with {quality.spacing_mm:.1f} mm between points"
        remedy = "Scan from closer, or export the scan at its full resolution."
        return NoFaceError(cause, remedy, source, "coarse")
    if quality.coverage < MIN_COVERAGE:
        cause = f"only {quality.coverage:.0%} of the face was measured ({'; '.join(quality.advice)})"
        remedy = "Scan the whole face from the front."
        return NoFaceError(cause, remedy, source, "partial")
    # The fit bends towards a mask, and so makes the rest of everyone's face a little alike.
    if _shares(image.measured)["centre"] < _MIN_CENTRE_COVERAGE:
        cause = "the nose and mouth are hidden or missing, as under a mask"
        remedy = "Uncover them, and scan the whole face from the front."
        return NoFaceError(cause, remedy, source, "covered")
    if quality.blur_mm > MAX_BLUR_MM:
        cause = f"the face has been smoothed too much, by {quality.blur_mm:.1f} mm or more"
        remedy = "Turn off the smoothing in the camera's software, or scan from closer."
        return NoFaceError(cause, remedy, source, "blurred")
    return None


def _turn(sensor: np.ndarray) -> tuple[float, float]:
    """Yaw towards the viewer's right and pitch downwards, in degrees."""
    x, y, z = sensor.tolist()
    return math.degrees(math.atan2(-x, z)), math.degrees(math.atan2(y, math.hypot(x, z)))


def _pose_faults(yaw_deg: float, pitch_deg: float) -> list[_Fault]:
    way = "down" if pitch_deg > 0 else "up"
    # Cubed, so that a turn is named before the missing side that it causes.
    return [
        (abs(yaw_deg / 30) ** 3, Advice(f"turned {abs(yaw_deg):.0f}°, face the sensor", "turned")),
        (abs(pitch_deg / 30) ** 3, Advice(f"tilted {way} {abs(pitch_deg):.0f}°, look level", "tilted")),
    ]


def _missing_parts(measured: dict[str, float], covered: dict[str, float]) -> list[_Fault]:
    faults = []
    for name, share in measured.items():
        if covered[name] > (1 - share) / 3:
            advice = Advice(f"{name} covered, move hair, hands or glasses away", "covered")
        else:
            advice = Advice(f"{name} not measured", "missing")
        faults.append(((1 - share) / 0.5, advice))
    return faults


def _sensor_faults(image: RangeImage, blur_mm: float) -> list[_Fault]:
    coarse = f"too coarse ({image.spacing_mm:.1f} mm between points), scan from closer"
    cure = "scan from closer or fuse a burst of frames"
    blurred = f"blurred ({blur_mm:.1f} mm), scan from closer or turn off smoothing"
    return [
        (image.spacing_mm / 5, Advice(coarse, "coarse")),
        (image.noise_mm / 0.7, Advice(f"noisy ({image.noise_mm:.1f} mm), {cure}", "noisy")),
        (image.ripple_mm / 0.85, Advice(f"rippled ({image.ripple_mm:.1f} mm), {cure}", "rippled")),
        ((blur_mm / 3) ** 2, Advice(blurred, "blurred")),
    ]


def _distortion_faults(distortion: Distortion) -> list[_Fault]:
    size, stretch = distortion.size, distortion.stretch
    doubt = "unless this is a child, " * (size < 1)
    sized = Advice(f"{size:.0%} of an adult's size, {doubt}check the unit", "size")
    stretched = Advice(f"stretched by {stretch - 1:.0%}, check the camera's intrinsics", "stretched")
    off_centre = Advice("the principal point is far off centre, check the intrinsics unless cropped", "off-centre")
    return [
        (abs(math.log(size)) / 0.12 * (stretch < 1.2), sized),
        (math.log(stretch) / math.log(1.2), stretched),
        (2 * distortion.is_off_centre, off_centre),
    ]


def _shares(mask: np.ndarray) -> dict[str, float]:
    """How much of each of the `_PARTS` a mask marks."""
    pixels, starts, sizes = _pixels_of_parts()
    return dict(zip(_PARTS, (np.add.reduceat(mask.take(pixels), starts) / sizes).tolist(), strict=True))


@cache
def _pixels_of_parts() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their pixels one part after another, and where each part starts and how many it has."""
    x, y = pixel_positions()
    parts = [np.flatnonzero(((x - cx) / rx) ** 2 + ((y - cy) / ry) ** 2 < 1) for cx, cy, rx, ry in _PARTS.values()]
    sizes = np.array([len(part) for part in parts])
    return np.concatenate(parts), sizes.cumsum() - sizes, sizes
