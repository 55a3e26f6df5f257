"""Train the network with the CosFace loss, on the output of `nasion export --as images --size 64`."""

import argparse
import csv
from pathlib import Path

import numpy as np
import torch
from network import N_FEATURES, Embedder, as_input
from torch import nn

BATCH_SIZE = 128
SCALE, MARGIN = 16.0, 0.2


def load(folder: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """Every exported face as the network's input, and its subject's number."""
    with (folder / "manifest.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    inputs = torch.stack([as_input(**np.load(folder / row["path"])) for row in rows])
    return inputs, torch.from_numpy(np.unique([row["subject"] for row in rows], return_inverse=True)[1])


def standardised_for(inputs: torch.Tensor) -> Embedder:
    """An untrained network that knows the mean and the spread of each pixel."""
    embedder, sample = Embedder(), inputs[:: len(inputs) // 2000 + 1, :4].float()
    embedder.mean, embedder.deviation = sample.mean(dim=0), sample.std(dim=0) + 0.05
    return embedder


def train(inputs: torch.Tensor, labels: torch.Tensor, n_epochs: int) -> Embedder:
    embedder = standardised_for(inputs)
    centres = nn.Parameter(0.01 * torch.randn(int(labels.max()) + 1, N_FEATURES))
    optimiser = torch.optim.AdamW([*embedder.parameters(), centres], weight_decay=0.1)
    n_batches = max(1, len(inputs) // BATCH_SIZE)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=n_epochs * n_batches)
    for epoch in range(n_epochs):
        total = 0.0
        for batch in torch.randperm(len(inputs)).tensor_split(n_batches):
            cosines = embedder(inputs[batch]) @ nn.functional.normalize(centres).T
            margins = MARGIN * nn.functional.one_hot(labels[batch], len(centres))
            loss = nn.functional.cross_entropy(SCALE * (cosines - margins), labels[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch + 1}: loss {total / n_batches:.2f}", flush=True)
    return embedder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path, help="the export's folder")
    parser.add_argument("weights", type=Path, help="the .npz file to write")
    parser.add_argument("--epochs", type=int, default=15)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    np.savez(arguments.weights, **train(*load(arguments.faces), arguments.epochs).arrays())
