"""The forms that the API takes. A scan is always an upload: nothing here opens a file."""

from http import HTTPStatus
from typing import Annotated

from fastapi import HTTPException, UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from nasion.errors import NasionError
from nasion.gallery.names import subject_name
from nasion.readers import ReadOptions, read_bytes
from nasion.readers.source import parse_point
from nasion.scan import Scan, Units
from nasion.streams.bursts import fuse

MAX_SCANS = 100


def _checked_name(name: str) -> str:
    try:
        return subject_name(name)
    except NasionError as error:
        raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None


Subject = Annotated[str, AfterValidator(_checked_name)]
Fmr = Annotated[float | None, Field(description="The share of impostors that may match.")]


class _Strict(BaseModel):
    """Refuses unknown fields: a misspelt one must not loosen a threshold, or remove more than was meant."""

    model_config = ConfigDict(extra="forbid")


class Removal(_Strict):
    subject: Subject
    scan_id: int | None = Field(None, description="Remove this scan alone.")


class Reading(_Strict):
    """What a scan's file may leave unsaid."""

    intrinsics: UploadFile | str | None = Field(None, description="The camera's file, fx,fy,cx,cy or ortho:PIXEL_MM.")
    depth_unit: float | None = Field(None, description="Millimetres in one step of a depth image.")
    units: Units | None = Field(None, description="The scans' unit. Inferred if left out.")
    scale: float | None = Field(None, description="Millimetres in one unit of the scans.")

    def read(self, uploads: list[UploadFile], nose: str | None = None) -> list[Scan]:
        """Raises ScanError for the first upload that is not a scan in the format that its name gives."""
        if isinstance(self.intrinsics, str | None):
            typed, camera = self.intrinsics, None
        else:
            typed, camera = None, self.intrinsics.file.read()
        options = ReadOptions(self.units, self.scale, typed, self.depth_unit, parse_point(nose) if nose else None)
        return [read_bytes(file.file.read(), file.filename or "", options, intrinsics=camera) for file in uploads]


class ComparisonForm(Reading):
    reference: UploadFile
    probe: UploadFile
    fmr: Fmr = None


class ScanForm(Reading):
    scan: list[UploadFile] = Field(min_length=1, max_length=MAX_SCANS, description="Its suffix gives its format.")
    burst: bool = Field(False, description="The scans are frames of one capture: fuse them into one.")
    nose: str | None = Field(None, description="Roughly where the nose tip is, as X,Y,Z in the scan's unit.")

    def scans(self) -> list[Scan]:
        """The uploads, or the one scan that they make together if they are a burst."""
        scans = self.read(self.scan, self.nose)
        return [fuse(*scans)] if self.burst else scans

    def one_scan(self) -> Scan:
        if len(self.scan) > 1 and not self.burst:
            raise NasionError(f"{len(self.scan)} scans were given", "Give one, or set `burst` to fuse them.")
        return self.scans()[0]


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
