"""Folders: of frames with a file each, or of the parts of one recording."""

import re
from collections.abc import Iterator
from pathlib import Path

from nasion import readers
from nasion.errors import ScanError
from nasion.readers import ReadOptions
from nasion.readers.order import visible_in_order


def frame_files(folder: Path, options: ReadOptions) -> Iterator[Path]:
    """The frames in a folder, or in its `depth` subfolder as most recorders lay them out, in natural order.

    Raises
    ------
    ScanError
        If there is none, or they are of several formats and so hardly of one stream.
    """
    folder = next(filter(Path.is_dir, (folder / "depth", folder / "Depth")), folder)
    everything = names_in(folder)
    # Infrared and confidence images have 16 bits too.
    named_as_depth = [name for name in everything if "depth" in name.lower()]
    names = _of_one_format(folder, named_as_depth, options) or _of_one_format(folder, everything, options)
    if not names:
        raise ScanError("the folder holds no depth frame", "Give the folder that holds the frames themselves.")
    return (folder / name for name in names if readers.is_scan(folder / name, options))


def recording_module(folder: Path) -> str | None:
    """The module that reads a folder which is a ROS 2 bag or an unpacked Record3D archive."""
    if (folder / "rgbd").is_dir() and (folder / "metadata").is_file():
        return "record3d"
    return "ros" if bag_parts(folder) else None


def bag_parts(folder: Path) -> list[Path]:
    """The files into which ROS 2 has split a bag, in order."""
    names = names_in(folder)
    parts = [name for name in names if name.endswith((".db3", ".mcap"))]
    if not parts and any(name.endswith((".db3.zstd", ".mcap.zstd")) for name in names):
        raise ScanError("the bag's files are compressed whole", "Unpack them first, with zstd -d.")
    # ROS writes metadata.yaml last, so a bag whose recorder was killed is known only by its parts' names.
    return [folder / name for name in parts if "metadata.yaml" in names or re.search(r"_\d+\.\w+$", name)]


def names_in(folder: Path) -> list[str]:
    return visible_in_order(child.name for child in folder.iterdir())


def _of_one_format(folder: Path, names: list[str], options: ReadOptions) -> list[str]:
    """The names with the one suffix that scans have here. Each file is opened only when its turn comes."""
    suffixes: set[str] = set()
    for name in names:
        if _suffix(name) not in suffixes and readers.is_scan(folder / name, options):
            suffixes.add(_suffix(name))
    if len(suffixes) > 1:
        cause = f"the folder holds frames of several formats: {' '.join(sorted(suffixes))}"
        raise ScanError(cause, "Keep each format in a folder of its own.")
    return [name for name in names if _suffix(name) in suffixes]


def _suffix(name: str) -> str:
    return "." + name.rpartition(".")[2].lower()
