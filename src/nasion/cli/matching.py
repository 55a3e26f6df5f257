"""The commands that decide: `compare`, `verify` and `identify`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nasion import parallel
from nasion.cli import options
from nasion.cli.output import EXIT_ERROR, EXIT_NO_MATCH, complain, print_json, say
from nasion.errors import NasionError, ScanError

if TYPE_CHECKING:
    from nasion.gallery import Comparison, Identification
    from nasion.readers import ReadOptions, ScanLike

app = typer.Typer()

GalleryPath = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file.")]
SubjectName = Annotated[str, typer.Argument(metavar="SUBJECT", help="The person's name.")]
Scans = Annotated[list[Path], typer.Argument(metavar="SCAN", help="3D scans or depth images.")]
Burst = Annotated[bool, typer.Option("--burst", help="The scans are frames of one capture: fuse them into one.")]
Fmr = Annotated[
    float | None,
    typer.Option("--fmr", metavar="RATE", help="The share of impostors that may match: 0.001, or as calibrated."),
]
Fpir = Annotated[
    float | None,
    typer.Option("--fpir", metavar="RATE", help="The share of strangers that may get a name: 0.01, or as calibrated."),
]


@app.command()
def compare(
    first: Annotated[Path, typer.Argument(metavar="SCAN", help="The reference.")],
    second: Annotated[Path, typer.Argument(metavar="SCAN", help="The probe.")],
    image: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw where the two faces differ.")] = None,
    fmr: Fmr = None,
    method: options.MethodName = None,
    model: options.ModelPath = None,
    preparation: options.Preparation = None,
    units: options.Units = None,
    scale: options.Scale = None,
    intrinsics: options.Intrinsics = None,
    depth_unit: options.DepthUnit = None,
    as_json: options.Json = False,
) -> None:
    """Say whether two scans show the same person. Exits with 0 if they do and 1 if not.

    \b
    Examples:
      nasion compare ada.ply visitor.obj
      nasion compare ada.ply visitor.obj --fmr 0.0001 --image difference.png
    """
    from nasion import gallery
    from nasion.model import choose_model

    how = options.read_options(units, scale, intrinsics, depth_unit)
    if image:
        _spare_scans(image, [first, second], how)
    chosen = choose_model(method, model, preparation)
    reference, probe = map(chosen.prepare, scans_at([first, second], how))
    comparison = gallery.compare(reference, probe, model=chosen, fmr=fmr)
    if image:
        from nasion.report.faces import draw_difference

        draw_difference(reference, probe, image)
    _conclude(comparison, as_json)


@app.command()
def verify(
    gallery: GalleryPath,
    subject: SubjectName,
    scans: Annotated[list[Path], typer.Argument(metavar="SCAN", help="One scan, or the frames of a --burst.")],
    fmr: Fmr = None,
    burst: Burst = False,
    units: options.Units = None,
    scale: options.Scale = None,
    intrinsics: options.Intrinsics = None,
    depth_unit: options.DepthUnit = None,
    nose: options.Nose = None,
    as_json: options.Json = False,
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
    people = Gallery(gallery)
    [probe] = scans_at(scans, options.read_options(units, scale, intrinsics, depth_unit, nose), burst)
    _conclude(people.verify(subject, probe, fmr=fmr), as_json)


@app.command()
def identify(
    gallery: GalleryPath,
    scans: Scans,
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many candidates to list.")] = 3,
    fpir: Fpir = None,
    fmr: Fmr = None,
    burst: Burst = False,
    units: options.Units = None,
    scale: options.Scale = None,
    intrinsics: options.Intrinsics = None,
    depth_unit: options.DepthUnit = None,
    nose: options.Nose = None,
    as_json: options.Json = False,
) -> None:
    """Name the person in each scan, or call them a stranger.

    \b
    Examples:
      nasion identify people.db visitor.ply
      nasion identify people.db today/*.ply --top 5 --fpir 0.001 --json
    """
    from nasion.gallery import Gallery

    people, how = Gallery(gallery), options.read_options(units, scale, intrinsics, depth_unit, nose)

    def decide(paths: list[Path]) -> "Identification":
        return people.identify(*scans_at(paths, how, burst), top=top, fpir=fpir, fmr=fmr)

    captures, failed = captures_of(scans, burst), False
    for (path, *_), result in zip(captures, parallel.each(decide, captures, label="Identifying"), strict=True):
        if isinstance(result, ScanError):
            failed = True
            complain(result)
            if as_json:
                nothing: dict[str, object] = dict.fromkeys(["subject", "score", "threshold"])
                nothing |= {"candidates": [], "advice": []}
                print_json({"scan": str(path), **nothing, "error": str(result)})
        elif as_json:
            print_json(asdict(result) | {"scan": str(path), "error": None})
        else:
            _print_identification(path, result)
    if failed:
        raise typer.Exit(EXIT_ERROR)


def captures_of(paths: list[Path], burst: bool) -> list[list[Path]]:
    """The files of each capture: all together if they are a burst. A capture goes by the name of its first."""
    return [paths] if burst else [[path] for path in paths]


def scans_at(paths: list[Path], how: "ReadOptions", burst: bool = False) -> "list[ScanLike]":
    """The scans at `paths`, or the one that they make together if they are a burst."""
    from nasion import preparation
    from nasion.readers import ScanFile

    files: list[ScanLike] = [ScanFile(path, how) for path in paths]
    return [preparation.fuse(*files)] if burst else files


def advise(advice: tuple[str, ...], scan: object = "") -> None:
    """Pass on what would make a scan better."""
    for line in advice:
        say(f"note: {scan}: {line}" if scan else f"note: {line}")


def _spare_scans(image: Path, compared: list[Path], how: "ReadOptions") -> None:
    from nasion.readers import is_scan

    if not image.suffix:  # Matplotlib would add one, and might so arrive at the name of a scan.
        raise NasionError("the picture's name has no suffix", "End it with .png, .jpg or .pdf.", image)
    if image.exists() and (is_scan(image, how) or any(map(image.samefile, compared))):
        raise NasionError("the picture would overwrite a scan", "Give --image another name.", image)


def _conclude(comparison: "Comparison", as_json: bool) -> None:
    if as_json:
        print_json(asdict(comparison))
    else:
        verdict = "match" if comparison.match else "no match"
        print(f"{verdict} (score {comparison.score:.2f}, threshold {comparison.threshold:.2f})")
        advise(comparison.advice)
    if not comparison.match:
        raise typer.Exit(EXIT_NO_MATCH)


def _print_identification(path: Path, result: "Identification") -> None:
    score = "nobody is enrolled" if result.score is None else f"score {result.score:.2f}"
    print(f"{path}: {result.subject or 'stranger'} ({score}, threshold {result.threshold:.2f})")
    for candidate in result.candidates:
        print(f"  {candidate.score:8.2f}  {candidate.subject}")
    advise(result.advice, path)
