"""The `inspect` command."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.exceptions import Exit

from nasion.cli import options
from nasion.cli.captures import captures_of, scans_at
from nasion.cli.output import EXIT_ERROR, complain, print_json
from nasion.errors import NasionError, ScanError
from nasion.runtime import parallel

if TYPE_CHECKING:
    from nasion.readers import ReadOptions
    from nasion.report.inspection import Findings, Inspection


@click.command()
@options.scans
@click.option("--image", type=options.PATH, metavar="DIR", help="Draw each scan's stages in this folder.")
@click.option(
    "--export",
    type=options.PATH,
    metavar="DIR",
    help="Write each prepared face here as PLY and depth PNG, with its landmarks.",
)
@options.burst
@options.preparation
@options.reading
@options.nose
@options.as_json
def inspect(
    scans: Sequence[Path],
    image: Path | None,
    export: Path | None,
    burst: bool,
    preparation: str | None,
    how: "ReadOptions",
    as_json: bool,
) -> None:
    """Say whether each scan shows a face, where it is and how good.

    \b
    Examples:
      nasion inspect visitor.ply --image pictures
      nasion inspect today/*.obj --units cm --json
      nasion inspect frames/*.png --burst --export faces
    """
    from nasion.report import inspection

    captures = captures_of(scans, burst)
    examine = partial(inspection.inspect, preparation=preparation or "default")
    results = parallel.each(lambda paths: examine(*scans_at(paths, how, burst)), captures, label="Inspecting")
    inputs, failed = {os.path.realpath(path) for path in scans}, False
    for paths, result in zip(captures, results, strict=True):
        found = inspection.Inspection(None, None, result) if isinstance(result, ScanError) else result
        files = _outputs(found, _output_name(paths), image, export)
        _write(files, inputs)
        findings = found.findings(str(paths[0]))
        if as_json:
            print_json(asdict(findings) | {"files": [str(file) for file in files]})
        else:
            print(f"{findings.scan}: {'refused' if findings.error else 'face found'}")
            for heading, text in [*_describe(findings), *(("wrote", file) for file in files)]:
                print(f"  {heading:17}{text}")
        if found.error:
            failed = True
            complain(found.error)
    if failed:
        raise Exit(EXIT_ERROR)


def _output_name(paths: Sequence[Path]) -> str:
    """A name that tells these scans from any others, in this run or a later one: `folder-scan-3fa2c1d9`."""
    first, digest = paths[0].absolute(), hashlib.sha256(b"\0".join(bytes(path.absolute()) for path in paths))
    return f"{first.parent.name[:24].lstrip('.')}-{first.stem[:32]}-{digest.hexdigest()[:8]}".lstrip("-")


def _outputs(found: "Inspection", name: str, image: Path | None, export: Path | None) -> dict[Path, bytes]:
    files = {}
    if image:
        from nasion.report.stages import failure_png, stages_png

        if found.stages:
            files[image / f"{name}.stages.png"] = stages_png(found.stages)
        elif found.scan and found.error:
            files[image / f"{name}.stages.png"] = failure_png(found.scan, found.error)
    if export and found.face:
        from nasion.report.export import EXPORTS

        files |= {export / f"{name}{suffix}": write(found.face) for suffix, write in EXPORTS.items()}
    return files


def _write(files: dict[Path, bytes], inputs: set[str]) -> None:
    from nasion.runtime import archive

    if clashes := [file for file in files if os.path.realpath(file) in inputs]:
        raise NasionError("this scan would be overwritten", "Write to another folder.", clashes[0])
    for file, data in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        archive.write_privately(file, data)


def _describe(findings: "Findings") -> Iterator[tuple[str, object]]:
    if not (quality := findings.quality) or not findings.landmarks_mm:
        return
    yield "quality", f"{quality.score:.2f} ({quality.coverage:.0%} measured, spacing {quality.spacing_mm:.1f} mm)"
    yield "errors", f"noise {quality.noise_mm:.2f} mm, ripple {quality.ripple_mm:.1f} mm, blur {quality.blur_mm:.1f} mm"
    for line in quality.advice:
        yield "advice", line
    yield "faces", f"{findings.n_faces}, of which this is the nearest" if findings.n_faces > 1 else 1
    if quality.yaw_deg is not None:
        yield "head", f"yaw {quality.yaw_deg:.0f}°, pitch {quality.pitch_deg:.0f}°"
    yield "unit", f"{findings.unit} (inferred)" if findings.unit_inferred else findings.unit
    for name, (x, y, z) in findings.landmarks_mm.items():
        yield name.replace("_", " "), f"{x:.1f}, {y:.1f}, {z:.1f} mm"
