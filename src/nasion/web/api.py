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
from nasion.web import forms, uploads
from nasion.web.feed import Feed
from nasion.web.refusals import Refusal


async def _refuse_misplaced_fields(request: Request) -> None:
    if request.method == "POST" and request.query_params:
        raise NasionError("fields in the query of a POST would be ignored", "Put them in the form.")


router = APIRouter(prefix="/api", route_class=uploads.InMemoryRoute, dependencies=[Depends(_refuse_misplaced_fields)])


async def _served_gallery(request: Request) -> gallery.Gallery:
    return request.app.state.gallery


async def _served_feed(request: Request) -> Feed | None:
    return request.app.state.feed


_People = Annotated[gallery.Gallery, Depends(_served_gallery)]
_Feed = Annotated[Feed | None, Depends(_served_feed)]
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
    """What `nasion inspect --json` prints, and the face's `surface` if it was asked for.

    `code` and `cause` go with `error`, as in any refusal.
    """

    code: str = ""
    cause: str = ""
    surface: Surface | None = None


@dataclass(frozen=True)
class Status:
    """`revision` changes whenever the gallery does, and is null until there is one. `live`: there is a live view."""

    revision: str | None
    live: bool


@dataclass(frozen=True)
class Verdict:
    """`match` is whether `score >= threshold`. `advice` would make the next scan better."""

    score: float
    threshold: float
    match: bool
    advice: tuple[str, ...]


@router.get("/status")
def status(people: _People, feed: _Feed) -> Status:
    """Say whether earlier answers still hold. It is cheap enough to poll."""
    return Status(people.revision() if people.exists() else None, feed is not None)


@router.post("/roles")
def sort_files(form: Annotated[forms.Files, _MULTIPART]) -> list[uploads.Role]:
    """Say what each of some files is for: the field to send it in, or `other` for a texture, a preview or notes."""
    return uploads.roles([forms.named_content(upload) for upload in form.file])


@router.post("/inspect")
def inspect(feed: _Feed, form: Annotated[forms.InspectionForm, _MULTIPART]) -> Inspected:
    """Say whether a scan shows a face, where it is and how good. If it cannot be matched, `error` says why."""
    try:
        found = inspection.inspect(form.one_scan(feed))
    except ScanError as error:
        found = inspection.Inspection(None, None, error)
    findings = found.findings(form.scan[0].filename or "" if form.scan else "the capture")
    refusal = vars(Refusal.of(found.error)) if found.error else {}
    surface = Surface.of(found.stages.face) if form.surface and found.stages else None
    return Inspected(**vars(findings) | refusal, surface=surface)


@router.post("/compare")
def compare(people: _People, form: Annotated[forms.ComparisonForm, _MULTIPART]) -> Verdict:
    """Say whether two scans show the same person, by the gallery's model and that model's own threshold."""
    reference, probe = form.side("reference"), form.side("probe")
    return Verdict(**vars(gallery.compare(reference, probe, model=people.model, fmr=form.fmr)))


@router.post("/enrol")
def enrol(people: _People, feed: _Feed, form: Annotated[forms.EnrolmentForm, _MULTIPART]) -> list[gallery.Enrolment]:
    """Add scans of one person: all of them or none."""
    return people.enrol(form.subject, *form.scans(feed), force=form.force)


@router.post("/verify")
def verify(people: _People, feed: _Feed, form: Annotated[forms.VerificationForm, _MULTIPART]) -> Verdict:
    """Say whether a scan shows an enrolled subject."""
    return Verdict(**vars(people.verify(form.subject, form.one_scan(feed), fmr=form.fmr)))


@router.post("/identify")
def identify(
    people: _People, feed: _Feed, form: Annotated[forms.IdentificationForm, _MULTIPART]
) -> gallery.Identification:
    """Name the person in a scan. `subject` is null unless `verdict` is `named`; `advice` explains `undecided`."""
    return people.identify(form.one_scan(feed), top=form.top, fpir=form.fpir, fmr=form.fmr)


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
def draw_portrait(people: _People, subject: forms.Subject, scan_id: int | None = None) -> Response:
    """Draw an enrolled face, from one of the subject's scans: by default the oldest usable one."""
    return _Png(png_bytes(portrait(people.face(subject, scan_id=scan_id))))


@router.post("/difference", response_class=_Png)
def draw_difference(people: _People, feed: _Feed, form: Annotated[forms.SubjectForm, _MULTIPART]) -> Response:
    """Draw where a scan differs from an enrolled face: red where it lies 5 mm in front, blue where as far behind."""
    enrolled, probe = people.face(form.subject), people.model.prepare(form.one_scan(feed))
    return _Png(png_bytes(shaded_difference(enrolled, probe)))
