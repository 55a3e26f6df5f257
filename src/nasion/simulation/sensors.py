"""Virtual depth sensors: their geometry, and the ways in which they spoil a true depth image."""

from dataclasses import dataclass, replace

import numpy as np

from nasion.runtime.jit import kernel
from nasion.simulation.fields import image_field

_WARP_WIDTH_MM = 70.0
_SPIKE_MM = 12.0


@dataclass(frozen=True)
class Sensor:
    """A pinhole depth sensor. Lengths are taken at the face, and errors are standard deviations.

    Attributes
    ----------
    pixel_mm : the distance between samples
    view_mm : the width and height in view
    noise_mm : error that is independent from pixel to pixel
    ripple_mm, ripple_width_mm : error that neighbouring pixels share, and over what distance
    warp_mm, scale_error : a slow bend and a relative stretch along each axis, as from poor calibration
    blur_mm : smoothing within a surface, of at most about a pixel and a half
    step_mm : depths are multiples of this
    max_slant_deg : surfaces that lean further from the sensor are lost
    spikes : the share of pixels that are far off
    flying : the share of pixels at a depth edge that hang between the two surfaces
    n_holes : the mean number of holes, most of them at eyes and brows
    """

    pixel_mm: float = 1.0
    distance_mm: float = 1500.0
    view_mm: tuple[float, float] = (280.0, 340.0)
    noise_mm: float = 0.0
    ripple_mm: float = 0.0
    ripple_width_mm: float = 4.0
    warp_mm: float = 0.0
    scale_error: float = 0.0
    blur_mm: float = 0.0
    step_mm: float = 0.1
    max_slant_deg: float = 80.0
    spikes: float = 0.0
    flying: float = 0.0
    n_holes: float = 0.0

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return round(self.view_mm[1] / self.pixel_mm), round(self.view_mm[0] / self.pixel_mm)

    @property
    def focal_px(self) -> float:
        return self.distance_mm / self.pixel_mm

    @property
    def centre_px(self) -> tuple[float, float]:
        """The column and row of the optical axis."""
        return (self.shape[1] - 1) / 2, (self.shape[0] - 1) / 2

    def project(self, points: np.ndarray) -> np.ndarray:
        """The (n, 2) columns and rows at which (n, 3) points in the camera frame appear."""
        zoom = self.focal_px / points[:, 2]
        return np.column_stack([points[:, axis] * zoom + self.centre_px[axis] for axis in (0, 1)])

    def unproject(self, depth: np.ndarray) -> np.ndarray:
        """The (rows, cols, 3) points of a depth image, in the camera frame."""
        rows, cols = (np.arange(length, dtype=np.float32) for length in self.shape)
        x, y = (cols - self.centre_px[0]) / self.focal_px, (rows - self.centre_px[1]) / self.focal_px
        return np.stack([depth * x, depth * y[:, None], depth], axis=2)


LASER = Sensor(noise_mm=0.15, ripple_mm=0.1, warp_mm=0.25, scale_error=0.002, spikes=5e-4, flying=0.05, n_holes=2)
SENSORS: dict[str, Sensor | None] = {
    "laser": LASER,
    "structured-light": Sensor(
        pixel_mm=0.8, distance_mm=900, noise_mm=0.06, ripple_mm=0.08, warp_mm=0.15, scale_error=0.002, blur_mm=0.7,
        step_mm=0.05, max_slant_deg=74, spikes=1e-4, n_holes=1,
    ),
    "camera": Sensor(
        pixel_mm=1.4, distance_mm=700, noise_mm=0.7, ripple_mm=0.7, warp_mm=0.5, scale_error=0.006, blur_mm=1.5,
        step_mm=1, max_slant_deg=74, spikes=5e-4, flying=0.3, n_holes=1.5,
    ),
    "phone": Sensor(
        pixel_mm=0.9, distance_mm=380, noise_mm=0.15, ripple_mm=0.45, warp_mm=0.5, scale_error=0.008, blur_mm=1.5,
        max_slant_deg=78, flying=0.6, n_holes=0.5,
    ),
    "mesh": None,
}  # fmt: skip


def random_sensor(rng: np.random.Generator) -> Sensor:
    """A sensor from anywhere between a good laser scanner and a poor depth camera."""
    poorness = rng.random() ** 1.5

    def between(best: float, worst: float) -> float:
        return float(best * (worst / best) ** np.clip(poorness + rng.normal(0, 0.2), 0, 1))

    return Sensor(
        pixel_mm=between(0.85, 2.0),
        distance_mm=float(np.exp(rng.uniform(np.log(350), np.log(2000)))),
        noise_mm=between(0.07, 1.2),
        ripple_mm=between(0.05, 0.9),
        ripple_width_mm=rng.uniform(2.5, 8),
        warp_mm=between(0.15, 0.6),
        scale_error=between(0.002, 0.008),
        blur_mm=rng.uniform(0, 2.5) * (rng.random() < 0.6),
        step_mm=between(0.05, 1.2),
        max_slant_deg=rng.uniform(68, 85),
        spikes=rng.uniform(0, 2e-3) * (rng.random() < 0.6),
        flying=rng.uniform(0, 0.6) * (rng.random() < 0.5),
        n_holes=rng.uniform(0, 4),
    )


def random_camera(rng: np.random.Generator) -> Sensor:
    """A consumer depth camera. Their kinds trade grain against ripple and blur, so each is drawn on its own."""

    def between(least: float, most: float) -> float:
        return float(least * (most / least) ** rng.random())

    return replace(
        random_sensor(rng),
        pixel_mm=between(0.9, 2.8),
        distance_mm=between(300, 1100),
        noise_mm=between(0.1, 2.0),
        ripple_mm=between(0.2, 1.6),
        ripple_width_mm=between(3, 11),
        blur_mm=rng.uniform(0, 3),
        step_mm=between(0.1, 1.5),
    )


def measure(sensor: Sensor, true_depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What the sensor reports for a true float32 depth image, in mm, with NaN where it reports nothing."""
    offsets_mm = np.arange(-2, 3) * sensor.pixel_mm
    blur = np.exp(-0.5 * np.square(offsets_mm / max(sensor.blur_mm, 1e-3)))
    max_rise = np.tan(np.radians(sensor.max_slant_deg)) / sensor.focal_px
    luck = rng.random(true_depth.shape, dtype=np.float32)
    depth = _sense(true_depth, blur[blur > 0.02], max_rise, luck / max(sensor.flying, 1e-9))

    depth += sensor.noise_mm * rng.standard_normal(depth.shape, dtype=np.float32)
    depth += sensor.ripple_mm * image_field(rng, sensor.shape, sensor.ripple_width_mm / sensor.pixel_mm)
    depth += sensor.warp_mm * image_field(rng, sensor.shape, _WARP_WIDTH_MM / sensor.pixel_mm)
    spiked = luck > 1 - sensor.spikes
    depth[spiked] += rng.laplace(0, _SPIKE_MM, np.count_nonzero(spiked))
    return np.round(depth / np.float32(sensor.step_mm)) * np.float32(sensor.step_mm)


@kernel
def _sense(depth: np.ndarray, blur: np.ndarray, max_rise: float, flight: np.ndarray) -> np.ndarray:
    """Blur each surface, and lose its steep pixels, except those that fly: their `flight` is under 1."""
    n_rows, n_cols = depth.shape
    reach = len(blur) // 2
    sensed = np.full_like(depth, np.nan)
    for row in range(2, n_rows - 2):
        for col in range(2, n_cols - 2):
            z = depth[row, col]
            across = (depth[row, col + 1] - depth[row, col - 1]) / 2
            down = (depth[row + 1, col] - depth[row - 1, col]) / 2
            rise = np.sqrt(across * across + down * down)
            if rise <= max_rise * z:
                total = weight = 0.0
                for i in range(len(blur)):
                    for j in range(len(blur)):
                        # Opposite neighbours count together or not at all, so that slopes keep their place.
                        pair = depth[row + i - reach, col + j - reach] + depth[row - i + reach, col - j + reach]
                        if abs(pair - 2 * z) < 2 * max_rise * z:
                            total += blur[i] * blur[j] * pair / 2
                            weight += blur[i] * blur[j]
                sensed[row, col] = total / weight
            elif flight[row, col] < 1:
                middle = (depth[row, col + 1] + depth[row, col - 1] + depth[row + 1, col] + depth[row - 1, col]) / 4
                sensed[row, col] = z + 2 * flight[row, col] * (middle - z)
    return sensed
