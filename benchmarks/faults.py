"""Simulated lookalikes under faults that no model was trained on: `python benchmarks/faults.py FACE_MODEL`.

Everyone in a group is scanned twice with the same fault. A second table varies how alike the people are.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from decisions import FAULT_HEADING, accepted, fault_row, print_table, scores_of
from scipy import ndimage

import nasion
from nasion.geometry.filters import local_mean
from nasion.geometry.rigid import move
from nasion.runtime import parallel
from nasion.simulation import SENSORS, Capture, FaceKit, Person, capture, population
from nasion.simulation.takes import take_of

SEED = 7003
LASER = SENSORS["laser"]
N_WITH_A_FAULT, N_GROUPS, GROUP_SIZE = 60, 4, 50
Fault = Callable[[Capture], nasion.Scan]


def image(change: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> Fault:
    """A change to the depth image, which is also told each pixel's x and y on the face."""

    def fault(scan: Capture) -> nasion.Scan:
        x, y, _ = np.moveaxis(move(scan.points, scan.scan_to_face), -1, 0)
        return camera()(replace(scan, points=change(scan.depth, x, y)[..., None].repeat(3, axis=2)))

    return fault


def camera(fy: float = 1.0, shift_px: float = 0.0) -> Fault:
    """Intrinsics whose vertical focal length is this many times the true one, or whose principal point is off."""
    focal, (cx, cy) = LASER.focal_px, LASER.centre_px
    return lambda scan: nasion.Scan.from_depth(scan.depth, (focal, fy * focal, cx + shift_px, cy), depth_unit=1)


def smoothed(depth: np.ndarray, sigma: float) -> np.ndarray:
    return np.where(np.isfinite(depth), local_mean(depth, np.isfinite(depth), sigma), np.nan)


def child(scan: Capture) -> nasion.Scan:
    """Four fifths of the size, with a shorter lower face and a flatter nose."""
    x, y, z = move(scan.scan.points, scan.scan_to_face).T
    z = z - 4 * np.exp(-((x / 14) ** 2) - ((y - 8) / 22) ** 2)
    return nasion.Scan(0.8 * np.column_stack([x, y + 0.12 * np.maximum(25 - y, 0), z]), units="mm")


FAULTS: dict[str, Fault] = {
    "None": camera(),
    "Median filter, 11 mm": image(lambda z, x, y: ndimage.median_filter(np.nan_to_num(z), 11)),
    "Smoothing, 8 mm": image(lambda z, x, y: smoothed(z, 8)),
    "Sharpening": image(lambda z, x, y: 2 * z - smoothed(z, 4)),
    "Depth steps of 4 mm": image(lambda z, x, y: 4 * np.round(z / 4)),
    "A bowl, 10 mm deep": image(lambda z, x, y: z - 10 * (x**2 + y**2) / 80**2),
    "Rings, 1.5 mm": image(lambda z, x, y: z + 1.5 * np.cos(np.hypot(x, y) / 6)),
    "Egg crate, 2 mm": image(lambda z, x, y: z + 2 * np.cos(x / 8) * np.sin(y / 7)),
    "Cloth tight over the lower face": image(lambda z, x, y: np.where(y < 12, np.fmin(z, smoothed(z, 9)) - 1, z)),
    "Pixels taken for 20% taller": camera(fy=1 / 1.2),
    "Principal point 200 pixels off": camera(shift_px=200),
    "Children": child,
}


def face(kit: FaceKit, condition: str, fault: Fault, sitting: tuple[Person, int]) -> nasion.Face:
    return nasion.prepare(fault(capture(kit, sitting[0], take_of(*sitting, condition))))


def faces(kit: FaceKit, people: list[Person], condition: str, fault: Fault = lambda scan: scan.scan) -> list:
    """Two of each person, side by side."""
    return list(parallel.each(partial(face, kit, condition, fault), [(one, n) for one in people for n in (0, 1)]))


def main(face_model: str) -> None:
    kit, model = FaceKit.load(face_model), nasion.Model.shipped()
    people, subjects = population(N_WITH_A_FAULT, seed=SEED, group_size=N_WITH_A_FAULT), np.arange(2 * N_WITH_A_FAULT)
    rows = [fault_row(name, faces(kit, people, "neutral", fault), subjects // 2) for name, fault in FAULTS.items()]
    print_table(FAULT_HEADING, rows)

    rows, conditions, subjects = [], ["neutral", "expression", "camera"], np.arange(2 * N_GROUPS * GROUP_SIZE) // 2
    pairs = (subjects[:, None] // GROUP_SIZE == subjects // GROUP_SIZE) & np.tri(len(subjects), k=-1, dtype=bool)
    for likeness in (0.2, 0.4, 0.6):
        people = population(N_GROUPS * GROUP_SIZE, seed=SEED + 1, group_size=GROUP_SIZE, likeness=likeness)
        scores = (scores_of(model, faces(kit, people, condition)) for condition in conditions)
        rows.append([f"{likeness:.0%}", *(accepted(model, some, subjects, pairs) for some in scores)])
    print_table(["Shared variance", *conditions], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
