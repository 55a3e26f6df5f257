"""A small convolutional network on depth and normals, and the method that runs it in nasion.

`train.py` beside this file trains it. In any command it is then `--method network:Network`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import nn

import nasion

SIZE = 64
N_FEATURES = 128
# The rows and columns that a face can reach, less the hairline.
_WINDOW = np.s_[4:60, 8:56]

# nasion already runs a batch on each core.
torch.set_num_threads(1)


def as_input(depth: np.ndarray, normals: np.ndarray, measured: np.ndarray) -> torch.Tensor:
    """One face's images as (5, 56, 48) float16: depth, three normals and the mask."""
    return torch.from_numpy(np.dstack([depth, normals, measured])[_WINDOW].astype(np.float16)).permute(2, 0, 1)


class Embedder(nn.Module):
    """From a batch of inputs to unit vectors."""

    def __init__(self) -> None:
        super().__init__()
        # Faces are aligned, so each pixel is standardised on its own, and the last layer does not pool.
        self.register_buffer("mean", torch.zeros(4, 56, 48))
        self.register_buffer("deviation", torch.ones(4, 56, 48))
        self.layers = nn.Sequential(
            *_convolution(5, 16, stride=2),
            *_convolution(16, 32, stride=2),
            *_convolution(32, 32, stride=1),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(32 * 14 * 12, N_FEATURES, bias=False),
            nn.BatchNorm1d(N_FEATURES),
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        images, measured = inputs.float().split([4, 1], dim=1)
        # What was filled in must not pass for the person's shape.
        images = (images - self.mean) / self.deviation * measured
        return nn.functional.normalize(self.layers(torch.cat([images, measured], dim=1)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}


def _convolution(n_in: int, n_out: int, *, stride: int) -> list[nn.Module]:
    return [nn.Conv2d(n_in, n_out, 3, stride, padding=1, bias=False), nn.BatchNorm2d(n_out), nn.LeakyReLU(0.2)]


class Network(nasion.Method):
    """The cosine between two faces' embeddings. `weights` is the file that `train.py` wrote, or its arrays."""

    name = "network"
    batch_size = 32

    def __init__(self, weights: str | Mapping[str, np.ndarray]) -> None:
        arrays = np.load(weights) if isinstance(weights, str) else weights
        self.embedder = Embedder().eval()
        self.embedder.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})

    def encode(self, face: nasion.Face) -> np.ndarray:
        return self.encode_batch([face])[0]

    @torch.inference_mode()
    def encode_batch(self, faces: Sequence[nasion.Face]) -> np.ndarray:
        return self.embedder(torch.stack([as_input(*nasion.face_images(face, size=SIZE)) for face in faces])).numpy()

    def compare(self, references: np.ndarray, probes: np.ndarray) -> np.ndarray:
        return probes @ references.T

    def state(self) -> tuple[dict, dict[str, np.ndarray]]:
        return {}, self.embedder.arrays()

    @classmethod
    def from_state(cls, settings: Mapping, arrays: Mapping[str, np.ndarray]) -> "Network":
        return cls(arrays) if arrays else cls(**settings)
