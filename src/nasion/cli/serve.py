"""The `serve` command."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nasion.cli import options
from nasion.cli.output import say
from nasion.errors import NasionError

if TYPE_CHECKING:
    from nasion.readers import ReadOptions


@click.command()
@options.gallery
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8350,
    metavar="N",
    help="The port on 127.0.0.1, or 0 for any free one.",
)
@click.option("--max-mb", type=click.IntRange(1), default=256, metavar="N", help="The largest request, in megabytes.")
@click.option("--source", metavar="SOURCE", help="Show this live: a folder of frames, a recording or `realsense`.")
@options.reading
@options.method
@options.model
@options.preparation
def serve(
    gallery: Path,
    port: int,
    max_mb: int,
    source: str | None,
    how: "ReadOptions",
    method: str | None,
    model: Path | None,
    preparation: str | None,
) -> None:
    """Serve a gallery to this machine, as a web page and an HTTP API. The printed link holds the token.

    The options that say how to read scans are for the source. An upload brings its own.

    \b
    Examples:
      nasion serve people.db
      nasion serve people.db --source realsense
      NASION_TOKEN=$(cat token.txt) nasion serve people.db --port 9000
    """
    if not all(map(find_spec, ("fastapi", "python_multipart", "uvicorn"))):
        raise NasionError("the service's libraries are not installed", "Install nasion with its `web` extra.")
    from nasion.demo import SAMPLES
    from nasion.gallery import Gallery, compare
    from nasion.readers import ReadOptions
    from nasion.web.feed import Feed
    from nasion.web.server import Server

    if not gallery.parent.is_dir():
        raise NasionError("there is no such folder", "Check the gallery's path.", gallery.parent)
    if source is None and how != ReadOptions():
        raise NasionError("the options for reading apply to a source alone", "Give --source, or leave them out.")
    people = Gallery(gallery, method=method, model=model, preparation=preparation)
    feed = None if source is None else Feed.of(people, source, how)
    server = Server(people, port=port, max_upload_bytes=max_mb * 1_000_000, feed=feed)
    # Load the model and the compiled code now, so that the first request is as quick as the rest.
    compare(SAMPLES / "ada/neutral.png", SAMPLES / "ada/happy.png", model=people.model)
    if not people.exists():
        say(f"{gallery} does not exist yet. The first enrolment will create it.")
    say(f"Serving {gallery} until Ctrl+C. Open:")
    print(server.link)
    server.run()
