"""Decisions: a score, the threshold that it is held against, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from nasion.calibration import DEFAULT_FMR
from nasion.errors import NasionError
from nasion.face import Face
from nasion.model import ModelLike, choose_model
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


def compare(
    reference: ScanLike | Face,
    probe: ScanLike | Face,
    *,
    method: str | None = None,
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
    faces = chosen.prepare(reference), chosen.prepare(probe)
    score = chosen.method.compare(*(chosen.encode(face)[None] for face in faces)).item()
    advice = tuple(f"{face.source}: {line}" for face in faces for line in advice_on(face))
    return Comparison(score, threshold, advice)


def identification(probe: Face, candidates: Sequence[Candidate], threshold: float) -> Identification:
    """Decide whom a probe shows, given its `candidates`, best first."""
    score = candidates[0].score if candidates else None
    verdict = "stranger" if score is None else verdict_on(probe, score, threshold)
    subject = candidates[0].subject if verdict == "named" else None
    return Identification(probe.source, subject, score, threshold, tuple(candidates), advice_on(probe), verdict=verdict)


def verdict_on(probe: Face, score: float, threshold: float) -> Verdict:
    """What a probe's best score says. A poor scan may fall short of the threshold even if its owner is enrolled."""
    if score >= threshold:
        return "named"
    return "undecided" if probe.quality.advice else "stranger"


def advice_on(face: Face) -> tuple[str, ...]:
    """What the user should know about a scan."""
    crowd = (f"{face.n_faces} faces in view, the nearest was used",) if face.n_faces > 1 else ()
    return crowd + face.quality.advice


def error_rate(asked: float | None, default: float) -> float:
    """The rate that was asked for, once checked, or else the default."""
    if asked is not None and not 0 < asked < 1:
        raise NasionError(f"{asked} is not an error rate", "Give a share between 0 and 1, such as 0.001 for 0.1%.")
    return default if asked is None else asked
