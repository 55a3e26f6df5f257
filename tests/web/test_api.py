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
