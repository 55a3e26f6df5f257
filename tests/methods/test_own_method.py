"""A method from outside the package does all that ours do, and no file ever imports it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from datasets import planted

import nasion
from nasion import methods
from nasion.cli import app
from nasion.demo import SAMPLES
from nasion.errors import GalleryError, ModelError, NoFaceError
from nasion.methods.batches import each_template
from nasion.model.file import SavedModel
from nasion.runtime import archive

EXAMPLE = Path(__file__).parents[2] / "examples" / "evaluate_your_method.py"
NAMED = ("--method", "mine:Relief")
ADA, ADA_HAPPY, BEN = (SAMPLES / f"{name}.png" for name in ("ada/neutral", "ada/happy", "ben/neutral"))


class Line(nasion.Method):
    def encode(self, face):
        return face.depth[20:110, 80].copy()

    def compare(self, references, probes):
        return 4 - 8 * np.abs(probes[:, None] - references).mean(axis=2)


class Offset(Line):
    def encode(self, face):
        return face.depth[20:110, 90].copy()


class Batched(planted.Cosine):
    """Notes the size of each batch, and refuses one person."""

    batch_size = 5

    def __init__(self):
        super().__init__()
        self.sizes = []

    def encode(self, face):
        if "p3" in Path(face.source).parts:
            raise NoFaceError("this face is refused", "Give another.", face.source)
        return super().encode(face)

    def encode_batch(self, faces):
        self.sizes.append(len(faces))
        return super().encode_batch(faces)


class InPlace(planted.Cosine):
    """Learns as scikit-learn's estimators do, and does not save what it has learnt."""

    known = frozenset()

    def train(self, faces, labels):
        self.known |= {face.source for face in faces}
        return self

    def encode(self, face):
        return super().encode(face) * (0.1 if face.source in self.known else 1)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, which holds the example as `mine.py`."""
    shutil.copy(EXAMPLE, tmp_path / "mine.py")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("mine", None)


@pytest.fixture
def people(tmp_path, monkeypatch):
    monkeypatch.setattr("nasion.datasets.cache.prepare", planted.prepare)
    return planted.write_people(tmp_path / "scans", 20, 2)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def install(folder, entry):
    (folder / "mine-1.dist-info").mkdir()
    (folder / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (folder / "mine-1.dist-info/entry_points.txt").write_text(f"[nasion.methods]\n{entry}\n")
    sys.path.append(str(folder))


def test_the_whole_path_from_the_command_line(crowd, folder, run_nasion):
    run("train", crowd, *NAMED, "--set", "step=3", "--out", "mine.model")
    run("enrol", "people.db", "--from", SAMPLES, *NAMED, "--model", "mine.model")
    both = run("evaluate", SAMPLES, *NAMED, "--method", "regions", "--model", "mine.model", "--out", "out", "--json")
    assert [json.loads(line)["method"] for line in both.splitlines()] == ["relief", "regions"]
    assert run("compare", ADA, ADA, *NAMED, "--model", "mine.model").startswith("match")
    (folder / "mine.model").unlink()

    refused = run_nasion("identify", "people.db", ADA)
    assert refused.returncode == 2 and "'relief'" in refused.stderr and "--method package" in refused.stderr
    found = run_nasion("identify", "people.db", ADA, SAMPLES / "stranger", *NAMED, "--json")
    assert [json.loads(line)["subject"] for line in found.stdout.splitlines()] == ["ada", None]
    assert run("verify", "people.db", "ada", BEN, *NAMED).startswith("no match")
    assert "Threshold" in run("calibrate", "people.db", SAMPLES, *NAMED)
    assert "visit 1" in run("watch", "people.db", SAMPLES / "stranger", *NAMED)
    run("backup", "people.db", "copy.db", *NAMED)
    run("remove", "copy.db", "ben", *NAMED)
    assert run("list", "copy.db", *NAMED) == run("list", "copy.db") != run("list", "people.db")
    run("reencode", "copy.db", "--method", "regions")
    assert run("verify", "copy.db", "ada", ADA_HAPPY).startswith("match")


def test_the_service_uses_a_named_method(folder):
    httpx = pytest.importorskip("httpx")
    model = nasion.Model(methods.choose("mine:Relief").kind(), replace(planted.MODEL.calibration, scores=(0.5,) * 8))
    nasion.Gallery("people.db", model=model).enrol("ada", ADA)
    command = [sys.executable, "-m", "nasion", "serve", "people.db", "--port", "0", *NAMED]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"NASION_TOKEN": "t" * 32}
    ) as server:
        try:
            link = httpx.URL(server.stdout.readline().strip())
            np.save("ada.npy", nasion.read(ADA).points)
            reply = httpx.post(
                f"http://127.0.0.1:{link.port}/api/identify",
                files={"scan": ("ada.npy", Path("ada.npy").read_bytes())},
                headers={"Authorization": f"Bearer {'t' * 32}"},
                timeout=60,
                trust_env=False,
            )
        finally:
            server.terminate()
    assert (reply.json()["subject"], reply.json()["threshold"]) == ("ada", 0.5)


def test_it_fuses_with_a_built_in_method(crowd, folder):
    model = nasion.train(crowd, "regions+mine:Relief", settings={"relief": {"step": 6}})
    model.save("fused.model")
    with pytest.raises(ModelError, match=r"--method regions\+package\.module:Class"):
        nasion.Model.load("fused.model")
    loaded = nasion.Model.load("fused.model", "regions+mine:Relief")
    assert (loaded.fingerprint, loaded.method.parts[1].step) == (model.fingerprint, 6)
    # Thirty people give a fusion a threshold that is too strict for anyone, as training warns.
    smiling, stranger = (nasion.compare(ADA, probe, model=loaded) for probe in (ADA_HAPPY, BEN))
    assert smiling.score == nasion.compare(ADA, ADA_HAPPY, model=model).score
    assert smiling.score > stranger.score and not stranger.match


@pytest.mark.parametrize("entry", ["relief = mine:Relief", "Relief = mine:Relief"])
def test_an_installed_method_needs_no_naming(folder, entry):
    source = (folder / "mine.py").read_text()
    (folder / "mine.py").write_text(source if entry[0] == "r" else source.replace('name = "relief"', ""))
    install(folder, entry)
    nasion.Model(methods.choose(entry.split()[0]).kind(step=5), planted.MODEL.calibration).save("mine.model")
    assert nasion.Model.load("mine.model").method.step == 5


def test_an_entry_point_that_files_could_not_find_again_is_refused(folder):
    install(folder, "other = mine:Relief")
    with pytest.raises(ModelError, match="installed as 'other'"):
        methods.choose("other")


def test_a_file_imports_nothing(folder):
    saved = SavedModel.from_bytes(nasion.Model.shipped("lin+icp").to_bytes())
    parts = saved.settings | {"parts": ["lin", "mine:Relief"]}
    sys.path.append(str(folder))
    for changed in replace(saved, method="mine:Relief"), replace(saved, settings=parts):
        with pytest.raises(ModelError):
            nasion.Model.from_bytes(changed.to_bytes())
    assert "mine" not in sys.modules


def test_one_class_does_not_open_the_gallery_of_another(tmp_path):
    path, calibration = tmp_path / "people.db", planted.MODEL.calibration
    with pytest.raises(ModelError, match="no such gallery yet, and no model is shipped"):
        nasion.Gallery(path, method=Line)
    nasion.Gallery(path, model=nasion.Model(Line(), calibration)).enrol("ada", ADA)
    assert nasion.Gallery(path, method=Line).verify("ada", ADA)
    for other in {"method": Offset}, {"model": nasion.Model(Offset(), calibration)}:
        with pytest.raises(GalleryError, match="Give --method its class"):
            nasion.Gallery(path, **other)


def test_a_model_in_memory_answers_to_its_bare_name(people, tmp_path):
    assert list(nasion.evaluate(people, "Cosine", model=planted.MODEL).results) == ["Cosine"]
    options = {"method": "Line", "model": nasion.Model(Line(), planted.MODEL.calibration)}
    nasion.Gallery(tmp_path / "people.db", **options).enrol("ada", ADA)
    assert nasion.Gallery(tmp_path / "people.db", **options).verify("ada", ADA)


def test_a_class_cannot_take_a_built_in_name():
    with pytest.raises(ModelError, match="cannot be called 'lin'"):
        methods.choose(type("Mine", (Line,), {"name": "lin"}))


def test_a_model_from_before_classes_had_names_loads_with_a_warning(caplog):
    header, arrays = archive.unpack(nasion.Model(Line(), planted.MODEL.calibration).to_bytes())
    header |= {"format": 1, "preparation": {"name": "default", "revision": 1}}
    header["method"]["name"] = "custom"
    assert isinstance(nasion.Model.from_bytes(archive.pack(header, arrays), method=Line).method, Line)
    assert "before preparation was revised" in caplog.text


def test_a_revised_class_refuses_its_earlier_model(monkeypatch):
    data = nasion.Model(Line(), planted.MODEL.calibration).to_bytes()
    monkeypatch.setattr(Line, "revision", 2)
    with pytest.raises(ModelError, match="another revision of Line"):
        nasion.Model.from_bytes(data, method=Line)


def test_training_in_place_does_not_flatter_the_thresholds(people):
    start = InPlace()
    model = nasion.train(people, start)
    assert (len(start.known), len(model.method.known)) == (0, 40)
    assert model.calibration.threshold() > 3


def test_a_method_that_would_forget_its_training_is_refused(people):
    with pytest.raises(ModelError, match="scores differently once it is saved"):
        nasion.train(people, f"{__name__}:InPlace")


def test_batches_keep_each_result_in_its_place(people):
    scans, method = [people / f"p{person}/0.ply" for person in range(20)], Batched()
    planted.write_scan(scans[11], None, 0)

    def face_of(path):
        return planted.prepare(nasion.readers.ScanFile(path), preparation="default", cropped=False)

    results = list(each_template(method, face_of, scans))
    assert [place for place, result in enumerate(results) if isinstance(result, NoFaceError)] == [3, 11]
    for place in {*range(20)} - {3, 11}:
        np.testing.assert_array_equal(results[place], method.encode(face_of(scans[place])))


def test_evaluation_encodes_in_batches(people, monkeypatch):
    monkeypatch.setattr("nasion.runtime.parallel.n_cores", lambda: 2)
    method = Batched()
    assert len(nasion.evaluate(people, method).results["Batched"].failures) == 2
    assert method.sizes == [5] * 8
