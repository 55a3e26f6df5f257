"""The service put together: the API, the page and the guard, and the status that each error gets."""

import base64
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from importlib import resources
from string import Template

import anyio.to_thread
from fastapi import FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser
from threadpoolctl import threadpool_limits

import nasion
from nasion import parallel
from nasion.errors import GalleryError, NasionError
from nasion.gallery import BadNameError, BusyError, ConflictError, Gallery, NoGalleryError, NotEnrolledError
from nasion.web.api import router
from nasion.web.guard import Guard, refusal

_SCRIPTS = ("client.js", "viewer.js", "people.js", "scan.js")
_STATUSES: dict[type[GalleryError], HTTPStatus] = {
    BadNameError: HTTPStatus.UNPROCESSABLE_ENTITY,
    BusyError: HTTPStatus.SERVICE_UNAVAILABLE,
    NoGalleryError: HTTPStatus.NOT_FOUND,
    NotEnrolledError: HTTPStatus.NOT_FOUND,
}


@dataclass(frozen=True)
class Refusal:
    """What is wrong, and what to do about it."""

    error: str


def create_app(gallery: Gallery, *, token: str, max_upload_bytes: int) -> FastAPI:
    """The ASGI application that serves `gallery`. It expects a process of its own."""
    app = FastAPI(
        title="nasion",
        version=nasion.__version__,
        lifespan=_limits,
        # These pages load their code from the internet, and telemetry could carry names there.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.gallery, page = gallery, _page()
    # The guard checks the token. This only tells the OpenAPI description about it.
    described = Security(HTTPBearer(auto_error=False))
    app.include_router(router, dependencies=[described], responses={"default": {"model": Refusal}})
    app.add_route("/", page, ["GET"])  # type: ignore[arg-type]
    app.add_middleware(Guard, token=token, max_upload_bytes=max_upload_bytes, page=page)
    for kind in (NasionError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


@asynccontextmanager
async def _limits(app: FastAPI) -> AsyncIterator[None]:
    """Work on as many requests as there are cores, one core each, and never spool an upload to disk."""
    anyio.to_thread.current_default_thread_limiter().total_tokens = parallel.n_cores()
    MultiPartParser.spool_max_size = 0
    with threadpool_limits(limits=1):
        yield


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}" for fault in error.errors())
            return refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"{'; '.join(faults)}. See /openapi.json.")
        case HTTPException():
            return refusal(error.status_code, error.detail)
        case ConflictError():
            return refusal(HTTPStatus.CONFLICT, str(error))
        case GalleryError():
            # Without its source, which is a path on the server.
            return refusal(
                _STATUSES.get(type(error), HTTPStatus.INTERNAL_SERVER_ERROR), f"{error.cause}. {error.remedy}"
            )
    return refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))


def _page() -> HTMLResponse:
    """The page as one file, whose policy lets nothing run or style it but what is written here."""
    folder = resources.files("nasion.web") / "page"
    html, style, *scripts = ((folder / name).read_text("utf-8") for name in ("page.html", "page.css", *_SCRIPTS))
    script = "\n".join(scripts)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src 'self'; "
        "img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    )
    return HTMLResponse(Template(html).substitute(style=style, script=script), 200, {"Content-Security-Policy": policy})


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
