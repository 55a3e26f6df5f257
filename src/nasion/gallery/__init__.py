"""Enrolled people, and the decisions made about them."""

from nasion.gallery.decisions import Candidate, Comparison, Identification, compare
from nasion.gallery.enrolment import ConflictError, Enrolment, PoorScanError
from nasion.gallery.file import BusyError, NoGalleryError
from nasion.gallery.gallery import Gallery
from nasion.gallery.names import BadNameError
from nasion.gallery.tables import NotEnrolledError, StoredScan, Subject
from nasion.gallery.thresholds import CalibrationReport
from nasion.gallery.watch import Visit, Watch

__all__ = [
    "BadNameError",
    "BusyError",
    "CalibrationReport",
    "Candidate",
    "Comparison",
    "ConflictError",
    "Enrolment",
    "Gallery",
    "Identification",
    "NoGalleryError",
    "NotEnrolledError",
    "PoorScanError",
    "StoredScan",
    "Subject",
    "Visit",
    "Watch",
    "compare",
]
