"""The demo and the example scripts, run as a newcomer would."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from nasion.cli import app
from nasion.demo import SAMPLES

EXAMPLES = Path(__file__).parents[1] / "examples"
PRINTED = {
    "compare_two_scans.py": ["ada/happy.png: ada", "ben/happy.png: not ada"],
    "enrol_and_identify.py": ["ben/happy.png: ben", "stranger/neutral.png: nobody we know"],
    "evaluate_your_method.py": ["rank-1"],
    "open_a_door.py": ["Open for ada\nRing the bell\nOpen for ben\n"],
    "scan_from_an_array.py": ["nose tip at"],
    "scikit_learn_pipeline.py": ["smiling: ada ben cleo dev"],
}


def test_the_demo_is_right_about_everyone_and_leaves_only_a_picture(tmp_path, monkeypatch, run_nasion):
    installed = {file: file.stat().st_mtime_ns for file in SAMPLES.rglob("*")}
    first = run_nasion("demo", cwd=tmp_path)
    assert first.returncode == 0, first.stdout
    assert "simulated" in first.stdout
    assert "22 of 22 verdicts are right" in first.stdout
    assert "not enrolled, neutral stranger" in first.stdout
    assert "(come closer)" in first.stdout

    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, ["demo"]).stdout == first.stdout
    assert [file.name for file in sorted(tmp_path.rglob("*"))] == ["nasion-demo", "demo.png"]
    assert np.asarray(Image.open(tmp_path / "nasion-demo/demo.png")).std() > 10
    assert installed == {file: file.stat().st_mtime_ns for file in SAMPLES.rglob("*")}


@pytest.mark.parametrize("name", sorted(script.name for script in EXAMPLES.glob("*.py")))
def test_each_example_prints_what_it_should(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    printed = capsys.readouterr().out
    assert all(line in printed for line in PRINTED[name]), printed
