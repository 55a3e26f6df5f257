"""Datasets: manifests, folders of subjects and the known databases."""

import os
from pathlib import Path

from nasion.datasets.databases import read_database
from nasion.datasets.dataset import Dataset, Entry
from nasion.datasets.expressions import with_labels
from nasion.datasets.folders import list_files, read_folders
from nasion.datasets.frgc import with_metadata
from nasion.datasets.manifest import read_manifest
from nasion.errors import DatasetError
from nasion.readers import ReadOptions

__all__ = ["Dataset", "DatasetLike", "Entry", "open_dataset"]

DatasetLike = Dataset | str | os.PathLike[str]


def open_dataset(
    path: DatasetLike,
    options: ReadOptions | None = None,
    *,
    labels: str | os.PathLike[str] | None = None,
    raw: bool = False,
    unlabelled: bool = False,
) -> Dataset:
    """List the scans of a manifest, a folder of subjects or a known database, without reading them.

    Parameters
    ----------
    path : a CSV manifest, or a folder. A folder that holds a `manifest.csv` means that manifest.
    options : how to read the scans
    labels : a table of expressions, with the columns `stem` and `label`
    raw : where a database has each scan both processed and raw, as BU-3DFE does, take the raw ones
    unlabelled : accept scans that are in no subject's folder, each as a subject of its own

    Raises
    ------
    DatasetError
        If no scan is found, or it is unclear whose they are.
    """
    dataset = path if isinstance(path, Dataset) else _read(Path(path), options or ReadOptions(), raw, unlabelled)
    return dataset if labels is None else with_labels(dataset, labels)


def _read(root: Path, options: ReadOptions, raw: bool, unlabelled: bool) -> Dataset:
    if not root.exists():
        raise DatasetError("there is no such file or folder", "Check the path.", root)
    if not root.is_dir():
        return read_manifest(root, options)
    if manifest := next((file for file in root.glob("*") if file.name.lower() == "manifest.csv"), None):
        return read_manifest(manifest, options)
    files = list_files(root)
    database = read_database(root, files, options, raw=raw)
    if database is None:
        return read_folders(root, files, options, unlabelled=unlabelled)
    return with_metadata(database) if database.kind == "frgc" else database
