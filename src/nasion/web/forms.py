"""The forms that the API takes. A scan is always an upload: nothing here opens a file."""

from http import HTTPStatus
from typing import Annotated, Any, Literal, Self

from fastapi import HTTPException, UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from nasion.errors import NasionError
from nasion.gallery.names import subject_name
from nasion.readers import ReadOptions, read_bytes
from nasion.readers.source import parse_point
from nasion.scan import Scan, Units
from nasion.streams.bursts import fuse
from nasion.web.feed import Feed, required

MAX_SCANS = 100


def _checked_name(name: str) -> str:
    try:
        return subject_name(name)
    except NasionError as error:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None


Subject = Annotated[str, AfterValidator(_checked_name)]
Fmr = Annotated[float | None, Field(description="The share of impostors that may match.")]
Nose = Annotated[str | None, Field(description="Roughly where the nose tip is, as X,Y,Z in the scan's unit.")]


def named_content(upload: UploadFile) -> tuple[str, bytes]:
    return upload.filename or "", _content(upload)


def _content(upload: UploadFile) -> bytes:
    upload.file.seek(0)
    return upload.file.read()


class _Strict(BaseModel):
    """Refuses unknown fields: a misspelt one must not loosen a threshold, or remove more than was meant."""

    model_config = ConfigDict(extra="forbid")


class Removal(_Strict):
    subject: Subject
    scan_id: int | None = Field(None, description="Remove this scan alone.")


class Files(_Strict):
    file: list[UploadFile] = Field(description="The first few megabytes of each are enough.")


class Reading(_Strict):
    """What a scan's file may leave unsaid."""

    intrinsics: UploadFile | str | None = Field(None, description="The camera's file, fx,fy,cx,cy or ortho:PIXEL_MM.")
    depth_unit: float | None = Field(None, description="Millimetres in one step of a depth image.")
    units: Units | None = Field(None, description="The scans' unit. Inferred if left out.")
    scale: float | None = Field(None, description="Millimetres in one unit of the scans.")
    mirrored: bool = Field(False, description="The scans are mirror images, as from Kinect v2 or a selfie camera.")
    buffer: list[UploadFile] = Field([], description="A .bin file that a glTF scan refers to.")

    def read(self, uploads: list[UploadFile], **overrides: Any) -> list[Scan]:
        """Read with these fields, or with `overrides` in their place, where those are not None.

        Raises ScanError for the first upload that is not a scan in the format that its name gives.
        """
        own = {name: value for name, value in overrides.items() if value is not None}
        given = own.pop("intrinsics", self.intrinsics)
        typed, camera = (given, None) if isinstance(given, str | None) else (None, _content(given))
        if "nose" in own:
            own["nose"] = parse_point(own["nose"])
        options = ReadOptions(self.units, self.scale, typed, self.depth_unit, mirrored=self.mirrored).overridden(**own)
        buffers = dict(map(named_content, self.buffer))
        return [
            read_bytes(content, name, options, intrinsics=camera, buffers=buffers)
            for name, content in map(named_content, uploads)
        ]


class ComparisonForm(Reading):
    """A field for the reference or the probe alone takes the place of the one for both."""

    reference: UploadFile
    probe: UploadFile
    fmr: Fmr = None

    reference_intrinsics: UploadFile | str | None = None
    reference_depth_unit: float | None = None
    reference_units: Units | None = None
    reference_scale: float | None = None
    reference_mirrored: bool | None = None
    reference_nose: Nose = None

    probe_intrinsics: UploadFile | str | None = None
    probe_depth_unit: float | None = None
    probe_units: Units | None = None
    probe_scale: float | None = None
    probe_mirrored: bool | None = None
    probe_nose: Nose = None

    def side(self, side: Literal["reference", "probe"]) -> Scan:
        own = {name.removeprefix(f"{side}_"): value for name, value in self if name.startswith(f"{side}_")}
        return self.read([getattr(self, side)], **own)[0]


class ScanForm(Reading):
    scan: list[UploadFile] = Field([], max_length=MAX_SCANS, description="Its suffix gives its format.")
    capture: str | None = Field(None, description="In place of `scan`: the id of a capture from the live view.")
    burst: bool = Field(False, description="The scans are frames of one capture: fuse them into one.")
    nose: Nose = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.scan) == bool(self.capture):
            raise NasionError("the form needs a `scan` or a `capture`", "Send one of the two.")
        return self

    def scans(self, feed: Feed | None) -> list[Scan]:
        """The uploads, or the one scan that they make together if they are a burst, or the `feed`'s capture."""
        if self.capture:
            return [required(feed).captured(self.capture)]
        scans = self.read(self.scan, nose=self.nose)
        return [fuse(*scans)] if self.burst else scans

    def one_scan(self, feed: Feed | None) -> Scan:
        if len(self.scan) > 1 and not self.burst:
            raise NasionError(f"{len(self.scan)} scans were given", "Give one, or set `burst` to fuse them.")
        return self.scans(feed)[0]


class InspectionForm(ScanForm):
    surface: bool = Field(False, description="Also return the face's range image.")


class SubjectForm(ScanForm):
    subject: Subject


class EnrolmentForm(SubjectForm):
    force: bool = Field(False, description="Enrol a scan that is poor, or seems to show someone else.")


class VerificationForm(SubjectForm):
    fmr: Fmr = None


class IdentificationForm(ScanForm):
    top: int = Field(5, ge=1, description="How many candidates to list.")
    fpir: float | None = Field(None, description="The share of strangers that may get a name.")
    fmr: Fmr = None
