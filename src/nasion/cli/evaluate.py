"""The `evaluate` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nasion import parallel
from nasion.cli import options
from nasion.cli.options import Cache, Raw, parse_settings
from nasion.cli.output import print_json, say
from nasion.errors import NasionError

if TYPE_CHECKING:
    from nasion.evaluation import Evaluation

app = typer.Typer()

Methods = Annotated[
    list[str] | None,
    typer.Option("--method", help="regions (the default), lei, lin, icp, a+b, or package.module:Class. Repeatable."),
]
ProtocolName = Annotated[str | None, typer.Option("--protocol", metavar="NAME", help="One of those listed above.")]
Scores = Annotated[
    list[Path] | None,
    typer.Option("--scores", metavar="FILE", help="Scores from elsewhere, as our CSV or a BEE matrix. Repeatable."),
]
Labels = Annotated[
    Path | None, typer.Option("--labels", metavar="FILE", help="A table of expressions, with columns stem and label.")
]
Repeats = Annotated[int, typer.Option("--repeats", min=1, max=100, help="For random-splits: how many.")]
Enrolled = Annotated[int, typer.Option("--enrolled", min=1, help="For random-splits: the scans enrolled of a subject.")]
PairsOnly = Annotated[bool, typer.Option("--pairs", help="Write the protocol's pairs, and score nothing.")]
Bee = Annotated[bool, typer.Option("--bee", help="Also write BEE signature sets, a mask and matrices.")]
AllScores = Annotated[bool, typer.Option("--all-scores", help="Write every score, even above 10 million pairs.")]


@app.command()
def evaluate(
    dataset: options.DatasetPath,
    out: options.Out,
    methods: Methods = None,
    protocol: ProtocolName = None,
    model: options.ModelPath = None,
    preparation: options.Preparation = None,
    settings: options.Settings = None,
    scores: Scores = None,
    labels: Labels = None,
    landmarks: options.Landmarks = None,
    raw: Raw = False,
    n_repeats: Repeats = 10,
    n_enrolled: Enrolled = 1,
    seed: options.Seed = 0,
    pairs_only: PairsOnly = False,
    bee: Bee = False,
    all_scores: AllScores = False,
    cache: Cache = None,
    units: options.Units = None,
    scale: options.Scale = None,
    intrinsics: options.Intrinsics = None,
    depth_unit: options.DepthUnit = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Benchmark methods on a dataset: report.html, metrics.json, scores.csv and figures.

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

    written = "pairs*" if pairs_only else "scores*"
    for file in filter(None, (dataset, labels, *(scores or []))):
        if file.is_file() and file.resolve().parent == out.resolve() and file.match(written):
            raise NasionError("the results could be written over this file", "Give --out another folder.", file)
    found = open_dataset(dataset, options.read_options(units, scale, intrinsics, depth_unit), labels=labels, raw=raw)
    found = supply_landmarks(found, landmarks)
    say(found.describe())
    cache = cache or out / "nasion-cache"
    with parallel.cluster(scheduler):
        chosen = choose_protocol(found, protocol, seed=seed, n_repeats=n_repeats, n_enrolled=n_enrolled, cache=cache)
        say("\n".join([*chosen.dataset.notes[len(found.notes) :], chosen.describe()]))
        out.mkdir(parents=True, exist_ok=True)
        if pairs_only:
            exporting.write_pairs(out, chosen)
            if bee:
                exporting.write_bee_protocol(out, chosen)
            say(f"Wrote {out / 'pairs.csv'}. Add a `score` column, and give it back with --scores.")
            return
        done = evaluation.evaluate(
            chosen,
            methods or [],
            model=model,
            preparation=preparation,
            settings=parse_settings(settings),
            scores=scores or [],
            seed=seed,
            cache=cache,
        )
    report = write_report(done, out, all_scores=all_scores, bee=bee)
    _print_results(done, as_json)
    say(f"Wrote {report}. The prepared faces stay in {cache} for another run; delete it when you are done.")


def _print_results(done: "Evaluation", as_json: bool) -> None:
    from nasion.report import summary

    if as_json:
        for name, record in summary.record(done)["methods"].items():
            print_json({"method": name, **record})
        return
    lines = [["", *done.results]]
    for heading, rows in summary.tables(done).items():
        lines.append([heading, *[""] * len(done.results)])
        lines += [[f"  {name}", *(str(cell or "-") for cell in cells)] for name, cells in rows.items()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("   ".join(map(str.ljust, line, widths)).rstrip())
