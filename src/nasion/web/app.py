"""The service put together: the API, the page and the guard, and the status that each error gets."""

import base64
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib import resources
from string import Template

import anyio.to_thread
from fastapi import FastAPI, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

import nasion
from nasion.errors import NasionError
from nasion.gallery import Gallery
from nasion.runtime import parallel
from nasion.web import api, live
from nasion.web.feed import Feed
from nasion.web.guard import Guard
from nasion.web.refusals import Refusal, explain

# Each may use what those before it define.
_SCRIPTS = ("client", "remedies", "viewer", "revision", "people", "verdict", "enrol", "scan", "files", "live")


def create_app(gallery: Gallery, *, token: str, max_upload_bytes: int, feed: Feed | None = None) -> FastAPI:
    """The ASGI application that serves `gallery`, and the live view of a `feed`. It expects a process of its own."""
    app = FastAPI(
        title="nasion",
        version=nasion.__version__,
        lifespan=_running,
        # These pages load their code from the internet, and telemetry could carry names there.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.gallery, app.state.feed, page = gallery, feed, _page()
    # The guard checks the token. This only tells the OpenAPI description about it.
    described = Security(HTTPBearer(auto_error=False))
    for router in api.router, live.router:
        app.include_router(router, dependencies=[described], responses={"default": {"model": Refusal}})
    app.add_route("/", page, ["GET"])  # type: ignore[arg-type]
    app.add_middleware(Guard, token=token, max_upload_bytes=max_upload_bytes, page=page)
    for kind in (NasionError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, explain)
    return app


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    """Work on as many requests as there are cores, one core each, and follow the feed."""
    anyio.to_thread.current_default_thread_limiter().total_tokens = parallel.n_cores()
    with threadpool_limits(limits=1), app.state.feed or nullcontext():
        yield


def _page() -> HTMLResponse:
    """The page as one file, whose policy lets nothing run or style it but what is written here."""
    folder = resources.files("nasion.web") / "page"
    html, style = ((folder / name).read_text("utf-8") for name in ("page.html", "page.css"))
    script = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src 'self'; "
        "img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    )
    return HTMLResponse(Template(html).substitute(style=style, script=script), 200, {"Content-Security-Policy": policy})


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
