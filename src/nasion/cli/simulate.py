"""The `simulate` command."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from nasion import parallel
from nasion.cli.options import Out, Scheduler, Seed
from nasion.errors import NasionError

app = typer.Typer()

Layout = StrEnum("Layout", ["folders", "frgc", "bu3dfe", "bosphorus", "samples"])
SensorName = StrEnum("SensorName", ["laser", "structured-light", "camera", "phone", "mesh"])
Condition = StrEnum("Condition", ["neutral", "expression", "turned", "camera", "occluded"])

# Bosphorus's names have room for no more, and FRGC's masks grow with the square.
_MAX_DATABASE_PEOPLE = 1000


@app.command()
def simulate(
    face_model: Annotated[Path, typer.Option(metavar="PATH", help="A clone of github.com/ICT-VGL/ICT-FaceKit.")],
    out: Out,
    layout: Annotated[
        Layout, typer.Option(help="Depth images and a manifest, or a database's files.")
    ] = Layout.folders,
    people: Annotated[int, typer.Option(min=1, max=100_000, help="With 466, frgc has its full size.")] = 20,
    scans: Annotated[int | None, typer.Option(min=1, max=1000, help="Of each person. 8 if left out.")] = None,
    sensor: Annotated[SensorName | None, typer.Option(help="laser if left out.")] = None,
    condition: Annotated[
        list[Condition] | None, typer.Option(help="What the probes show. Repeat it for several; all if left out.")
    ] = None,
    group_size: Annotated[int, typer.Option(min=1, help="Make groups of this many lookalikes.")] = 1,
    likeness: Annotated[float, typer.Option(min=0, max=1, help="The share of variance that a group shares.")] = 0.4,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Make labelled scans of people who do not exist.

    \b
    Examples:
      nasion simulate --face-model ICT-FaceKit --out scans
      nasion simulate --face-model ICT-FaceKit --out alike --people 80 --group-size 40 --condition neutral
      nasion simulate --face-model ICT-FaceKit --out frgc --layout frgc --people 466
    """
    from nasion.simulation import population
    from nasion.simulation.layouts import bosphorus, bu3dfe, folders, frgc

    options: dict[str, Any] = {"n_scans": scans, "sensor": sensor, "conditions": condition}
    options = {name: value for name, value in options.items() if value}
    crowd = population(people, seed=seed, group_size=group_size, likeness=likeness)
    if layout is Layout.folders:
        collection = folders.plan(crowd, **options)
    elif options:
        raise NasionError(f"the {layout} layout fixes its own scans", "Leave out --scans, --sensor and --condition.")
    elif people > _MAX_DATABASE_PEOPLE:
        raise NasionError(f"the {layout} layout holds at most {_MAX_DATABASE_PEOPLE:,} people", "Lower --people.")
    else:
        plans = {"frgc": frgc.plan, "bu3dfe": bu3dfe.plan, "bosphorus": bosphorus.plan, "samples": folders.plan_samples}
        collection = plans[layout](crowd)
    with parallel.cluster(scheduler):
        collection.write(face_model, out)
    n_people = len({shot.subject for shot in collection.shots})
    print(f"Wrote {len(collection.shots):,} simulated scans of {n_people:,} people to {out}")
