"""Keeping a gallery's templates and its model in step."""

import logging
import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from nasion import methods
from nasion.errors import GalleryError, ModelError, ScanError
from nasion.face import Face
from nasion.gallery.file import GalleryFile, MemoryCopy, ReadOnlyError
from nasion.gallery.names import without
from nasion.gallery.surface import StoredSurface
from nasion.gallery.tables import Tables
from nasion.methods import MethodName
from nasion.methods.batches import each_template
from nasion.model import Model, ModelLike, choose_model
from nasion.runtime import parallel

logger = logging.getLogger(__name__)

_SURFACES_IN_MEMORY = 256


class ModelKeeper:
    """Finds the model that a gallery's file calls for, and holds it against the one that the user asked for."""

    def __init__(
        self, file: GalleryFile, method: MethodName | None, model: ModelLike | None, preparation: str | None
    ) -> None:
        self._file, self._method, self._preparation = file, method, preparation
        self.given = None if model is None else choose_model(method, model, preparation)
        self._lock = threading.Lock()
        self._in_use: Model | None = None
        self._in_memory: tuple[Model, MemoryCopy] | None = None

    def current(self, *, to_write: bool = False) -> Model:
        """The model whose templates `reading` gives, once they have been made again if this release needs that.

        If the file is read-only, they are made in memory, which is no use to a caller who means `to_write`.
        """
        with self._lock:
            with self._file.reading() as tables:
                if self._in_memory and not to_write and self._in_memory[1].is_copy_of(tables):
                    return self._in_memory[0]
                if self._in_use and tables.is_ready_for(self._in_use):
                    return self._use(self._in_use)
                model, carry = self._called_for(tables)
                if tables.is_ready_for(model):
                    return self._use(model)
                stored = tables.settings.fingerprint
            if self._in_use and self._in_use.fingerprint == model.fingerprint:
                # Encoding it back would start a tug of war between the two releases.
                cause = "another release of nasion has re-encoded the gallery since it was opened"
                raise GalleryError(cause, "Start this program again.", self._file.name)
            try:
                self._reencode_file(stored, model, carry)
            except ReadOnlyError:
                if to_write:
                    raise
                self._in_memory = model, self._reencoded_in_memory(model)
                return model
            return self._use(model)

    def current_or_first(self, *, to_write: bool = False) -> Model:
        """As `current`, or the model to begin with if there is no gallery yet."""
        if self._file.exists():
            return self.current(to_write=to_write)
        try:
            return self._use(choose_model(self._method, self.given, self._preparation))
        except ModelError as error:
            if error.code != "no-model":
                raise
            cause = f"there is no such gallery yet, and {error.cause}"
            raise ModelError(cause, error.remedy, self._file.name, error.code) from None

    def reading(self) -> AbstractContextManager[Tables]:
        """The tables that go with the `current` model."""
        in_memory = self._in_memory
        return in_memory[1].tables() if in_memory else self._file.reading()

    def forget(self, subject: str) -> None:
        """Take a name off the model in memory, as it has been taken off the one in the file."""
        with self._lock:
            if (model := self._in_use) and (kept := without(model.trained_on, subject)) != model.trained_on:
                self._in_use = replace(model, trained_on=kept)

    def _use(self, model: Model) -> Model:
        self._in_use, self._in_memory = model, None
        return model

    def _reencode_file(self, stored: str, model: Model, carry: bool) -> None:
        with self._file.writing() as tables:
            # Another process may have got there first.
            if tables.settings.fingerprint == stored and not tables.is_ready_for(model):
                change = "format" if stored == model.fingerprint else "model"
                logger.warning(f"{tables.name}: the {change} has changed, so the stored faces are encoded again.")
                reencode(tables, without_erased_names(model, tables), carry=carry)

    def _reencoded_in_memory(self, model: Model) -> MemoryCopy:
        logger.warning(
            f"{self._file.name}: the gallery is read-only, so it is brought up to date in memory, at every start. "
            "Use it once while it may be written to, and this ends."
        )
        with self._file.reading() as tables:
            copy = MemoryCopy(tables)
        with copy.tables() as tables:
            reencode(tables, model, carry=False)
        return copy

    def _called_for(self, tables: Tables) -> tuple[Model, bool]:
        """The gallery's model, and whether that is the user's own."""
        settings, given = tables.settings, self.given
        is_other_method = self._method and not methods.is_named(settings.method, self._method)
        if is_other_method or self._preparation not in (None, settings.preparation):
            raise self._mismatch(f"{settings.method} with the {settings.preparation} preparation", settings.method)
        carried = tables.carried_model()
        if given and tables.is_ready_for(given):
            return given, carried is not None
        if carried is None:
            model = Model.shipped(settings.method, settings.preparation)
        elif given is None or carried.baseline:
            model = Model.from_saved(carried, method=self._method, source=f"The model in {tables.name}")
        elif given.was_saved_as(carried):
            # Only the user can calibrate a method of their own.
            logger.warning(f"{tables.name}: your model's thresholds may be from before a revision. Train it again.")
            model = given
        else:
            raise self._mismatch("another model", settings.method)
        if given and given.fingerprint != model.fingerprint:
            raise self._mismatch("another model", settings.method)
        return model, carried is not None

    def _mismatch(self, made_with: str, method: str) -> GalleryError:
        leave_out = "Leave out --method," if methods.is_built_in(method) else "Give --method its class and leave out"
        remedy = f"{leave_out} --model and --prepare, or change it with `nasion reencode`."
        return GalleryError(f"the gallery was made with {made_with}", remedy, self._file.name, "other-model")


def reencode(tables: Tables, model: Model, *, carry: bool) -> None:
    """Make every template again from its stored face. A face that `model` refuses is kept, for the next one."""
    check_room(model, tables.n_scans(), tables.name)
    before = tables.settings
    tables.change_model(model, carry=carry)
    scans = tables.scans()
    starts = range(0, len(scans), _SURFACES_IN_MEMORY)
    for start in parallel.track(starts, "Encoding again", len(starts)):
        batch = scans[start : start + _SURFACES_IN_MEMORY]
        results = each_template(model.method, partial(_prepare, model), [tables.surface(scan) for scan in batch])
        for scan, result in zip(batch, results, strict=True):
            if isinstance(result, ScanError):
                logger.warning(f"{result.source}: {result.cause}. It is kept but not used; enrol them again.")
            tables.set_template(scan.subject, scan.scan_id, None if isinstance(result, ScanError) else result)
    if before.calibration and (after := tables.settings.calibration) and after != before.calibration:
        logger.warning(
            f"{tables.name}: your calibration belonged to the old model. Its strictness is carried over, which makes "
            f"the threshold {after.threshold(before.fmr):.4g} where the new model's own is "
            f"{model.calibration.threshold(before.fmr):.4g}. Calibrate again to measure it."
        )


def without_erased_names(model: Model, tables: Tables) -> Model:
    """Another copy of the carried model, which must not bring back the names that `remove` has erased."""
    carried = tables.carried_model()
    return replace(model, trained_on=carried.trained_on) if carried else model


def _prepare(model: Model, surface: StoredSurface) -> Face:
    return model.prepare(surface.scan())


def check_room(model: Model, n_scans: int, gallery: str) -> None:
    """Raise GalleryError if a gallery of `n_scans` is more than the model's method can search."""
    limit = model.method.max_scans
    if limit is not None and n_scans > limit:
        cause = f"{model.method.name} can search {limit:,} scans at most, and this would make {n_scans:,}"
        raise GalleryError(cause, "Use the default method, which has no limit.", gallery)
