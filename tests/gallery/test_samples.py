"""The gallery with the real preparation and the shipped models, on the bundled simulated people."""

import shutil
from importlib import resources

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import nasion
from nasion import methods
from nasion.cli import app
from nasion.gallery import ConflictError, Gallery
from nasion.geometry.rigid import move

SAMPLES = resources.files("nasion") / "data" / "samples"
NAMES = ("ada", "ben", "cleo", "dev", "eli", "fay")


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "people.db")
    gallery.enrol_all((name, SAMPLES / name / "neutral.png") for name in NAMES)
    return gallery


def test_people_are_recognised_smiling_and_only_under_their_own_name(gallery):
    probes = [SAMPLES / name / "happy.png" for name in NAMES] + [SAMPLES / "stranger" / "neutral.png"]
    assert [gallery.identify(probe).subject for probe in probes] == [*NAMES, None]
    with pytest.raises(ConflictError, match="matches 'ada'"):
        gallery.enrol("alias", probes[0])
    with pytest.raises(ConflictError, match="unlike"):
        gallery.enrol("ada", probes[-1])


def test_a_side_of_a_face_without_its_nose_is_not_enrolled(gallery):
    scan = nasion.read(SAMPLES / "stranger" / "neutral.png")
    face = nasion.prepare(scan)
    side = nasion.Scan(scan.points[move(scan.points, face.scan_to_face)[:, 0] > 6], units="mm", nose=face.nose_tip_mm)
    with pytest.raises(nasion.ScanError, match="too poor for its owner to match"):
        gallery.enrol("gus", side)
    assert len(gallery.subjects()) == len(NAMES)


@pytest.mark.parametrize("method", methods.NAMES)
def test_stored_faces_are_enough_to_move_to_any_method(gallery, method):
    gallery.reencode(method=method)
    assert [gallery.identify(SAMPLES / name / "neutral.png").subject for name in NAMES] == list(NAMES)
    gallery.remove("ada")
    assert not gallery.identify(SAMPLES / "ada" / "neutral.png")


def test_a_burst_is_enrolled_as_one_scan(run_nasion, tmp_path):
    frame, path = SAMPLES / "ada" / "neutral.png", tmp_path / "people.db"
    assert run_nasion("enrol", path, "ada", frame, frame, "--burst").stdout.count("\n") == 1
    assert Gallery(path).verify("ada", SAMPLES / "ada" / "happy.png")


def test_compare_reads_a_cloud_of_two_people_in_its_own_unit_beside_a_depth_image(run_nasion, tmp_path):
    ada, ben = (nasion.read(SAMPLES / name / "neutral.png").points for name in NAMES[:2])
    ada, ben = ada / 7, (ben + np.array([300, 0, 0])) / 7
    np.save(tmp_path / "both.npy", np.concatenate([ada, ben]))
    probe = shutil.copy(SAMPLES / "ada" / "happy.png", tmp_path)
    own = "--reference-scale", "7", "--probe-intrinsics", SAMPLES / "intrinsic.json"
    for points, status in (ada, 0), (ben, 1):
        nose = ",".join(map(str, points[points[:, 2].argmin()]))  # The camera's z points away from it.
        assert run_nasion("compare", tmp_path / "both.npy", probe, *own, "--reference-nose", nose).returncode == status


def test_compare_draws_where_two_faces_differ(run_nasion, tmp_path):
    scans, image = [SAMPLES / name / "neutral.png" for name in NAMES[:2]], tmp_path / "difference.png"
    result = run_nasion("compare", *scans, "--image", image)
    assert result.returncode == 1 and result.stdout.startswith("no match")
    with Image.open(image) as picture:
        assert picture.width > picture.height > 100


@pytest.mark.parametrize(("place", "option"), [(0, "--reference-nose"), (1, "--probe-nose")])
def test_compare_names_its_own_option_for_the_nose(tmp_path, place, option):
    scans = [str(SAMPLES / "ada/neutral.png")] * 2
    scans[place] = str(tmp_path / "cloud.npy")
    np.save(scans[place], np.random.default_rng(0).uniform(0, 200, (5000, 3)))
    with pytest.raises(nasion.NoFaceError, match=f"with {option} X,Y,Z"):
        CliRunner().invoke(app, ["compare", *scans], catch_exceptions=False)
