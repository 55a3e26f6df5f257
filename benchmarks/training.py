"""Train on a few of a dataset's people, and measure the default threshold's errors on the others."""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np

import nasion
from nasion.datasets import open_dataset
from nasion.datasets.cache import cached_faces


def errors(model, faces):
    """The false match and false non-match rates over all pairs, in per cent."""
    templates = np.stack([model.encode(face) for face in faces])
    matched = model.method.compare(templates, templates) >= model.calibration.threshold()
    subjects = np.array([entry.subject for entry in faces.entries])
    same = subjects[:, None] == subjects
    return 100 * matched[~same].mean(), 100 * (~matched[same & ~np.eye(len(same), dtype=bool)]).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--cache", required=True, help="a folder for the prepared faces")
    parser.add_argument("--methods", nargs="+", default=["regions", "lin", "lei"])
    parser.add_argument("--people", nargs="+", type=int, default=[12, 48], help="how many to train on")
    parser.add_argument("--tested", type=int, default=100, help="how many people to test on")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    dataset = open_dataset(arguments.dataset)
    tested, spare = dataset.subjects[: arguments.tested], dataset.subjects[arguments.tested :]
    faces = cached_faces([entry for entry in dataset.entries if entry.subject in tested], "default", arguments.cache)

    for method in arguments.methods:
        print("{}, shipped: FMR {:.3f}%, FNMR {:.1f}%".format(method, *errors(nasion.Model.shipped(method), faces)))
    for method, n_people in product(arguments.methods, arguments.people):
        rates = []
        for seed in range(arguments.repeats):
            chosen = set(np.random.default_rng(seed).choice(spare, n_people, replace=False))
            few = replace(dataset, entries=tuple(entry for entry in dataset.entries if entry.subject in chosen))
            rates.append(errors(nasion.train(few, method, seed=seed, cache=arguments.cache), faces))
        (_, fnmr), (worst_fmr, _) = np.mean(rates, axis=0), np.max(rates, axis=0)
        print(f"{method}, {n_people} people: worst FMR {worst_fmr:.3f}%, mean FNMR {fnmr:.1f}%", flush=True)


if __name__ == "__main__":
    main()
