"""How well visits are decided: `python benchmarks/visits.py CHECK FOLDER...`, with these checks and folders.

named SETS            the test sets' `visits`, with the `expressive` laser scans enrolled
door SETS             their `door`, with two of its six people not enrolled
streams TESTSETS      enrolled from one stereo stream and probed by another, made by the test sets' own modules
strangers FACE_MODEL  simulated strangers among 100 enrolled lookalikes
memory                10,000 frames of the demo's recording
"""

import resource
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import nasion
from nasion.demo import SAMPLES
from nasion.simulation import FaceKit, capture, population
from nasion.simulation.recordings import Walk, record
from nasion.simulation.sensors import random_camera
from nasion.simulation.takes import take_of

N_STRANGERS, LONG_EVERY, SHORT, LONG = 1000, 80, 8, 300


def decided(gallery, frames):
    """Each visit as it was when it was decided, or when it ended undecided."""
    watch, visits = gallery.watch(), {}

    def note(reported):
        for visit in reported:
            if visit.id not in visits or visits[visit.id].verdict == "undecided":
                visits[visit.id] = visit

    for frame in frames:
        note(watch.update(frame))
    note(watch.finish())
    return list(visits.values())


def summarise(label, visits_by_subject):
    tally, frames = Counter(), []
    for subject, visits in visits_by_subject:
        names = {visit.subject for visit in visits} - {None}
        tally[
            "wrong name" if names - {subject} else "named" if names else visits[-1].verdict if visits else "unseen"
        ] += 1
        tally["split"] += len(visits) > 1
        frames += [visit.frame + 1 for visit in visits if visit.subject]
    print(f"{label}: {dict(tally)}; frames to a name: median {np.median(frames):.0f}, at most {max(frames)}")


def enrol_lasers(gallery, sets, without=()):
    scans = sorted(Path(sets).glob("expressive/laser/*/0.png"))
    gallery.enrol_all((scan.parent.name, scan) for scan in scans if scan.parent.name not in without)
    print(f"{len(gallery.subjects())} enrolled")


def named(gallery, sets):
    enrol_lasers(gallery, sets)
    for camera in sorted(Path(sets, "visits").iterdir()):
        summarise(camera.name, ((one.name, decided(gallery, nasion.frames(one))) for one in sorted(camera.iterdir())))


def door(gallery, sets):
    enrol_lasers(gallery, sets, without=("s003", "s005"))
    for visit in decided(gallery, nasion.frames(Path(sets, "door"))):
        print(f"frames {visit.first_frame} to {visit.frame}: {visit.subject or visit.verdict} ({visit.score:.1f})")


def streams(gallery, testsets):
    sys.path.insert(0, testsets)
    import cameras
    import make

    rng = np.random.default_rng(1)
    people = make.lookalikes(60, rng)

    def stream(first, last):
        images = cameras.visit(first, last, make.TRIANGLES, cameras.CAMERAS["stereo"], rng)
        return (nasion.Scan.from_depth(*image, depth_unit=1.0) for image in images)

    for subject, shape in people.items():
        guide = nasion.Guide(subject)
        try:
            for frame in stream(make.neutral(shape, rng), make.neutral(shape, rng)):
                guide.update(frame)
            gallery.enrol(subject, guide.scan())
        except nasion.NasionError as error:
            print(error)

    def visit(shape):
        rest, peak = make.neutral(shape, rng), make.expressive(shape, rng)
        return decided(gallery, stream(0.7 * rest + 0.3 * peak, peak))

    summarise("stereo against stereo", ((subject, visit(shape)) for subject, shape in people.items()))


def strangers(gallery, face_model):
    kit, rng = FaceKit.load(face_model), np.random.default_rng(2)
    people = population(100 + N_STRANGERS, seed=4114, group_size=100 + N_STRANGERS)
    scans = (capture(kit, person, take_of(person, 0, "neutral")).scan for person in people[:100])
    gallery.enrol_all(((f"s{number:03d}", scan) for number, scan in enumerate(scans)), force=True)
    tally = Counter()
    for number, person in enumerate(people[100:]):
        camera = replace(random_camera(rng), view_mm=(230.0, 280.0))
        take = replace(take_of(person, 1, ("neutral", "expression")[number % 2]), sensor=camera)
        n_frames = SHORT if number % LONG_EVERY else LONG
        images = record(kit, person, take, Walk(n_frames, start=rng.uniform(1, 1.3), turn_deg=rng.uniform(0, 15)))
        verdicts = [visit.verdict for visit in decided(gallery, (as_frame(image, camera) for image in images))]
        tally[n_frames, "named" if "named" in verdicts else verdicts[-1] if verdicts else "unseen"] += 1
        tally[n_frames, "split"] += len(verdicts) > 1
        if number % 100 == 99:
            print(f"{number + 1} visits, by frames and verdict: {sorted(tally.items())}", flush=True)


def memory(gallery):
    gallery.enrol("ada", SAMPLES / "ada" / "neutral.png")
    watch, frames = gallery.watch(), list(nasion.frames(SAMPLES.parent / "door"))
    # The stranger's long stay fills the first half, and visits that come and go the second.
    stay = islice(cycle(frames[-5:-1]), 5000)
    for number, frame in enumerate([*stay, *islice(cycle(frames), 5000)], start=1):
        watch.update(frame)
        if number % 1000 == 0:
            print(
                f"{number} frames: peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.1f} MB", flush=True
            )


if __name__ == "__main__":
    checks = {check.__name__: check for check in (named, door, streams, strangers, memory)}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        checks[sys.argv[1]](nasion.Gallery(Path(folder, "people.db")), *sys.argv[2:])
