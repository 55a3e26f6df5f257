"""The `serve` command."""

from importlib.util import find_spec
from typing import Annotated

import typer

from nasion.cli import options
from nasion.cli.matching import GalleryPath
from nasion.cli.output import say
from nasion.errors import NasionError

app = typer.Typer()


@app.command()
def serve(
    gallery: GalleryPath,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1, or 0 for any free one.")] = 8350,
    max_mb: Annotated[int, typer.Option(min=1, help="The largest request, in megabytes.")] = 256,
    method: options.MethodName = None,
    model: options.ModelPath = None,
    preparation: options.Preparation = None,
) -> None:
    """Serve a gallery to this machine, as a web page and an HTTP API. The printed link holds the token.

    \b
    Examples:
      nasion serve people.db
      NASION_TOKEN=$(cat token.txt) nasion serve people.db --port 9000
    """
    if not all(map(find_spec, ("fastapi", "python_multipart", "uvicorn"))):
        raise NasionError("the service's libraries are not installed", "Install nasion with its `web` extra.")
    from nasion.demo import SAMPLES
    from nasion.gallery import Gallery, compare
    from nasion.web.server import Server

    if not gallery.parent.is_dir():
        raise NasionError("there is no such folder", "Check the gallery's path.", gallery.parent)
    people = Gallery(gallery, method=method, model=model, preparation=preparation)
    server = Server(people, port=port, max_upload_bytes=max_mb * 1_000_000)
    # Load the model and the compiled code now, so that the first request is as quick as the rest.
    compare(SAMPLES / "ada/neutral.png", SAMPLES / "ada/happy.png", model=people.model)
    if not people.exists():
        say(f"{gallery} does not exist yet. The first enrolment will create it.")
    say(f"Serving {gallery} until Ctrl+C. Open:")
    print(server.link)
    server.run()
