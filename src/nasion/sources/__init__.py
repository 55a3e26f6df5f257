"""Streams of frames from folders, recordings and cameras: one table from suffix to module.

A module has `frames(path)`, which yields a function for each frame that decodes it. So a damaged frame can be stepped
over, and only a damaged container ends the stream. It is imported when its format is first met.
"""

import logging
import os
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

from nasion import readers
from nasion.errors import ScanError
from nasion.readers import ReadOptions, ScanFile
from nasion.readers.source import DamagedError, IntrinsicsLike, damaged, naming, refusing
from nasion.scan import Scan, Units
from nasion.sources import folder
from nasion.sources.frame import CUT_SHORT, Frames, ScanMaker

_MODULES = {".bag": "ros", ".db3": "ros", ".mcap": "ros", ".mkv": "kinect", ".r3d": "record3d"}
_CAMERA = "realsense"

_Scans = Generator[Callable[[], Scan], None, None]


def frames(
    source: str | os.PathLike[str],
    *,
    intrinsics: IntrinsicsLike | None = None,
    depth_unit: float | None = None,
    mirrored: bool = False,
    units: Units | None = None,
    scale: float | None = None,
) -> Generator[Scan, None, None]:
    """Read a stream of depth frames, one at a time and in constant memory.

    The options are those of `read`, and override what the source says. A frame in which nothing was measured is a
    scan with no points. A damaged frame is skipped, with a warning. Closing the generator frees the file or camera.

    Parameters
    ----------
    source : path or str
        A folder of frames; a RealSense or ROS recording (`.bag`, `.db3`, `.mcap`, or a ROS 2 bag's folder), with
        `#TOPIC` after it to choose among several cameras; an Azure Kinect `.mkv`; a Record3D `.r3d`; or "realsense"
        or "realsense:SERIAL" for a live camera, of which only the newest frame is kept.

    Raises
    ------
    ScanError
        At once, if there is no such source. From the generator, if the source has no depth frame or cannot be read,
        or after its last sound frame if it is cut short.
    """
    return open_frames(source, ReadOptions(units, scale, intrinsics, depth_unit, mirrored=mirrored))


def open_frames(source: str | os.PathLike[str], options: ReadOptions) -> Generator[Scan, None, None]:
    """`frames`, for options that are already gathered."""
    name = os.fspath(source)
    with naming(name):
        scans = _open(name, options)
    return _sound_scans(scans, name)


def is_live(source: str | os.PathLike[str]) -> bool:
    """Whether `source` names a camera. A file or folder of that name comes first."""
    return os.fspath(source).lower().partition(":")[0] == _CAMERA and not Path(source).exists()


def _open(name: str, options: ReadOptions) -> _Scans:
    if is_live(name):
        return _decoded(_module("realsense").frames(name.partition(":")[2]), name, options)
    path, topic = Path(name), ""
    if not path.exists() and "#" in name:
        file, _, topic = name.rpartition("#")
        path = Path(file)
    if path.is_dir():
        module = folder.recording_module(path)
    else:
        readers.open_file(path).close()
        module = _MODULES.get(path.suffix.lower())
    if topic and module != "ros":
        raise ScanError("only a RealSense or ROS recording has topics", f"Leave out #{topic}.")
    if module:
        return _decoded(_module(module).frames(path, *filter(None, [topic])), name, options)
    if not path.is_dir() and not readers.is_scan(path, options):
        remedy = f"Give a folder of depth frames, a file that ends in {' '.join(_MODULES)}, or `{_CAMERA}`."
        raise ScanError("this is neither a recording nor a scan", remedy)
    files = folder.frame_files(path, options) if path.is_dir() else [path]
    return (partial(readers.read_frame, ScanFile(file, options)) for file in files)


def _module(name: str) -> ModuleType:
    return import_module(f"nasion.sources.{name}")


def _decoded(recorded: Frames, name: str, options: ReadOptions) -> _Scans:
    n_frames = 0
    with naming(name), closing(recorded):
        make_scan = ScanMaker(options)
        try:
            with refusing(CUT_SHORT):
                for decode in recorded:
                    yield partial(make_scan, decode, f"{name}, frame {n_frames}")
                    n_frames += 1
        except DamagedError as error:
            raise damaged(f"{error.cause} after frame {n_frames - 1:,}" if n_frames else error.cause) from None


def _sound_scans(scans: _Scans, name: str) -> Generator[Scan, None, None]:
    """Damage is a warning where a sound frame follows it, and an error where none does."""
    n_sound, damage = 0, None
    with closing(scans):
        for read in scans:
            try:
                scan = read()
            except DamagedError as error:
                logging.getLogger(__name__).warning("Skipped %s: %s.", error.source, error.cause)
                damage = error
                continue
            n_sound, damage = n_sound + 1, None
            yield scan
    if damage:
        raise damage
    if not n_sound:
        raise ScanError("there is no depth frame in it", "Record the camera's depth stream too.", name)
