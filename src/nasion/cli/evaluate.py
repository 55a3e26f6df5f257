"""The `evaluate` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nasion.cli import options
from nasion.cli.output import print_json, say
from nasion.errors import NasionError
from nasion.runtime import parallel

if TYPE_CHECKING:
    from nasion.evaluation import Evaluation
    from nasion.readers import ReadOptions


@click.command()
@options.dataset
@options.out
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    help="regions (the default), lei, lin, icp, a+b, or package.module:Class. Repeatable.",
)
@click.option("--protocol", metavar="NAME", help="One of those listed above.")
@options.model
@options.preparation
@options.settings
@click.option(
    "--scores",
    type=options.PATH,
    multiple=True,
    metavar="FILE",
    help="Scores from elsewhere, as our CSV or a BEE matrix. Repeatable.",
)
@options.labels
@options.landmarks
@options.raw
@click.option(
    "--repeats", "n_repeats", type=click.IntRange(1, 100), default=10, metavar="N", help="For random-splits: how many."
)
@click.option(
    "--enrolled",
    "n_enrolled",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="For random-splits: the scans enrolled of a subject.",
)
@options.seed
@click.option("--pairs", "pairs_only", is_flag=True, help="Write the protocol's pairs, and score nothing.")
@click.option("--bee", is_flag=True, help="Also write BEE signature sets, a mask and matrices.")
@click.option("--all-scores", is_flag=True, help="Write every score, even above 10 million pairs.")
@options.cache
@options.reading
@options.scheduler
@options.as_json
def evaluate(
    dataset: Path,
    out: Path,
    methods: Sequence[str],
    protocol: str | None,
    model: Path | None,
    preparation: str | None,
    settings: dict[str, Any],
    scores: Sequence[Path],
    labels: Path | None,
    landmarks: str | None,
    raw: bool,
    n_repeats: int,
    n_enrolled: int,
    seed: int,
    pairs_only: bool,
    bee: bool,
    all_scores: bool,
    cache: Path | None,
    how: "ReadOptions",
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Benchmark methods on a dataset. Writes report.html, metrics.json, scores.csv, figures and tables.

    A scan that fails counts against the result. After Ctrl-C, the same command goes on from the faces it has.

    \b
    Protocols (the manifest's roles, or the database's usual one, if left out):
      roles  first-vs-rest  all-pairs  open-set  random-splits
      neutral-vs-expression  expression-vs-neutral  low-vs-high  high-vs-low
      roc1  roc2  roc3  bosphorus

    \b
    Examples:
      nasion evaluate scans/ --out results
      nasion evaluate FRGC-2.0-dist/ --protocol roc3 --method regions --method lin --out roc3
      nasion evaluate manifest.csv --method my_package.matcher:Matcher --out mine
      nasion evaluate manifest.csv --method regions --scores theirs.csv --out both
    """
    from nasion import evaluation
    from nasion.datasets import open_dataset
    from nasion.datasets.landmarks import supply_landmarks
    from nasion.evaluation import exporting
    from nasion.evaluation.protocols import choose_protocol
    from nasion.report.evaluation import write_report
    from nasion.report.folder import new_run

    written = ("pairs*",) if pairs_only else ("scores*", "summary.csv")
    for file in filter(None, (dataset, labels, *scores)):
        if file.is_file() and file.resolve().parent == out.resolve() and any(map(file.match, written)):
            raise NasionError("the results could be written over this file", "Give --out another folder.", file)
    found = open_dataset(dataset, how, labels=labels, raw=raw)
    found = supply_landmarks(found, landmarks)
    say(found.describe())
    cache = cache or out / "nasion-cache"
    with parallel.cluster(scheduler):
        chosen = choose_protocol(found, protocol, seed=seed, n_repeats=n_repeats, n_enrolled=n_enrolled, cache=cache)
        say("\n".join([*chosen.dataset.notes[len(found.notes) :], chosen.describe()]))
        out.mkdir(parents=True, exist_ok=True)
        if pairs_only:
            with new_run(out, "pairs") as draft:
                exporting.write_pairs(draft, chosen)
                if bee:
                    exporting.write_bee_protocol(draft, chosen)
            say(f"Wrote {out / 'pairs.csv'}. Add a `score` column, and give it back with --scores.")
            return
        done = evaluation.evaluate(
            chosen,
            methods,
            model=model,
            preparation=preparation,
            settings=settings,
            scores=scores,
            seed=seed,
            cache=cache,
        )
    report = write_report(done, out, all_scores=all_scores, bee=bee)
    _print_results(done, as_json)
    say(f"Wrote {report}. The prepared faces stay in {cache} for another run; delete it when you are done.")


def _print_results(done: "Evaluation", as_json: bool) -> None:
    from nasion.report import summary
    from nasion.report.tables import cell_text, summary_table

    if as_json:
        for name, record in summary.record(done)["methods"].items():
            print_json({"method": name, **record})
        return
    lines = [["", *done.results]]
    for heading, rows in summary_table(done).items():
        lines.append([heading, *[""] * len(done.results)])
        lines += [[f"  {row.name}", *map(cell_text, row.cells)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("   ".join(map(str.ljust, line, widths)).rstrip())
