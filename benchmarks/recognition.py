"""Preparing and identifying simulated scans, beside Open3D: `python benchmarks/recognition.py FACE_MODEL`."""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import open3d_peer
from timing import Row, cores, peak_mb, print_rows, seconds

import nasion
from nasion.runtime import parallel
from nasion.simulation import SENSORS, Capture, FaceKit, capture, population
from nasion.simulation.takes import take_of

SEED = 7001
# Points in a scan, and how many scans to time.
SIZES = ((10_000, 20), (100_000, 20), (1_000_000, 5), (5_000_000, 2))
N_ENROLLED = 466


def rows(face_model: str) -> Iterator[Row]:
    kit = FaceKit.load(face_model)
    with cores(1):
        for n_points, n_scans in SIZES:
            yield _preparing(_scans(kit, n_scans, n_points))
    yield from _identifying(kit)
    yield _batch(kit)


def _scans(kit: FaceKit, n_scans: int, n_points: int, index: int = 0) -> list[Capture]:
    """Neutral laser scans of about `n_points`."""
    scans = []
    for person in population(n_scans, seed=SEED):
        take = take_of(person, index, "neutral")
        pixel_mm = (len(capture(kit, person, take).scan.points) / n_points) ** 0.5
        scans.append(capture(kit, person, replace(take, sensor=replace(SENSORS["laser"], pixel_mm=pixel_mm))))
    return scans


def _preparing(scans: list[Capture]) -> Row:
    clouds = [scan.scan.points for scan in scans]
    times, peaks, found = [], [], []
    for nose_tip in (lambda points: nasion.prepare(points).nose_tip_mm, open3d_peer.Finder().nose_tip):
        errors = [np.linalg.norm(nose_tip(points) - scan.nose_tip) for points, scan in zip(clouds, scans, strict=True)]
        found.append(sum(error < 10 for error in errors))
        times.append(median(seconds(nose_tip, points) for points in clouds))
        peaks.append(peak_mb(nose_tip, clouds[0]))
    size = f"{round(median(map(len, clouds)), -3):,.0f} points"
    note = f"nose within 10 mm: {found[0]} and {found[1]} of {len(scans)}"
    return Row("Find and prepare a face", size, times[0], "Open3D", times[1], *peaks, note)


def _identifying(kit: FaceKit) -> Iterator[Row]:
    """Each peer finds the face itself. Then one is handed our registration, and the other our template."""
    people = population(N_ENROLLED, seed=SEED)
    enrolled = [capture(kit, person, take_of(person, 0, "neutral")).scan for person in people]
    references = [open3d_peer.rigid_part(face) for face in parallel.each(nasion.prepare, enrolled)]
    probes = [scan.scan.points for scan in _scans(kit, 5, 100_000, index=1)]
    parts = {id(points): open3d_peer.rigid_part(nasion.prepare(points)) for points in probes}
    finder, describe = open3d_peer.Finder(), nasion.FaceDescriptor().transform
    vectors, queries = describe(enrolled), dict(zip(parts, describe(probes), strict=True))

    def by_icp(points: np.ndarray) -> int:
        finder.nose_tip(points)
        return open3d_peer.nearest(parts[id(points)], references)

    def by_vectors(points: np.ndarray) -> int:
        finder.nose_tip(points)
        return int(np.argmax(vectors @ queries[id(points)]))

    peers = {"Open3D, then a vector search": by_vectors, "Open3D, then ICP with everyone": by_icp}

    with tempfile.TemporaryDirectory() as folder:
        gallery = nasion.Gallery(Path(folder) / "people.db")
        gallery.enrol_all((str(number), scan) for number, scan in enumerate(enrolled))
        with cores(1):
            named = sum(gallery.identify(points).subject == str(number) for number, points in enumerate(probes))
            size, note = f"100,000 points, {N_ENROLLED} enrolled", f"nasion named {named} of {len(probes)}"
            for name, peer in peers.items():
                times = [median(seconds(side, points) for points in probes) for side in (gallery.identify, peer)]
                peaks = [peak_mb(side, probes[0]) for side in (gallery.identify, peer)]
                yield Row("Scan in memory to identity", size, times[0], name, times[1], *peaks, note)


def _batch(kit: FaceKit) -> Row:
    clouds = [scan.scan.points for scan in _scans(kit, 20, 100_000)] * 8
    encode = nasion.Model.shipped().encode

    def timed(n_cores: int) -> float:
        with cores(n_cores):
            return seconds(lambda: list(parallel.each(encode, clouds)))

    two, one = np.min([(timed(2), timed(1)) for _ in range(8)], axis=0)
    return Row("A batch on two cores", f"{len(clouds)} scans of 100,000 points", two, "nasion on one", one)


if __name__ == "__main__":
    print_rows(rows(sys.argv[1]))
