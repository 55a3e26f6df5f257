"""The `train` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nasion.cli import options
from nasion.cli.output import say
from nasion.errors import NasionError
from nasion.runtime import parallel

if TYPE_CHECKING:
    from nasion.readers import ReadOptions


@click.command()
@options.dataset
@click.option("--out", type=options.PATH, required=True, metavar="MODEL", help="The model file to write.")
@options.method
@options.preparation
@options.settings
@options.seed
@options.cache
@options.raw
@options.landmarks
@options.reading
@options.scheduler
def train(
    dataset: Path,
    out: Path,
    method: str | None,
    preparation: str | None,
    settings: dict[str, Any],
    seed: int,
    cache: Path | None,
    raw: bool,
    landmarks: str | None,
    how: "ReadOptions",
    scheduler: str | None,
) -> None:
    """Train a method on your own scans, to pass as --model.

    Uses the scans whose role is train, or FRGC's Spring2003range, or else all of them. Thresholds are set on
    people held out of training, and the command says which error rate they can measure.

    \b
    Examples:
      nasion train scans/ --out lab.model
      nasion train FRGC-2.0-dist/ --method lin --out lin.model
      nasion train scans/ --method my_package.matcher:Matcher --out mine.model
      nasion enrol people.db ada ada.ply --model lab.model
    """
    from nasion import methods, training
    from nasion.datasets import open_dataset
    from nasion.datasets.landmarks import supply_landmarks
    from nasion.model.file import SavedModel

    if out.exists():
        try:
            SavedModel.load(out)
        except NasionError:
            raise NasionError("this is there already, and is not a model", "Give --out another name.", out) from None
    found = open_dataset(dataset, how, raw=raw)
    found = supply_landmarks(found, landmarks)
    say(found.describe())
    out.parent.mkdir(parents=True, exist_ok=True)
    cache = cache or out.parent / "nasion-cache"
    with parallel.cluster(scheduler):
        model = training.train(
            found,
            method or methods.DEFAULT,
            preparation=preparation or "default",
            settings=settings,
            seed=seed,
            cache=cache,
        )
    model.save(out)
    say(f"Wrote {out}. The prepared faces stay in {cache} for another run; delete it when you are done.")
