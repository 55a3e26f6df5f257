"""The main job, on the simulated people that come with nasion."""

import csv
import tempfile
from collections.abc import Container, Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nasion.datasets import open_dataset
from nasion.face import Face
from nasion.gallery import Gallery, Identification, Visit
from nasion.report.faces import portrait
from nasion.report.stages import BAD, GOOD, SOFT
from nasion.sources import frames

SAMPLES = Path(str(resources.files("nasion") / "data" / "samples"))
# A depth camera's frames, in which two of the sample people and the stranger walk up in turn.
DOOR = SAMPLES.with_name("door")


@dataclass(frozen=True, eq=False)
class Trial:
    """A sample that was identified. `subject` is who it really shows, or None if they were not enrolled."""

    subject: str | None
    expression: str
    face: Face
    result: Identification

    @property
    def is_right(self) -> bool:
        return self.result.verdict != "undecided" and self.result.subject == self.subject


@dataclass(frozen=True, eq=False)
class Call:
    """A `visit` to the door, as it stood when its verdict or its advice changed. `subject` is as for a trial."""

    subject: str | None
    visit: Visit

    @property
    def is_verdict(self) -> bool:
        return self.visit.verdict != "undecided" or self.visit.ended

    @property
    def is_right(self) -> bool:
        return self.visit.verdict != "undecided" and self.visit.subject == self.subject


@dataclass(frozen=True, eq=False)
class Demo:
    """The face that each subject was `enrolled` with, the `trials` that followed, and the `calls` at the door."""

    enrolled: dict[str, Face]
    trials: list[Trial]
    calls: list[Call]


def run_demo() -> Demo:
    """Enrol one neutral scan of each sample person in a gallery that is not kept, identify the others, and watch."""
    entries = open_dataset(SAMPLES / "manifest.csv").entries
    enrolled, trials = {}, []
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder) / "people.db")
        for entry in (entry for entry in entries if entry.role == "enrol"):
            gallery.enrol(entry.subject, entry.file)
            enrolled[entry.subject] = gallery.model.prepare(entry.file)
        for entry in (entry for entry in entries if entry.role == "probe"):
            face, subject = gallery.model.prepare(entry.file), entry.subject if entry.subject in enrolled else None
            trials.append(Trial(subject, entry.tags["expression"], face, gallery.identify(face)))
        return Demo(enrolled, trials, list(_watch_door(gallery, enrolled)))


def _watch_door(gallery: Gallery, enrolled: Container[str]) -> Iterator[Call]:
    truth = {row["path"]: row["subject"] for row in csv.DictReader((DOOR / "truth.csv").read_text().splitlines())}
    watch, last = gallery.watch(), None
    for visit in [*(visit for frame in frames(DOOR) for visit in watch.update(frame)), *watch.finish()]:
        subject = truth[f"{visit.first_frame:03d}.png"]
        call = Call(subject if subject in enrolled else None, visit)
        if last != (last := (visit.id, call.is_verdict, [line.code for line in visit.advice[:1]])):
            yield call


def draw_demo(demo: Demo, path: Path) -> None:
    """Write a picture with a column for each person: their enrolled face, and below it each verdict on them."""
    columns = [[trial for trial in demo.trials if trial.subject == subject] for subject in [*demo.enrolled, None]]
    n_rows = 1 + max(map(len, columns))
    figure = Figure(figsize=(1.55 * len(columns), 2.1 * n_rows + 1))
    grid = figure.add_gridspec(n_rows, len(columns), left=0.02, right=0.98, bottom=0.1, top=0.92, wspace=0, hspace=0.35)
    for col, (subject, face) in enumerate(demo.enrolled.items()):
        _draw_face(figure.add_subplot(grid[0, col]), face, subject, "black", "enrolled")
    for col, trials in enumerate(columns):
        for row, trial in enumerate(trials, start=1):
            verdict = f"{'✓' if trial.is_right else '✗'} {trial.result.subject or trial.result.verdict}"
            caption = f"{trial.expression}, score {trial.result.score:.1f}"
            _draw_face(
                figure.add_subplot(grid[row, col]), trial.face, verdict, GOOD if trial.is_right else BAD, caption
            )
    figure.suptitle("Enrolled with one scan, and identified by shape alone", size=16, weight="bold")
    note = "These faces are simulated. Blue was not measured as skin. A name needs a score of {:.1f}."
    figure.supxlabel(note.format(demo.trials[0].result.threshold), y=0.015, size=10, color=SOFT)
    figure.savefig(path, dpi=110)


def _draw_face(axes: Axes, face: Face, name: str, colour: str, caption: str) -> None:
    axes.imshow(portrait(face), interpolation="bicubic")
    axes.set(xticks=[], yticks=[], frame_on=False)
    axes.set_xlabel(name, size=11, weight="bold", color=colour, labelpad=3)
    axes.annotate(caption, (0.5, 0), (0, -3), axes.xaxis.label, "offset points", ha="center", va="top", color=SOFT)
