"""The page, in headless Chromium. Screenshots are left in each test's temporary folder."""

import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from stored.meshes import coarse_mesh
from web.uploads import AWKWARD_NAMES, CAMERA, PEOPLE, sample

expect.set_options(timeout=60_000)

DROP = """async (chooser) => {
  const dataTransfer = new DataTransfer();
  for (const file of chooser.files) dataTransfer.items.add(file);
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("NASION_REQUIRE_DATA") else pytest.skip)("needs `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])


@pytest.fixture
def page(browser, server, tmp_path):
    """A page that must raise no error, keep to its security policy and ask no other server for anything."""
    page, faults = browser.new_page(viewport={"width": 1120, "height": 860}), []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: line.type != "error" or "status of 4" in line.text or faults.append(line.text))
    page.on("request", lambda request: server.url in request.url or faults.append(request.url))
    yield page
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    page.close()
    assert faults == []


def choose(page, *paths):
    page.locator("#files").set_input_files(paths)


def drawing(page):
    return page.evaluate("new Promise(requestAnimationFrame).then(() => document.getElementById('face').toDataURL())")


def test_a_dropped_scan_is_shown_and_identified(page, server, gallery):
    gallery.enrol_all((person, sample(f"{person}/neutral")) for person in PEOPLE)
    page.goto(server.link)
    chooser = page.evaluate_handle("Object.assign(document.createElement('input'), {type: 'file', multiple: true})")
    page.evaluate("(chooser) => document.head.append(chooser)", chooser)
    chooser.as_element().set_input_files([sample("stranger/neutral"), CAMERA])
    chooser.evaluate(DROP)
    expect(page.locator("#verdict")).to_have_text("A stranger")
    expect(page.locator(".track.passes")).to_have_count(0)

    choose(page, sample("cleo/happy"))
    expect(page.locator("#verdict")).to_have_text("cleo")
    expected = gallery.identify(sample("cleo/happy"))
    expect(page.locator("#candidates .name")).to_have_text([one.subject for one in expected.candidates])
    expect(page.locator("#reason")).to_contain_text(f"{expected.threshold:.2f}")
    expect(page.locator("#difference")).to_be_visible()
    expect(page.locator("#difference")).to_have_js_property("naturalWidth", 161)


def test_a_poor_scan_is_undecided_and_told_why(page, server, gallery, tmp_path):
    gallery.enrol("ada", sample("ada/neutral"))
    np.save(tmp_path / "coarse.npy", coarse_mesh("ben/neutral", 6).points)
    page.goto(server.link)
    choose(page, tmp_path / "coarse.npy")
    expect(page.locator("#verdict")).to_have_text("Undecided")
    expect(page.locator("#reason")).to_contain_text("too coarse")
    assert "stranger" not in page.locator("body").inner_text().lower()


def test_a_person_called_a_stranger_is_not_shown_as_a_rejection(page, server, gallery):
    gallery.enrol("A stranger", sample("ada/neutral"))
    page.goto(server.link)
    choose(page, sample("ada/happy"), CAMERA)
    expect(page.locator("#verdict")).to_have_text("Enrolled as “A stranger”")
    choose(page, sample("ben/happy"))
    expect(page.locator("#verdict")).to_have_text("A stranger")


def test_everything_can_be_done_by_keyboard(page, server, gallery):
    def tab_to(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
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
    expect(page.locator("#count")).to_have_text("2 people")

    tab_to("#people button")
    page.keyboard.press("Enter")
    page.on("dialog", lambda question: question.accept())
    tab_to("#remove")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_have_text("eve")
    assert [person.subject for person in gallery.subjects()] == ["eve"]


def test_awkward_names_are_shown_and_removed_as_text(page, server, gallery):
    gallery.enrol_all((name, sample(f"{person}/neutral")) for name, person in zip(AWKWARD_NAMES, PEOPLE, strict=True))
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.goto(server.link)
    expect(page.locator("#people .name")).to_have_text([person.subject for person in gallery.subjects()])
    choose(page, sample("ada/happy"), CAMERA)
    expect(page.locator("#verdict")).to_have_text(AWKWARD_NAMES[0])
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.locator("#filter").fill("A/B")
    page.locator("#people button").click()
    expect(page.locator("#person-name")).to_have_text(AWKWARD_NAMES[2])
    page.on("dialog", lambda question: question.accept())
    page.get_by_label("Remove").click()
    expect(page.locator("#count")).to_have_text("0 of 5 people")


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

    choose(page, sample("ada/neutral"))
    expect(page.locator("#scan-message")).to_contain_text("intrinsic")
    expect(page.locator("#enrol")).to_be_hidden()
    choose(page, CAMERA)
    expect(page.locator("#face")).to_be_visible()
