"""The HTTP API gives the library's answers."""

import io
import json
import signal
import subprocess
import sys
import tempfile
from dataclasses import asdict
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from PIL import Image
from starlette.formparsers import MultiPartParser
from web.uploads import AWKWARD_NAMES, CAMERA, PEOPLE, files, sample

import nasion
from nasion.gallery.file import GalleryFile


def as_json(result):
    return json.loads(json.dumps(asdict(result)))


def test_a_person_is_enrolled_recognised_and_removed(client, gallery):
    assert client.get("/api/subjects").json() == []
    assert client.post("/api/identify", files=files("ada/happy")).status_code == 404
    assert not gallery.exists()

    enrolled = client.post("/api/enrol", data={"subject": "ada"}, files=files("ada/neutral", "ada/disgust")).json()
    assert [scan["added"] for scan in enrolled] == [True, True]
    verdict = client.post("/api/verify", data={"subject": "ada"}, files=files("ada/happy")).json()
    assert verdict == as_json(gallery.verify("ada", sample("ada/happy")))
    assert verdict["match"] is True
    named = client.post("/api/identify", files=files("ada/happy")).json()
    assert named == as_json(gallery.identify(sample("ada/happy"))) | {"scan": "happy.png", "subject": "ada"}
    stranger = client.post("/api/identify", files=files("stranger/neutral")).json()
    assert (named["verdict"], stranger["verdict"], stranger["subject"]) == ("named", "stranger", None)

    client.delete("/api/subjects", params={"subject": "ada", "scan_id": enrolled[0]["scan_id"]})
    assert [scan["scan"] for scan in client.get("/api/scans?subject=ada").json()] == ["disgust.png"]
    assert client.delete("/api/subjects?subject=ada").status_code == 200
    assert client.delete("/api/subjects?subject=ada").status_code == 404
    assert gallery.subjects() == []


def test_a_mistyped_option_never_removes_a_whole_person(client, gallery):
    gallery.enrol("ada", sample("ada/neutral"))
    for query in ("scan=1", "scan_id=", "scan_id=" + "9" * 30):
        assert client.delete(f"/api/subjects?subject=ada&{query}").status_code in (404, 422)
    assert len(gallery.scans("ada")) == 1


def test_changes_made_elsewhere_are_seen_at_once(client, gallery):
    def name():
        return client.post("/api/identify", files=files("ben/happy")).json()["subject"]

    gallery.enrol("ada", sample("ada/neutral"))
    assert name() is None
    gallery.enrol("ben", sample("ben/neutral"))
    assert name() == "ben"
    gallery.remove("ben")
    assert name() is None


def test_someone_elses_scan_is_a_conflict_unless_forced(client, gallery):
    gallery.enrol("ada", sample("ada/neutral"))
    refused = client.post("/api/enrol", data={"subject": "eve"}, files=files("ada/neutral"))
    assert (refused.status_code, "'ada'" in refused.json()["error"]) == (409, True)
    assert client.post("/api/enrol", data={"subject": "eve", "force": True}, files=files("ada/neutral")).is_success


def test_compare_gives_the_librarys_score(client):
    both = files("ada/neutral", field="reference")[:1] + files("ben/neutral", field="probe")
    expected = nasion.compare(sample("ada/neutral"), sample("ben/neutral"), fmr=0.0001)
    answer = client.post("/api/compare", data={"fmr": 0.0001}, files=both).json()
    assert (answer["score"], answer["threshold"], answer["match"]) == (expected.score, expected.threshold, False)


def test_inspect_describes_the_face_or_says_why_not(client):
    face = nasion.prepare(sample("ada/neutral"))
    found = client.post("/api/inspect", data={"surface": True}, files=files("ada/neutral")).json()
    assert found["nose_tip_mm"] == pytest.approx(face.nose_tip_mm, abs=0.01)
    assert np.nanmax(np.abs(np.array(found["surface"]["depth_mm"], float) - face.depth)) < 0.01

    typed = {"intrinsics": "1500,1500,139.5,169.5", "depth_unit": 0.1}
    again = client.post("/api/inspect", data=typed, files=files("ada/neutral")[:1]).json()
    assert again == found | {"surface": None}
    assert "a.stl: the file is empty" in client.post("/api/inspect", files={"scan": ("a.stl", b"")}).json()["error"]


def test_a_nose_hint_says_whom_to_enrol(client):
    ada, ben = (nasion.read(sample(f"{name}/neutral")).points for name in ("ada", "ben"))
    cloud = io.BytesIO()
    np.save(cloud, np.vstack([ada + np.float32([400, 0, 0]), ben]))
    both = {"scan": ("both.npy", cloud.getvalue())}
    assert "2 faces" in client.post("/api/enrol", data={"subject": "ben"}, files=both).json()["error"]
    nose = ",".join(map(str, nasion.prepare(ben).nose_tip_mm))
    assert client.post("/api/enrol", data={"subject": "ben", "nose": nose}, files=both).is_success
    assert client.post("/api/verify", data={"subject": "ben"}, files=files("ben/happy")).json()["match"]


def test_someone_who_must_be_enrolled_again_is_not_a_server_error(client, gallery, tmp_path):
    [enrolment] = gallery.enrol("ada", sample("ada/neutral"))
    with GalleryFile(tmp_path / "people.db").writing() as tables:
        tables.set_template("ada", enrolment.scan_id, None)
    answer = client.post("/api/verify", data={"subject": "ada"}, files=files("ada/happy"))
    assert answer.status_code == 404 and "Enrol them again" in answer.json()["error"]


def test_awkward_names_stay_text(client, gallery):
    for name, person in zip(AWKWARD_NAMES, PEOPLE, strict=True):
        assert client.post("/api/enrol", data={"subject": name}, files=files(f"{person}/neutral")).is_success
    listed = client.get("/api/subjects")
    assert {row["subject"] for row in listed.json()} == set(AWKWARD_NAMES)
    assert (listed.headers["content-type"], listed.headers["x-content-type-options"]) == ("application/json", "nosniff")
    for name in AWKWARD_NAMES:
        assert Image.open(io.BytesIO(client.get("/api/portrait", params={"subject": name}).content)).size == (161, 181)
        assert [scan["subject"] for scan in client.delete("/api/subjects", params={"subject": name}).json()] == [name]
    assert gallery.subjects() == []


@pytest.mark.parametrize(
    ("route", "data", "scans", "said"),
    [
        ("enrol", {"subject": "a\nb"}, ["ada/neutral"], "control or invisible"),
        ("enrol", {"subject": "\u3164"}, ["ada/neutral"], "is blank"),
        ("enrol", {}, ["ada/neutral"], "subject"),
        ("identify", {"fpir": "nan"}, ["ada/happy"], "not an error rate"),
        ("identify", {"nose": "1,2"}, ["ada/happy"], "not a point"),
        ("identify", {"fpr": 0.0001}, ["ada/happy"], "fpr"),
        ("identify?fpir=0.0001", {}, ["ada/happy"], "in the form"),
        ("identify", {}, ["ada/happy", "ben/happy"], "burst"),
    ],
)
def test_a_bad_form_is_explained(client, gallery, route, data, scans, said):
    gallery.enrol("ada", sample("ada/neutral"))
    answer = client.post(f"/api/{route}", data=data, files=files(*scans))
    assert answer.status_code == 422
    assert said in answer.json()["error"]


def test_paths_are_never_opened(client):
    path = str(sample("ada/neutral"))
    assert client.post("/api/inspect", data={"scan": path}).status_code == 422
    named = {"scan": (path, sample("ada/neutral").read_bytes())}
    for data in ({}, {"intrinsics": str(CAMERA)}):
        assert client.post("/api/inspect", data=data, files=named).json()["nose_tip_mm"] is None


def test_a_large_upload_never_touches_the_disk(client, monkeypatch):
    monkeypatch.delattr(tempfile, "TemporaryFile")
    cloud = io.BytesIO()
    np.save(cloud, nasion.read(sample("ada/neutral")).points.astype(float))
    assert cloud.tell() > 1 << 20
    assert client.post("/api/inspect", files={"scan": ("a.npy", cloud.getvalue())}).json()["n_faces"] == 1
    assert MultiPartParser.spool_max_size > 0, "other applications in the process must keep their own setting"


def test_the_api_is_described_and_no_page_loads_from_the_internet(client):
    described = client.get("/openapi.json").json()
    assert {f"/api/{name}" for name in ("inspect", "compare", "enrol", "verify", "identify")} < set(described["paths"])
    assert set(described["paths"]["/api/subjects"]) == {"get", "delete"}
    assert "multipart/form-data" in described["paths"]["/api/enrol"]["post"]["requestBody"]["content"]
    assert "match" in described["components"]["schemas"]["Verdict"]["properties"]
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_the_command_prints_a_link_that_works_and_logs_nothing_more(tmp_path, monkeypatch):
    monkeypatch.delenv("NASION_TOKEN", raising=False)
    command = [sys.executable, "-m", "nasion", "serve", tmp_path / "people.db", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = urlsplit(process.stdout.readline().strip())
            assert link.hostname == "127.0.0.1"
            with httpx.Client(base_url=f"http://{link.netloc}", trust_env=False, timeout=120) as client:
                assert client.get(f"/?{link.query}").status_code == 200
                form = {"data": {"subject": "Lovelace"}, "files": files("ada/neutral")}
                client.headers["Authorization"] = link.query.replace("token=", "Bearer ")
                assert client.post("/api/enrol", **form).status_code == 200
        finally:
            process.send_signal(signal.SIGINT)
        logged = "".join(process.communicate())
    assert not any(secret in logged for secret in (link.query.removeprefix("token="), "Lovelace", "Traceback"))


def test_each_compared_scan_may_be_read_its_own_way(client):
    cloud = io.BytesIO()
    np.save(cloud, nasion.read(sample("ada/happy")).points * np.float32([-1, 1, 1]) / 7)
    scans = {"reference": ("ada.png", sample("ada/neutral").read_bytes()), "probe": ("ada.npy", cloud.getvalue())}
    camera = {"reference_intrinsics": (CAMERA.name, CAMERA.read_bytes())}
    fields = {"units": "mm", "probe_scale": 7, "mirrored": True, "reference_mirrored": False}
    answer = client.post("/api/compare", data=fields, files=scans | camera).json()
    cloud.seek(0)
    expected = nasion.compare(sample("ada/neutral"), nasion.Scan(np.load(cloud), scale=7, mirrored=True))
    assert (answer["score"], answer["match"]) == (expected.score, True)
    assert "not a point" in client.post("/api/compare", data={"probe_nose": "1"}, files=scans | camera).json()["error"]


def test_an_error_has_a_code_and_a_remedy_that_names_no_option_or_path(client, gallery, tmp_path):
    def answers():
        image = files("ada/happy")[:1]
        yield "no-gallery", client.post("/api/identify", files=files("ada/happy"))
        gallery.enrol("ada", sample("ada/neutral"))
        yield "intrinsics", client.post("/api/inspect", files=image)
        yield "intrinsics", client.post("/api/identify", files=[*image, ("intrinsics", ("a.yml", b"k: [1,1,1,1]"))])
        yield "depth-unit", client.post("/api/identify", data={"depth_unit": -1}, files=files("ada/happy"))
        yield "scale", client.post("/api/inspect", data={"scale": 2}, files=files("ada/happy"))
        yield "no-face", client.post("/api/identify", files={"scan": ("a.xyz", b"0 0 0\n99 0 0\n0 99 0\n")})
        yield "same-scan", client.post("/api/enrol", data={"subject": "eve"}, files=files("ada/neutral"))
        yield "someone-else", client.post("/api/enrol", data={"subject": "eve"}, files=files("ada/happy"))
        yield "unlike", client.post("/api/enrol", data={"subject": "ada"}, files=files("ben/neutral"))
        yield "not-enrolled", client.get("/api/scans?subject=eve")
        yield "no-such-scan", client.get("/api/portrait?subject=ada&scan_id=9")
        yield "", client.post("/api/identify", data={"top": 1})
        yield "", client.get("/api/live")

    for code, answer in answers():
        said = answer.json()
        assert (said["code"], answer.status_code < 500) == (code, True)
        assert said["error"].startswith(f"{said['cause']}. ")
        assert not any(foreign in said["error"] for foreign in ("--", "nasion ", str(tmp_path)))


def test_the_revision_changes_with_the_gallery_and_only_then(client, gallery):
    def revision():
        return client.get("/api/status").json()["revision"]

    assert revision() is None
    gallery.enrol("ada", sample("ada/neutral"))
    first = revision()
    gallery.identify(sample("ada/happy"))
    assert revision() == first
    gallery.remove("ada")
    gallery.enrol("ada", sample("ben/neutral"))
    assert revision() != first


def test_files_are_told_apart_by_their_content(client):
    def roles(contents):
        return client.post("/api/roles", files=[("file", pair) for pair in contents.items()]).json()

    photo, depth, matrix = io.BytesIO(), sample("ada/neutral").read_bytes(), b"500 0 320\n0 500 240\n0 0 1\n"
    Image.new("RGB", (9, 9), "red").save(photo, "PNG")
    xml = b"<camera><fx>500</fx><fy>500</fy><cx>320</cx><cy>240</cy></camera>"
    for name, content in {"K.txt": matrix, "c.xml": xml, "c.yml": b"k: [500, 500, 320, 240]", "c.json": b"{"}.items():
        assert roles({"a.png": depth, "b.png": photo.getvalue(), name: content}) == ["scan", "other", "intrinsics"]
    assert roles({"a.txt": b"1 2 3\n" * 600, "notes.txt": b"Taken on Monday"}) == ["scan", "other"]
    assert roles({"a.obj": b"v", "bump.png": depth, "scene.json": b"{}"}) == ["scan", "other", "other"]
    assert roles({"colour.txt": matrix, "depth.txt": matrix, "a.exr": b"?"}) == ["other", "intrinsics", "scan"]
    assert roles({"a.usdz": b"?", "b.vtp": b"?", "c.3mf": b"?"}) == ["scan"] * 3
    assert roles({"a.docx": b"?"}) == ["scan"]
