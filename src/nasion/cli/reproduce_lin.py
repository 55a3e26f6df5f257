"""The `reproduce lin` command."""

from nasion import parallel
from nasion.cli import options
from nasion.cli.options import Cache, Landmarks, Raw, parse_settings
from nasion.cli.output import say


def lin(
    dataset: options.DatasetPath,
    out: options.Out,
    landmarks: Landmarks = None,
    preparation: options.Preparation = None,
    settings: options.Settings = None,
    raw: Raw = False,
    seed: options.Seed = 0,
    cache: Cache = None,
    units: options.Units = None,
    scale: options.Scale = None,
    intrinsics: options.Intrinsics = None,
    depth_unit: options.DepthUnit = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Lin et al. 2007: summation invariants and score fusion. Writes report.html, results.json and figures.

    Trains the single region, the sum rule and LDA on FRGC's Spring2003range, and tests them on ROC I, II and III.
    Any other dataset is tested by its own protocol. After Ctrl-C, the same command goes on from the faces it has.

    \b
    Examples:
      nasion reproduce lin FRGC-2.0-dist/ --out lin
      nasion reproduce lin FRGC-2.0-dist/ --landmarks frgc --set held_out=false --out as-published
      nasion reproduce lin Bosphorus/ --set window=15 --out narrow
    """
    from nasion.datasets import open_dataset
    from nasion.datasets.landmarks import supply_landmarks
    from nasion.evaluation.papers.lin import reproduce
    from nasion.report.lin import write_report

    found = open_dataset(dataset, options.read_options(units, scale, intrinsics, depth_unit), raw=raw)
    found = supply_landmarks(found, landmarks)
    say(found.describe())
    out.mkdir(parents=True, exist_ok=True)
    cache = cache or out / "nasion-cache"
    with parallel.cluster(scheduler):
        done = reproduce(
            found,
            cache,
            preparation=preparation or "default",
            settings=parse_settings(settings),
            seed=seed,
        )
    report = write_report(done, out)
    say("\n".join(note for note in done.notes if note not in found.notes))
    for table in done.tables:
        print(table, end="\n\n")
    say(f"Wrote {report}. The prepared faces stay in {cache} for another run; delete it when you are done.")
