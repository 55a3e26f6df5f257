"""The page, in headless Chromium and Firefox."""

import re

import numpy as np
import pytest
import trimesh
from PIL import Image
from playwright.sync_api import expect
from stored.meshes import coarse_mesh
from web.browsing import assert_fits, choose, chromium_only, enrol, enrol_samples, hold_answers, release_answers, show
from web.uploads import AWKWARD_NAMES, CAMERA, PEOPLE, sample

import nasion
from nasion.gallery import Gallery, Subject
from nasion.gallery.roll import Roll

DROP = """async (chooser) => {
  const dataTransfer = new DataTransfer();
  for (const file of chooser.files) dataTransfer.items.add(file);
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
PIXELS = """(images) => images.map((image) => {
  const canvas = document.createElement("canvas");
  canvas.getContext("2d").drawImage(image, 0, 0);
  return canvas.toDataURL();
})"""


def drawing(page):
    return page.evaluate("new Promise(requestAnimationFrame).then(() => document.getElementById('face').toDataURL())")


def test_a_dropped_scan_is_identified_and_nobody_is_put_forward_for_a_stranger(page, server, gallery):
    gallery.enrol_all((person, sample(f"{person}/neutral")) for person in PEOPLE)
    page.goto(server.link)
    chooser = page.evaluate_handle("Object.assign(document.createElement('input'), {type: 'file', multiple: true})")
    page.evaluate("(chooser) => document.head.append(chooser)", chooser)
    chooser.as_element().set_input_files([sample("stranger/neutral"), CAMERA])
    chooser.evaluate(DROP)
    expect(page.locator("#verdict")).to_have_text("A stranger")
    expect(page.locator(".track.passes")).to_have_count(0)
    assert not set(PEOPLE) & set(page.get_by_role("region", name="Who is it?").inner_text().split())
    page.locator("#scores-title").click()
    expect(page.locator("#comparison")).to_be_hidden()
    page.locator("#candidates button").first.click()
    expect(page.locator("#enrolled-name")).to_contain_text("Not a match")

    choose(page, sample("cleo/happy"))
    expect(page.locator("#verdict")).to_have_text("cleo")
    expected = gallery.identify(sample("cleo/happy"))
    expect(page.locator("#candidates .name")).to_have_text([one.subject for one in expected.candidates])
    expect(page.locator("#reason")).to_contain_text(f"{expected.threshold:.2f}")
    expect(page.locator("#difference")).to_be_visible()
    expect(page.locator("#difference")).to_have_js_property("naturalWidth", 161)


@chromium_only
def test_a_poor_scan_is_undecided_and_told_why(page, server, gallery, tmp_path, monkeypatch):
    gallery.enrol("ada", sample("ada/neutral"))
    np.save(tmp_path / "coarse.npy", coarse_mesh("ada/happy", 6).points)
    monkeypatch.setattr(Roll, "threshold", lambda *_: 1000.0)  # So that even its owner falls short.
    page.goto(server.link)
    choose(page, tmp_path / "coarse.npy")
    expect(page.locator("#verdict")).to_have_text("Undecided")
    expect(page.locator("#reason")).to_contain_text("too coarse")
    expect(page.locator("#candidates")).to_be_hidden()
    assert "stranger" not in page.locator("body").inner_text().lower()


@chromium_only
def test_a_person_called_a_stranger_is_not_shown_as_a_rejection(page, server, gallery):
    gallery.enrol("A stranger", sample("ada/neutral"))
    page.goto(server.link)
    choose(page, sample("ada/happy"), CAMERA)
    expect(page.locator("#verdict")).to_have_text("Enrolled as “A stranger”")
    choose(page, sample("ben/happy"))
    expect(page.locator("#verdict")).to_have_text("A stranger")


def test_everything_can_be_done_by_keyboard(page, server, gallery):
    def tab_to(selector, key="Tab"):
        for _ in range(20):
            page.keyboard.press(key)
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"{selector} cannot be reached")

    page.goto(server.link)
    expect(page.locator("#count")).to_have_text("0 people")
    with page.expect_file_chooser() as opened:
        tab_to("#choose")
        page.keyboard.press("Enter")
    opened.value.set_files([sample("ada/neutral"), CAMERA])
    expect(page.locator("#reason")).to_contain_text("Nobody is enrolled")

    tab_to("#face")
    page.keyboard.press("Home")
    frontal = drawing(page)
    page.keyboard.press("ArrowLeft")
    assert drawing(page) != frontal
    page.keyboard.press("Home")
    assert drawing(page) == frontal

    tab_to("#subject")
    page.keyboard.type("ada\n")
    expect(page.locator("#verdict")).to_have_text("ada")
    page.keyboard.press("Control+A")
    page.keyboard.type("eve\n")
    expect(page.locator("#enrol-message")).to_contain_text("already enrolled as 'ada'")
    tab_to("#force")
    page.keyboard.press("Enter")
    expect(page.locator("#risk-cancel")).to_be_focused()
    tab_to("#accept", "Shift+Tab")
    page.keyboard.press("Space")
    tab_to("#risk-confirm")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("2 people")

    tab_to("#people button")
    page.keyboard.press("Enter")
    page.on("dialog", lambda question: question.accept())
    tab_to("#remove", "Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_have_text("eve")
    assert [person.subject for person in gallery.subjects()] == ["eve"]


@chromium_only
def test_awkward_names_are_shown_and_removed_as_text(page, server, gallery):
    gallery.enrol_all((name, sample(f"{person}/neutral")) for name, person in zip(AWKWARD_NAMES, PEOPLE, strict=True))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(server.link)
    expect(page.locator("#people .name")).to_have_count(len(AWKWARD_NAMES))
    assert set(page.locator("#people .name").all_inner_texts()) == set(AWKWARD_NAMES)
    choose(page, sample("ada/happy"), CAMERA)
    expect(page.locator("#verdict")).to_have_text(AWKWARD_NAMES[0])
    assert_fits(page)

    page.locator("#filter").fill("A/B")
    page.locator("#people button").click()
    expect(page.locator("#person-name")).to_have_text(AWKWARD_NAMES[2])
    page.on("dialog", lambda question: question.accept())
    page.get_by_label("Remove").click()
    expect(page.locator("#count")).to_have_text("0 of 5 people")


@chromium_only
def test_the_token_leaves_the_address_bar_and_is_asked_for_if_missing(page, server):
    page.goto(server.url)
    for token, shown in (("wrong", "#unlock-message:not(:empty)"), (server.token, "#main")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator(shown)).to_be_visible()
    page.evaluate("sessionStorage.clear()")
    page.goto(server.link)
    page.reload()
    expect(page.locator("#main")).to_be_visible()
    assert page.url == f"{server.url}/"


def test_a_double_click_never_forces_an_enrolment(page, server, gallery):
    enrol_samples(gallery, "ada", "cleo")
    show(page, server, sample("ada/happy"), CAMERA, verdict="ada")
    expect(page.locator("#comparison img").last).to_be_visible()  # Or the button could move during the click.
    page.locator("#subject").fill("ben")
    page.locator("#submit").dblclick(delay=150)
    expect(page.locator("#enrol-message")).to_contain_text("matches 'ada'")
    assert "--" not in page.locator("#enrol-message").inner_text()

    page.locator("#force").dblclick()
    expect(page.locator("#risk-text")).to_contain_text("could then pass as ben")
    page.locator("#risk-confirm").dblclick()
    expect(page.locator("#risk")).to_be_visible()
    page.locator("#risk-cancel").click()
    page.locator("#subject").fill("bea")
    expect(page.locator("#force")).to_be_hidden()
    assert [person.subject for person in gallery.subjects()] == ["ada", "cleo"]


@chromium_only
def test_a_late_refusal_cannot_be_overruled_for_another_name(page, server, gallery):
    enrol_samples(gallery, "ada")
    show(page, server, sample("ada/happy"), CAMERA, verdict="ada")
    hold_answers(page, "/enrol")
    enrol(page, "ben")
    page.locator("#subject").fill("bea")
    release_answers(page)
    expect(page.locator("#enrol-message")).to_contain_text("matches 'ada'")
    expect(page.locator("#force")).to_be_hidden()


def test_nothing_outlives_a_change_made_elsewhere(page, server, gallery):
    enrol_samples(gallery, "ben")
    show(page, server, sample("ada/neutral"), CAMERA, verdict="A stranger")
    enrol(page, "ada")
    expect(page.locator("#enrol-message")).to_have_text("Enrolled as ada.")
    expect(page.locator("#enrolled")).to_be_visible()
    page.locator("#people button").first.click()
    expect(page.locator("#scans li")).to_have_count(1)

    gallery.remove("ada")
    expect(page.locator("#verdict")).to_have_text("A stranger")
    expect(page.locator("#person")).to_be_hidden()
    expect(page.locator("#enrolled")).to_be_hidden()
    assert "ada" not in page.locator("body").inner_text()

    enrol(page, "ben")
    expect(page.locator("#force")).to_be_visible()
    gallery.remove("ben")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#reason")).to_contain_text("Nobody is enrolled")
    expect(page.locator("#enrol-message")).to_be_empty()
    expect(page.locator("#force")).to_be_hidden()


@chromium_only
def test_the_verdict_is_withheld_while_the_service_is_silent(page, server, gallery):
    enrol_samples(gallery, "ada")
    show(page, server, sample("ada/happy"), CAMERA, verdict="ada")
    page.evaluate("() => { window.usual = fetch; fetch = () => Promise.reject(); dispatchEvent(new Event('focus')) }")
    expect(page.locator("#connection")).to_contain_text("did not answer")
    expect(page.locator("#verdict")).to_be_empty()
    page.evaluate("() => { fetch = usual; dispatchEvent(new Event('focus')) }")
    expect(page.locator("#verdict")).to_have_text("ada")
    expect(page.locator("#connection")).to_be_empty()


def test_a_slow_answer_never_shows_one_persons_scans_as_anothers(page, server, gallery):
    enrol_samples(gallery, "ada")
    gallery.enrol("ben", sample("ben/happy"), sample("ben/disgust"))
    page.goto(server.link)
    hold_answers(page, "/scans?subject=ada")
    page.locator("#people button").first.click()
    page.locator("#close").click()
    page.locator("#people button").last.click()
    expect(page.locator("#scans li")).to_have_count(2)
    release_answers(page)

    pictures = page.locator("#scans img")
    expect(pictures).to_have_count(2)
    for picture in pictures.all():
        expect(picture).to_have_js_property("naturalWidth", 161)
    assert len(set(pictures.evaluate_all(PIXELS))) == 2
    page.on("dialog", lambda question: question.accept())
    page.locator("#scans button").first.click()
    expect(page.locator("#people-message")).to_have_text("Erased 1 scan of ben.")
    assert [scan.scan for scan in gallery.scans()] == [str(sample("ada/neutral")), str(sample("ben/disgust"))]


def test_long_names_and_refusals_are_whole_on_a_narrow_screen(page, server, gallery):
    names = [f"Maximiliana{'_Wolfeschlegelstein' * 3}{end}" for end in "AB"]
    gallery.enrol_all(zip(names, [sample("ada/neutral"), sample("ben/neutral")], strict=True))
    page.set_viewport_size({"width": 360, "height": 740})
    show(page, server, sample("ada/happy"), CAMERA, verdict=names[0])
    enrol(page, names[1])
    expect(page.locator("#force")).to_be_visible()
    expect(page.locator(".name")).to_have_text(names * 2)
    assert_fits(page)
    page.locator("#force").click()
    assert_fits(page)


def test_everyone_can_be_reached_in_order_and_found_without_accents(page, server, gallery, monkeypatch):
    names = ["ada", "Ben", "Émile", "eve", "Søren", *(f"visitor {number}" for number in range(1, 126)), "Zoë"]
    enrol_samples(gallery, "ada")
    monkeypatch.setattr(Gallery, "subjects", lambda _: [Subject(name, 1, 0) for name in sorted(names)])
    page.goto(server.link)
    expect(page.locator("#count")).to_have_text("100 of 131 people")
    page.locator("#more").click()
    assert page.locator("#people .name").all_inner_texts() == names
    expect(page.locator("#more")).to_be_hidden()
    for typed, found in {"emi": "Émile", "SOREN": "Søren", "zoe\u0308": "Zoë", "évé": "eve"}.items():
        page.locator("#filter").fill(typed)
        expect(page.locator("#people .name")).to_have_text([found])


def test_a_scans_own_intrinsics_file_replaces_what_was_typed(page, server, gallery):
    enrol_samples(gallery, "ada", "ben")
    show(page, server, sample("ada/happy"), CAMERA, verdict="ada")
    page.locator("#settings summary").click()
    for name, value in {"scale": "3", "intrinsics": "700,700,140,170"}.items():
        page.locator(f"[name={name}]").press_sequentially(value)
        page.keyboard.press("Tab")
    page.locator("#settings summary").click()
    expect(page.locator("#active span")).to_have_text(["mm in one unit: 3", "Intrinsics: 700,700,140,170"])
    expect(page.locator("#active")).to_be_visible()

    choose(page, sample("ben/happy"), CAMERA)
    expect(page.locator("#reason")).to_contain_text(f"{gallery.identify(sample('ben/happy')).score:.2f}")
    expect(page.locator("#active span")).to_have_text(["Intrinsics: intrinsic.json"])


@chromium_only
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
