"""The `export` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nasion.cli import options
from nasion.cli.output import say
from nasion.runtime import parallel

if TYPE_CHECKING:
    from nasion.readers import ReadOptions


@click.command()
@options.dataset
@options.out
@click.option(
    "--as", "kind", type=click.Choice(["images", "mesh", "aligned", "embeddings"]), default="images", help="See above."
)
@click.option("--size", type=int, metavar="PIXELS", help="For images: the length of a side. 128 if left out.")
@click.option("--augment", type=int, default=0, metavar="N", help="For images: add N simulated copies of each scan.")
@click.option(
    "--vary",
    type=click.Choice(["pose", "sensor", "occlusion"]),
    multiple=True,
    help="What differs in the copies. Repeat it for several; all if left out.",
)
@options.seed
@click.option("--at-rest", is_flag=True, help="For meshes: take the expression out.")
@options.method
@options.model
@options.preparation
@options.labels
@options.raw
@options.reading
@options.scheduler
def export(
    dataset: Path, out: Path, labels: Path | None, raw: bool, how: "ReadOptions", scheduler: str | None, **wishes: Any
) -> None:
    """Write a dataset's faces for other tools, with manifest.csv and failures.csv.

    After Ctrl-C, or when the dataset has grown, the same command does only what is missing.

    \b
    Kinds:
      images      depth, normals and the measured mask, as .npz
      mesh        the same 4,161 vertices on everyone, as .ply, and 68 landmarks
      aligned     the whole scan in the common frame, as .ply, and 68 landmarks
      embeddings  one array of a method's templates, with ids

    \b
    Examples:
      nasion export scans/ --out faces --as images --size 112 --augment 4
      nasion export FRGC-2.0-dist/ --out meshes --as mesh --at-rest
      nasion export manifest.csv --out vectors --as embeddings --method lin
    """
    from nasion import exporting
    from nasion.datasets import open_dataset
    from nasion.datasets.dataset import counted

    found = open_dataset(dataset, how, labels=labels, raw=raw, unlabelled=True)
    say(found.describe())
    with parallel.cluster(scheduler):
        done = exporting.export(found, out, **wishes)
    reused = f" {counted(done.n_reused, 'scan')} had been done before." if done.n_reused else ""
    say(f"Wrote {done.manifest}, which lists {counted(done.n_outputs, 'output')}.{reused}")
    if done.failures:
        say(f"{len(done.failures):,} could not be made: see {out / 'failures.csv'}.")
