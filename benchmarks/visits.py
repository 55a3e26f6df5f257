"""How well visits are decided: `python benchmarks/visits.py CHECK [FOLDER]`, with these checks and folders.

named SETS            the test sets' `visits`, with the `expressive` laser scans enrolled
door SETS             their `door`, with two of its six people not enrolled
streams TESTSETS      enrolled from one stereo stream and probed by another, made by the test sets' own modules
strangers FACE_MODEL  1,000 simulated strangers among 100 enrolled lookalikes. It takes about seven minutes.
ripple FACE_MODEL     lookalikes who keep still before one camera, so that its fixed ripple stays in their bursts
memory                10,000 frames of the demo's recording
"""

import resource
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np

import nasion
from nasion.demo import DOOR, SAMPLES
from nasion.simulation import SENSORS, FaceKit, capture, population
from nasion.simulation.recordings import Walk, record
from nasion.simulation.sensors import random_camera
from nasion.simulation.takes import take_of

N_STRANGERS, LONG_EVERY, SHORT, LONG = 1000, 100, 8, 300
HEAD_VIEW_MM = (230.0, 280.0)


def decided(gallery, frames):
    """Each visit as it was when it was decided, or when it ended undecided."""
    watch, visits = gallery.watch(), {}
    for visit in [*(visit for frame in frames for visit in watch.update(frame)), *watch.finish()]:
        if visit.id not in visits or visits[visit.id].verdict == "undecided":
            visits[visit.id] = visit
    return list(visits.values())


def summarise(label, visits_by_subject):
    """Count the verdicts on recordings of one person each. The subject of a stranger is None."""
    tally, frames_to_name, margins = Counter(), [], []
    for subject, visits in visits_by_subject:
        names = {visit.subject for visit in visits} - {None}
        verdict = "named" if names else visits[-1].verdict if visits else "unseen"
        tally["wrong name" if names - {subject} else verdict] += 1
        tally["split in several visits"] += len(visits) > 1
        frames_to_name += [visit.frame + 1 for visit in visits if visit.subject]
        margins += [visit.threshold - visit.score for visit in visits if subject is None and visit.score is not None]
    print(f"{label}: {dict(tally)}", flush=True)
    if frames_to_name:
        print(f"  frames to a name: median {np.median(frames_to_name):.0f}, at most {max(frames_to_name)}")
    if margins:
        print(f"  the closest stranger ended {min(margins):.1f} below the threshold")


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
    people = list(make.lookalikes(120, rng).items())

    def stream(first, last):
        images = cameras.visit(first, last, make.TRIANGLES, cameras.CAMERAS["stereo"], rng)
        return (nasion.Scan.from_depth(*image, depth_unit=1.0) for image in images)

    def visit(shape):
        rest, peak = make.neutral(shape, rng), make.expressive(shape, rng)
        return decided(gallery, stream(0.7 * rest + 0.3 * peak, peak))

    for subject, shape in people[:60]:
        guide = nasion.Guide(subject)
        try:
            for frame in stream(make.neutral(shape, rng), make.neutral(shape, rng)):
                guide.update(frame)
            gallery.enrol(subject, guide.scan())
        except nasion.NasionError as error:
            print(error)
    summarise("enrolled", ((subject, visit(shape)) for subject, shape in people[:60]))
    summarise("strangers", ((None, visit(shape)) for _, shape in people[60:]))


def strangers(gallery, face_model):
    kit, rng = FaceKit.load(face_model), np.random.default_rng(2)
    people = population(100 + N_STRANGERS, seed=4114, group_size=100 + N_STRANGERS)
    scans = (capture(kit, person, take_of(person, 0, "neutral")).scan for person in people[:100])
    gallery.enrol_all(((f"s{number:03d}", scan) for number, scan in enumerate(scans)), force=True)
    results = {SHORT: [], LONG: []}
    for number, person in enumerate(people[100:]):
        camera = replace(random_camera(rng), view_mm=HEAD_VIEW_MM)
        take = replace(take_of(person, 1, ("neutral", "expression")[number % 2]), sensor=camera)
        walk = Walk(SHORT if number % LONG_EVERY else LONG, start=rng.uniform(1, 1.3), turn_deg=rng.uniform(0, 15))
        results[walk.n_frames].append((None, decided(gallery, record(kit, person, take, walk))))
        if (number + 1) % 250 == 0:
            for n_frames, visits in results.items():
                summarise(f"{len(visits)} visits of {n_frames} frames", visits)


def ripple(gallery, face_model):
    kit, model = FaceKit.load(face_model), gallery.model
    camera = replace(SENSORS["camera"], view_mm=HEAD_VIEW_MM, noise_mm=0.3, ripple_mm=1.6, ripple_width_mm=8)

    def burst(person, index):
        take = replace(take_of(person, index, "neutral"), sensor=camera, yaw_deg=0, pitch_deg=0, roll_deg=0)
        return model.encode(nasion.fuse(*record(kit, person, take, Walk(6, turn_deg=0))))

    people = population(50, seed=4115, group_size=50)
    scores = model.method.compare(*(np.stack([burst(person, index) for person in people]) for index in (0, 1)))
    is_own = np.eye(len(people), dtype=bool)
    for fmr in 0.01, 0.001:
        matches = scores >= model.calibration.threshold(fmr)
        print(
            f"at {fmr:.1%}: {matches[~is_own].mean():.2%} of lookalikes match, {matches[is_own].mean():.0%} of owners"
        )


def memory(gallery):
    gallery.enrol("ada", SAMPLES / "ada" / "neutral.png")
    watch, frames = gallery.watch(), list(nasion.frames(DOOR))
    # The stranger's long stay fills the first half, and visits that come and go the second.
    stay = islice(cycle([*frames[50:60], *frames[58:50:-1]]), 5000)
    for number, frame in enumerate(chain(stay, islice(cycle(frames), 5000)), start=1):
        watch.update(frame)
        if number % 1000 == 0:
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            print(f"{number} frames: peak {peak_mb:.1f} MB", flush=True)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (named, door, streams, strangers, ripple, memory)}
    if len(sys.argv) < 2 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        checks[sys.argv[1]](nasion.Gallery(Path(folder, "people.db")), *sys.argv[2:])
