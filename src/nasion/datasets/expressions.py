"""Expression labels for datasets whose file names have none: from the user's table, or else estimated."""

import os
from collections import defaultdict
from pathlib import Path

from nasion.datasets.databases import stem
from nasion.datasets.dataset import Dataset, counted, tidy_tags
from nasion.datasets.tables import read_table
from nasion.errors import DatasetError, ScanError
from nasion.face import Face

_ALIASES = {**dict.fromkeys(("path", "file", "file_name", "filename", "scan"), "stem"), "expression": "label"}
# Words of the label tables that circulate for FRGC.
_MEANINGS = {
    "blankstare": {"expression": "neutral"},
    "small": {"intensity": "low"},
    "large": {"intensity": "high"},
}

# Part of a person's own shape is always fitted as expression, so a scan is judged against their calmest. Up to
# this many times that scan's motion, it is neutral. Tuned on 60 simulated people.
NEUTRAL_RATIO = 1.6


def with_labels(dataset: Dataset, path: str | os.PathLike[str]) -> Dataset:
    """Tag the scans from a table with the columns `stem` and `label`. Its other columns become tags too."""
    ids_by_name: dict[str, list[str]] = defaultdict(list)
    for entry in dataset.entries:
        for name in {entry.id, stem(entry.id)}:
            ids_by_name[name].append(entry.id)
    tags: dict[str, dict[str, str]] = {}
    for row in read_table(path, ("stem", "label"), aliases=_ALIASES):
        ids = ids_by_name.get(row["stem"].replace("\\", "/")) or ids_by_name.get(stem(row["stem"]), [])
        if len(ids) > 1:
            raise row.error(f"{row['stem']} could be {ids[0]} or {ids[1]}", "Give the scan's path.")
        if ids and (label := row.cells.get("label")):
            others = {name: cell for name, cell in row.cells.items() if name not in ("stem", "label")}
            new = tidy_tags(others | {"expression": label}) | _MEANINGS.get(label.lower(), {})
            if tags.setdefault(ids[0], new) != new:
                raise row.error(f"{row['stem']} is labelled twice, differently", "Keep one of its rows.")
    if not tags:
        example = stem(dataset.entries[0].id)
        raise DatasetError("no row names a scan of the dataset", f"Name scans as in {example}.", path)
    return dataset.with_tags(tags, f"Read the expressions of {counted(len(tags), 'scan')} from {Path(path).name}.")


def with_estimated_expressions(
    dataset: Dataset, preparation: str = "default", cache: str | os.PathLike[str] | None = None
) -> Dataset:
    """Tag each scan as "neutral" or "non-neutral" from its shape, unless the dataset has expressions already.

    Estimated scans also get the tag `expression_source` = "estimated", and the dataset gets a note. A scan that
    cannot be prepared is "non-neutral": it then counts as a failed probe, and costs no subject their reference.
    """
    from nasion.datasets.cache import each_face

    if any("expression" in entry.tags for entry in dataset.entries):
        return dataset
    results = each_face(_motion_mm, dataset.entries, preparation, cache, cropped=dataset.cropped)
    motions = [float("inf") if isinstance(result, ScanError) else result for result in results]
    calmest: dict[str, float] = {}
    for entry, motion in zip(dataset.entries, motions, strict=True):
        calmest[entry.subject] = min(motion, calmest.get(entry.subject, motion))
    tags = {
        entry.id: {
            "expression": "neutral" if motion < NEUTRAL_RATIO * calmest[entry.subject] else "non-neutral",
            "expression_source": "estimated",
        }
        for entry, motion in zip(dataset.entries, motions, strict=True)
    }
    note = "Expressions are estimated from the scans' shape and will differ from published labels; see --labels."
    return dataset.with_tags(tags, note)


def _motion_mm(face: Face) -> float:
    return face.quality.expression_mm
