"""From the paths on a command line to the captures that they hold: single scans, bursts and folders."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from nasion.cli.output import say
from nasion.errors import DatasetError, ScanError

if TYPE_CHECKING:
    from nasion.readers import ReadOptions, ScanLike


def captures_of(paths: Sequence[Path], burst: bool) -> Sequence[Sequence[Path]]:
    """The files of each capture: all together if they are a burst. A capture goes by the name of its first."""
    return [paths] if burst else [[path] for path in paths]


def captures_in(paths: Sequence[Path], how: "ReadOptions", burst: bool) -> list[Sequence[Path] | ScanError]:
    """As `captures_of`, for files and folders. A folder that gives no scan has an error in its place.

    A burst never spans two folders that were searched, since each is likely to show another person.
    """
    captures: list[Sequence[Path] | ScanError] = []
    files = [path for path in paths if not path.is_dir()]
    for path in paths:
        if path.is_dir():
            try:
                for _, together in groupby(_scans_under(path, how), key=lambda scan: scan.parent):
                    captures.extend(captures_of(list(together), burst))
            except DatasetError as error:
                captures.append(ScanError(*error.args))
        elif not burst:
            captures.append([path])
        elif files not in captures:
            captures.append(files)
    return captures


def scans_at(paths: Sequence[Path], how: "ReadOptions", burst: bool = False) -> "list[ScanLike]":
    """The scans at `paths`, or the one that they make together if they are a burst."""
    from nasion.readers import ScanFile
    from nasion.streams import bursts

    files: list[ScanLike] = [ScanFile(path, how) for path in paths]
    return [bursts.fuse(*files)] if burst else files


def _scans_under(folder: Path, how: "ReadOptions") -> list[Path]:
    from nasion.datasets.dataset import counted
    from nasion.datasets.folders import list_files
    from nasion.readers import is_scan

    files = list_files(folder)
    scans = [file for file in files if is_scan(file, how)]
    if not scans:
        raise DatasetError("there is no scan in the folder or below it", "Check the path and the formats.", folder)
    if len(scans) < len(files):
        say(f"note: {folder}: skipped {counted(len(files) - len(scans), 'file')} with no scan")
    return scans
