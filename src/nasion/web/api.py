"""The HTTP API: parse, call, answer. A subject's name is never part of a path, so it may hold any character."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from fastapi import APIRouter, Depends, Form, Query, Request, Response

from nasion import gallery
from nasion.errors import NasionError, ScanError
from nasion.face import NOSE_COL, NOSE_ROW, Face
from nasion.report import inspection
from nasion.report.faces import outline, portrait, shaded_difference
from nasion.report.page import png_bytes
from nasion.web import forms


async def _refuse_misplaced_fields(request: Request) -> None:
    if request.method == "POST" and request.query_params:
        raise NasionError("fields in the query of a POST would be ignored", "Put them in the form.")


router = APIRouter(prefix="/api", dependencies=[Depends(_refuse_misplaced_fields)])


async def _served_gallery(request: Request) -> gallery.Gallery:
    return request.app.state.gallery


_People = Annotated[gallery.Gallery, Depends(_served_gallery)]
_MULTIPART = Form(media_type="multipart/form-data")


class _Png(Response):
    media_type = "image/png"


@dataclass(frozen=True)
class Surface:
    """A range image at one pixel a millimetre, row by row. `depth_mm` is null around the face."""

    depth_mm: list[list[float | None]]
    measured: list[list[bool]]
    nose_row_col: tuple[int, int] = (NOSE_ROW, NOSE_COL)

    @classmethod
    def of(cls, face: Face) -> Self:
        depth = np.where(outline(face), face.depth.astype(float).round(2), np.array(None))
        return cls(depth.tolist(), face.measured.tolist())


@dataclass(frozen=True)
class Inspected(inspection.Findings):
    """What `nasion inspect --json` prints, and the face's `surface` if it was asked for."""

    surface: Surface | None = None


@dataclass(frozen=True)
class Verdict:
    """`match` is whether `score >= threshold`. `advice` would make the next scan better."""

    score: float
    threshold: float
    match: bool
    advice: tuple[str, ...]


@router.post("/inspect")
def inspect(form: Annotated[forms.InspectionForm, _MULTIPART]) -> Inspected:
    """Say whether a scan shows a face, where it is and how good. If it cannot be matched, `error` says why."""
    name = form.scan[0].filename or ""
    try:
        found = inspection.inspect(form.one_scan())
    except ScanError as error:
        return Inspected(name, str(error))
    surface = Surface.of(found.stages.face) if form.surface and found.stages else None
    return Inspected(**vars(found.findings(name)), surface=surface)


@router.post("/compare")
def compare(people: _People, form: Annotated[forms.ComparisonForm, _MULTIPART]) -> Verdict:
    """Say whether two scans show the same person, by the gallery's model and that model's own threshold."""
    reference, probe = form.read([form.reference, form.probe])
    return Verdict(**vars(gallery.compare(reference, probe, model=people.model, fmr=form.fmr)))


@router.post("/enrol")
def enrol(people: _People, form: Annotated[forms.EnrolmentForm, _MULTIPART]) -> list[gallery.Enrolment]:
    """Add scans of one person: all of them or none."""
    return people.enrol(form.subject, *form.scans(), force=form.force)


@router.post("/verify")
def verify(people: _People, form: Annotated[forms.VerificationForm, _MULTIPART]) -> Verdict:
    """Say whether a scan shows an enrolled subject."""
    return Verdict(**vars(people.verify(form.subject, form.one_scan(), fmr=form.fmr)))


@router.post("/identify")
def identify(people: _People, form: Annotated[forms.IdentificationForm, _MULTIPART]) -> gallery.Identification:
    """Name the person in a scan. `subject` is null unless `verdict` is `named`; `advice` explains `undecided`."""
    return people.identify(form.one_scan(), top=form.top, fpir=form.fpir, fmr=form.fmr)


@router.get("/subjects")
def list_subjects(people: _People) -> list[gallery.Subject]:
    """List everyone enrolled."""
    return people.subjects() if people.exists() else []


@router.get("/scans")
def list_scans(people: _People, subject: forms.Subject) -> list[gallery.StoredScan]:
    """List a subject's scans, oldest first."""
    return people.scans(subject)


@router.delete("/subjects")
def remove(people: _People, query: Annotated[forms.Removal, Query()]) -> list[gallery.StoredScan]:
    """Erase a subject, or one scan of theirs, and list the scans that are gone."""
    return people.remove(query.subject, scan_id=query.scan_id)


@router.get("/portrait", response_class=_Png)
def draw_portrait(people: _People, subject: forms.Subject) -> Response:
    """Draw an enrolled face."""
    return _Png(png_bytes(portrait(people.face(subject))))


@router.post("/difference", response_class=_Png)
def draw_difference(people: _People, form: Annotated[forms.SubjectForm, _MULTIPART]) -> Response:
    """Draw where a scan differs from an enrolled face: red where it lies 5 mm in front, blue where as far behind."""
    enrolled, probe = people.face(form.subject), people.model.prepare(form.one_scan())
    return _Png(png_bytes(shaded_difference(enrolled, probe)))
