"""The stages of preparation, in order."""

from nasion.face import Face
from nasion.readers import ScanLike
from nasion.scan import Scan

REVISIONS = {"default": 1, "paper": 1}


def prepare(scan: ScanLike, *, preparation: str = "default", cropped: bool = False) -> Face:
    raise NotImplementedError


def measured_surface(scan: Scan, face: Face) -> Scan:
    raise NotImplementedError
