"""A stand-in for preparation and for a method, so that tests can plant any score and run in milliseconds."""

import sqlite3
from contextlib import closing

import numpy as np

from nasion.errors import NoFaceError
from nasion.face import Face, Quality
from nasion.methods.base import Method
from nasion.model import Model
from nasion.model.calibration import Calibration
from nasion.readers import as_scan
from nasion.scan import Scan

N_FEATURES = 256
# Cosines of independent vectors have a standard deviation of 1/16, which makes these a little too strict.
CALIBRATION = Calibration((0.1, 0.01, 0.001, 0.0001), (0.12, 0.2, 0.27, 0.33))


class Toy(Method):
    """The cosine between two scans' heights."""

    name = "regions"
    block_size = 4

    def __init__(self, sign=1):
        self.sign = sign

    def encode(self, face):
        return self.sign * face.depth / np.linalg.norm(face.depth)

    def compare(self, references, probes):
        return probes @ references.T

    def state(self):
        return {"sign": self.sign}, {}


def model(sign=1):
    """Each sign gives templates that are useless to the other."""
    return Model(Toy(sign), CALIBRATION)


def scan(person, take=0, *, noise=0.3, shared=0.0, source=None):
    """A row of points whose heights are the person's own, but for noise and a `shared` part of their variance."""
    own, common = (np.random.default_rng(seed).normal(size=N_FEATURES) for seed in ([1, person], 2))
    heights = np.sqrt(1 - shared) * own + np.sqrt(shared) * common
    heights += noise * np.random.default_rng([3, person, take]).normal(size=N_FEATURES)
    points = np.column_stack([np.arange(N_FEATURES), np.zeros(N_FEATURES), 10 * heights])
    return Scan(points, units="mm", source=source or f"{person}-{take}.ply")


def prepare(scan, preparation):
    """The scan's name says what is wrong with it."""
    scan = as_scan(scan)
    if "wall" in scan.source:
        raise NoFaceError("no face found", "Scan a face.", scan.source)
    quality = Quality(1, 1, 0, 1, 0, advice=("too coarse",) if "coarse" in scan.source else ())
    n_faces = 2 if "crowd" in scan.source else 1
    return Face(scan.points[:, 2], None, {}, np.eye(4), quality, n_faces=n_faces, source=scan.source)


def make_read_only(patch):
    """Open every file as SQLite does when it may not be written. Permissions would not stop the superuser."""
    connect = sqlite3.connect
    patch.setattr(sqlite3, "connect", lambda name, **options: connect(name.replace("mode=rw", "mode=ro"), **options))


def rename(path, names):
    """Store names as release 0.1.0 allowed them, in a file as it laid them out."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executemany("UPDATE subjects SET name = ?2 WHERE name = ?1", names.items())
        db.executescript("DROP INDEX names_with_invisibles; UPDATE blocks SET data = NULL, version = version + 1")


def install(patch):
    """Put the toy in the place of the default method and its preparation."""
    shipped = model()
    patch.setattr("nasion.model.prepare", prepare)
    patch.setattr("nasion.gallery.enrolment.measured_surface", lambda scan, face: scan)
    patch.setattr("nasion.methods.method_class", lambda name: Toy)
    patch.setattr(Model, "shipped", lambda *names: shipped)
