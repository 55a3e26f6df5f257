"""What a scan must pass to be enrolled."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nasion.errors import GalleryError, ScanError
from nasion.face import Face, Quality
from nasion.gallery.decisions import Candidate
from nasion.gallery.search import Search
from nasion.gallery.surface import pack_surface
from nasion.methods.batches import each_encoded
from nasion.model import Model
from nasion.model.calibration import Calibration
from nasion.preparation import measured_surface
from nasion.readers import ScanLike, as_scan

# A scan is clearly someone else's at a score that one newcomer in a thousand reaches against anyone enrolled,
_CLEARLY_ANOTHER_FPIR = 0.001
# and clearly not its subject's below a score that one impostor in twenty reaches.
_CLEARLY_NOT_FMR = 0.05
# Of simulated scans with a lower quality score, one in three fails to match a good scan of its owner.
_MIN_QUALITY = 0.3


class ConflictError(GalleryError):
    """A scan does not seem to show the subject that it was to be enrolled as."""


class PoorScanError(ConflictError, ScanError):
    """A scan is too poor for its owner to match."""


@dataclass(frozen=True)
class Enrolment:
    """A scan that is in the gallery.

    Attributes
    ----------
    subject : the name as stored
    scan : what the scan was called
    scan_id : its number in the gallery
    added : False if the subject already had this very scan
    advice : what would make the next scan better, worst fault first
    """

    subject: str
    scan: str
    scan_id: int
    added: bool
    advice: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Applicant:
    """A scan that is ready to be stored. `digest` is the same only for the same points."""

    subject: str
    source: str
    digest: bytes
    template: np.ndarray
    surface: bytes
    quality: Quality


def each_applicant(model: Model, entries: Sequence[tuple[str, ScanLike]]) -> Iterator[Applicant | ScanError]:
    """Do all the work on each subject's scan that needs no gallery, or say why it cannot be enrolled."""
    for result in each_encoded(model.method, partial(_apply, model), entries, label="Enrolling"):
        yield result if isinstance(result, ScanError) else result[1](template=result[0])


def _apply(model: Model, entry: tuple[str, ScanLike]) -> tuple[Face, partial[Applicant]]:
    """The face, and the applicant but for its template."""
    subject, given = entry
    if isinstance(given, Face):
        raise ScanError("a prepared face cannot be enrolled", "Give the scan that it came from.", given.source)
    scan = as_scan(given)
    face = model.prepare(scan)
    if face.n_faces > 1:
        remedy = "Scan the person alone, crop the scan, or point at them with --nose X,Y,Z."
        cause = f"the scan shows {face.n_faces} faces, so it is unclear whom to enrol"
        raise ScanError(cause, remedy, scan.source, "several-faces")
    digest = hashlib.sha256(scan.points.data).digest()
    surface = pack_surface(measured_surface(scan, face))
    return face, partial(Applicant, subject, scan.source, digest, surface=surface, quality=face.quality)


class Screening:
    """A batch of applicants, scored once against the gallery and against each other."""

    def __init__(self, applicants: Sequence[Applicant], search: Search, calibration: Calibration) -> None:
        templates = np.stack([applicant.template for applicant in applicants])
        self._applicants, self._search, self._calibration = applicants, search, calibration
        self._best = search.best(templates, top=1)
        self._pairs = search.method.compare(templates, templates) if len(templates) > 1 else np.zeros((1, 1))

    def objection(self, position: int, admitted: Sequence[int], holders: Collection[str] = ()) -> ConflictError | None:
        """Why an applicant should be refused, given those `admitted` before it and who holds the very same scan."""
        applicant = self._applicants[position]
        if applicant.quality.score < _MIN_QUALITY:
            faults = "; ".join(applicant.quality.advice or [applicant.quality.worst_fault])
            remedy = "Scan the person again, or use --force to enrol this scan all the same."
            cause = f"the scan is too poor for its owner to match ({faults})"
            return PoorScanError(cause, remedy, applicant.source, "poor-scan")
        earlier = [Candidate(self._applicants[other].subject, self._pairs[position, other]) for other in admitted]
        own = [candidate.score for candidate in earlier if candidate.subject == applicant.subject]
        if (enrolled := self._search.score(applicant.subject, applicant.template)) is not None:
            own.append(enrolled)
        best = max(self._best[position] + earlier, key=lambda candidate: candidate.score, default=None)
        n_subjects = self._search.n_subjects + len({candidate.subject for candidate in earlier})
        clear = self._calibration.search_threshold(n_subjects, _CLEARLY_ANOTHER_FPIR)

        if holders:
            code, cause = "same-scan", f"this very scan is already enrolled as {min(holders)!r}"
        elif best and best.subject != applicant.subject and best.score >= clear:
            code = "someone-else"
            cause = f"the scan matches {best.subject!r}, who is already enrolled (score {best.score:.2f})"
        elif own and max(own) < self._calibration.threshold(_CLEARLY_NOT_FMR):
            details = "; ".join([f"score {max(own):.2f}", *applicant.quality.advice])
            code, cause = "unlike", f"the scan is unlike the other scans of {applicant.subject!r} ({details})"
        else:
            return None
        remedy = f"Check the name, or use --force to enrol it as {applicant.subject!r} all the same."
        return ConflictError(cause, remedy, applicant.source, code)
