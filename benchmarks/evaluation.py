"""Time and peak memory of scoring and measuring all pairs, on made-up templates, beside scikit-learn's ROC.

python benchmarks/evaluation.py [N_SCANS ...]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_curve

import nasion
from nasion.datasets import Dataset, Entry
from nasion.evaluation import measure
from nasion.evaluation.protocols import choose_protocol
from nasion.evaluation.scoring import score_protocol
from nasion.readers import ScanFile

SCANS_PER_SUBJECT = 10
TEMPLATE_LENGTH = 256
# scikit-learn sorts every score at once, and needs about 50 bytes a pair.
MAX_PEER_SCANS = 8000


class DotProduct(nasion.Method):
    def encode(self, face):
        raise NotImplementedError("the templates are made up")

    def compare(self, references, probes):
        return probes @ references.T


def made_up(n_scans):
    rng = np.random.default_rng(0)
    labels = np.arange(n_scans) // SCANS_PER_SUBJECT
    people = rng.standard_normal((labels[-1] + 1, TEMPLATE_LENGTH), dtype=np.float32)
    return people[labels] + 1.5 * rng.standard_normal((n_scans, TEMPLATE_LENGTH), dtype=np.float32), labels


def ours(templates, labels):
    """Every figure of the report, with its interval."""
    entries = tuple(Entry(str(n), ScanFile(str(n)), str(label)) for n, label in enumerate(labels))
    protocol = choose_protocol(Dataset("manifest", Path(), entries), "all-pairs")
    table = score_protocol(DotProduct(), protocol, {str(n): template for n, template in enumerate(templates)})
    return measure(table).verification.vr[0.001].value


def scikit_learn(templates, labels):
    """One ROC curve, with no interval."""
    counted = np.tri(len(labels), k=-1, dtype=bool)
    fmr, vr, _ = roc_curve((labels[:, None] == labels)[counted], (templates @ templates.T)[counted])
    return vr[fmr <= 0.001].max()


def timed(run, n_scans):
    data = made_up(n_scans)
    started = time.perf_counter()
    vr = run(*data)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, vr


def main():
    print(f"{'Scans':>7} {'Pairs':>13} {'':13} {'Seconds':>8} {'Peak MB':>8} {'VR at 0.1%':>11}")
    for n_scans in [int(argument) for argument in sys.argv[1:]] or [4007, 40_000]:
        for run in (ours, scikit_learn) if n_scans <= MAX_PEER_SCANS else (ours,):
            # A process each, so that the peak is this run's alone.
            with ProcessPoolExecutor(1) as process:
                seconds, peak_mb, vr = process.submit(timed, run, n_scans).result()
            n_pairs = n_scans * (n_scans - 1) // 2
            print(f"{n_scans:7,} {n_pairs:13,} {run.__name__:13} {seconds:8.1f} {peak_mb:8.0f} {vr:11.4%}")


if __name__ == "__main__":
    main()
