"""Datasets: manifests, folders of subjects and the known databases."""

import os
from pathlib import Path

from nasion.datasets.dataset import Dataset, Entry
from nasion.datasets.folders import list_files, read_folders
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
    unlabelled: bool = False,
) -> Dataset:
    """List the scans of a manifest, a folder of subjects or a known database, without preparing any."""
    if isinstance(path, Dataset):
        return path
    root, options = Path(path), options or ReadOptions()
    if not root.exists():
        raise DatasetError("there is no such file or folder", "Check the path.", root)
    if not root.is_dir():
        return read_manifest(root, options)
    if manifest := next((file for file in root.iterdir() if file.name.lower() == "manifest.csv"), None):
        return read_manifest(manifest, options)
    return read_folders(root, list_files(root), options, unlabelled=unlabelled)
