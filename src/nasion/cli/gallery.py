"""The commands that keep a gallery: `enrol`, `list`, `remove`, `backup`, `calibrate` and `reencode`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.exceptions import Exit

from nasion.cli import matching, options, watch
from nasion.cli.captures import scans_at
from nasion.cli.output import EXIT_ERROR, complain, print_json, say
from nasion.errors import DatasetError, NasionError
from nasion.runtime import parallel

if TYPE_CHECKING:
    from nasion.datasets import Entry
    from nasion.gallery import CalibrationReport, Enrolment
    from nasion.readers import ReadOptions, ScanLike


@click.command()
@options.gallery
@click.argument("subject", required=False, help="The person's name.")
@click.argument("scans", type=options.PATH, nargs=-1, metavar="[SCAN]...", help="Scans of that person.")
@click.option(
    "--from", "dataset", type=options.PATH, metavar="DATASET", help="Enrol every scan, or those whose role is enrol."
)
@click.option("--stream", metavar="SOURCE", help="Guide the person in this camera or recording, and fuse their frames.")
@click.option("--force", is_flag=True, help="Enrol a scan even if it is poor, or seems to show someone else.")
@options.burst
@options.raw
@options.method
@options.model
@options.preparation
@options.reading
@options.nose
@options.scheduler
@options.as_json
def enrol(
    gallery: Path,
    subject: str | None,
    scans: Sequence[Path],
    dataset: Path | None,
    stream: str | None,
    force: bool,
    burst: bool,
    raw: bool,
    method: str | None,
    model: Path | None,
    preparation: str | None,
    how: "ReadOptions",
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Add a person's scans, or a whole dataset, to a gallery. The first enrolment creates it.

    \b
    Examples:
      nasion enrol people.db ada ada_1.ply ada_2.ply
      nasion enrol people.db ben frames/*.png --burst
      nasion enrol people.db cleo --stream realsense
      nasion enrol people.db --from scans/
    """
    from nasion.gallery import Gallery
    from nasion.gallery.names import subject_name

    people = Gallery(gallery, method=method, model=model, preparation=preparation)
    named: list[tuple[str, ScanLike]]
    with parallel.cluster(scheduler):
        if stream is not None:
            if subject is None or scans or dataset or burst:
                raise NasionError("it is unclear what to enrol", "With --stream, give a name and no scans.")
            named = [(subject_name(subject), watch.guided_scan(stream, how))]
        elif dataset and subject is None and not burst:
            named = [(entry.subject, entry.file) for entry in _to_enrol(_entries(dataset, how, raw), dataset)]
        elif dataset or subject is None or not scans:
            raise NasionError("it is unclear what to enrol", "Give a name and then scans, or only --from DATASET.")
        elif Path(subject).suffix == scans[0].suffix and Path(subject).is_file():
            raise NasionError("this is a scan, where the name should be", "Give the name before the scans.", subject)
        else:
            # A cluster's workers have another current folder.
            paths = [path.absolute() for path in scans] if scheduler else scans
            named = [(subject, scan) for scan in scans_at(paths, how, burst)]
        _report(people.enrol_all(named, force=force), as_json)


@click.command("list")
@options.gallery
@click.option("--scans", is_flag=True, help="List each scan, with its ID.")
@options.own_method
@options.as_json
def list_subjects(gallery: Path, scans: bool, method: str | None, as_json: bool) -> None:
    """List who is enrolled.

    \b
    Examples:
      nasion list people.db
      nasion list people.db --scans --json
    """
    from nasion.datasets.dataset import counted
    from nasion.gallery import Gallery
    from nasion.gallery.names import Spellings

    people = Gallery(gallery, method=method)
    if as_json:
        for record in people.scans() if scans else people.subjects():
            print_json(asdict(record))
        return
    everyone = people.subjects()
    printable = Spellings(person.subject for person in everyone).printable
    if scans:
        for scan in people.scans():
            unusable = "" if scan.usable else "\tunusable"
            print(f"{scan.scan_id}\t{printable(scan.subject)}\t{scan.enrolled_at}\t{scan.scan}{unusable}")
    else:
        for person in everyone:
            unusable = f", {person.n_unusable} unusable" if person.n_unusable else ""
            print(f"{printable(person.subject)}\t{counted(person.n_scans, 'scan')}{unusable}")


@click.command()
@options.gallery
@options.subject
@click.option("--scan", type=int, metavar="ID", help="Only this scan; see `nasion list --scans`.")
@options.own_method
@options.as_json
def remove(gallery: Path, subject: str, scan: int | None, method: str | None, as_json: bool) -> None:
    """Erase a person, or one of their scans.

    If the gallery's model was trained on them, it loses their name but keeps what it has learnt.

    \b
    Examples:
      nasion remove people.db ada
      nasion remove people.db ada --scan 12
    """
    from nasion.gallery import Gallery

    removed = Gallery(gallery, method=method).remove(subject, scan_id=scan)
    if not removed:
        say(f"{subject} had no scan. The name is erased from the list of whom the gallery's model was trained on.")
    for gone in removed:
        if as_json:
            print_json(asdict(gone))
        else:
            print(f"{gone.subject}: removed scan {gone.scan_id}")


@click.command()
@options.gallery
@click.argument("file", type=options.PATH, help="The new copy.")
@options.own_method
def backup(gallery: Path, file: Path, method: str | None) -> None:
    """Copy a gallery safely, even while it is in use. The copy is a gallery too.

    \b
    Examples:
      nasion backup people.db people-monday.db
    """
    from nasion.gallery import Gallery

    Gallery(gallery, method=method).backup(file)
    say(f"Wrote {file}.")


@click.command()
@options.gallery
@options.dataset
@options.fmr
@options.fpir
@click.option("--force", is_flag=True, help="Allow thresholds below the default.")
@options.raw
@options.own_method
@options.reading
@options.scheduler
@options.as_json
def calibrate(
    gallery: Path,
    dataset: Path,
    fmr: float | None,
    fpir: float | None,
    force: bool,
    raw: bool,
    method: str | None,
    how: "ReadOptions",
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Set a gallery's thresholds from your own people and sensor.

    The rates become the gallery's defaults. It takes about 250 people to measure a false match rate of 0.001.

    \b
    Examples:
      nasion calibrate people.db scans/
      nasion calibrate people.db scans/ --fmr 0.0001 --fpir 0.001
    """
    from nasion.gallery import Gallery

    people = Gallery(gallery, method=method)
    entries = _entries(dataset, how, raw)
    with parallel.cluster(scheduler):
        report = people.calibrate([(entry.subject, entry.file) for entry in entries], fmr=fmr, fpir=fpir, force=force)
    for failure in report.failures:
        complain(failure)
    if as_json:
        print_json(vars(report) | {"failures": [str(failure) for failure in report.failures]})
    else:
        _print_calibration(report)
    if report.failures:
        raise Exit(EXIT_ERROR)


@click.command()
@options.gallery
@options.method
@options.model
@options.preparation
def reencode(gallery: Path, method: str | None, model: Path | None, preparation: str | None) -> None:
    """Move a gallery to another method or model. Nobody needs to be scanned again.

    \b
    Examples:
      nasion reencode people.db --model lab.model
      nasion reencode people.db --method regions
    """
    from nasion.gallery import Gallery

    people = Gallery(gallery)
    people.reencode(method=method, model=model, preparation=preparation)
    say(f"{gallery} now uses {model or method}.")


def _entries(dataset: Path, how: "ReadOptions", raw: bool) -> "Sequence[Entry]":
    from nasion.datasets import open_dataset

    found = open_dataset(dataset, how, raw=raw)
    say(found.describe())
    return found.entries


def _to_enrol(entries: "Sequence[Entry]", dataset: Path) -> "Sequence[Entry]":
    if not any(entry.role for entry in entries):
        return entries
    if chosen := [entry for entry in entries if entry.role == "enrol"]:
        return chosen
    raise DatasetError("no scan has the role enrol", "Give some that role, or delete the role column.", dataset)


def _report(outcomes: "Sequence[Enrolment | NasionError]", as_json: bool) -> None:
    tally = Counter[str]()
    for outcome in outcomes:
        if isinstance(outcome, NasionError):
            tally["refused"] += 1
            complain(outcome)
            if as_json:
                print_json({"scan": outcome.source, "added": False, "error": str(outcome)})
            continue
        status = "enrolled" if outcome.added else "already enrolled"
        tally[status] += 1
        if as_json:
            print_json(asdict(outcome) | {"error": None})
        else:
            print(f"{outcome.subject}: {status} {outcome.scan} as scan {outcome.scan_id}")
            matching.advise(outcome.advice, outcome.scan)
    if len(outcomes) > 1:
        say(f"Scans: {', '.join(f'{count:,} {status}' for status, count in tally.items())}.")
    if tally["refused"]:
        raise Exit(EXIT_ERROR)


def _print_calibration(report: "CalibrationReport") -> None:
    print(f"Threshold {report.threshold:.2f} for a false match rate of {report.fmr:g} ({100 * report.fmr:g}%).")
    print(f"These scans call for {report.measured_threshold:.2f}; the model's own is {report.default_threshold:.2f}.")
    if report.measured_threshold < report.default_threshold <= report.threshold:
        print("The model's own is kept: going below it takes --force.")
    sample = f"{report.n_scans:,} scans of {report.n_subjects:,} people"
    if report.supported_fmr is None:
        print(f"{sample} are too few to support any false match rate.")
    elif report.supported_fmr > report.fmr:
        print(f"{sample} are too few for that rate: they support {report.supported_fmr:.2g}.")
    else:
        print(f"{sample} support rates down to {report.supported_fmr:.2g}.")
    missed = "" if report.observed_fnmr is None else f", and {report.observed_fnmr:.2%} of genuine pairs do not"
    print(f"At this threshold {report.observed_fmr:.3%} of their impostor pairs match{missed}.")
