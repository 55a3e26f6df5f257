"""Listening on the loopback interface."""

import os
import re
import secrets
import socket

import uvicorn

from nasion.errors import NasionError
from nasion.gallery import Gallery
from nasion.web.app import create_app
from nasion.web.feed import Feed

TOKEN_VARIABLE = "NASION_TOKEN"


class Server(uvicorn.Server):
    """A gallery's service, which has its port from the start and answers once `run` is called.

    Attributes
    ----------
    url : where it listens
    token : what every request must carry: `$NASION_TOKEN`, or else a new secret
    link : what opens the page. It leaves out a token from the environment, which must not reach a log.
    """

    def __init__(self, gallery: Gallery, *, port: int, max_upload_bytes: int, feed: Feed | None = None) -> None:
        given = os.environ.get(TOKEN_VARIABLE, "").strip()
        if given and not re.fullmatch(r"[!-~]{16,}", given):
            raise NasionError("the token is short or odd", "Use 16 or more ASCII letters and digits.", TOKEN_VARIABLE)
        self.token = given or secrets.token_urlsafe(32)
        app = create_app(gallery, token=self.token, max_upload_bytes=max_upload_bytes, feed=feed)
        # No access log: it would hold the link's token and people's names.
        super().__init__(
            uvicorn.Config(
                app, access_log=False, log_level="warning", proxy_headers=False, ws="none", timeout_graceful_shutdown=10
            )
        )
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            cause = f"port {port} cannot be used ({os.strerror(error.errno or 0)})"
            raise NasionError(cause, "Choose another with --port, or 0 for any that is free.") from None
        # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.link = f"{self.url}/" if given else f"{self.url}/?token={self.token}"

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        await super().serve([self._listener])
