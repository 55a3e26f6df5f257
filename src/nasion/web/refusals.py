"""Errors as the API answers them: a status, a code, and a remedy in terms of its own fields."""

from dataclasses import asdict, dataclass
from http import HTTPStatus
from typing import Self

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from nasion.errors import GalleryError, NasionError
from nasion.gallery import BadNameError, BusyError, ConflictError, NoGalleryError, NotEnrolledError

_FORCE = "Check the name, or set `force` to enrol it all the same."
# The library's remedies for these name options of the command line. The page has its own, in remedies.js.
REMEDIES = {
    "intrinsics": "Send the camera's file, or its fx,fy,cx,cy in pixels, as `intrinsics`.",
    "wrong-intrinsics": "Send the depth stream's `intrinsics`, for this image size and crop.",
    "depth-unit": "Send the millimetres in one step as `depth_unit`.",
    "not-depth": "Send the camera's 16-bit PNG or .raw file. For a grey range image, set `intrinsics` to ortho:MM.",
    "scale": "Send its `units` or `scale`, or a depth image's `depth_unit` and `intrinsics`. Measure, do not guess.",
    "no-face": "Scan a whole, bare face from the front. If there is one, send its `units`, or its `nose` as X,Y,Z.",
    "several-faces": "Scan the person alone, crop the scan, or send their `nose` as X,Y,Z.",
    "poor-scan": "Scan the person again, or set `force` to enrol this scan all the same.",
    "same-scan": _FORCE,
    "someone-else": _FORCE,
    "unlike": _FORCE,
    "no-gallery": "Enrol someone to make one.",
    "not-enrolled": "See /api/subjects.",
    "no-such-scan": "See /api/scans.",
    "other-model": "Start the service again, without choosing a model.",
}
_STATUSES = {
    BadNameError: HTTPStatus.UNPROCESSABLE_ENTITY,
    BusyError: HTTPStatus.SERVICE_UNAVAILABLE,
    ConflictError: HTTPStatus.CONFLICT,
    NoGalleryError: HTTPStatus.NOT_FOUND,
    NotEnrolledError: HTTPStatus.NOT_FOUND,
    GalleryError: HTTPStatus.INTERNAL_SERVER_ERROR,
    NasionError: HTTPStatus.UNPROCESSABLE_ENTITY,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


@dataclass(frozen=True)
class Refusal:
    """The one form of every error.

    `error` says what is wrong and what to do. `code` names the kind of fault, or is empty. `cause` is `error` without
    its remedy, for a client that words its own.
    """

    error: str
    code: str = ""
    cause: str = ""

    @classmethod
    def of(cls, error: NasionError) -> Self:
        # The source of a gallery's error is a path on the server, but a conflict's is the upload.
        is_private = isinstance(error, GalleryError) and not isinstance(error, ConflictError)
        cause = error.cause if is_private or not error.source else f"{error.source}: {error.cause}"
        return cls(f"{cause}. {error.reworded(REMEDIES).remedy}", error.code, cause)


def refusal(status: int, error: NasionError | str) -> JSONResponse:
    """The answer for an error of the library, or for a fault of the request itself in words."""
    said = Refusal(error, cause=error.partition(". ")[0]) if isinstance(error, str) else Refusal.of(error)
    return JSONResponse(asdict(said), status, _HEADERS.get(status))


async def explain(request: Request, error: Exception) -> JSONResponse:
    """The application's handler of exceptions."""
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, fault['loc'][1:]))}: {fault['msg']}" for fault in error.errors())
        return refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"{'; '.join(faults)}. See /openapi.json.")
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    assert isinstance(error, NasionError)
    return refusal(next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), error)
