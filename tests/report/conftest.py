"""A browser for the reports, and a place for the faces that their tests share."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("NASION_REQUIRE_DATA") else pytest.skip)("needs `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        yield page


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("faces")
