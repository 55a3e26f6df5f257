"""Plant duplicates and swapped labels in a correctly labelled dataset, and count what `audit` finds."""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np

from nasion.audit import audit
from nasion.datasets import open_dataset

N_PLANTED = 5


def plant(dataset, rng):
    """Give half the scans of some people a new name, and swap a scan each between other pairs of people."""
    chosen = rng.choice(dataset.subjects, 3 * N_PLANTED, replace=False).tolist()
    scans = {subject: [entry.id for entry in dataset.entries if entry.subject == subject] for subject in chosen}
    renamed = {scan: f"{subject} again" for subject in chosen[:N_PLANTED] for scan in scans[subject][1::2]}
    swapped = {}
    for first, second in np.reshape(chosen[N_PLANTED:], (-1, 2)).tolist():
        swapped |= {rng.choice(scans[first]): second, rng.choice(scans[second]): first}
    names = renamed | swapped
    entries = tuple(replace(entry, subject=names.get(entry.id, entry.subject)) for entry in dataset.entries)
    return replace(dataset, entries=entries), [{name, f"{name} again"} for name in chosen[:N_PLANTED]], set(swapped)


def with_first_scans(dataset, n_scans):
    seen = Counter()
    kept = []
    for entry in dataset.entries:
        seen[entry.subject] += 1
        if seen[entry.subject] <= n_scans:
            kept.append(entry)
    return replace(dataset, entries=tuple(kept))


def count(findings, duplicates, swapped):
    counts = Counter()
    for finding in findings:
        if finding.kind == "duplicate" and {entry.subject for entry in finding.entries} in duplicates:
            counts["duplicates"] += 1
        elif finding.kind == "mislabelled" and finding.entries[0].id in swapped:
            counts["swapped"] += 1
        elif finding.kind == "conflicting" and swapped & {entry.id for entry in finding.entries[:2]}:
            counts["conflicts"] += 1
        else:
            counts["unusable" if finding.kind == "unusable" else "false"] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--cache", required=True, help="a folder for the prepared faces")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scans", type=int, default=4, help="how many of each person's scans to use")
    arguments = parser.parse_args()
    clean = with_first_scans(open_dataset(arguments.dataset), arguments.scans)
    print(clean.describe())
    for seed in range(arguments.repeats):
        dataset, duplicates, swapped = plant(clean, np.random.default_rng(seed))
        counts = count(audit(dataset, cache=arguments.cache).findings, duplicates, swapped)
        print(
            f"Seed {seed}: {counts['duplicates']} of {len(duplicates)} duplicates, "
            f"{counts['swapped']} of {len(swapped)} swapped scans and {counts['conflicts']} more as conflicts, "
            f"{counts['false']} false flags, {counts['unusable']} unusable scans"
        )


if __name__ == "__main__":
    main()
