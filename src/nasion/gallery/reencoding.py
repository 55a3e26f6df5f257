"""Keeping a gallery's templates and its model in step."""

import logging
import threading

from nasion import parallel
from nasion.errors import GalleryError, ScanError
from nasion.gallery.file import GalleryFile
from nasion.gallery.tables import Tables
from nasion.model import Model, ModelLike, choose_model

logger = logging.getLogger(__name__)

_SURFACES_IN_MEMORY = 256


class ModelKeeper:
    """Finds the model that a gallery's file calls for, and holds it against the one that the user asked for."""

    def __init__(self, file: GalleryFile, method: str | None, model: ModelLike | None, preparation: str | None) -> None:
        self._file, self._method, self._preparation = file, method, preparation
        self.given = None if model is None else choose_model(method, model, preparation)
        self._lock = threading.Lock()
        self._in_use: Model | None = None

    def current(self) -> Model:
        """The model whose templates the file holds, once it has been re-encoded if this release needs that."""
        with self._lock:
            with self._file.reading() as tables:
                stored = tables.settings.fingerprint
                if self._in_use and self._in_use.fingerprint == stored:
                    return self._in_use
                model, carry = self._called_for(tables)
            if model.fingerprint != stored:
                if self._in_use and self._in_use.fingerprint == model.fingerprint:
                    # Encoding it back would start a tug of war between the two releases.
                    cause = "another release of nasion has re-encoded the gallery since it was opened"
                    raise GalleryError(cause, "Start this program again.", self._file.name)
                logger.warning(f"{self._file.name}: the model has changed, so the stored faces are encoded again.")
                with self._file.writing() as tables:
                    if tables.settings.fingerprint == stored:  # Or another process got there first.
                        reencode(tables, model, carry=carry)
            self._in_use = model
            return model

    def current_or_first(self) -> Model:
        """As `current`, or the model to begin with if there is no gallery yet."""
        if self._file.exists():
            return self.current()
        self._in_use = first = choose_model(self._method, self.given, self._preparation)
        return first

    def _called_for(self, tables: Tables) -> tuple[Model, bool]:
        """The gallery's model, and whether that is the user's own."""
        settings = tables.settings
        if self._method not in (None, settings.method) or self._preparation not in (None, settings.preparation):
            raise self._mismatch(f"{settings.method} with the {settings.preparation} preparation")
        if self.given and self.given.fingerprint == settings.fingerprint:
            return self.given, True
        carried = tables.carried_model()
        model = carried or Model.shipped(settings.method, settings.preparation)
        if self.given and self.given.fingerprint != model.fingerprint:
            raise self._mismatch("another model")
        return model, carried is not None

    def _mismatch(self, made_with: str) -> GalleryError:
        remedy = "Leave out --method, --model and --prepare, or change it with `nasion reencode`."
        return GalleryError(f"the gallery was made with {made_with}", remedy, self._file.name)


def reencode(tables: Tables, model: Model, *, carry: bool) -> None:
    """Make every template again from its stored face. A face that `model` refuses is kept, for the next one."""
    check_room(model, tables.n_scans(), tables.name)
    calibrated = tables.settings.calibration is not None
    tables.change_model(model, carry=carry)
    scans = tables.scans()
    starts = range(0, len(scans), _SURFACES_IN_MEMORY)
    for start in parallel.track(starts, "Encoding again", len(starts)):
        batch = scans[start : start + _SURFACES_IN_MEMORY]
        results = parallel.each(model.encode, [tables.surface(scan) for scan in batch])
        for scan, result in zip(batch, results, strict=True):
            if isinstance(result, ScanError):
                logger.warning(f"{result.source}: {result.cause}. It is kept but not used; enrol them again.")
            tables.set_template(scan.subject, scan.scan_id, None if isinstance(result, ScanError) else result)
    if calibrated:
        logger.warning(
            f"{tables.name}: the calibration belonged to the old model. The new one's default thresholds are used, at "
            f"the same rates (FMR {tables.settings.fmr:g}, FPIR {tables.settings.fpir:g}). Calibrate again."
        )


def check_room(model: Model, n_scans: int, gallery: str) -> None:
    """Raise GalleryError if a gallery of `n_scans` is more than the model's method can search."""
    limit = model.method.max_scans
    if limit is not None and n_scans > limit:
        cause = f"{model.method.name} can search {limit:,} scans at most, and this would make {n_scans:,}"
        raise GalleryError(cause, "Use the default method, which has no limit.", gallery)
