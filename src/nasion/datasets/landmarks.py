"""Landmarks that the user supplies, in a table or as FRGC's 2D points, in place of the automatic ones."""

import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from nasion.datasets.databases import stem
from nasion.datasets.dataset import Dataset, Entry, Points, counted
from nasion.datasets.tables import Row, read_table
from nasion.errors import DatasetError, ScanError
from nasion.face import Face
from nasion.geometry.rigid import move
from nasion.readers import as_scan
from nasion.runtime import parallel
from nasion.scan import Scan

_EYE_PAIRS = tuple((f"eye_{part}_left", f"eye_{part}_right") for part in ("outer", "inner", "centre"))
_FRGC_TAGS = {"nose_tip": "nose", "eye_centre_left": "left_eye", "eye_centre_right": "right_eye"}
_ALIASES = dict.fromkeys(("stem", "scan", "file"), "path") | {f"nose_{axis}": f"nose_tip_{axis}" for axis in "xyz"}

# A landmark this far from the automatic one is in another unit, on other axes or from another scan.
_MAX_SHIFT_MM = 20.0
# A 2D point is lifted from this many measured pixels, since a laser often misses the eyes themselves.
_N_NEAREST, _REACH_PIXELS = 24, 25


def supply_landmarks(dataset: Dataset, source: str | os.PathLike[str] | None) -> Dataset:
    """Give the scans the landmarks in a table, or FRGC's own if `source` is "frgc", with a note that says so.

    Raises
    ------
    DatasetError
        If the table is malformed, or no scan of the dataset has landmarks.
    """
    if source is None:
        return dataset
    if str(source).lower() == "frgc":
        found, source = _from_frgc(dataset), "FRGC's 2D points, lifted through each scan's grid"
    else:
        found, source = _from_table(dataset, source), Path(source).name
    note = f"The landmarks of {counted(len(found), 'scan')} were supplied, from {source}."
    if n_others := len(dataset.entries) - len(found):
        note += f" Those of the other {n_others:,} were found automatically."
    entries = tuple(replace(entry, landmarks=_as_read(found.get(entry.id, {}), entry)) for entry in dataset.entries)
    return replace(dataset, entries=entries, notes=(*dataset.notes, note))


def with_landmarks(face: Face, points: Points) -> Face:
    """The face with these landmarks, if any. An eye corner that is not among them moves with the rest of its eye.

    Raises
    ------
    ScanError
        If a landmark is nowhere near its place on the face.
    """
    if not points:
        return face
    given = {name: move(np.multiply(point, face.scale), face.scan_to_face) for name, point in points.items()}
    for left, right in _EYE_PAIRS:
        if left in given:  # Sources disagree on whose left is meant.
            given[left], given[right] = sorted((given[left], given[right]), key=lambda point: point[0])
    found, followers = dict(face.landmarks), dict(face.landmarks)
    for side in ("left", "right"):
        corners = f"eye_outer_{side}", f"eye_inner_{side}"
        found[f"eye_centre_{side}"] = np.mean([found[name] for name in corners], axis=0)
        shift = np.mean([given[name] - found[name] for name in given if name.endswith(side)], axis=0)
        followers |= {name: found[name] + shift for name in corners}
    for name, point in given.items():
        if (distance := math.dist(point, found[name])) > _MAX_SHIFT_MM:
            cause = f"the supplied {name} is {distance:.0f} mm from where it lies on the face"
            raise ScanError(cause, "Give landmarks along the scan's own axes, in its own unit.", face.source)
    chosen = followers | given
    return replace(face, landmarks={name: chosen[name] for name in face.landmarks})


def _as_read(points: Points, entry: Entry) -> Points:
    """Landmarks are given along the file's axes, and reading a mirrored file negates x."""
    return {name: [-x if entry.file.options.mirrored else x, y, z] for name, (x, y, z) in points.items()}


def _from_table(dataset: Dataset, path: str | os.PathLike[str]) -> dict[str, Points]:
    ids_by_stem: dict[str, list[str]] = {}
    for entry in dataset.entries:
        ids_by_stem.setdefault(stem(entry.id), []).append(entry.id)
    found: dict[str, Points] = {}
    for row in read_table(path, ("path", "nose_tip_x", "nose_tip_y", "nose_tip_z"), aliases=_ALIASES):
        name = row["path"].replace("\\", "/").removeprefix("./")
        ids = ids_by_stem.get(stem(name), [])
        # A path must agree with the scan's as far as both go; a bare name agrees with any.
        ids = [name] if name in ids else [one for one in ids if _agree(one, name)]
        if len(ids) > 1:
            raise row.error(f"{name} could be {ids[0]} or {ids[1]}", "Give the scan's path.")
        if ids and (points := _points(row)) and found.setdefault(ids[0], points) != points:
            raise row.error(f"{name} has two sets of landmarks", "Keep one of its rows.")
    if not found:
        remedy = f"Name scans as in {dataset.entries[0].id}."
        raise DatasetError("no row has the landmarks of a scan of the dataset", remedy, path)
    return found


def _agree(path: str, other: str) -> bool:
    folders = (each.casefold().split("/")[-2::-1] for each in (path, other))
    return all(one == two for one, two in zip(*folders, strict=False))


def _points(row: Row) -> Points:
    """The row's landmarks, or none if it is blank."""
    pairs = [pair for pair in _EYE_PAIRS if any(row.cells.get(f"{name}_x") for name in pair)]
    if not pairs and not row.cells.get("nose_tip_x"):
        return {}
    if not pairs:
        raise row.error("the row has no eyes", "Add eye_outer_left_x, _y and _z, and the same for eye_outer_right.")
    names = ["nose_tip", *(name for pair in pairs for name in pair)]
    points = {name: [row.number(f"{name}_{axis}") for axis in "xyz"] for name in names}
    if not np.isfinite(list(points.values())).all():
        raise row.error("a coordinate is not finite", "Leave the row's cells empty where the landmarks are unknown.")
    return points


def _from_frgc(dataset: Dataset) -> dict[str, Points]:
    tags = [f"{tag}_{axis}" for tag in _FRGC_TAGS.values() for axis in "xy"]
    entries = [entry for entry in dataset.entries if all(entry.tags.get(tag, "").isdecimal() for tag in tags)]
    outcomes = zip(entries, parallel.each(_lifted_points, entries, label="Lifting landmarks"), strict=True)
    found = {entry.id: points for entry, points in outcomes if not isinstance(points, ScanError)}
    if not found:
        remedy = "Put BEE_DIST, with FRGC_2.0_Metadata.xml, beside the scans, or give --landmarks a table."
        raise DatasetError("no scan has FRGC's 2D landmarks", remedy, dataset.root)
    return found


def _lifted_points(entry: Entry) -> Points:
    scan = as_scan(replace(entry.file, options=replace(entry.file.options, mirrored=False)))
    return {
        name: _lift(scan, int(entry.tags[f"{tag}_y"]), int(entry.tags[f"{tag}_x"])) for name, tag in _FRGC_TAGS.items()
    }


def _lift(scan: Scan, row: int, col: int) -> list[float]:
    """The point at a pixel, in the scan's own unit, from a plane through the nearest measured ones."""
    grid = np.empty((0, 0), int) if scan.grid is None else scan.grid
    top, left = max(row - _REACH_PIXELS, 0), max(col - _REACH_PIXELS, 0)
    around = grid[top : row + _REACH_PIXELS + 1, left : col + _REACH_PIXELS + 1]
    if np.count_nonzero(around >= 0) < _N_NEAREST:
        raise ScanError("nothing was measured near a landmark", "Check the landmarks.", scan.source)
    offsets = np.argwhere(around >= 0) - (row - top, col - left)
    nearest = np.argsort(np.hypot(*offsets.T), kind="stable")[:_N_NEAREST]
    terms = np.column_stack([np.ones(_N_NEAREST), offsets[nearest]])
    return np.linalg.lstsq(terms, scan.points[around[around >= 0][nearest]] / scan.scale)[0][0].tolist()
