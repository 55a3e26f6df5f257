"""What preparation made of a scan, however far it got."""

from dataclasses import dataclass

from nasion.errors import ScanError
from nasion.face import Face, Quality
from nasion.geometry.rigid import inverse, move
from nasion.preparation.pipeline import Stages, run_stages
from nasion.readers import ScanLike, as_scan
from nasion.scan import MM_PER_UNIT, Scan

_UNIT_NAMES = {scale: name for name, scale in MM_PER_UNIT.items()}


@dataclass(frozen=True)
class Findings:
    """Whether a scan shows a face, where and how good. What could not be found out is None.

    Attributes
    ----------
    scan : what the scan was called
    error : why it cannot be matched, if it cannot
    n_faces : how many faces it shows; the rest describes the nearest to the sensor
    nose_tip_mm, landmarks_mm : along the scan's own axes
    unit : of the scan's source, such as "cm" or "0.5 mm"
    """

    scan: str
    error: str | None
    n_faces: int = 0
    nose_tip_mm: list[float] | None = None
    landmarks_mm: dict[str, list[float]] | None = None
    quality: Quality | None = None
    unit: str | None = None
    unit_inferred: bool | None = None


@dataclass(frozen=True, eq=False)
class Inspection:
    """The `scan` if it could be read, its `stages` if a face was found, and the `error` if it cannot be matched."""

    scan: Scan | None
    stages: Stages | None
    error: ScanError | None

    @property
    def face(self) -> Face | None:
        """The face, if it is good enough to match."""
        return None if self.stages is None or self.error else self.stages.face

    def findings(self, name: str) -> Findings:
        """The results in numbers and words, for a scan called `name`."""
        error = str(self.error) if self.error else None
        if self.stages is None:
            return Findings(name, error)
        face, face_to_scan = self.stages.face, inverse(self.stages.face.scan_to_face)
        landmarks = {part: move(point, face_to_scan).round(2).tolist() for part, point in face.landmarks.items()}
        return Findings(
            scan=name,
            error=error,
            n_faces=face.n_faces,
            nose_tip_mm=landmarks["nose_tip"],
            landmarks_mm=landmarks,
            quality=face.quality,
            unit=_UNIT_NAMES.get(face.scale, f"{face.scale:g} mm"),
            unit_inferred=not self.stages.located.scan.scale_known,
        )


def inspect(scan: ScanLike, *, preparation: str = "default") -> Inspection:
    """Read and prepare a scan, keeping what there is to show if either fails."""
    read = None
    try:
        read = as_scan(scan)
        stages = run_stages(read, preparation=preparation)
    except ScanError as error:
        return Inspection(read, None, type(error)(*error.args))
    return Inspection(read, stages, stages.refusal)
