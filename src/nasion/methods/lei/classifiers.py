"""One classifier for each enrolled subject (Lei et al., section 3.4), and the LDA that Table 2 sets beside them."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from nasion.learning.svm import Machines, class_means, kernel_matrix, one_against_all
from nasion.runtime.archive import Arrays


@dataclass(frozen=True, eq=False)
class Classifiers:
    """The `machines` of one `kind` over the (n, d) `vectors` that they were trained on."""

    kind: str
    gamma: float
    vectors: np.ndarray
    machines: Machines

    @classmethod
    def train(cls, vectors: np.ndarray, labels: np.ndarray, kind: str, c: float, gamma: float) -> Self:
        """Set each subject against all other vectors (section 3.4.2). A label of -1 is nobody's."""
        gram = similarities(vectors, vectors, kind, gamma)
        machines = class_means(gram, labels) if kind == "lda" else one_against_all(gram, labels, c)
        return cls(kind, gamma, vectors, machines)

    def outputs(self, probes: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
        """The decision value f(x) of Eq. 3 for the `chosen` subjects, or all: (n_probes, n_subjects) float32."""
        return self.machines.decide(similarities(self.vectors, probes, self.kind, self.gamma), chosen)

    def distances(self, probes: np.ndarray) -> np.ndarray:
        """The signed distance from each subject's hyperplane (Eq. 6)."""
        return self.outputs(probes) / self.machines.norms

    def to_arrays(self) -> Arrays:
        """What `from_arrays` needs."""
        return {"gamma": np.array(self.gamma), "vectors": self.vectors, **vars(self.machines)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, kind: str) -> Self:
        """Read what `to_arrays` gave."""
        machines = Machines(*(arrays[field.name] for field in fields(Machines)))
        return cls(kind, arrays["gamma"].item(), arrays["vectors"], machines)


def similarities(a: np.ndarray, b: np.ndarray, kind: str, gamma: float) -> np.ndarray:
    """The kernel of Eq. 2, whose print lacks the minus sign and the square, or another. LDA compares by cosine."""
    if kind == "lda":
        return _directions(a) @ _directions(b).T
    return kernel_matrix(a, b, kind, gamma)


def _directions(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
