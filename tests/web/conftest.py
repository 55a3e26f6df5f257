"""A service on a free loopback port, in a thread of the test's own process."""

import threading

import httpx
import pytest

from nasion.gallery import Gallery
from nasion.web.server import Server


@pytest.fixture
def gallery(tmp_path):
    """A second handle on the served file, as another process would have."""
    return Gallery(tmp_path / "people.db")


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv("NASION_TOKEN", raising=False)
    server = Server(Gallery(tmp_path / "people.db"), port=0, max_upload_bytes=2_000_000)
    thread = threading.Thread(target=server.run)
    thread.start()
    yield server
    server.should_exit = True
    thread.join()


@pytest.fixture
def client(server):
    headers = {"Authorization": f"Bearer {server.token}"}
    with httpx.Client(base_url=server.url, headers=headers, timeout=120, trust_env=False, verify=False) as client:
        yield client
