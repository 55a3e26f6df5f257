"""The network of examples/pytorch beside `regions` and fused with it, camera by camera. Run it with PyTorch installed.

DATASET enrols one scan a person, and has a folder for each camera. The models are from docs/your-method.md.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import nasion
from nasion.datasets import open_dataset
from nasion.datasets.cache import cached_faces
from nasion.methods.batches import templates_of

sys.path.append(str(Path(__file__).parents[1] / "examples" / "pytorch"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("network_model")
    parser.add_argument("fused_model")
    parser.add_argument("--cache", required=True, help="a folder for the prepared faces")
    arguments = parser.parse_args()
    models = [
        nasion.Model.shipped(),
        nasion.Model.load(arguments.network_model, "network:Network"),
        nasion.Model.load(arguments.fused_model, "regions+network:Network"),
    ]
    entries = open_dataset(arguments.dataset).entries
    faces = cached_faces(entries, "default", arguments.cache)
    subjects, roles, cameras = np.array([(one.subject, one.role, Path(one.id).parts[0]) for one in faces.entries]).T
    enrolled = roles == "enrol"

    print("Per cent. A probe that failed counts against rank-1 and acceptance.")
    print(f"{'method':16}{'camera':8}  rank-1, accepted and false matches at the default threshold, accepted at 0.1%")
    for model in models:
        templates = templates_of(model.method, faces)
        for camera in dict.fromkeys(cameras):
            probes = ~enrolled & (cameras == camera)
            n_probes = sum(one.role != "enrol" and Path(one.id).parts[0] == camera for one in entries)
            scores = model.method.compare(templates[enrolled], templates[probes])
            same, matched = subjects[probes, None] == subjects[enrolled], scores >= model.calibration.threshold()
            rank_1 = same[np.arange(len(same)), scores.argmax(axis=1)].sum() / n_probes
            at_rate = (scores[same] > np.quantile(scores[~same], 0.999)).sum() / n_probes
            rates = rank_1, matched[same].sum() / n_probes, matched[~same].mean(), at_rate
            print(f"{model.method.name:16}{camera:8}", *(f"{100 * rate:7.2f}" for rate in rates), flush=True)


if __name__ == "__main__":
    main()
