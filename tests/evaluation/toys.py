"""A dataset that needs no files, and methods simple enough to check by hand."""

from pathlib import Path

import numpy as np

import nasion
from nasion.datasets import Dataset, Entry
from nasion.readers import ScanFile

SAMPLES = Path(nasion.__file__).parent / "data" / "samples"


class Nearest(nasion.Method):
    """Minus the mean squared difference between the depths around the nose."""

    def __init__(self, step=4):
        self.step = step

    def encode(self, face):
        return face.depth[40 : 100 : self.step, 50 : 110 : self.step].ravel()

    def compare(self, references, probes):
        return -((probes[:, None] - references) ** 2).mean(axis=2)

    def state(self):
        return {"step": self.step}, {}


def dataset(subjects="abcdef", n_each=4, kind="manifest", root=Path("scans"), roles=None, **tags):
    """Scans named like `a/0.ply`. `roles` and each tag list a value for each of a subject's scans."""
    entries = tuple(
        Entry(
            f"{subject}/{take}.ply",
            ScanFile(f"{subject}/{take}.ply"),
            subject,
            roles[take] if roles else None,
            {name: values[take] for name, values in tags.items() if values[take]},
        )
        for subject in subjects
        for take in range(n_each)
    )
    return Dataset(kind, root, entries)


def templates(scans, failed=()):
    """A noisy copy of its subject's own vector for each scan."""
    rng = np.random.default_rng(0)
    people = {subject: rng.normal(size=8) for subject in scans.subjects}
    made = {e.id: (people[e.subject] + rng.normal(0, 0.5, 8)).astype(np.float32) for e in scans.entries}
    return {name: template for name, template in made.items() if name not in failed}
