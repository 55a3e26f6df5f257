"""A dataset's commands offer only remedies that they have."""

import re
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from evaluation import toys
from PIL import Image

import nasion
from nasion.cli import app
from nasion.datasets import open_dataset
from nasion.datasets.cache import prepared_faces
from nasion.datasets.remedies import REMEDIES


@pytest.mark.parametrize("command", ["evaluate", "audit", "train"])
def test_a_command_names_only_its_own_options(tmp_path, caplog, command):
    scans = tmp_path / "scans"
    for person in range(8):
        (scans / f"p{person}").mkdir(parents=True)
        np.savetxt(scans / f"p{person}/speck.xyz", np.eye(3) * (99 + person))
        Image.fromarray(np.full((8, 8), 900 + person, np.uint16)).save(scans / f"p{person}/without-intrinsics.png")
    result = CliRunner().invoke(app, [command, str(scans), "--out", str(tmp_path / "out")])
    said = f"{result.output} {caplog.text} {result.exception}"
    assert REMEDIES["no-face"] in said
    assert REMEDIES["intrinsics"] in said
    options = {name for parameter in app.commands[command].params for name in parameter.opts}
    assert set(re.findall(r"--[a-z][a-z-]+", " ".join([said, *REMEDIES.values()]))) <= options


def test_the_cell_that_a_remedy_names_mends_the_scan(tmp_path):
    shutil.copy(toys.SAMPLES / "ada/neutral.png", tmp_path)
    (tmp_path / "manifest.csv").write_text("path,subject\nneutral.png,ada\n")
    (error,) = prepared_faces(open_dataset(tmp_path).entries)
    column = re.search(r"`(\w+)`", error.remedy)[1]
    (tmp_path / "manifest.csv").write_text(f"path,subject,{column}\nneutral.png,ada,{toys.SAMPLES}/intrinsic.json\n")
    (face,) = prepared_faces(open_dataset(tmp_path).entries)
    assert isinstance(face, nasion.Face)
