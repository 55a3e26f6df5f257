"""The gallery as its users see it."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from nasion.errors import GalleryError, NasionError, ScanError
from nasion.face import Face
from nasion.gallery import thresholds
from nasion.gallery.decisions import Comparison, Identification, Probe, error_rate
from nasion.gallery.enrolment import Applicant, Enrolment, Screening, each_applicant
from nasion.gallery.file import BusyError, GalleryFile
from nasion.gallery.names import Spellings, escaped, subject_name
from nasion.gallery.reencoding import ModelKeeper, check_room, reencode, without_erased_names
from nasion.gallery.roll import Roll
from nasion.gallery.search import Indexes, Search
from nasion.gallery.tables import NotEnrolledError, StoredScan, Subject, Tables
from nasion.gallery.watch import Watch
from nasion.methods import MethodName
from nasion.model import Model, ModelLike, choose_model
from nasion.readers import ScanLike

logger = logging.getLogger(__name__)

# `enrol_all` commits this many at a time, which bounds both its memory and the work that a kill can undo.
_BATCH_SIZE = 256

_Outcome = TypeVar("_Outcome")


class Gallery:
    """Enrolled people, in one file that the first enrolment creates.

    Threads may share a gallery, and processes its file. Every call sees all changes made before it began,
    and there is nothing to close. A scan is a path, a `Scan` or an (n, 3) array.

    Parameters
    ----------
    path : the gallery's file
    method, model, preparation : optional
        What a new gallery is to use; by default the shipped `regions`. An existing one must agree with them.
        A method of your own that is not installed must be named every time, by its class or "package.module:Class".

    Raises
    ------
    GalleryError
        If the file is something else, is damaged, comes from a newer nasion or was made with another model.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        method: MethodName | None = None,
        model: ModelLike | None = None,
        preparation: str | None = None,
    ) -> None:
        self._file = GalleryFile(path)
        self._models = ModelKeeper(self._file, method, model, preparation)
        self._indexes = Indexes()
        if self.exists():
            self._file.check()
        if method or model or preparation:
            self._models.current_or_first()

    def __repr__(self) -> str:
        return f"<Gallery {self._file.name}>"

    @property
    def model(self) -> Model:
        """The model in use, or the one that the first enrolment will use."""
        return self._models.current_or_first()

    def exists(self) -> bool:
        """Whether the file has been made. Until then, all but enrolling raises NoGalleryError."""
        return self._file.exists()

    def enrol(self, subject: str, *scans: ScanLike, force: bool = False) -> list[Enrolment]:
        """Add scans of one person: all of them, or none if this raises. A scan that they have changes nothing.

        Raises
        ------
        BadNameError
            If the name is blank, too long or holds a control character.
        ScanError
            If a scan cannot be read, or does not show exactly one face.
        ConflictError
            If a scan clearly shows someone else or is too poor for its owner to match, unless `force` is given.
        """
        if not scans:
            raise GalleryError("there is no scan to enrol", "Give the subject's name and then their scans.")
        model, results = self._applicants([(subject, scan) for scan in scans])
        applicants = [_raising(result) for result in results]
        if not force and not self.exists():  # A refusal must not leave an empty gallery behind.
            screening = Screening(applicants, Search(model.method), model.calibration)
            for position in range(len(applicants)):
                _raising(screening.objection(position, range(position)))
        with self._enrolling(model) as tables:
            return [_raising(outcome) for outcome in self._admit(tables, model, applicants, force)]

    def enrol_all(
        self, entries: Iterable[tuple[str, ScanLike]], *, force: bool = False
    ) -> list[Enrolment | NasionError]:
        """Enrol many (subject, scan) pairs, and return for each its enrolment or what `enrol` would have raised."""
        model, results = self._applicants(entries)
        outcomes: list[Enrolment | NasionError] = []
        while batch := list(islice(results, _BATCH_SIZE)):
            verdicts: Iterator[Enrolment | NasionError] = iter(())
            if applicants := [result for result in batch if isinstance(result, Applicant)]:
                with self._enrolling(model) as tables:
                    verdicts = iter(self._admit(tables, model, applicants, force))
            outcomes.extend(next(verdicts) if isinstance(result, Applicant) else result for result in batch)
        return outcomes

    def verify(self, subject: str, scan: ScanLike | Face, *, fmr: float | None = None) -> Comparison:
        """Decide whether a scan shows `subject`. Raises NotEnrolledError if there is no such person.

        `fmr` is the share of impostors that may match: 0.001, unless the gallery was calibrated for another.
        """
        model = self._models.current()
        probe = Probe.of(model, scan)
        with self._searching(model) as tables:
            subject = tables.spelling(subject)
            threshold = tables.settings.calibration_for(model).threshold(error_rate(fmr, tables.settings.fmr))
            search = self._indexes.search(tables, model.method, subject)
        score = search.score(subject, probe.template)
        if score is None:
            raise NotEnrolledError(f"no scan of {subject!r} works with this model", "Enrol them again.", tables.name)
        return Comparison(score, threshold, probe.advice(score, threshold))

    def identify(
        self, scan: ScanLike | Face, *, top: int = 5, fpir: float | None = None, fmr: float | None = None
    ) -> Identification:
        """Name the person in a scan, call them a stranger or leave it undecided, and list the `top` candidates.

        `fpir` is the share of strangers that may get a name: 0.01, unless the gallery was calibrated for another.
        However few are enrolled, the threshold is no lower than that of `verify` at `fmr`.
        """
        if top < 1:
            raise NasionError(f"{top} candidates were asked for", "Ask for one or more.")
        model = self._models.current()
        probe = Probe.of(model, scan)
        return self._roll(model, fpir, fmr).identify(probe, top=top)

    def watch(self, *, fpir: float | None = None, fmr: float | None = None) -> Watch:
        """Start to follow the people in a camera's frames, and to decide once on each visit.

        The rates are those of `identify`, and hold for a whole visit however long it lasts.
        """
        return Watch(lambda: self._roll(self._models.current(), fpir, fmr))

    def revision(self) -> str:
        """A short text that changes whenever a decision might. It is cheap enough to ask for again and again."""
        with self._file.reading() as tables:
            return tables.revision()

    def subjects(self) -> list[Subject]:
        """Everyone enrolled, by name."""
        with self._file.reading() as tables:
            return tables.subjects()

    def scans(self, subject: str | None = None) -> list[StoredScan]:
        """The scans of one subject or of everyone, oldest first."""
        with self._file.reading() as tables:
            return tables.scans(None if subject is None else tables.spelling(subject))

    def face(self, subject: str, *, scan_id: int | None = None) -> Face:
        """A subject's face, prepared again from one of their stored scans: by default the oldest usable one."""
        model = self._models.current()
        with self._models.reading() as tables:
            surface = tables.surface(max(_chosen_scans(tables, subject, scan_id), key=lambda scan: scan.usable))
        return model.prepare(surface.scan())

    def remove(self, subject: str, *, scan_id: int | None = None) -> list[StoredScan]:
        """Erase a subject, or one scan of theirs, and return the scans that are gone.

        With the last scan goes the name, also from the `trained_on` of a model that the gallery carries. What that
        model has learnt from them stays. A name that only the model holds is erased too, and no scan is returned.
        """
        with self._file.writing() as tables:
            name = tables.spelling(subject)
            is_in_model_alone = scan_id is None and not tables.is_enrolled(name) and tables.erase_from_model(name)
            scans = [] if is_in_model_alone else _chosen_scans(tables, subject, scan_id)
            if scans:
                tables.remove(name, [scan.scan_id for scan in scans])
            remaining = tables.names_like([name])
        self._indexes = Indexes()
        if name not in remaining:
            self._models.forget(name)
            if remaining:
                logger.warning(f"{self._file.name}: a name that looks the same is still enrolled. See `nasion list`.")
        return scans

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy the gallery to a new file, as it is at one moment. Others may go on using it."""
        self._file.copy_to(Path(path))

    def calibrate(
        self,
        entries: Iterable[tuple[str, ScanLike]],
        *,
        fmr: float | None = None,
        fpir: float | None = None,
        force: bool = False,
    ) -> thresholds.CalibrationReport:
        """Set the thresholds from (subject, scan) pairs, for error rates that become the gallery's defaults.

        The scans are not enrolled. Unless `force` is given, no threshold goes below the model's own, and no rate
        above its default.
        """
        model = self._models.current(to_write=True)
        with self._file.reading() as tables:
            fmr, fpir = error_rate(fmr, tables.settings.fmr), error_rate(fpir, tables.settings.fpir)
        if not force:
            fmr, fpir = thresholds.no_looser_than_default(fmr, fpir)
        calibration, report = thresholds.calibrate(model, list(entries), fmr, force=force)
        with self._file.writing() as tables:
            _check_model(tables, model)
            tables.change_settings(calibration=calibration, baseline=model.calibration, fmr=fmr, fpir=fpir)
        return report

    def reencode(
        self, *, method: MethodName | None = None, model: ModelLike | None = None, preparation: str | None = None
    ) -> None:
        """Move everyone to another model, from their stored faces, in one transaction. Strictness carries over."""
        if method is None and model is None:
            raise NasionError("no model was chosen", "Give --method or --model.")
        chosen = choose_model(method, model, preparation)
        with self._file.writing() as tables:
            if chosen.fingerprint == tables.settings.fingerprint:
                chosen = without_erased_names(chosen, tables)
            reencode(tables, chosen, carry=model is not None)
        self._models = ModelKeeper(self._file, None, None if model is None else chosen, None)

    def _roll(self, model: Model, fpir: float | None, fmr: float | None) -> Roll:
        with self._searching(model) as tables:
            rates = error_rate(fpir, tables.settings.fpir), error_rate(fmr, tables.settings.fmr)
            search = self._indexes.search(tables, model.method)
            return Roll(model, search, tables.settings.calibration_for(model), *rates)

    def _applicants(self, entries: Iterable[tuple[str, ScanLike]]) -> tuple[Model, Iterator[Applicant | ScanError]]:
        """Check the names and the room at once, and then start on the scans."""
        typed = [(subject_name(subject), scan) for subject, scan in entries]
        model = self._models.current_or_first(to_write=True)
        spellings, n_held = Spellings(), Counter[str]()
        if self.exists():
            with self._file.reading() as tables:
                spellings = Spellings(tables.names_like(subject for subject, _ in typed))
                if model.method.max_scans is not None:
                    n_held.update({held.subject: held.n_scans for held in tables.subjects()})
        named = [(spellings.find_or_add(subject), scan) for subject, scan in typed]
        # The fewest there can be: a batch that is run again brings scans that the gallery already has.
        n_scans = Counter(subject for subject, _ in named) | n_held
        check_room(model, n_scans.total(), self._file.name)
        return model, each_applicant(model, named)

    def _admit(
        self, tables: Tables, model: Model, applicants: Sequence[Applicant], force: bool
    ) -> list[Enrolment | NasionError]:
        """Screen and store under one lock, so that two writers cannot each miss the other's person."""
        spellings = Spellings(tables.names_like(new.subject for new in applicants))
        applicants = [replace(new, subject=spellings.find_or_add(new.subject)) for new in applicants]
        screening = None
        if not force:
            search = self._indexes.search(tables, model.method)
            screening = Screening(applicants, search, tables.settings.calibration_for(model))
        outcomes: list[Enrolment | NasionError] = []
        admitted: list[int] = []
        for position, new in enumerate(applicants):
            holders = tables.holders(new.digest)
            if new.subject in holders:
                outcomes.append(Enrolment(new.subject, new.source, holders[new.subject], False, new.quality.advice))
            elif screening and (objection := screening.objection(position, admitted, holders)):
                outcomes.append(objection)
            else:
                scan_id = tables.add(new.subject, new.source, new.digest, new.template, new.surface)
                outcomes.append(Enrolment(new.subject, new.source, scan_id, True, new.quality.advice))
                admitted.append(position)
        check_room(model, tables.n_scans(), tables.name)
        return outcomes

    @contextmanager
    def _enrolling(self, model: Model) -> Iterator[Tables]:
        if not self.exists():
            self._file.create(model, carry=self._models.given is not None)
        with self._file.writing() as tables:
            _check_model(tables, model)
            yield tables
        self._indexes.save(self._file)

    @contextmanager
    def _searching(self, model: Model) -> Iterator[Tables]:
        with self._models.reading() as tables:
            _check_model(tables, model)
            yield tables
        self._indexes.save(self._file)


def _check_model(tables: Tables, model: Model) -> None:
    """Templates from different models must never meet."""
    if not tables.is_ready_for(model):
        raise BusyError("another process has just changed the gallery's model", "Try again.", tables.name)


def _chosen_scans(tables: Tables, subject: str, scan_id: int | None) -> list[StoredScan]:
    scans = [scan for scan in tables.scans(tables.spelling(subject)) if scan_id in (None, scan.scan_id)]
    if not scans:
        cause = f"{escaped(subject)} has no scan {scan_id}"
        raise NotEnrolledError(cause, "See `nasion list --scans`.", tables.name, "no-such-scan")
    return scans


def _raising(outcome: _Outcome | NasionError) -> _Outcome:
    if isinstance(outcome, NasionError):
        raise outcome
    return outcome
