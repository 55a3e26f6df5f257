"""The `audit` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from nasion.cli import options
from nasion.cli.output import print_json, say
from nasion.runtime import parallel

if TYPE_CHECKING:
    from nasion.readers import ReadOptions


@click.command()
@options.dataset
@options.out
@options.method
@options.model
@options.cache
@options.raw
@options.reading
@options.scheduler
@options.as_json
def audit(
    dataset: Path,
    out: Path,
    method: str | None,
    model: Path | None,
    cache: Path | None,
    raw: bool,
    how: "ReadOptions",
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Find duplicate people, wrong labels, copies and bad scans.

    DATASET may also be a flat folder of unlabelled scans. Writes report.html, with pictures, and findings.json
    and findings.csv. Changes nothing in the dataset.

    \b
    Examples:
      nasion audit scans/ --out audit/
      nasion audit manifest.csv --out audit/ --json
    """
    from nasion import audit as auditing
    from nasion.datasets import open_dataset
    from nasion.model import choose_model
    from nasion.report.audit import record, write_audit

    chosen = choose_model(method, model)
    found = open_dataset(dataset, how, raw=raw, unlabelled=True)
    say(found.describe())
    out.mkdir(parents=True, exist_ok=True)
    cache = cache or out / "nasion-cache"
    with parallel.cluster(scheduler):
        result = auditing.audit(found, chosen, cache=cache)
        write_audit(result, out, cache)
    for finding in result.findings:
        if as_json:
            print_json(record(finding))
        else:
            print(f"{finding.kind}: {finding.detail} {finding.action}")
    say(f"Findings: {len(result.findings):,}. See {out / 'report.html'}")
