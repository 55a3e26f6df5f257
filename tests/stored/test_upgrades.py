"""Models and galleries that are saved today, in a release that has revised the method and the preparations."""

from dataclasses import replace

import numpy as np
import pytest
from stored.conftest import SHRINK, TIGHTEN

import nasion
from nasion import methods
from nasion.demo import SAMPLES
from nasion.errors import GalleryError, ModelError
from nasion.methods.regions import Regions
from nasion.model import Model
from nasion.model.calibration import Calibration
from nasion.model.file import SavedModel

RATES = (0.05, 1e-3, 1e-5, 1e-8)
ADA, ADA_HAPPY, BEN = (SAMPLES / f"{name}.png" for name in ("ada/neutral", "ada/happy", "ben/neutral"))


class Profile(nasion.Method):
    """A user's own kind of method."""

    def encode(self, face):
        return face.depth[20:110, 80].copy()

    def compare(self, references, probes):
        return -np.abs(probes[:, None] - references).mean(axis=2)


def thresholds(calibration):
    return np.array([calibration.threshold(rate) for rate in RATES])


def shifted(calibration, by):
    return Calibration(calibration.rates, tuple(score + by for score in calibration.scores))


@pytest.fixture(scope="module")
def people():
    names = [f"{name}/{take}.png" for name in ("cleo", "dev", "eli", "fay") for take in ("neutral", "happy")]
    return [nasion.prepare(SAMPLES / name) for name in names], np.repeat(np.arange(4), 2)


@pytest.fixture(scope="module")
def adapted(people):
    return Model.shipped().method.train(*people)


@pytest.fixture(scope="module")
def own_lin(people):
    return methods.method_class("lin")(similarity="cosine", n_components=4).train(*people)


@pytest.mark.parametrize("extra", [-5, 0, 7])
def test_an_adapted_model_keeps_its_training_and_its_strictness(adapted, next_release, tmp_path, caplog, extra):
    old, file = Model.shipped().calibration, tmp_path / "lab.model"
    Model(adapted, shifted(old, extra), trained_on=("dev",)).save(file)
    next_release()
    model, again = Model.load(file), Model.load(file)
    np.testing.assert_allclose(thresholds(model.calibration), SHRINK * (thresholds(old) + max(extra, 0)), atol=1e-6)
    assert model.trained_on == ("dev",) and model.fingerprint == again.fingerprint != Model.shipped().fingerprint
    assert nasion.compare(ADA, ADA_HAPPY, model=model) and not nasion.compare(ADA, BEN, model=model)
    assert caplog.text.count("lab.model is from an earlier nasion") == 1 and "nasion train" in caplog.text

    caplog.clear()
    assert Model.from_bytes(model.to_bytes()).calibration == model.calibration and not caplog.text


def test_the_method_is_asked_to_rebuild_its_earlier_state(adapted, next_release, monkeypatch):
    data, revision, asked = Model(adapted, Model.shipped().calibration).to_bytes(), Regions.revision, []

    def from_earlier_state(cls, settings, arrays, revision, shipped):
        asked.append((revision, shipped))
        return shipped

    next_release()
    monkeypatch.setattr(Regions, "from_earlier_state", classmethod(from_earlier_state))
    assert Model.from_bytes(data).fingerprint == Model.shipped().fingerprint
    assert asked == [(revision, Model.shipped("regions", "default").method)]


@pytest.mark.parametrize("preparation", ["default", "paper"])
@pytest.mark.parametrize("name", [*methods.NAMES, "lin+regions", "icp+lei"])
def test_a_copy_of_a_shipped_model_becomes_todays(name, preparation, next_release):
    data = Model.shipped(name, preparation).to_bytes()
    next_release()
    model, shipped = Model.from_bytes(data), Model.shipped(name, preparation)
    assert model.method is shipped.method and model.calibration == shipped.calibration


@pytest.mark.parametrize("stretch", [0.5, 1, 3])
def test_a_model_on_its_own_scale_is_tightened_as_much_as_the_shipped_one(own_lin, next_release, stretch):
    old = Model.shipped("lin").calibration
    data = Model(own_lin, Calibration(old.rates, tuple(stretch * score for score in old.scores))).to_bytes()
    next_release()
    model = Model.from_bytes(data)
    assert model.method.similarity == "cosine"
    np.testing.assert_allclose(thresholds(model.calibration), stretch * (thresholds(old) + TIGHTEN), atol=1e-6)


def test_a_fusion_is_weighed_again_when_a_parts_scale_changes(adapted, next_release):
    shipped = Model.shipped("regions+icp")
    fusion = replace(shipped.method, parts=[adapted, shipped.method.parts[1]])
    model = Model(fusion, shifted(shipped.calibration, 0.1))
    data, before = model.to_bytes(), nasion.compare(ADA, ADA_HAPPY, model=model)
    next_release()
    after = nasion.compare(ADA, ADA_HAPPY, model=Model.from_bytes(data))
    assert (after.score, after.threshold) == pytest.approx((before.score, before.threshold), abs=1e-3)


def test_a_fusion_gives_up_a_part_that_no_weights_fit(own_lin, next_release, caplog):
    shipped = Model.shipped("regions+lin")
    data = replace(shipped, method=replace(shipped.method, parts=[shipped.method.parts[0], own_lin])).to_bytes()
    next_release()
    assert Model.from_bytes(data).fingerprint == Model.shipped("regions+lin").fingerprint
    assert "no weights for your settings of lin" in caplog.text


def test_a_fusion_with_a_part_from_a_later_release_is_refused():
    saved = SavedModel.from_bytes(Model.shipped("lin+icp").to_bytes())
    with pytest.raises(ModelError, match=r"fused\.model.*newer"):
        Model.from_saved(replace(saved, settings=saved.settings | {"revisions": [1, 99]}), source="fused.model")


@pytest.mark.parametrize("is_carried", [False, True])
def test_a_gallery_is_as_strict_on_the_new_scale(adapted, next_release, tmp_path, is_carried):
    path, file = tmp_path / "people.db", tmp_path / "lab.model"
    Model(adapted, shifted(Model.shipped().calibration, 1)).save(file)
    options = {"model": file} if is_carried else {}
    gallery = nasion.Gallery(path, **options)
    gallery.enrol("ada", ADA)
    report = gallery.calibrate([("ben", BEN), ("twin", SAMPLES / "ben" / "surprise.png")])
    assert report.threshold > report.default_threshold
    next_release()
    for upgraded in nasion.Gallery(path, **options), nasion.Gallery(path):
        assert upgraded.verify("ada", ADA).threshold == pytest.approx(SHRINK * report.threshold)
        assert upgraded.identify(ADA).subject == "ada"


def test_a_gallery_on_a_users_own_kind_of_method_goes_on_with_it(next_release, tmp_path, caplog):
    path, calibration = tmp_path / "people.db", Calibration((0.1, 0.001), (-1.0, -0.5))
    nasion.Gallery(path, model=Model(Profile(), calibration)).enrol("ada", ADA)
    next_release()
    with pytest.raises(GalleryError, match="nasion reencode"):
        nasion.Gallery(path, model=Model.shipped())
    gallery = nasion.Gallery(path, model=Model(Profile(), calibration))
    assert [gallery.identify(scan).subject for scan in (ADA, BEN)] == ["ada", None]
    assert "thresholds may be from before a revision" in caplog.text
