"""Training the scorer: how lookalikes score at each pair of grades, and how low one person's scans may score.

Training people do not resemble each other, so we make them. In each group, a share of everybody's own shape is
replaced by one other person's. Each scan keeps its expression, its noise and its holes.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from nasion.methods.regions.observation import Observation
from nasion.methods.regions.plda import Plda
from nasion.methods.regions.ratio import N_GRADES
from nasion.methods.regions.scoring import Scorer
from nasion.methods.regions.training import person_means
from nasion.runtime import parallel

_GROUP_SIZE = 40
# These are closer than the lookalikes that thresholds are set for, who share 0.4. Nobody knows how alike a real crowd
# is, and the better two scans are, the more that matters. So good pairs get a margin, which they can well afford.
_SHARED_VARIANCE = 0.7
# In poor scans, which get no margin, those others lie about this many deviations lower. Zero is put there.
_OFFSET = 1.5
# The mean and deviation are those of the normal distribution that has these quantiles: only the upper tail matters.
_TAIL = (0.9, 0.997)
_MIN_PAIRS, _AMPLE_PAIRS = 400, 8000
_OWNER_QUANTILE, _MIN_OWNER_PAIRS = 0.02, 50
# Real scans of one person differ more than simulated ones, and the enrolled one may be the poorer.
_OWNER_SHARE = 0.35


def train_scorer(model: Plda, scans: Sequence[Observation], labels: np.ndarray) -> Scorer:
    """Learn from scans of hundreds of people, of every quality that is to be scored."""
    inferred = parallel.all_of(model.infer, _as_lookalikes(model, scans, labels), label="Normalising scores")
    identities, reliabilities = (np.stack(part) for part in list(zip(*inferred, strict=True))[:2])
    unnormalised = Scorer(
        reliability=np.quantile(reliabilities, 0.75, axis=0).astype(np.float32),
        spread=np.array(np.linalg.norm(identities) / np.sqrt(reliabilities.sum()), np.float32),
        lookalike_means=np.zeros((N_GRADES, N_GRADES), np.float32),
        lookalike_deviations=np.ones((N_GRADES, N_GRADES), np.float32),
        owner_scores=np.zeros(N_GRADES, np.float32),
    )

    def pairs(scorer: Scorer) -> tuple[np.ndarray, ...]:
        templates = np.stack([scorer.template(one, scan.quality) for one, scan in zip(inferred, scans, strict=True)])
        return _pairs_in_groups(scorer, templates, labels)

    scores, grades, is_genuine = pairs(unnormalised)
    ratios = np.sign(scores) * np.sqrt(np.abs(scores))
    means, deviations = _lookalike_tables(ratios[~is_genuine], grades[~is_genuine])
    scorer = replace(unnormalised, lookalike_means=means, lookalike_deviations=deviations)
    scores, grades, is_genuine = pairs(scorer)
    return replace(scorer, owner_scores=_owner_scores(scores[is_genuine], grades[is_genuine]))


def _as_lookalikes(model: Plda, scans: Sequence[Observation], labels: np.ndarray) -> list[Observation]:
    people = person_means(scans, labels) - model.mean
    # The last person of the group before, who is therefore not in this one.
    common = people[np.arange(len(people)) // _GROUP_SIZE * _GROUP_SIZE - 1]
    changes = _SHARED_VARIANCE**0.5 * common + ((1 - _SHARED_VARIANCE) ** 0.5 - 1) * people
    return [replace(scan, heights=scan.heights + changes[label]) for scan, label in zip(scans, labels, strict=True)]


def _pairs_in_groups(scorer: Scorer, templates: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each pair of scans in a group: its score, its (2,) grades in rising order, and whether it is genuine."""
    pairs = []
    for group in range(labels.max() // _GROUP_SIZE + 1):
        members = labels // _GROUP_SIZE == group
        rows, people = scorer.rows(templates[members]), labels[members]
        first, second = np.triu_indices(len(people), 1)
        grades = np.sort(np.column_stack([rows.grades[first], rows.grades[second]]).astype(int), axis=1)
        pairs.append((scorer.score(rows, rows)[first, second], grades, people[first] == people[second]))
    return tuple(map(np.concatenate, zip(*pairs, strict=True)))


def _lookalike_tables(ratios: np.ndarray, grades: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Smooth surfaces through the tails of the pairs of grades that are common, held level beyond those.

    Ratios shrink towards zero as grades fall, so scans that are poorer than any here can never reach a threshold.
    """
    cells, cell_of, counts = np.unique(grades @ [N_GRADES, 1], return_inverse=True, return_counts=True)
    common = np.flatnonzero(counts >= _MIN_PAIRS)
    lower, upper = np.transpose([np.quantile(ratios[cell_of == cell], _TAIL) for cell in common])
    known = np.array(np.divmod(cells[common], N_GRADES))
    everywhere = np.clip(np.indices((N_GRADES, N_GRADES)), known.min(), known.max())
    weights = np.sqrt(np.minimum(counts[common], _AMPLE_PAIRS))

    def smoothed(values: np.ndarray) -> np.ndarray:
        return _powers(*everywhere) @ np.linalg.lstsq(_powers(*known) * weights[:, None], values * weights)[0]

    lower_z, upper_z = map(NormalDist().inv_cdf, _TAIL)
    deviations = np.exp(smoothed(np.log((upper - lower) / (upper_z - lower_z))))
    return (smoothed(upper) - (upper_z + _OFFSET) * deviations).astype(np.float32), deviations.astype(np.float32)


def _powers(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The terms of a cubic that is symmetric in two grades."""
    level, gap = (first + second) / N_GRADES - 1, ((first - second) / N_GRADES) ** 2
    return np.stack([level**0, level, level**2, level**3, gap, gap * level], axis=-1)


def _owner_scores(scores: np.ndarray, grades: np.ndarray) -> np.ndarray:
    """By a pair's poorer grade. Below the grades that are common, an owner may score anything."""
    poorer = grades[:, 0]
    common = np.flatnonzero(np.bincount(poorer) >= _MIN_OWNER_PAIRS)
    lowest = np.array([np.quantile(scores[poorer == grade], _OWNER_QUANTILE) for grade in common])
    lowest = np.minimum(lowest, _OWNER_SHARE * lowest)
    return np.interp(np.arange(N_GRADES), common, lowest, left=-np.inf).astype(np.float32)
