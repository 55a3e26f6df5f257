"""`nasion watch` and `nasion enrol --stream`, as a user runs them."""

import json
import shutil
import signal
import sys

import pytest
from click.testing import CliRunner
from streams import door

import nasion
from nasion.cli import app
from nasion.demo import DOOR, SAMPLES


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    path = tmp_path_factory.mktemp("commands") / "people.db"
    nasion.Gallery(path).enrol_all([("ada", SAMPLES / "ada/neutral.png"), ("stranger", SAMPLES / "ben/neutral.png")])
    return str(path)


@pytest.fixture
def recording(tmp_path):
    def recording(*numbers):
        (folder := tmp_path / "frames").mkdir()
        shutil.copy(DOOR / "intrinsic.json", folder)
        for place, number in enumerate(numbers):
            shutil.copy(DOOR / f"{number:03d}.png", folder / f"{place}.png")
        return folder

    return recording


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_json_has_one_object_for_each_visit(people, recording):
    result = run("watch", people, recording(12, 13, *range(20, 36), *door.STANDING["stranger"]), "--json")
    named, stranger = map(json.loads, result.stdout.splitlines())
    assert named.items() >= {"visit": 1, "verdict": "named", "subject": "ada", "first_frame": 0, "frame": 0}.items()
    assert stranger.items() >= {"visit": 2, "verdict": "stranger", "subject": None, "first_frame": 18}.items()
    assert named["score"] >= named["threshold"] and stranger["score"] < stranger["threshold"]
    assert (result.exit_code, result.stderr) == (0, "2 visits in 27 frames: 1 named, 1 stranger.\n")


def test_a_name_is_not_taken_for_a_verdict(people, recording):
    assert run("watch", people, recording(86, 87)).stdout.startswith("visit 1, frames 0 to 0: enrolled as 'stranger' (")


def test_an_empty_room_prints_no_verdict(people, recording):
    result = run("watch", people, recording(20, 21))
    assert (result.exit_code, result.stdout) == (0, "") and "No face in 2 frames" in result.stderr


def test_a_recording_that_is_cut_short_gives_its_verdicts_and_then_an_error(people, recording, run_nasion):
    folder = recording(51, 52, 53, 54)
    (folder / "3.png").write_bytes((folder / "3.png").read_bytes()[:2000])
    result = run_nasion("watch", people, folder, "--json")
    assert [json.loads(line)["frame"] for line in result.stdout.splitlines()] == [2]
    assert result.returncode == 2 and "error: " in result.stderr and "3.png" in result.stderr


def test_ctrl_c_ends_the_open_visits_and_frees_the_camera(people, monkeypatch):
    closed, handler, frames = [], signal.getsignal(signal.SIGINT), door.standing("stranger")

    def camera(*_):
        try:
            for number, frame in enumerate(frames):
                if number == 2:
                    signal.raise_signal(signal.SIGINT)
                yield frame
        finally:
            closed.append(number)

    monkeypatch.setattr("nasion.sources.open_frames", camera)
    result = run("watch", people, "realsense")
    assert (result.exit_code, closed, signal.getsignal(signal.SIGINT)) == (130, [2], handler)
    assert result.stdout.startswith("visit 1, frames 0 to 2: ") and "1 visit in 3 frames" in result.stderr


def test_a_terminal_gets_a_status_line_that_is_cleared_at_the_end(people, recording, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    app(["watch", people, str(recording(20, 36))], standalone_mode=False)
    lines = capsys.readouterr().err.split("\r\x1b[K")
    assert lines[1].endswith("nobody in view") and lines[2].endswith("visit 1: undecided, come closer")
    assert lines[-1].startswith("1 visit in 2 frames")


def test_enrol_guides_and_stores_one_scan(tmp_path, recording):
    result = run("enrol", tmp_path / "new.db", "ada", "--stream", recording(20, *range(6, 18)))
    assert result.exit_code == 0 and "(12 frames fused) as scan 1" in result.stdout
    assert result.stderr.startswith("step-in: step in front of the sensor\ncloser: come closer\n")
    assert "ended early" in result.stderr
    assert nasion.Gallery(tmp_path / "new.db").identify(SAMPLES / "ada" / "happy.png").subject == "ada"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ada"], "unclear whom to enrol"),
        ([], "unclear what to enrol"),
        (["ada", "a.ply"], "unclear what"),
        ([" "], "name"),
    ],
)
def test_a_refused_enrolment_leaves_no_gallery(tmp_path, recording, arguments, cause):
    result = run("enrol", tmp_path / "new.db", *arguments, "--stream", recording(12, 13, 14, 86, 87, 88))
    assert isinstance(result.exception, nasion.NasionError) and cause in str(result.exception)
    assert not (tmp_path / "new.db").exists()
