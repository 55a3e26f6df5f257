"""Stand-ins for scans, preparation and a method, so that tests can plant an answer among thousands of faces."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import norm

from nasion.errors import NoFaceError, ScanError
from nasion.face import LANDMARKS, SHAPE, Face, Quality
from nasion.methods.base import Method
from nasion.model import Model
from nasion.model.calibration import Calibration

N_FEATURES = 128


class Cosine(Method):
    """Strangers' scores are close to standard normal, and one person's are about 9."""

    def __init__(self, gain=1.0):
        self.gain = gain

    def encode(self, face):
        return face.depth[0, :N_FEATURES] / np.linalg.norm(face.depth[0, :N_FEATURES])

    def compare(self, references, probes):
        return (self.gain * np.sqrt(N_FEATURES) * probes @ references.T).astype(np.float32)

    def state(self):
        return {"gain": self.gain}, {}


_RATES = 10.0 ** -np.arange(1, 9)
MODEL = Model(Cosine(), Calibration(tuple(_RATES), tuple(norm.isf(_RATES))))


def write_scan(path, person, take, *, motion_mm=0.0):
    """A file for `prepare`. A `person` of None shows no face."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([person, take, motion_mm]))


def write_people(folder, n_people, n_takes):
    for person in range(n_people):
        for take in range(n_takes):
            write_scan(folder / f"p{person}" / f"{take}.ply", person, take)
    return folder


def prepare(scan, *, preparation, cropped):
    try:
        person, take, motion_mm = json.loads(Path(scan.path).read_text())
    except (OSError, ValueError):
        raise ScanError("the file is damaged", "Export it again.", scan.path) from None
    if person is None:
        raise NoFaceError("no face found", "Scan a face.", scan.path)
    own, noise = (np.random.default_rng(seed).normal(size=N_FEATURES) for seed in ([1, person], [2, person, take]))
    depth = np.zeros(SHAPE, np.float32)
    depth[0, :N_FEATURES] = own + 0.5 * noise
    landmarks, quality = dict.fromkeys(LANDMARKS, np.zeros(3)), Quality(1, 1, 0, 1, motion_mm)
    return Face(
        depth, np.ones(SHAPE, bool), landmarks, np.eye(4), quality, preparation=preparation, source=str(scan.path)
    )
