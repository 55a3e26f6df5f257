"""The `simulate` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from nasion.cli import options
from nasion.errors import NasionError
from nasion.runtime import parallel

_LAYOUTS = click.Choice(["folders", "visits", "frgc", "bu3dfe", "bosphorus", "samples", "door"])
_SENSORS = click.Choice(["laser", "structured-light", "camera", "phone", "mesh"])
_CONDITIONS = click.Choice(["neutral", "expression", "turned", "camera", "occluded"])

# Bosphorus's names have room for no more, and FRGC's masks grow with the square.
_MAX_DATABASE_PEOPLE = 1000


@click.command()
@click.option("--face-model", type=options.PATH, required=True, help="A clone of github.com/ICT-VGL/ICT-FaceKit.")
@options.out
@click.option("--layout", type=_LAYOUTS, default="folders", help="Depth images, recordings or a database's files.")
@click.option(
    "--people", type=click.IntRange(1, 100_000), default=20, metavar="N", help="With 466, frgc has its full size."
)
@click.option("--scans", type=click.IntRange(1, 1000), metavar="N", help="Of each person. 8 if left out.")
@click.option("--frames", type=click.IntRange(1, 10_000), metavar="N", help="Of each visit. 30 if left out.")
@click.option("--sensor", type=_SENSORS, help="laser if left out, or camera for visits.")
@click.option(
    "--condition", type=_CONDITIONS, multiple=True, help="What the probes show. Repeat it for several; all if left out."
)
@click.option(
    "--group-size", type=click.IntRange(1), default=1, metavar="N", help="Make groups of this many lookalikes."
)
@click.option("--likeness", type=float, default=0.4, metavar="SHARE", help="Of a group: from 0 to 1 of the variance.")
@options.seed
@options.scheduler
def simulate(
    face_model: Path,
    out: Path,
    layout: str,
    people: int,
    scans: int | None,
    frames: int | None,
    sensor: str | None,
    condition: Sequence[str],
    group_size: int,
    likeness: float,
    seed: int,
    scheduler: str | None,
) -> None:
    """Make labelled scans or recordings of people who do not exist.

    \b
    Examples:
      nasion simulate --face-model ICT-FaceKit --out scans
      nasion simulate --face-model ICT-FaceKit --out alike --people 80 --group-size 40 --condition neutral
      nasion simulate --face-model ICT-FaceKit --out lobby --layout visits --people 5 --frames 60
      nasion simulate --face-model ICT-FaceKit --out frgc --layout frgc --people 466
    """
    from nasion.simulation import population
    from nasion.simulation.layouts import bosphorus, bu3dfe, folders, frgc, recordings

    wishes: dict[str, Any] = {"n_scans": scans, "n_frames": frames, "sensor": sensor, "conditions": condition}
    wishes = {name: value for name, value in wishes.items() if value}
    crowd = population(people, seed=seed, group_size=group_size, likeness=likeness)
    if frames and layout != "visits":
        raise NasionError(f"the {layout} layout has no frames to set", "Leave out --frames, or add --layout visits.")
    if layout == "folders":
        collection = folders.plan(crowd, **wishes)
    elif layout == "visits" and scans:
        raise NasionError("the visits layout has one scan of each person", "Leave out --scans, or give --frames.")
    elif layout == "visits":
        collection = recordings.plan(crowd, **wishes)
    elif wishes:
        raise NasionError(f"the {layout} layout fixes its own scans", "Leave out --scans, --sensor and --condition.")
    elif people > _MAX_DATABASE_PEOPLE:
        raise NasionError(f"the {layout} layout holds at most {_MAX_DATABASE_PEOPLE:,} people", "Lower --people.")
    else:
        plans = {"frgc": frgc.plan, "bu3dfe": bu3dfe.plan, "bosphorus": bosphorus.plan}
        plans |= {"samples": folders.plan_samples, "door": recordings.plan_door}
        collection = plans[layout](crowd)
    with parallel.cluster(scheduler):
        collection.write(face_model, out)
    n_people = len({shot.subject for shot in collection.shots})
    print(f"Wrote {len(collection.shots):,} simulated scans of {n_people:,} people to {out}")
