"""Dropping files on the page, and the settings that they are read with."""

import re

import numpy as np
import trimesh
from PIL import Image
from playwright.sync_api import expect
from stored.meshes import coarse_mesh
from web.browsing import choose, enrol_samples, show
from web.uploads import CAMERA, sample

import nasion


def test_a_scans_own_intrinsics_file_replaces_what_was_typed(page, server, gallery):
    enrol_samples(gallery, "ada", "ben")
    show(page, server, sample("ada/happy"), CAMERA, verdict="ada")
    page.locator("#settings summary").click()
    for name, value in {"scale": "3", "intrinsics": "700,700,140,170"}.items():
        page.locator(f"[name={name}]").fill(value)
        page.keyboard.press("Tab")
    page.locator("#settings summary").click()
    expect(page.locator("#active span")).to_have_text(["mm in one unit: 3", "Intrinsics: 700,700,140,170"])
    expect(page.locator("#active")).to_be_visible()

    choose(page, sample("ben/happy"), CAMERA)
    expect(page.locator("#reason")).to_contain_text(f"{gallery.identify(sample('ben/happy')).score:.2f}")
    expect(page.locator("#active span")).to_have_text(["Intrinsics: intrinsic.json"])


def test_a_mirror_image_is_undone_until_the_setting_is_cleared(page, server, gallery):
    enrol_samples(gallery, "ada")
    page.goto(server.link)
    page.locator("#settings summary").click()
    page.locator("[name=mirrored]").check()
    choose(page, sample("ada/happy"), CAMERA)
    mirrored, plain = (gallery.identify(nasion.read(sample("ada/happy"), mirrored=flag)) for flag in (True, False))
    expect(page.locator("#reason")).to_contain_text(f"is {mirrored.score:.2f}")
    page.get_by_label("Clear Mirrored").click()
    expect(page.locator("#reason")).to_contain_text(f"is {plain.score:.2f}")


def test_a_remedy_is_one_that_the_page_offers(page, server, gallery, tmp_path):
    np.save(tmp_path / "wall.npy", np.insert(np.indices((150, 150)).reshape(2, -1).T * 2.0, 2, 0, axis=1))
    Image.new("RGB", (64, 64), "red").save(tmp_path / "photo.png")
    (tmp_path / "camera.yaml").write_text("fx: 1500\nfy: 1500\ncx: 139.5\ncy: 169.5\ndepth_scale: 10000\n")
    page.goto(server.link)
    for path, said, field in [
        (tmp_path / "wall.npy", "no face found", "nose"),
        (tmp_path / "photo.png", "Drop the camera's 16-bit PNG", "intrinsics"),
        (sample("ada/neutral"), "Drop the camera's intrinsics file", "intrinsics"),
    ]:
        choose(page, path)
        expect(page.locator("#scan-message")).to_contain_text(said)
        assert not re.search("--|`", page.locator("#scan-message").inner_text())
        expect(page.locator(f".wanted[name={field}]")).to_be_visible()
        expect(page.locator("#enrol")).to_be_hidden()
    choose(page, tmp_path / "camera.yaml")
    expect(page.locator("#face")).to_be_visible()
    expect(page.locator("#scan-message")).to_be_empty()


def test_a_mesh_is_read_with_its_side_files(page, server, gallery, tmp_path):
    enrol_samples(gallery, "ada", "ben")
    ada, ben = (coarse_mesh(f"{person}/neutral", 3) for person in ("ada", "ben"))
    trimesh.Trimesh(ada.points, ada.triangles).export(tmp_path / "ada.obj")
    (tmp_path / "ada.mtl").write_text("newmtl skin\nKd 0.8 0.6 0.5\nmap_Kd ada.png\n")
    Image.new("RGB", (64, 64), "red").save(tmp_path / "ada.png")
    show(page, server, *sorted(tmp_path.glob("ada.*")), verdict="ada")
    expect(page.locator("#scan-name")).to_have_text("ada.obj")
    expect(page.locator("#left-out")).to_have_text("Not used: ada.mtl, ada.png")

    (tmp_path / "ben").mkdir()
    trimesh.Trimesh(ben.points / 1000, ben.triangles).export(tmp_path / "ben/ben.gltf")
    assert list(tmp_path.glob("ben/*.bin"))
    choose(page, *tmp_path.glob("ben/*"))
    expect(page.locator("#verdict")).to_have_text("ben")
    expect(page.locator("#left-out")).to_be_empty()
