"""What preparation made of a scan, however far it got."""

from dataclasses import asdict, dataclass
from typing import Any

from nasion.errors import ScanError
from nasion.face import Face
from nasion.geometry.rigid import inverse, move
from nasion.preparation.pipeline import Stages, run_stages
from nasion.readers import ScanLike, as_scan
from nasion.scan import MM_PER_UNIT, Scan

_UNIT_NAMES = {scale: name for name, scale in MM_PER_UNIT.items()}
_FACTS = ("nose_tip_mm", "landmarks_mm", "quality", "advice", "n_faces", "scale", "unit", "unit_inferred")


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

    def facts(self) -> dict[str, Any]:
        """The findings, for JSON. Positions are along the scan's own axes, and what is unknown is None."""
        error = {"error": self.error and str(self.error)}
        if self.stages is None:
            return dict.fromkeys(_FACTS) | {"advice": [], "n_faces": 0} | error
        face, quality = self.stages.face, asdict(self.stages.face.quality)
        face_to_scan, advice = inverse(face.scan_to_face), list(quality.pop("advice"))
        landmarks = {name: move(point, face_to_scan).round(2).tolist() for name, point in face.landmarks.items()}
        unit = _UNIT_NAMES.get(face.scale), not self.stages.located.scan.scale_known
        values = landmarks["nose_tip"], landmarks, quality, advice, face.n_faces, face.scale, *unit
        return dict(zip(_FACTS, values, strict=True)) | error


def inspect(scan: ScanLike) -> Inspection:
    """Read and prepare a scan, keeping what there is to show if either fails."""
    read = None
    try:
        read = as_scan(scan)
        stages = run_stages(read)
    except ScanError as error:
        return Inspection(read, None, type(error)(*error.args))
    return Inspection(read, stages, stages.refusal)
