"""`python -m nasion.shipping --face-model PATH` makes everything in `nasion/data` again, in place."""

import argparse
import logging
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

import nasion
from nasion.exporting import landmarks
from nasion.preparation import REVISIONS, cascade, morphable_model, smoothing, voting
from nasion.runtime import archive
from nasion.shipping.cascade import learn_cascade
from nasion.shipping.landmarks import learn_anchors
from nasion.shipping.models import make_models
from nasion.shipping.morphable_model import distil
from nasion.shipping.smoothing import learn_blur
from nasion.shipping.votes import learn_votes, posed_clouds
from nasion.simulation.facekit import FaceKit


def files(kit: FaceKit, seed: int) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content. The later ones are made with the earlier, so write each before going on."""
    yield morphable_model.FILE_NAME, distil(kit, np.random.default_rng(seed)).to_bytes()
    yield landmarks.FILE_NAME, archive.pack({}, learn_anchors(kit)._asdict())
    yield voting.FILE_NAME, archive.pack({}, asdict(learn_votes(posed_clouds(kit, seed), seed)))
    yield cascade.FILE_NAME, archive.pack({}, {"regressions": learn_cascade(kit, seed + 1)})
    yield smoothing.FILE_NAME, archive.pack({}, {"weights": learn_blur(kit, seed + 5)})
    for preparation in REVISIONS:
        yield from make_models(kit, preparation, seed + 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--face-model", required=True, help="a clone of ICT-FaceKit")
    # Far from the seeds that people type into `nasion simulate`, so that their test subjects are new to the models.
    parser.add_argument("--seed", type=int, default=900_000_000)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for name, content in files(FaceKit.load(options.face_model), options.seed):
        (Path(nasion.__file__).parent / "data" / name).write_bytes(content)


if __name__ == "__main__":
    main()
