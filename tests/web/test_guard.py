"""What the service refuses."""

import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from web.uploads import files

from nasion import NasionError
from nasion.gallery import Gallery
from nasion.runtime import parallel
from nasion.web.server import Server

PART = b'--b\r\nContent-Disposition: form-data; name="scan"; filename="a.ply"\r\n\r\n'
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}


def unfinished_upload(server, n_bytes):
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=30)
    headers = {"Host": address.netloc, "Authorization": f"Bearer {server.token}", "Content-Length": 1_999_999}
    lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | MULTIPART).items())
    connection.sendall(f"POST /api/inspect HTTP/1.1\r\n{lines}\r\n".encode() + PART + bytes(n_bytes))
    return connection


def eventually(request, status):
    for _ in range(200):
        if (answer := request()).status_code == status:
            return answer
        time.sleep(0.02)
    pytest.fail(f"the status stayed {answer.status_code}")


def test_every_route_needs_the_token(client, server):
    routes = [(verb, path) for path, verbs in client.get("/openapi.json").json()["paths"].items() for verb in verbs]
    del client.headers["Authorization"]
    for verb, path in [*routes, ("get", "/"), ("get", "/openapi.json"), ("get", "/absent")]:
        assert client.request(verb, path).status_code == 401
    for wrong in ("Bearer", f"Bearer {server.token[:-1]}", f"Basic {server.token}", "Bearer é".encode()):
        assert client.get("/api/subjects", headers={"Authorization": wrong}).status_code == 401
    assert server.token not in client.get("/").text
    assert client.get("/api/subjects?token=é").status_code == 401
    assert client.get("/api/subjects", params={"token": server.token}).status_code == 200


def test_a_foreign_host_or_origin_is_refused_despite_the_token(client, server, gallery):
    hosts = ["site.example", "localhost.site.example", "127.0.0.1.site.example:80", "site.example:127.0.0.1", ""]
    origins = ["http://site.example", "null", "http://127.0.0.1:1", f"{server.url}.site.example"]
    for headers in [{"Host": host} for host in hosts] + [{"Origin": origin} for origin in origins]:
        answer = client.post("/api/enrol", data={"subject": "ada"}, files=files("ada/neutral"), headers=headers)
        assert answer.status_code == 403
    assert not gallery.exists()
    assert client.get("/api/subjects", headers={"Host": "localhost:9", "Origin": "http://localhost:9"}).is_success


def test_an_oversized_body_is_refused_whether_or_not_it_states_its_length(client):
    chunks = [PART, *[bytes(100_000)] * 21, b"\r\n--b--\r\n"]
    for content in [b"".join(chunks)] + [iter(chunks) for _ in range(5)]:
        answer = client.post("/api/inspect", content=content, headers=MULTIPART)
        assert (answer.status_code, "2 MB" in answer.json()["error"]) == (413, True)
    assert client.post("/api/inspect", content=iter(chunks[:15] + chunks[-1:]), headers=MULTIPART).status_code == 200


def test_too_many_requests_are_told_to_come_back(client, server, monkeypatch):
    monkeypatch.setattr("nasion.web.guard.MAX_REQUESTS", 2)
    with unfinished_upload(server, 10), unfinished_upload(server, 10):
        assert eventually(lambda: client.get("/api/subjects"), 503).headers["Retry-After"] == "1"
    eventually(lambda: client.get("/api/subjects"), 200)


def test_uploads_together_keep_to_a_budget_of_memory(client, server):
    with ExitStack() as stack:
        uploads = [stack.enter_context(unfinished_upload(server, 1_900_000)) for _ in range(5)]
        answered, _, _ = select.select(uploads, [], [], 30)
        assert answered[0].recv(12) == b"HTTP/1.1 503"
    eventually(lambda: client.post("/api/inspect", files={"scan": ("a.ply", bytes(1_500_000))}), 200)


def test_a_stalled_upload_gives_up_its_place(server, monkeypatch):
    monkeypatch.setattr("nasion.web.guard.MAX_SILENCE_S", 0.05)
    with unfinished_upload(server, 10) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_no_more_requests_are_worked_on_than_there_are_cores(client, monkeypatch):
    room = threading.BoundedSemaphore(parallel.n_cores())

    def exists(self):
        assert room.acquire(blocking=False)
        time.sleep(0.05)
        room.release()

    monkeypatch.setattr(Gallery, "exists", exists)
    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(lambda _: client.get("/api/subjects").status_code, range(16))) == {200}


def test_a_token_from_the_environment_is_checked_and_stays_out_of_the_link(gallery, monkeypatch):
    monkeypatch.setenv("NASION_TOKEN", "short")
    with pytest.raises(NasionError, match="16 or more"):
        Server(gallery, port=0, max_upload_bytes=1)
    monkeypatch.setenv("NASION_TOKEN", "0123456789abcdef\r\n")
    server = Server(gallery, port=0, max_upload_bytes=1)
    assert (server.token, server.link) == ("0123456789abcdef", f"{server.url}/")


def test_a_port_in_use_is_explained(server, gallery):
    with pytest.raises(NasionError, match="--port"):
        Server(gallery, port=urlsplit(server.url).port, max_upload_bytes=1)
