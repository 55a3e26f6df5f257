import runpy
from pathlib import Path

import pytest

import nasion
from nasion.simulation import capture, formats, population
from nasion.simulation.takes import take_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "evaluate_your_method.py"


@pytest.fixture(scope="session")
def crowd(facekit, tmp_path_factory):
    """A folder with two simulated laser scans each of 30 people, none of whom is among the samples."""
    folder = tmp_path_factory.mktemp("crowd")
    for number, person in enumerate(population(30, seed=1717)):
        (folder / f"s{number}").mkdir()
        for index, condition in enumerate(["neutral", "expression"]):
            take = take_of(person, index, condition)
            image = formats.depth_png(capture(facekit, person, take).depth, take.sensor)
            (folder / f"s{number}" / f"{index}.png").write_bytes(image)
    (folder / "intrinsic.json").write_bytes(formats.intrinsic_json(take.sensor))
    return folder


@pytest.fixture(scope="session")
def outside_model(request):
    """The model that pytest's --model and --method name, or else the example's method, trained."""
    if file := request.config.getoption("--model"):
        return nasion.Model.load(file, request.config.getoption("--method"))
    return nasion.train(request.getfixturevalue("crowd"), runpy.run_path(str(EXAMPLE))["Relief"]())
