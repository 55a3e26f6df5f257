"""The `reproduce` commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nasion.cli import options
from nasion.cli.output import say
from nasion.runtime import parallel

if TYPE_CHECKING:
    from nasion.readers import ReadOptions


@click.group()
def reproduce() -> None:
    """Run a paper's experiments, and report them beside its figures.

    \b
    Examples:
      nasion reproduce lei FRGC-2.0-dist/ BU-3DFE/ --out lei
      nasion reproduce lin FRGC-2.0-dist/ --out lin
    """


@reproduce.command()
@click.argument(
    "datasets",
    type=options.PATH,
    nargs=-1,
    required=True,
    metavar="DATASET...",
    help="FRGC's or BU-3DFE's root, or any labelled dataset.",
)
@options.out
@click.option("--only", multiple=True, metavar="NAME", help="Run this experiment. Repeatable.")
@click.option(
    "--repeats",
    "n_repeats",
    type=click.IntRange(1, 100),
    default=20,
    metavar="N",
    help="How many random draws to average.",
)
@options.preparation
@options.settings
@options.labels
@options.raw
@options.seed
@options.cache
@options.reading
@options.scheduler
def lei(
    datasets: Sequence[Path],
    out: Path,
    only: Sequence[str],
    n_repeats: int,
    preparation: str | None,
    settings: dict[str, Any],
    labels: Path | None,
    raw: bool,
    seed: int,
    cache: Path | None,
    how: "ReadOptions",
    scheduler: str | None,
) -> None:
    """Lei's triangle histograms and SVMs (2013). Writes report.html, results.json and figures.

    Each experiment runs as published, and then on nasion's variant; --prepare and --set change both. On a dataset
    other than the paper's, it is scaled to that. After Ctrl-C, the same command goes on.

    \b
    Experiments:
      pictures (Figs. 1, 2, 5, 6)   bins (Fig. 7)   regions (Fig. 8)   features (Table 1)
      classifiers (Table 2)   recognition (Figs. 9, 10; Table 3)   ratio (Fig. 11)

    \b
    Examples:
      nasion reproduce lei FRGC-2.0-dist/ BU-3DFE/ --labels expressions.csv --out lei
      nasion reproduce lei Bosphorus/ --only regions --only features --repeats 5 --out quick
    """
    from nasion.datasets import open_dataset
    from nasion.datasets.expressions import with_labels
    from nasion.evaluation.papers import lei as paper
    from nasion.report.lei import write_report

    found = []
    for path in datasets:
        dataset = open_dataset(path, how, raw=raw)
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
            preparation=preparation,
            settings=settings,
            only=only,
            n_repeats=n_repeats,
            seed=seed,
        )
    report = write_report(done, out)
    print(*(edition.describe() for edition in done.editions), "", sep="\n")
    for finding in done.findings:
        print(finding.table, end="\n\n")
    say(f"Wrote {report}. Faces and finished steps stay in {cache} for another run; delete it when you are done.")


@reproduce.command()
@options.dataset
@options.out
@options.landmarks
@options.preparation
@options.settings
@options.raw
@options.seed
@options.cache
@options.reading
@options.scheduler
def lin(
    dataset: Path,
    out: Path,
    landmarks: str | None,
    preparation: str | None,
    settings: dict[str, Any],
    raw: bool,
    seed: int,
    cache: Path | None,
    how: "ReadOptions",
    scheduler: str | None,
) -> None:
    """Lin's summation invariants and score fusion (2007). Writes report.html, results.json and figures.

    Trains the single region, the sum rule and LDA on FRGC's Spring2003range, and tests them on ROC I, II and III.
    They run as published, and then as nasion's variant; --prepare and --set change both. Any other dataset is
    tested by its own protocol. After Ctrl-C, the same command goes on from the faces it has.

    \b
    Examples:
      nasion reproduce lin FRGC-2.0-dist/ --out lin
      nasion reproduce lin FRGC-2.0-dist/ --landmarks frgc --out supplied
      nasion reproduce lin Bosphorus/ --set window=15 --out narrow
    """
    from nasion.datasets import open_dataset
    from nasion.datasets.landmarks import supply_landmarks
    from nasion.evaluation.papers.lin import reproduce
    from nasion.report.lin import write_report

    found = open_dataset(dataset, how, raw=raw)
    found = supply_landmarks(found, landmarks)
    say(found.describe())
    out.mkdir(parents=True, exist_ok=True)
    cache = cache or out / "nasion-cache"
    with parallel.cluster(scheduler):
        done = reproduce(
            found,
            cache,
            preparation=preparation,
            settings=settings,
            seed=seed,
        )
    report = write_report(done, out)
    say("\n".join(note for note in done.notes if note not in found.notes))
    print(*(outcome.edition.describe() for outcome in done.outcomes), "", sep="\n")
    for table in done.tables:
        print(table, end="\n\n")
    say(f"Wrote {report}. The prepared faces stay in {cache} for another run; delete it when you are done.")
