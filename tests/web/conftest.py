"""A service on a free loopback port, in a thread of the test's own process, and browsers to visit it."""

import os
import shutil
import threading

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from nasion.gallery import Gallery
from nasion.web.server import Server

expect.set_options(timeout=60_000)
# No proxy, and one process for all tabs, which is quicker.
FIREFOX_PREFERENCES = {
    "network.proxy.type": 0,
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.keepProcessesAlive.web": 1,
    "dom.ipc.processPrelaunch.enabled": False,
}


@pytest.fixture
def gallery(tmp_path):
    """A second handle on the served file, as another process would have."""
    return Gallery(tmp_path / "people.db")


@pytest.fixture
def feed():
    """The service has no live view, unless a module overrides this."""


@pytest.fixture
def server(tmp_path, monkeypatch, feed):
    monkeypatch.delenv("NASION_TOKEN", raising=False)
    server = Server(Gallery(tmp_path / "people.db"), port=0, max_upload_bytes=2_000_000, feed=feed)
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


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def window(request):
    """Tests share it, to spare a browser's start. Each has a tab and a port of its own, and so its own storage."""
    if not (program := shutil.which(request.param)):
        is_required = os.environ.get("NASION_REQUIRE_DATA") and request.param == "chromium"
        (pytest.fail if is_required else pytest.skip)(f"needs `{request.param}` on PATH")
    with sync_playwright() as playwright:
        if request.param == "chromium":
            browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        else:  # This channel drives an unpatched Firefox, through WebDriver BiDi.
            browser = playwright.firefox.launch(
                executable_path=program, channel="moz-firefox", firefox_user_prefs=FIREFOX_PREFERENCES
            )
        yield browser.new_context(viewport={"width": 1280, "height": 860})


@pytest.fixture
def page(window, server):
    """A page that must raise no error, keep to its security policy and ask no other server for anything."""
    page, faults = window.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: line.type != "error" or "status of 4" in line.text or faults.append(line.text))
    page.on("request", lambda sent: server.url in sent.url or sent.url.startswith("data:") or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []
