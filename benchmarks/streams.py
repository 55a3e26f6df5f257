"""Whole frames of a furnished room, beside Open3D: `python benchmarks/streams.py FACE_MODEL`.

Open3D only finds the face, and is spared everything beyond 1.2 m. Times are the processor's, on one core.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
import open3d_peer
from timing import Row, cores, print_rows, seconds

import nasion
from nasion.simulation import FaceKit, Person, capture, population
from nasion.simulation.rooms import bust, furnished_room, photograph, placed
from nasion.simulation.takes import take_of

SEED = 7014
N_ENROLLED, N_VISITS, N_FRAMES = 100, 4, 60
# The frames of each visit that are also taken as first sights, and given to Open3D.
SAMPLED = (5, 25, 50)
CUT_MM = 1200

cpu_seconds: Callable[..., float] = partial(seconds, clock=time.process_time)


def rows(face_model: str) -> Iterator[Row]:
    kit, people = FaceKit.load(face_model), population(N_ENROLLED + N_VISITS // 2, seed=SEED)
    with tempfile.TemporaryDirectory() as folder:
        gallery = nasion.Gallery(Path(folder) / "people.db")
        scans = (capture(kit, person, take_of(person, 0, "neutral")).scan for person in people[:N_ENROLLED])
        gallery.enrol_all((str(number), scan) for number, scan in enumerate(scans))
        with cores(1):
            # Half of the visitors are strangers, whose evidence is looked at for longer.
            visits = [_timed(gallery, *_visit(kit, person)) for person in people[-N_VISITS:]]
    figures = {name: mean(visit[name] for visit in visits) for name in visits[0]}
    size, peer = "848 x 480 pixels", ("Open3D", figures["peer"])
    found = f"nose within 20 mm: {figures['we find']:.0%} and {figures['it finds']:.0%}"
    yield Row("Find and prepare a face in a room", size, figures["prepare"], *peer, note=found)
    yield Row("First sight, and a first decision", size, figures["first"], *peer)
    note = f"mean of {N_FRAMES}-frame visits, {N_ENROLLED} enrolled"
    yield Row("A tracked frame and its share of the decision", size, figures["tracked"], *peer, note=note)
    yield Row("An empty room", size, figures["empty"], *peer, note="Open3D's time is for the frames with a face")


def _visit(kit: FaceKit, person: Person) -> tuple[list[nasion.Scan], list[nasion.Scan], np.ndarray]:
    """Frames of an empty room, frames in which someone walks up and stands, and where their nose is in those."""
    rng = np.random.default_rng(person.seed)
    room, take = furnished_room(rng), replace(take_of(person, 1, "neutral"), yaw_deg=0, pitch_deg=0, roll_deg=0)
    mesh, numbers = bust(kit, person, take), np.arange(N_FRAMES)
    noses = np.column_stack([30 * np.sin(numbers / 9), -40 + 0 * numbers, np.maximum(850 - 12 * numbers, 500)])
    empty = [photograph([room], rng) for _ in range(N_FRAMES // 2)]
    return empty, [photograph([room, placed(mesh, nose)], rng) for nose in noses], noses


def _timed(
    gallery: nasion.Gallery, empty: list[nasion.Scan], frames: list[nasion.Scan], noses: np.ndarray
) -> dict[str, float]:
    gallery.watch().update(frames[-1])
    watch, finder, samples = gallery.watch(), open3d_peer.Finder(), [frames[number] for number in SAMPLED]
    figures = {
        "empty": mean(cpu_seconds(watch.update, frame) for frame in empty),
        "tracked": mean([cpu_seconds(watch.update, frame) for frame in frames][1:]),
        "first": mean(cpu_seconds(gallery.watch().update, frame) for frame in samples),
    }
    ours, theirs = [], []
    clouds = [frame.points[frame.points[:, 2] < CUT_MM] for frame in samples]
    figures["prepare"] = mean(cpu_seconds(lambda one: ours.append(nasion.prepare(one).nose_tip_mm), f) for f in samples)
    figures["peer"] = mean(cpu_seconds(lambda one: theirs.append(finder.nose_tip(one)), cloud) for cloud in clouds)
    for name, found in ("we find", ours), ("it finds", theirs):
        figures[name] = float(np.mean(np.linalg.norm(found - noses[list(SAMPLED)], axis=1) < 20))
    return figures


if __name__ == "__main__":
    print_rows(rows(sys.argv[1]))
