"""The commands that decide: `compare`, `verify` and `identify`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.exceptions import Exit

from nasion.cli import options, pair
from nasion.cli.captures import captures_in, scans_at
from nasion.cli.output import EXIT_ERROR, EXIT_NO_MATCH, complain, print_json, say
from nasion.errors import NasionError, ScanError
from nasion.runtime import parallel

if TYPE_CHECKING:
    from nasion.face import Face
    from nasion.gallery import Comparison, Identification
    from nasion.model import Model
    from nasion.readers import ReadOptions, ScanFile


@click.command()
@click.argument("first", type=options.PATH, metavar="SCAN", help="The reference.")
@click.argument("second", type=options.PATH, metavar="SCAN", help="The probe.")
@click.option("--image", type=options.PATH, metavar="FILE", help="Draw where the two faces differ.")
@options.fmr
@options.method
@options.model
@options.preparation
@options.reading
@pair.reading_each
@options.as_json
def compare(
    first: Path,
    second: Path,
    image: Path | None,
    fmr: float | None,
    method: str | None,
    model: Path | None,
    preparation: str | None,
    how_each: "Sequence[ReadOptions]",
    as_json: bool,
) -> None:
    """Say whether two scans show the same person. Exits with 0 if they do and 1 if not.

    An option for the reference or the probe alone takes the place of the one for both.

    \b
    Examples:
      nasion compare ada.ply visitor.obj
      nasion compare ada.ply visitor.obj --fmr 0.0001 --image difference.png
      nasion compare ada.ply visitor.png --reference-units m --probe-intrinsics camera.json
    """
    from nasion import gallery
    from nasion.model import choose_model
    from nasion.readers import ScanFile

    files = [ScanFile(path, how) for path, how in zip((first, second), how_each, strict=True)]
    if image:
        _spare_scans(image, files)
    chosen = choose_model(method, model, preparation)
    reference, probe = (_prepared(chosen, file, side) for file, side in zip(files, pair.SIDES, strict=True))
    comparison = gallery.compare(reference, probe, model=chosen, fmr=fmr)
    if image:
        from nasion.report.faces import draw_difference

        draw_difference(reference, probe, image)
    _conclude(comparison, as_json)


@click.command()
@options.gallery
@options.subject
@click.argument("scans", type=options.PATH, nargs=-1, required=True, metavar="SCAN...", help="One, or a --burst.")
@options.fmr
@options.burst
@options.own_method
@options.reading
@options.nose
@options.as_json
def verify(
    gallery: Path,
    subject: str,
    scans: Sequence[Path],
    fmr: float | None,
    burst: bool,
    method: str | None,
    how: "ReadOptions",
    as_json: bool,
) -> None:
    """Say whether a scan shows an enrolled subject. Exits with 0 if it does and 1 if not.

    \b
    Examples:
      nasion verify people.db ada visitor.ply
      nasion verify people.db ada frames/*.png --burst --json
    """
    from nasion.gallery import Gallery

    if len(scans) > 1 and not burst:
        raise NasionError(f"{len(scans)} scans were given", "Give one, or add --burst to fuse them.")
    people = Gallery(gallery, method=method)
    [probe] = scans_at(scans, how, burst)
    _conclude(people.verify(subject, probe, fmr=fmr), as_json)


@click.command()
@options.gallery
@click.argument("scans", type=options.PATH, nargs=-1, required=True, metavar="SCAN...", help="Scans, or their folders.")
@click.option("--top", type=click.IntRange(1), default=3, metavar="K", help="How many candidates to list.")
@options.fpir
@options.fmr
@options.burst
@options.own_method
@options.reading
@options.nose
@options.as_json
def identify(
    gallery: Path,
    scans: Sequence[Path],
    top: int,
    fpir: float | None,
    fmr: float | None,
    burst: bool,
    method: str | None,
    how: "ReadOptions",
    as_json: bool,
) -> None:
    """Name the person in each scan, or call them a stranger.

    A scan that is too poor to tell is undecided, and a note says why. A folder gives every scan in it and below it;
    with --burst, the scans of each folder are one capture.

    \b
    Examples:
      nasion identify people.db visitor.ply
      nasion identify people.db today/*.ply --top 5 --fpir 0.001 --json
      nasion identify people.db visits/ --burst
    """
    from nasion.gallery import Gallery

    people = Gallery(gallery, method=method)

    def decide(capture: Sequence[Path] | ScanError) -> "Identification":
        if isinstance(capture, ScanError):
            raise capture
        return people.identify(*scans_at(capture, how, burst), top=top, fpir=fpir, fmr=fmr)

    captures, failed = captures_in(scans, how, burst), False
    for capture, result in zip(captures, parallel.each(decide, captures, label="Identifying"), strict=True):
        path = Path(capture.source) if isinstance(capture, ScanError) else capture[0]
        if isinstance(result, ScanError):
            failed = True
            complain(result)
            if as_json:
                nothing: dict[str, object] = dict.fromkeys(["verdict", "subject", "score", "threshold"])
                nothing |= {"candidates": [], "advice": []}
                print_json({"scan": str(path), **nothing, "error": str(result)})
        elif as_json:
            print_json(asdict(result) | {"scan": str(path), "error": None})
        else:
            _print_identification(path, result)
    if failed:
        raise Exit(EXIT_ERROR)


def advise(advice: tuple[str, ...], scan: object = "") -> None:
    """Pass on what would make a scan better."""
    for line in advice:
        say(f"note: {scan}: {line}" if scan else f"note: {line}")


def _prepared(model: "Model", file: "ScanFile", side: str) -> "Face":
    """Here each scan has its own option for the nose."""
    try:
        return model.prepare(file)
    except ScanError as error:
        raise error.reworded({error.code: error.remedy.replace("--nose", f"--{side}-nose")}) from None


def _spare_scans(image: Path, compared: "Sequence[ScanFile]") -> None:
    from nasion.readers import is_scan

    if not image.suffix:  # Matplotlib would add one, and might so arrive at the name of a scan.
        raise NasionError("the picture's name has no suffix", "End it with .png, .jpg or .pdf.", image)
    if image.exists() and any(is_scan(image, file.options) or image.samefile(file.path) for file in compared):
        raise NasionError("the picture would overwrite a scan", "Give --image another name.", image)


def _conclude(comparison: "Comparison", as_json: bool) -> None:
    if as_json:
        print_json(asdict(comparison))
    else:
        verdict = "match" if comparison.match else "no match"
        print(f"{verdict} (score {comparison.score:.2f}, threshold {comparison.threshold:.2f})")
        advise(comparison.advice)
    if not comparison.match:
        raise Exit(EXIT_NO_MATCH)


def _print_identification(path: Path, result: "Identification") -> None:
    from nasion.gallery.names import as_verdict

    verdict = result.verdict if result.subject is None else as_verdict(result.subject)
    score = "nobody is enrolled" if result.score is None else f"score {result.score:.2f}"
    print(f"{path}: {verdict} ({score}, threshold {result.threshold:.2f})")
    for candidate in result.candidates:
        print(f"  {candidate.score:8.2f}  {candidate.subject}")
    advise(result.advice, path)
