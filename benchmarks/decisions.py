"""What a user gets at the default threshold: `python benchmarks/decisions.py SETS [DATA]`.

SETS holds `expressive/manifest.csv`, with the columns `role` and `camera`, and a manifest in each folder of
`distorted/`. DATA holds `practice/` and `lookalikes/`, whose manifests have the column `condition`. A scan that is
refused counts as a miss.
"""

import csv
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import nasion
from nasion import methods
from nasion.runtime import parallel

Faces = list[nasion.Face | nasion.ScanError]
FAULT_HEADING = ["Fault", "Refused", *(f"`{name}`" for name in methods.NAMES)]


@dataclass
class Scans:
    """The rows of a manifest, and their faces."""

    folder: Path

    def __post_init__(self) -> None:
        self.rows = list(csv.DictReader((self.folder / "manifest.csv").read_text().splitlines()))
        self.paths = np.array([self.folder / row["path"] for row in self.rows])
        self.faces = list(parallel.each(nasion.prepare, self.paths))

    def __getitem__(self, column: str) -> np.ndarray:
        return np.array([row[column] for row in self.rows])


def scores_of(model: nasion.Model, faces: Faces) -> np.ndarray:
    """Every face against every other, with minus infinity where either was refused."""
    usable = np.flatnonzero([isinstance(face, nasion.Face) for face in faces])
    scores = np.full((len(faces), len(faces)), -np.inf)
    if len(usable):
        templates = np.stack(parallel.all_of(model.encode, [faces[place] for place in usable]))
        scores[np.ix_(usable, usable)] = model.method.compare(templates, templates)
    return scores


def accepted(model: nasion.Model, scores: np.ndarray, subjects: np.ndarray, pairs: np.ndarray) -> str:
    """The shares of the genuine and of the impostor `pairs` that match."""
    matches, same = scores >= model.calibration.threshold(), subjects[:, None] == subjects
    return f"{matches[pairs & same].mean():.1%} / {matches[pairs & ~same].mean():.2%}"


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    print(*("| " + " | ".join(row) + " |" for row in (heading, ["---"] * len(heading), *rows)), "", sep="\n")


def cameras(scans: Scans) -> None:
    model, rows = nasion.Model.shipped(), []
    scores, subjects, is_neutral = scores_of(model, scans.faces), scans["subject"], scans["expression"] == "neutral"
    for camera in dict.fromkeys(scans["camera"]):
        probes, enrolled = (scans["camera"] == camera) & ~is_neutral, scans["role"] == "enrol"
        best = subjects[enrolled][scores[np.ix_(probes, enrolled)].argmax(axis=1)]
        rank_1 = np.mean((best == subjects[probes]) & np.isfinite(scores[probes].max(axis=1)))
        references = enrolled, (scans["camera"] == camera) & is_neutral
        rates = [accepted(model, scores, subjects, np.outer(probes, some)) for some in references]
        rows.append([f"`{camera}`", f"{rank_1:.1%}", *rates])
    print_table(["Expressive probes by", "Rank-1", "Laser scan enrolled", "Same camera enrolled"], rows)


def shared_faults(folders: list[Path]) -> None:
    print_table(
        FAULT_HEADING, [fault_row(scans.folder.name, scans.faces, scans["subject"]) for scans in map(Scans, folders)]
    )


def fault_row(name: str, faces: Faces, subjects: np.ndarray) -> list[str]:
    """How each method fares on all pairs of scans that share a fault."""
    pairs, refused = np.tri(len(faces), k=-1, dtype=bool), np.mean([isinstance(face, Exception) for face in faces])
    models = map(nasion.Model.shipped, methods.NAMES)
    return [name, f"{refused:.0%}", *(accepted(model, scores_of(model, faces), subjects, pairs) for model in models)]


def searches(scans: Scans) -> None:
    """Enrol the gallery scans, and identify the others."""
    rows, subjects, enrolled = [], scans["subject"], scans["condition"] == "gallery"
    with tempfile.TemporaryDirectory() as folder:
        gallery = nasion.Gallery(Path(folder) / "people.db")
        gallery.enrol_all(zip(subjects[enrolled].tolist(), scans.paths[enrolled], strict=True))
        for condition in dict.fromkeys(scans["condition"][~enrolled]):
            places = np.flatnonzero(scans["condition"] == condition)
            found = {
                place: gallery.identify(face) for place in places if isinstance(face := scans.faces[place], nasion.Face)
            }
            n_right = sum(result.subject == subjects[place] for place, result in found.items())
            missed = [result for result in found.values() if not result]
            n_undecided, n_advised = (
                sum(one.verdict == "undecided" for one in missed),
                sum(bool(one.advice) for one in missed),
            )
            counts = len(places), n_right, len(found) - len(missed) - n_right, len(missed), n_undecided, n_advised
            rows.append([condition, *map(str, counts)])
    print_table(["Probes", "Number", "Named", "Named wrongly", "Missed", "Of those, undecided", "With advice"], rows)


def beside_icp(practice: Scans, lookalikes: Scans) -> None:
    """Rank-1, verification at 0.1% false matches, and acceptance at the default threshold, in each condition."""
    rows, subjects, enrolled = [], practice["subject"], practice["condition"] == "gallery"
    conditions = list(dict.fromkeys(practice["condition"][~enrolled]))
    for model in map(nasion.Model.shipped, ("regions", "icp")):
        scores, row = scores_of(model, practice.faces)[:, enrolled], [f"`{model.method.name}`"]
        for probes in (practice["condition"] == condition for condition in conditions):
            some, same = scores[probes], subjects[probes, None] == subjects[enrolled]
            bars = np.where(same, -np.inf, some).max(axis=1), np.quantile(some[~same], 0.999, method="higher")
            rates = *(np.mean(some[same] > bar) for bar in bars), np.mean(some[same] >= model.calibration.threshold())
            row.append(", ".join(f"{100 * rate:.1f}" for rate in rates))
        pairs = np.tri(len(lookalikes.rows), k=-1, dtype=bool)
        rows.append([*row, accepted(model, scores_of(model, lookalikes.faces), lookalikes["subject"], pairs)])
    print_table(["Rank-1, VR, accepted, in %", *conditions, "Lookalikes"], rows)


def main(sets: str, data: str | None = None) -> None:
    print("A pair of rates gives the genuine pairs accepted, and then the false match rate.\n")
    cameras(Scans(Path(sets) / "expressive"))
    shared_faults(sorted((Path(sets) / "distorted").iterdir()))
    if data:
        practice = Scans(Path(data) / "practice")
        searches(practice)
        beside_icp(practice, Scans(Path(data) / "lookalikes"))


if __name__ == "__main__":
    main(*sys.argv[1:])
