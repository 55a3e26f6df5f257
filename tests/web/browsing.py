"""What a user does on the page, and what a slow service does to them."""

import pytest
from playwright.sync_api import expect
from web.uploads import sample

# For a test of logic that no browser would run differently.
chromium_only = pytest.mark.parametrize("window", ["chromium"], indirect=True)

_HOLD = """(part) => {
  const usual = fetch;
  const released = new Promise((resolve) => (window.release = resolve));
  window.held = [];
  fetch = async (url, options) => {
    const answer = await usual(url, options);
    if (!url.includes(part)) return answer;
    const json = answer.json();
    held.push(json);
    return released.then(() => Object.assign(answer, { json: () => json }));
  };
}"""
_RELEASE = """async () => {
  while (!held.length) await new Promise((resolve) => setTimeout(resolve, 20));
  release();
  await Promise.all(held);
  await new Promise((resolve) => setTimeout(resolve));
}"""
_CUT_OFF = """() => [...document.body.querySelectorAll(":not(input, .spoken, #screen, #screen *)")]
  .filter((one) => one.getBoundingClientRect().right > innerWidth
    || (one.clientWidth && one.scrollWidth > one.clientWidth + 1))
  .map((one) => one.id || one.className || one.tagName)"""


def enrol_samples(gallery, *people):
    gallery.enrol_all((person, sample(f"{person}/neutral")) for person in people)


def choose(page, *paths):
    page.locator("#files").set_input_files(paths)


def show(page, server, *paths, verdict):
    page.goto(server.link)
    choose(page, *paths)
    expect(page.locator("#verdict")).to_have_text(verdict)


def enrol(page, name):
    page.locator("#subject").fill(name)
    page.locator("#submit").click()


def hold_answers(page, part_of_url):
    page.evaluate(_HOLD, part_of_url)


def release_answers(page):
    """Returns once the page has dealt with them."""
    page.evaluate(_RELEASE)


def assert_fits(page):
    """Nothing runs off the screen, or out of its own box."""
    assert page.evaluate(_CUT_OFF) == []
