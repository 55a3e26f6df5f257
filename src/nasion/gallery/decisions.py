"""Decisions: a score, the threshold that it is held against, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from nasion.errors import NasionError
from nasion.face import Face
from nasion.methods import MethodName
from nasion.model import Model, ModelLike, choose_model
from nasion.model.calibration import DEFAULT_FMR
from nasion.readers import ScanLike

Verdict = Literal["named", "stranger", "undecided"]


@dataclass(frozen=True)
class Comparison:
    """Whether a probe shows the same person as a reference. It is true only if they match.

    Attributes
    ----------
    score : higher is more alike
    threshold : the lowest score that matches
    advice : what would make the next scan better, worst fault first
    match : whether `score >= threshold`
    """

    score: float
    threshold: float
    advice: tuple[str, ...] = ()
    match: bool = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "match", self.score >= self.threshold)

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class Candidate:
    """An enrolled subject, and a probe's score against them."""

    subject: str
    score: float


@dataclass(frozen=True)
class Identification:
    """Whom a probe shows. It is true only if that is someone enrolled.

    Attributes
    ----------
    scan : what the probe was called
    verdict : "named", "stranger", or "undecided" if the scan is too poor to tell; `advice` then says why
    subject : the best candidate if they reach the threshold and so are named, and otherwise None
    score : the best candidate's, or None if nobody is enrolled
    threshold : the lowest score that gets a name, in a gallery of this size
    candidates : the subjects most like the probe, best first, whether or not they reach the threshold
    advice : what would make the next scan better, worst fault first
    """

    scan: str
    verdict: Verdict = field(kw_only=True)
    subject: str | None
    score: float | None
    threshold: float
    candidates: tuple[Candidate, ...]
    advice: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.subject is not None


@dataclass(frozen=True, eq=False)
class Probe:
    """A scan that is ready to be decided on. `owner_score` is the method's."""

    face: Face
    template: np.ndarray
    owner_score: float

    @classmethod
    def of(cls, model: Model, scan: ScanLike | Face) -> Self:
        """Prepare and encode a scan. Raises ScanError if it shows no face."""
        face = model.prepare(scan)
        template = model.encode(face)
        return cls(face, template, model.method.owner_score(face, template))

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about the scan, whatever it scores."""
        crowd = (f"{self.face.n_faces} faces in view, the nearest was used",) if self.face.n_faces > 1 else ()
        return crowd + self.face.quality.advice

    def verdict(self, score: float, threshold: float) -> Verdict:
        """What the best score says. A miss is a stranger's only if the owner would have done better."""
        if score >= threshold:
            return "named"
        return "undecided" if score >= self.owner_score else "stranger"

    def advice(self, score: float, threshold: float) -> tuple[str, ...]:
        """The `notes`. If the score leaves it undecided, they name a fault even where all are slight."""
        quality = self.face.quality
        is_unexplained = self.verdict(score, threshold) == "undecided" and not quality.advice
        return self.notes + (quality.worst_fault,) * is_unexplained


def compare(
    reference: ScanLike | Face,
    probe: ScanLike | Face,
    *,
    method: MethodName | None = None,
    model: ModelLike | None = None,
    preparation: str | None = None,
    fmr: float | None = None,
) -> Comparison:
    """Decide whether two scans show the same person.

    Parameters
    ----------
    reference, probe : a path, a `Scan`, an (n, 3) array or a prepared `Face`
    method, model, preparation : which model to use; by default the shipped `regions`
    fmr : the share of pairs of different people that may match; by default 0.001

    Raises
    ------
    ScanError
        If a scan cannot be read or shows no face.
    """
    chosen = choose_model(method, model, preparation)
    threshold = chosen.calibration.threshold(error_rate(fmr, DEFAULT_FMR))
    first, second = probes = Probe.of(chosen, reference), Probe.of(chosen, probe)
    score = chosen.method.compare(first.template[None], second.template[None]).item()
    advice = tuple(f"{one.face.source}: {line}" for one in probes for line in one.advice(score, threshold))
    return Comparison(score, threshold, advice)


def identification(probe: Probe, candidates: Sequence[Candidate], threshold: float) -> Identification:
    """Decide whom a probe shows, given its `candidates`, best first."""
    if not candidates:
        return Identification(probe.face.source, None, None, threshold, (), probe.notes, verdict="stranger")
    best = candidates[0]
    verdict, advice = probe.verdict(best.score, threshold), probe.advice(best.score, threshold)
    subject = best.subject if verdict == "named" else None
    return Identification(probe.face.source, subject, best.score, threshold, tuple(candidates), advice, verdict=verdict)


def error_rate(asked: float | None, default: float) -> float:
    """The rate that was asked for, once checked, or else the default."""
    if asked is not None and not 0 < asked < 1:
        raise NasionError(f"{asked} is not an error rate", "Give a share between 0 and 1, such as 0.001 for 0.1%.")
    return default if asked is None else asked
