"""The wheel holds all that the demo needs, and runs it from elsewhere."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import nasion

ROOT = Path(__file__).parents[1]


def test_wheel_is_small_and_runs_the_demo_from_another_folder(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 25_000_000
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    assert (tmp_path / "site" / "nasion" / "py.typed").exists()

    program = "import nasion.cli; assert 'site' in nasion.cli.__file__; nasion.cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    demo = subprocess.run(
        [sys.executable, "-c", program, "demo"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert demo.returncode == 0, demo.stderr
    assert demo.stderr.count("Compiling") == 1
    assert (tmp_path / "nasion-demo" / "demo.png").exists()


def test_version_is_printed(run_nasion):
    assert run_nasion("--version").stdout == f"nasion {nasion.__version__}\n"
