"""Measure a method of your own on a dataset, with nasion's preparation, protocols and metrics."""

import numpy as np

import nasion
from nasion.demo import SAMPLES
from nasion.face import NOSE_COL, NOSE_ROW


class Profile(nasion.Method):
    """The line from the forehead down to the nose tip."""

    name = "profile"

    def encode(self, face: nasion.Face) -> np.ndarray:
        return face.depth[NOSE_ROW - 60 : NOSE_ROW, NOSE_COL]

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        return -(probes[:, None] - references).std(axis=2)


rank_1 = nasion.evaluate(SAMPLES / "manifest.csv", method=Profile()).metrics.identification.rank[1]
print(f"rank-1 on simulated faces: {rank_1.value:.0%}, likely between {rank_1.low:.0%} and {rank_1.high:.0%}")
