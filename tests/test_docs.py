"""The examples in the README and the docs run as written, page by page, and their links lead somewhere."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nasion.demo import DOOR, SAMPLES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {"python": [sys.executable, "-c"], "sh": ["bash", "-e", "-c"]}


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "samples")
    shutil.copytree(DOOR, tmp_path / "door")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in examples(page):
        run = subprocess.run([*RUNNERS[language], code], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert run.returncode == 0, f"{code}\n{run.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_api_reference_says_what_the_docstrings_do():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert script["PAGE"].read_text() == script["reference"](), "run docs/make_reference.py"
