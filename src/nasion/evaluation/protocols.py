"""The protocols, by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nasion.datasets import Dataset, Entry, bee, frgc
from nasion.datasets.cache import Folder
from nasion.datasets.dataset import counted, listed
from nasion.datasets.expressions import with_estimated_expressions
from nasion.errors import DatasetError
from nasion.evaluation.protocol import Protocol, Reference, Split
from nasion.evaluation.table import Rows

_SEMESTERS = ("Fall2003", "Spring2004")


def choose_protocol(
    dataset: Dataset,
    name: str | None = None,
    *,
    seed: int = 0,
    n_repeats: int = 10,
    n_enrolled: int = 1,
    cache: Folder | None = None,
) -> Protocol:
    """Apply a protocol to a dataset.

    Parameters
    ----------
    name : one of `PROTOCOLS`. If left out, the manifest's roles, or what is usual for the database.
    seed : for the protocols that draw at random
    n_repeats, n_enrolled : for `random-splits`, how many splits there are and how many scans of a subject each enrols
    cache : where to keep the faces, if expressions have to be estimated

    Raises
    ------
    DatasetError
        If the dataset lacks what the protocol needs, or tests people whom it also offers for training.
    """
    name = name or _usual(dataset)
    if name not in PROTOCOLS:
        raise DatasetError(f"there is no protocol called {name!r}", f"Use one of {', '.join(PROTOCOLS)}.")
    if "expression" in name:
        dataset = with_estimated_expressions(dataset, cache=cache)
    partitioned = dataset.kind == "frgc" and any(scan.tags.get("partition") in _SEMESTERS for scan in dataset.entries)
    training: list[Entry] = []
    tested: list[Entry] = []
    for scan in dataset.entries:
        trains = scan.role == "train" or (partitioned and scan.tags.get("partition") == frgc.TRAINING_PARTITION)
        (training if trains else tested).append(scan)
    request = _Request(name, dataset, tested, np.random.default_rng(seed), n_repeats, n_enrolled)
    return _checked(replace(PROTOCOLS[name](request), training=tuple(training)), overlap_prescribed=partitioned)


@dataclass(frozen=True)
class _Request:
    """What every protocol starts from. `scans` are those that are not for training."""

    name: str
    dataset: Dataset
    scans: list[Entry]
    rng: np.random.Generator
    n_repeats: int
    n_enrolled: int

    def tagged(self, tag: str, value: str, *, equal: bool = True) -> list[Entry]:
        """The scans whose `tag` is `value`, or is known to be something else. There must be some."""
        scans = [scan for scan in self.scans if tag in scan.tags and (scan.tags[tag] == value) == equal]
        if not scans:
            cause = f"{self.name} needs scans whose {tag} is {'' if equal else 'not '}{value}, and there are none"
            remedy = f"Give a manifest or a --labels table with the column `{tag}`, or choose another --protocol."
            raise DatasetError(cause, remedy, self.dataset.root)
        return scans

    def searches(self, description: str, *splits: tuple[Iterable[Entry], Iterable[Entry]]) -> Protocol:
        """A protocol that enrols the first scans of each split and probes with the second."""
        made = tuple(Split(_by_subject(enrolled), tuple(probes)) for enrolled, probes in splits)
        return Protocol(self.name, description, self.dataset, made)

    def pairs(
        self, description: str, references: list[Entry], probes: list[Entry], mask: Rows, *notes: str
    ) -> Protocol:
        """A protocol that compares scan with scan."""
        split = Split(tuple((scan,) for scan in references), tuple(probes))
        return Protocol(self.name, description, self.dataset, (split,), mask, notes=notes)


def _roles(request: _Request) -> Protocol:
    enrolled, probes = ([scan for scan in request.scans if scan.role == role] for role in ("enrol", "probe"))
    if not enrolled or not probes:
        remedy = "Mark scans `enrol` and `probe` in the manifest's `role` column, or choose another --protocol."
        raise DatasetError(f"no scan has the role {'probe' if enrolled else 'enrol'}", remedy, request.dataset.root)
    return request.searches(
        "The manifest's roles say which scans are enrolled and which are probes.", (enrolled, probes)
    )


def _first_vs_rest(request: _Request) -> Protocol:
    description = "Each subject's first scan is enrolled, and all their others are probes."
    return request.searches(description, _cut(_by_subject(request.scans), 1))


def _bosphorus(request: _Request) -> Protocol:
    description = "Each subject's first neutral scan is enrolled, and all others but class IGN are probes."
    return request.searches(description, _cut(_by_subject(request.tagged("class", "IGN", equal=False)), 1))


def _by_expression(request: _Request, *, neutral_enrolled: bool) -> Protocol:
    enrolled = request.tagged("expression", "neutral", equal=neutral_enrolled)
    probes = request.tagged("expression", "neutral", equal=not neutral_enrolled)
    kinds = ("neutral", "non-neutral") if neutral_enrolled else ("non-neutral", "neutral")
    return request.searches("All {} scans are enrolled, and the {} ones are probes.".format(*kinds), (enrolled, probes))


def _by_intensity(request: _Request, *, enrolled: str, probes: str) -> Protocol:
    description = f"All expressions of {enrolled} intensity are enrolled, and those of {probes} intensity are probes."
    return request.searches(description, (request.tagged("intensity", enrolled), request.tagged("intensity", probes)))


def _open_set(request: _Request) -> Protocol:
    subjects = _by_subject(request.scans)
    known = request.rng.permutation(len(subjects)) < len(subjects) / 2
    enrolled = {scans[0].id: scans[0] for scans, is_known in zip(subjects, known, strict=True) if is_known}
    description = "A random half of the subjects are enrolled by their first scan. Every other scan is a probe."
    return request.searches(description, (enrolled.values(), (s for s in request.scans if s.id not in enrolled)))


def _random_splits(request: _Request) -> Protocol:
    subjects = _by_subject(request.scans)

    def shuffled() -> list[Reference]:
        return [tuple(scans[place] for place in request.rng.permutation(len(scans))) for scans in subjects]

    description = (
        f"In each of {counted(request.n_repeats, 'split')}, every subject is enrolled by "
        f"{counted(request.n_enrolled, 'random scan')} and their others are probes. The figures pool the splits."
    )
    return request.searches(description, *(_cut(shuffled(), request.n_enrolled) for _ in range(request.n_repeats)))


def _all_pairs(request: _Request) -> Protocol:
    places = np.arange(len(request.scans))
    description = "Every scan is compared once with every other, the later of the two as the probe."
    return request.pairs(description, request.scans, request.scans, lambda rows: places[rows, None] > places)


def _frgc_roc(request: _Request, *, numeral: str) -> Protocol:
    """FRGC's experiment 3: I pairs scans within a semester, III across the two semesters, and II does both."""
    names = ("FRGC_Exp_2.0.3_Target.xml", "FRGC_Exp_2.0.3_Query.xml", f"mask{numeral}.mtx")
    files = [file for name in names if (file := frgc.find_bee_file(request.dataset.root, name))]
    if len(files) == len(names):
        targets, queries = map(bee.read_signatures, files[:2])
        mask = bee.read_matrix(files[2]).cells != bee.IGNORED
        if mask.shape != (len(queries), len(targets)):
            raise DatasetError("the mask does not fit the signature sets", "Restore it, or move it away.", files[2])
        return _official_roc(request, f"FRGC's ROC {numeral}, from the official mask.", targets, queries, mask)

    fall, spring = (request.tagged("partition", semester) for semester in _SEMESTERS)
    if numeral == "III":
        description = "FRGC's ROC III, rebuilt from the folders: Fall 2003 as references, Spring 2004 as probes."
        return request.pairs(description, fall, spring, np.broadcast_to(True, (len(spring), len(fall))))
    scans = fall + spring
    places = np.arange(len(scans))
    _, days = np.unique([scan.tags.get("date", scan.id) for scan in scans], return_inverse=True)
    periods = places >= (len(fall) if numeral == "I" else 0)
    mask = (places[:, None] > places) & (periods[:, None] == periods) & (days[:, None] != days)
    description = f"FRGC's ROC {numeral}, approximate: pairs within {'a semester' if numeral == 'I' else 'the year'}."
    note = (
        f"The official mask{numeral}.mtx and signature sets were not found, so the pairs are approximate, and the "
        "results are not comparable with published ones. Put BEE_DIST beside the scans for the official pairs."
    )
    return request.pairs(description, scans, scans, mask, note)


def _official_roc(
    request: _Request, description: str, targets: list[bee.Signature], queries: list[bee.Signature], mask: np.ndarray
) -> Protocol:
    sides, missing = [], set()
    for signatures, used in ((queries, mask.max(axis=1)), (targets, mask.max(axis=0))):
        scans = frgc.resolve(signatures, request.dataset)
        sides.append({place: scan for place, scan in enumerate(scans) if used[place] and scan})
        missing |= {signatures[place].recording for place in np.flatnonzero(used) if not scans[place]}
    probes, references = sides
    note = "This is only part of the official protocol: no scan was found for {}."
    notes = [note.format(listed(sorted(missing)))] if missing else []
    kept = mask[np.ix_(list(probes), list(references))]
    return request.pairs(description, list(references.values()), list(probes.values()), kept, *notes)


PROTOCOLS: dict[str, Callable[[_Request], Protocol]] = {
    "roles": _roles,
    "first-vs-rest": _first_vs_rest,
    "all-pairs": _all_pairs,
    "neutral-vs-expression": partial(_by_expression, neutral_enrolled=True),
    "expression-vs-neutral": partial(_by_expression, neutral_enrolled=False),
    "low-vs-high": partial(_by_intensity, enrolled="low", probes="high"),
    "high-vs-low": partial(_by_intensity, enrolled="high", probes="low"),
    "roc1": partial(_frgc_roc, numeral="I"),
    "roc2": partial(_frgc_roc, numeral="II"),
    "roc3": partial(_frgc_roc, numeral="III"),
    "bosphorus": _bosphorus,
    "open-set": _open_set,
    "random-splits": _random_splits,
}


def _usual(dataset: Dataset) -> str:
    if any(scan.role in ("enrol", "probe") for scan in dataset.entries):
        return "roles"
    if dataset.kind == "frgc" and {scan.tags.get("partition") for scan in dataset.entries}.issuperset(_SEMESTERS):
        return "roc3"
    return {"bu3dfe": "neutral-vs-expression", "bosphorus": "bosphorus"}.get(dataset.kind, "first-vs-rest")


def _checked(protocol: Protocol, *, overlap_prescribed: bool) -> Protocol:
    """Refuse a protocol that tests nothing or that leaks, and note what it leaves out."""
    root, notes = protocol.dataset.root, list(protocol.notes)
    references = [scans[0] for scans in protocol.splits[0].references]
    enrolled = {scan.subject for scan in references}
    n_tested = len({scan.subject for scan in protocol.scans})
    if not enrolled.intersection(probe.subject for probe in protocol.probes) or not 1 < n_tested < len(protocol.scans):
        remedy = "Give scans of two people or more, with a reference and a probe of at least one of them."
        raise DatasetError(f"{protocol.name} finds no genuine pairs here, or no impostor pairs", remedy, root)
    if seen := protocol.tested_among({scan.subject for scan in protocol.training}):
        if not overlap_prescribed:
            cause = f"the same people are in the training set and in the test set: {listed(seen)}"
            raise DatasetError(cause, "Give all the scans of a person to one of the two.", root)
        notes.append(f"As FRGC prescribes, the training and test sets share {counted(len(seen), 'subject')}.")
    if n_unused := len(protocol.dataset.entries) - len(protocol.scans) - len(protocol.training):
        notes.append(f"The protocol has no place for {counted(n_unused, 'scan')} of the dataset.")
    return replace(protocol, notes=tuple(notes))


def _by_subject(scans: Iterable[Entry]) -> tuple[Reference, ...]:
    groups: dict[str, list[Entry]] = {}
    for scan in scans:
        groups.setdefault(scan.subject, []).append(scan)
    return tuple(map(tuple, groups.values()))


def _cut(subjects: Iterable[Reference], n_enrolled: int) -> tuple[list[Entry], list[Entry]]:
    """The first scans of each subject, and the rest."""
    enrolled: list[Entry] = []
    probes: list[Entry] = []
    for scans in subjects:
        enrolled += scans[:n_enrolled]
        probes += scans[n_enrolled:]
    return enrolled, probes
