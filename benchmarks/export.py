"""What exporting costs beside preparing alone, and how near the truth the mesh and its landmarks lie."""

import argparse
import resource
import tempfile
import time
from collections import deque
from dataclasses import replace
from itertools import cycle

import numpy as np
from scipy.spatial import KDTree

import nasion
from nasion.datasets import open_dataset
from nasion.datasets.cache import prepared_faces
from nasion.demo import SAMPLES
from nasion.geometry.rigid import move
from nasion.simulation import FaceKit, capture, population
from nasion.simulation.takes import take_of


def timed(function, *arguments):
    """CPU seconds and wall seconds."""
    start = np.array([time.process_time(), time.perf_counter()])
    function(*arguments)
    return np.array([time.process_time(), time.perf_counter()]) - start


def speed(dataset, n_scans, kinds):
    entries = [replace(entry, id=f"{entry.subject}/{n}") for n, entry in zip(range(n_scans), cycle(dataset.entries))]

    def prepare(some):
        deque(prepared_faces(some), maxlen=0)

    def export(some, kind):
        nasion.export(replace(dataset, entries=tuple(some)), f"{out}/{kind}-{len(some)}", kind)

    for kind in kinds:
        with tempfile.TemporaryDirectory() as out:
            export(entries[:4], kind)
            # Half before and half after, in case the machine's load drifts.
            preparing = timed(prepare, entries[: n_scans // 2])
            exporting = timed(export, entries, kind)
            preparing += timed(prepare, entries[n_scans // 2 :])
        cpu, wall = exporting / preparing
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(
            f"{kind}, {n_scans:,} scans: {exporting[0]:.1f} CPU seconds against {preparing[0]:.1f} to prepare them, "
            f"{cpu:.2f} times as long ({wall:.2f} by the clock); the process has peaked at {peak_mb:.0f} MB",
            flush=True,
        )


def distances_to_surface(points, surface):
    """From each point to the plane through its six nearest in a cloud."""
    near = surface[KDTree(surface).query(points, 6)[1]]
    centres = near.mean(axis=1)
    return np.abs(np.sum((points - centres) * np.linalg.svd(near - centres[:, None])[2][:, 2], axis=1))


def accuracy(kit, n_people):
    print("condition   landmarks: median, 90%, median without the jaw line   mesh: median, 90%, share measured")
    for index, condition in enumerate(["neutral", "expression", "turned", "camera", "occluded"]):
        misses, gaps, shares = [], [], []
        for person in population(n_people, seed=1719):
            truth = capture(kit, person, take_of(person, index, condition))
            try:
                mesh = nasion.face_mesh(truth.scan)
            except nasion.ScanError:
                continue
            misses.append(np.linalg.norm(mesh.landmarks - move(truth.landmarks, mesh.scan_to_face), axis=1))
            surface = move(truth.points[truth.on_face], mesh.scan_to_face)
            gaps.extend(distances_to_surface(mesh.vertices[mesh.measured][::7], surface))
            shares.append(mesh.measured.mean())
        marks = *np.quantile(misses, [0.5, 0.9]), np.median(np.array(misses)[:, 17:])
        figures = " ".join(f"{value:6.2f}" for value in (*marks, *np.quantile(gaps, [0.5, 0.9]), np.mean(shares)))
        print(f"{condition:11}{figures}   ({len(misses)} of {n_people} scans prepared)", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default=SAMPLES, help="its scans are repeated as often as it takes")
    parser.add_argument("--scans", type=int, default=4007)
    parser.add_argument("--kinds", nargs="*", default=["images"])
    parser.add_argument("--face-model", help="a clone of ICT-FaceKit, to measure accuracy too")
    parser.add_argument("--people", type=int, default=30)
    arguments = parser.parse_args()
    speed(open_dataset(arguments.dataset), arguments.scans, arguments.kinds)
    if arguments.face_model:
        accuracy(FaceKit.load(arguments.face_model), arguments.people)
