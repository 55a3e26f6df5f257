"""Fixtures for the whole suite."""

import os
import subprocess
import sys
import tarfile
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if "usdz" in item.name and not find_spec("pxr"):
            item.add_marker(pytest.mark.skip("needs usd-core, which is not built for this Python"))


def pytest_addoption(parser):
    parser.addoption("--model", help="a model of your own method, for tests/methods/test_contract.py")
    parser.addoption("--method", help="its package.module:Class")


@pytest.fixture(scope="session")
def shared():
    """The folder of test data that cannot be distributed with the project."""
    if not SHARED.is_dir():
        if os.environ.get("NASION_REQUIRE_DATA"):
            pytest.fail(f"the test data is missing from {SHARED}")
        pytest.skip("needs the test data in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def face_model(shared, pytestconfig):
    """A folder that holds ICT-FaceKit, unpacked once and kept in pytest's cache."""
    cache = pytestconfig.cache.mkdir("ict-facekit")
    folder = cache / "FaceXModel"
    if not folder.is_dir():
        with (
            tempfile.TemporaryDirectory(dir=cache) as draft,
            tarfile.open(shared / "ict-facekit.tar.xz") as tar,
        ):
            tar.extractall(draft, filter="data")
            if not folder.is_dir():  # Another worker may have finished first.
                (Path(draft) / "FaceXModel").rename(folder)
    return folder


@pytest.fixture(scope="session")
def facekit(face_model):
    from nasion.simulation.facekit import FaceKit

    return FaceKit.load(face_model)


@pytest.fixture(scope="session")
def run_nasion():
    """Run the command line in a new process, as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "nasion", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert "Traceback" not in result.stderr and "NASION_TRACEBACK" not in result.stderr, result.stderr
        return result

    return run
