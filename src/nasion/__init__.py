"""Recognise people from the 3D shape of their face, whatever their expression."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from nasion.errors import NasionError as NasionError
    from nasion.errors import NoFaceError as NoFaceError
    from nasion.errors import ScanError as ScanError
    from nasion.evaluation import evaluate as evaluate
    from nasion.exporting import export as export
    from nasion.exporting import face_images as face_images
    from nasion.exporting import face_mesh as face_mesh
    from nasion.exporting.transformer import FaceDescriptor as FaceDescriptor
    from nasion.face import Face as Face
    from nasion.gallery import Gallery as Gallery
    from nasion.gallery import compare as compare
    from nasion.methods.base import Method as Method
    from nasion.model import Model as Model
    from nasion.preparation import prepare as prepare
    from nasion.preparation import prepare_all as prepare_all
    from nasion.readers import read as read
    from nasion.report.evaluation import write_report as write_report
    from nasion.runtime.parallel import cluster as cluster
    from nasion.scan import Scan as Scan
    from nasion.sources import frames as frames
    from nasion.streams.bursts import fuse as fuse
    from nasion.streams.guide import Guide as Guide
    from nasion.training import train as train

# Imported on first use, so that `import nasion` and `nasion --help` do not wait for Numba.
_HOMES = {
    "Face": "face",
    "FaceDescriptor": "exporting.transformer",
    "Gallery": "gallery",
    "Guide": "streams.guide",
    "Method": "methods.base",
    "Model": "model",
    "NasionError": "errors",
    "NoFaceError": "errors",
    "Scan": "scan",
    "ScanError": "errors",
    "cluster": "runtime.parallel",
    "compare": "gallery",
    "evaluate": "evaluation",
    "export": "exporting",
    "face_images": "exporting",
    "face_mesh": "exporting",
    "frames": "sources",
    "fuse": "streams.bursts",
    "prepare": "preparation",
    "prepare_all": "preparation",
    "read": "readers",
    "train": "training",
    "write_report": "report.evaluation",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'nasion' has no attribute {name!r}")
    return getattr(import_module(f"nasion.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
