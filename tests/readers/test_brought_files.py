"""One simulated face in the forms that users bring, written by the shared test sets, matches its laser scan."""

import numpy as np
import pytest

import nasion
from nasion.datasets import open_dataset

SCANS = [
    "colour-on-its-own-line.ply",
    "list-in-each-vertex.ply",
    "invalid-depths-left-in.xyz",
    "with-colours.xyzrgb",
    "grid-with-a-fourth-channel.npy",
    "utf-16.obj",
    "surface-under-the-skin.obj",
    "depth/table-in-metres.csv",
    "depth/float.tiff",
    "depth/control.png",
]
INTRINSICS = [
    "ros.json",
    "ros.yaml",
    "opencv.json",
    "matrix.csv",
    "record3d.json",
    "open3d-parameters.json",
    "millimetres-a-step.json",
    "trailing-nul.json",
]


@pytest.fixture(scope="module")
def files(shared, tmp_path_factory):
    if not (shared.parent / "testsets").is_dir():
        pytest.skip("needs the programs in ../shared/testsets")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(shared.parent / "testsets")
        import make
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(3)
    person, other = make.lookalikes(2, rng).values()
    make.write_files(folder, make.neutral(person, rng), make.neutral(other, rng), make.TRIANGLES, rng)
    laser = make.depth_image(make.neutral(person, rng), make.TRIANGLES, make.CAMERAS["laser"], make.frontal(rng), rng)
    make.save(folder / "laser/0.png", *laser)
    return folder


@pytest.mark.parametrize("name", SCANS)
def test_the_scan_matches_its_owner(files, name):
    assert nasion.compare(files / "laser/0.png", files / name).match


@pytest.mark.parametrize("name", INTRINSICS)
def test_the_intrinsics_give_the_same_points(files, name):
    scan = nasion.read(files / "depth/control.png", intrinsics=files / "intrinsics" / name)
    np.testing.assert_allclose(scan.points, nasion.read(files / "depth/control.png").points)


def test_intrinsics_for_another_resolution_are_refused_by_name(files):
    with pytest.raises(nasion.ScanError, match=r"intrinsics in .*another-resolution\.json"):
        nasion.read(files / "depth/control.png", intrinsics=files / "intrinsics/another-resolution.json")


def test_a_short_utf_8_manifest_enrols_its_people_under_their_names(files, run_nasion, tmp_path):
    assert open_dataset(files / "short-utf-8").subjects == ("Иван", "Ben")
    assert run_nasion("enrol", tmp_path / "people.db", "--from", files / "short-utf-8/manifest.csv").returncode == 0
    assert nasion.Gallery(tmp_path / "people.db").identify(files / "laser/0.png").subject == "Иван"
