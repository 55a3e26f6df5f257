"""A method of your own, measured with nasion's preparation, protocols and metrics.

From this folder it also works in every command, as `--method evaluate_your_method:Relief`.
"""

import numpy as np

import nasion
from nasion.demo import SAMPLES
from nasion.face import NOSE_COL, NOSE_ROW


class Relief(nasion.Method):
    """The depths of the nose, eyes and forehead, compared wherever both faces were measured."""

    name = "relief"

    def __init__(self, step: int = 4, weights: np.ndarray | None = None) -> None:
        self.step, self.weights = step, weights

    def encode(self, face: nasion.Face) -> np.ndarray:
        # `face.depth` is filled in at holes and hair. Two people with the same hole would look alike there.
        depth = face.measured_depth[NOSE_ROW - 64 : NOSE_ROW + 8, NOSE_COL - 44 : NOSE_COL + 45]
        return depth[:: self.step, :: self.step].ravel()

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        gaps = np.abs(probes[:, None] - references) * (1 if self.weights is None else self.weights)
        # What one of the two lacks counts as a gap of 2 mm, which is usual between strangers.
        return -np.log(np.nan_to_num(gaps, nan=2.0).mean(axis=2) + 0.1)

    def train(self, faces: list[nasion.Face], labels: np.ndarray) -> "Relief":
        """Trust a pixel less the more it differs between two scans of one person."""
        order = np.argsort(labels)
        gaps = np.abs(np.diff([self.encode(faces[place]) for place in order], axis=0))[np.diff(labels[order]) == 0]
        weights = 1 / (0.5 + np.nan_to_num(gaps, nan=2.0).mean(axis=0))
        return Relief(self.step, weights / weights.mean())

    def state(self) -> tuple[dict, dict]:
        return {"step": self.step}, {} if self.weights is None else {"weights": self.weights}

    @classmethod
    def from_state(cls, settings: dict, arrays: dict) -> "Relief":
        return cls(**settings, **arrays)


if __name__ == "__main__":
    rank_1 = nasion.evaluate(SAMPLES / "manifest.csv", method=Relief()).metrics.identification.rank[1]
    print(f"rank-1 on simulated faces: {rank_1.value:.0%}, likely between {rank_1.low:.0%} and {rank_1.high:.0%}")
