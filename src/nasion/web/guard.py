"""What a request must pass before its body is read: who sent it, how large it is, and whether there is room."""

import asyncio
import hmac
import re
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nasion.web.refusals import refusal

MAX_REQUESTS = 64
MAX_SILENCE_S = 60.0
# Uploads stay in memory, where those of all requests together may take this many times the limit of one.
_N_FULL_UPLOADS = 4

# Any port, because a tunnel may change it. Any other name may be a foreign site's, rebound to this machine.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]
_BUSY = "the service is busy. Try again in a moment."


class Guard:
    """Lets through to `app` only local requests that carry the `token` and keep within the limits.

    Without the token, `/` is refused with the `page` as its body: the page holds no data, and asks for the token.
    """

    def __init__(self, app: ASGIApp, *, token: str, max_upload_bytes: int, page: HTMLResponse) -> None:
        self._app, self._token, self._max_upload_bytes = app, token.encode(), max_upload_bytes
        self._locked_page = HTMLResponse(page.body, 401, {**page.headers, "WWW-Authenticate": "Bearer"})
        self._too_large = f"the request is past this service's limit of {max_upload_bytes / 1e6:g} MB. Crop the scan."
        # Only the event loop's thread counts.
        self._n_requests = self._n_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], *_HEADERS]}
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif objection := self._objection(Request(scope)):
            await objection(scope, receive, send_with_headers)
        else:
            await self._admit(scope, receive, send_with_headers)

    def _objection(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return refusal(HTTPStatus.FORBIDDEN, "the Host is not this machine. Use 127.0.0.1 or localhost.")
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return refusal(HTTPStatus.FORBIDDEN, "the request comes from another site. Use the service's own page.")
        if not self._has_token(request):
            message = "the token is missing or wrong. Send it as `Authorization: Bearer TOKEN`."
            return self._locked_page if request.scope["path"] == "/" else refusal(HTTPStatus.UNAUTHORIZED, message)
        if int(request.headers.get("content-length", 0)) > self._max_upload_bytes:
            return refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, self._too_large)
        if self._n_requests >= MAX_REQUESTS:
            return refusal(HTTPStatus.SERVICE_UNAVAILABLE, _BUSY)
        return None

    def _has_token(self, request: Request) -> bool:
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        in_link = request.query_params.get("token", "") if request.method == "GET" else ""
        given = credentials.strip() if scheme.lower() == "bearer" else in_link
        return hmac.compare_digest(given.encode(), self._token)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Count the body as it arrives, because a chunked one does not state its length."""
        n_received = 0

        async def receive_within_limits() -> Message:
            nonlocal n_received
            try:
                async with asyncio.timeout(MAX_SILENCE_S):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, "the upload has stalled. Send it again.") from None
            n_new = len(message.get("body", b""))
            n_received, self._n_bytes = n_received + n_new, self._n_bytes + n_new
            if n_received > self._max_upload_bytes:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, self._too_large)
            if self._n_bytes > _N_FULL_UPLOADS * self._max_upload_bytes:
                raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, _BUSY)
            return message

        self._n_requests += 1
        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._n_requests -= 1
            self._n_bytes -= n_received
