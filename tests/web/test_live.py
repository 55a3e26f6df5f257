"""The live view, over HTTP and on the page. A queue stands in for the camera, so each test shows it what it likes."""

import base64
import io
import queue
import shutil
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from web.browsing import assert_fits, enrol, enrol_samples
from web.uploads import CAMERA, sample

import nasion
from nasion.errors import ScanError
from nasion.gallery import Gallery
from nasion.readers import ReadOptions
from nasion.streams.guide import Guide
from nasion.web.feed import Feed

EMPTY_ROOM = nasion.Scan.from_depth(np.zeros((340, 280), np.uint16), (1500, 1500, 139.5, 169.5))


class Camera:
    def __init__(self):
        self.queue = queue.Queue()

    def show(self, name, n_frames):
        frame = nasion.read(sample(name)) if name else EMPTY_ROOM
        for _ in range(n_frames):
            self.queue.put(frame)

    def frames(self):
        for frame in iter(self.queue.get, None):
            if isinstance(frame, Exception):
                raise frame
            yield frame


@pytest.fixture
def camera():
    return Camera()


@pytest.fixture
def feed(tmp_path, camera):
    return Feed(Gallery(tmp_path / "people.db"), camera.frames, name="realsense", is_camera=True)


@pytest.fixture
def server(server, camera):
    """The service waits for the frame that it is reading before it stops."""
    yield server
    camera.queue.put(None)


def view_once(client, is_ready):
    for _ in range(3000):
        if is_ready(view := client.get("/api/live").json()):
            return view
        time.sleep(0.02)
    pytest.fail(f"the view stayed {view | {'picture': ''}}")


def test_a_visit_is_shown_where_the_person_is_and_forgotten_when_they_are_erased(client, camera, gallery):
    enrol_samples(gallery, "ada", "ben")
    camera.show("ada/happy", 3)
    view = view_once(client, lambda view: view["n_frames"] == 3)
    [visit] = view["visits"]
    assert (visit["verdict"], visit["subject"], visit["n_frames"]) == ("named", "ada", 3)
    picture = Image.open(io.BytesIO(base64.b64decode(view["picture"].partition(",")[2])))
    depth = np.asarray(Image.open(sample("ada/happy")), float)
    assert picture.size == depth.shape[::-1]
    nose = round(visit["place"]["y"] * picture.height), round(visit["place"]["x"] * picture.width)
    assert depth[nose] < np.percentile(depth[depth > 0], 1)
    assert client.get("/api/live?seen=3").json()["picture"] is None

    camera.queue.put(ScanError("the camera has sent nothing for 5 s", "Try --source.", "/dev/secret"))
    view = view_once(client, lambda view: view["state"] == "ended")
    assert (view["visits"], view["picture"], view["n_visits"]) == ([], None, 1)
    assert view["fault"]["error"] == "the camera has sent nothing for 5 s. Check the source, and start it again."
    assert [visit["subject"] for visit in client.get("/api/live/visits").json()] == ["ada"]
    gallery.remove("ada")
    assert client.get("/api/live/visits").json() == []


def test_a_capture_of_two_people_in_turn_enrols_nobody(client, camera, gallery):
    capture = client.post("/api/live/capture").json()["id"]
    camera.show("ada/neutral", 4)
    camera.show("ben/neutral", 12)
    progress = view_once(client, lambda view: view["capture"]["state"] != "guiding")["capture"]
    assert "unclear whom to enrol" in progress["fault"]["error"]
    refused = client.post("/api/enrol", data={"subject": "ada", "capture": capture})
    assert (refused.status_code, refused.json()["code"], gallery.exists()) == (422, "capture", False)


def test_the_page_follows_each_visit(page, server, camera, gallery):
    enrol_samples(gallery, "ada", "ben")
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(server.link)
    camera.show("ada/happy", 3)
    expect(page.locator("#visits li")).to_contain_text(["3 frames, score"])
    expect(page.locator("#visits .named strong")).to_have_text("ada")
    expect(page.locator(".marker")).to_have_text("1 · ada")
    expect(page.locator("#trails polyline")).to_have_count(1)
    expect(page.locator("#frame")).to_have_js_property("naturalWidth", 280)
    assert_fits(page)

    camera.show(None, 20)
    camera.show("stranger/neutral", 1)
    expect(page.locator("#visits strong")).to_have_text("Undecided")
    camera.show("stranger/neutral", 20)
    expect(page.locator("#visits strong")).to_have_text("A stranger")
    expect(page.locator("#recent strong")).to_have_text(["ada"])
    gallery.remove("ada")
    expect(page.locator("#recent li")).to_have_count(0)


def test_the_page_guides_the_first_enrolment(page, server, camera, gallery, monkeypatch):
    monkeypatch.setattr(Guide, "is_done", property(lambda guide: guide.n_frames >= 4))
    page.goto(server.link)
    page.locator("#capture").click()
    expect(page.locator("#prompt")).to_have_text("step in front of the sensor")
    camera.show("ada/neutral", 2)
    expect(page.locator("#prompt")).to_contain_text("turn a little")
    expect(page.locator("#live-message")).to_contain_text("until someone is enrolled")
    camera.show("ada/neutral", 2)
    expect(page.locator("#subject")).to_be_focused()
    expect(page.locator("#face")).to_be_visible()
    assert not gallery.exists()

    enrol(page, "ada")
    expect(page.locator("#verdict")).to_have_text("ada")
    camera.show("ada/happy", 3)
    expect(page.locator("#visits strong")).to_have_text("ada")
    assert gallery.verify("ada", sample("ada/disgust"))


class TestARecording:
    @pytest.fixture
    def feed(self, tmp_path):
        (tmp_path / "door").mkdir()
        for number in range(4):
            shutil.copy(sample("ada/neutral"), tmp_path / f"door/{number}.png")
        return Feed.of(Gallery(tmp_path / "people.db"), str(tmp_path / "door"), ReadOptions(intrinsics=CAMERA))

    def test_it_waits_to_be_played_and_plays_again_for_a_capture(self, client, gallery, tmp_path):
        assert client.get("/api/live").json()["state"] == "waiting"
        client.post("/api/live/play", params={"source": "elsewhere"})
        view = view_once(client, lambda view: view["state"] == "ended")
        assert (view["source"], view["n_frames"], view["fault"]) == ("door", 4, None)

        capture = client.post("/api/live/capture").json()["id"]
        view_once(client, lambda view: view["capture"]["state"] == "done")
        assert client.post("/api/enrol", data={"subject": "ada", "capture": "another"}).status_code == 422
        [enrolled] = client.post("/api/enrol", data={"subject": "ada", "capture": capture}).json()
        assert enrolled["scan"].startswith("door") and gallery.verify("ada", sample("ada/happy"))
        client.delete("/api/live/capture")
        assert client.post("/api/identify", data={"capture": capture}).status_code == 422


def test_a_source_that_gives_no_frame_stops_the_command(run_nasion, tmp_path):
    shutil.copy(sample("ada/neutral"), tmp_path / "0.png")
    for options, said in (["--source", tmp_path], "--intrinsics"), (["--mirrored"], "--source"):
        result = run_nasion("serve", tmp_path / "people.db", "--port", "0", *options, timeout=120)
        assert (result.returncode, said in result.stderr) == (2, True)
