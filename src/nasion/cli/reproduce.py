"""The `reproduce` commands."""

from pathlib import Path
from typing import Annotated

import typer

from nasion import parallel
from nasion.cli import options
from nasion.cli.evaluate import Labels
from nasion.cli.options import Cache, Raw, parse_settings
from nasion.cli.output import say
from nasion.cli.reproduce_lin import lin

_papers = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app = typer.Typer()
app.add_typer(_papers, name="reproduce")

Datasets = Annotated[
    list[Path], typer.Argument(metavar="DATASET...", help="FRGC's or BU-3DFE's root, or any labelled dataset.")
]
Only = Annotated[list[str] | None, typer.Option("--only", metavar="NAME", help="Run this experiment. Repeatable.")]
Repeats = Annotated[int, typer.Option("--repeats", min=1, max=100, help="How many random draws to average.")]


@_papers.callback()
def reproduce() -> None:
    """Run a paper's experiments, and report them beside its published figures.

    \b
    Examples:
      nasion reproduce lei FRGC-2.0-dist/ BU-3DFE/ --out lei
      nasion reproduce lin FRGC-2.0-dist/ --out lin
    """


@_papers.command()
def lei(
    datasets: Datasets,
    out: options.Out,
    only: Only = None,
    n_repeats: Repeats = 20,
    preparation: options.Preparation = None,
    settings: options.Settings = None,
    labels: Labels = None,
    raw: Raw = False,
    seed: options.Seed = 0,
    cache: Cache = None,
    units: options.Units = None,
    scale: options.Scale = None,
    intrinsics: options.Intrinsics = None,
    depth_unit: options.DepthUnit = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Lei et al. 2013: triangle histograms and SVMs. Writes report.html, results.json and figures.

    On a dataset other than the paper's, each experiment is scaled to it. After Ctrl-C, the same command goes on.

    \b
    Experiments:
      pictures (Figs. 1, 2, 5, 6)   bins (Fig. 7)   regions (Fig. 8)   features (Table 1)
      classifiers (Table 2)   recognition (Figs. 9, 10; Table 3)   ratio (Fig. 11)

    \b
    Examples:
      nasion reproduce lei FRGC-2.0-dist/ BU-3DFE/ --prepare paper --labels expressions.csv --out lei
      nasion reproduce lei Bosphorus/ --only regions --only features --repeats 5 --out quick
    """
    from nasion.datasets import open_dataset
    from nasion.datasets.expressions import with_labels
    from nasion.evaluation.papers import lei as paper
    from nasion.report.lei import write_report

    reading, found = options.read_options(units, scale, intrinsics, depth_unit), []
    for path in datasets:
        dataset = open_dataset(path, reading, raw=raw)
        if labels and (len(datasets) == 1 or not any("expression" in scan.tags for scan in dataset.entries)):
            dataset = with_labels(dataset, labels)
        say(dataset.describe())
        found.append(dataset)
    out.mkdir(parents=True, exist_ok=True)
    cache = cache or out / "nasion-cache"
    with parallel.cluster(scheduler):
        done = paper.reproduce(
            found,
            cache,
            preparation=preparation or "default",
            settings=parse_settings(settings),
            only=only or (),
            n_repeats=n_repeats,
            seed=seed,
        )
    report = write_report(done, out)
    for finding in done.findings:
        print(finding.table, end="\n\n")
    say(f"Wrote {report}. Faces and finished steps stay in {cache} for another run; delete it when you are done.")


_papers.command()(lin)
