"""Simulated recordings, in memory and on disk."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import nasion
from nasion.demo import DOOR
from nasion.simulation import SENSORS, FaceKit, Take, population
from nasion.simulation.layouts import recordings
from nasion.simulation.recordings import sense


@pytest.fixture
def loaded(facekit, monkeypatch):
    monkeypatch.setattr(FaceKit, "load", lambda path: facekit)
    return "loaded"


def test_a_part_of_the_ripple_is_the_same_in_every_frame_of_everyone():
    camera = replace(SENSORS["camera"], noise_mm=0, warp_mm=0, spikes=0, step_mm=0.01)
    wall = np.full(camera.shape, camera.distance_mm, np.float32)
    first, second = (sense(camera, Take(seed, sensor=camera), wall, seed)[5:-5, 5:-5].ravel() for seed in (1, 2))
    assert first.std() == pytest.approx(camera.ripple_mm, rel=0.1)
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(0.3, abs=0.08)


def test_a_visit_is_a_source_whose_person_walks_up_and_can_be_named(loaded, tmp_path):
    recordings.plan(population(1, seed=3), n_frames=4, sensor="phone").write(loaded, tmp_path)
    truth = list(csv.DictReader((tmp_path / "truth.csv").read_text().splitlines()))
    assert [row["path"] for row in truth] == [f"visits/s000/00{number}.png" for number in range(4)]
    assert float(truth[0]["nose_z"]) > 1.4 * float(truth[-1]["nose_z"])

    gallery = nasion.Gallery(tmp_path / "people.db")
    gallery.enrol("s000", tmp_path / "laser/s000/0.png")
    watch = gallery.watch()
    for frame, row in zip(nasion.frames(tmp_path / "visits/s000"), truth, strict=True):
        visits = [visit for visit in watch.update(frame) if not visit.ended]
        assert np.linalg.norm(visits[-1].nose_tip_mm - [float(row[f"nose_{axis}"]) for axis in "xyz"]) < 6
    assert watch.finish()[-1].subject == "s000"


def test_the_bundled_door_is_what_the_documented_command_makes(loaded, tmp_path):
    collection = recordings.plan_door(population(7, seed=4857))
    shots = collection.shots[::-20][::-1]
    replace(collection, shots=shots).write(loaded, tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == sorted(file.name for file in DOOR.iterdir())
    for shot in shots:
        made, bundled = (np.asarray(Image.open(folder / shot.path)) for folder in (tmp_path, DOOR))
        assert np.mean(made == bundled) > 0.99


def test_a_recording_needs_a_depth_sensor():
    with pytest.raises(nasion.NasionError, match="needs a depth sensor"):
        recordings.plan(population(1, seed=0), sensor="mesh")
