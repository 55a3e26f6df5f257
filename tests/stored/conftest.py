from dataclasses import replace
from functools import cache

import pytest

from nasion.methods.regions import Regions
from nasion.model import Model
from nasion.model.calibration import Calibration
from nasion.preparation import REVISIONS

SHRINK = 0.25
TIGHTEN = 1 / 64


def shrunk(scoring):
    return lambda *given, **options: SHRINK * scoring(*given, **options)


@pytest.fixture
def next_release(monkeypatch):
    """Call it to revise both preparations, put `regions` on another scale, and tighten the other methods."""

    def upgrade():
        @cache
        def reshipped(method="regions", preparation="default"):
            model = shipped.__wrapped__(method, preparation)
            rates, scores = model.calibration.rates, model.calibration.scores
            if method == "regions":
                return replace(model, calibration=Calibration(rates, tuple(SHRINK * score for score in scores)))
            if "regions" in method:
                parts = zip(model.method.parts, model.method.weights, strict=True)
                weights = [weight / SHRINK if part.name == "regions" else weight for part, weight in parts]
                return replace(model, method=replace(model.method, weights=weights))
            return replace(model, calibration=Calibration(rates, tuple(score + TIGHTEN for score in scores)))

        for name in "compare", "score":
            monkeypatch.setattr(Regions, name, shrunk(getattr(Regions, name)))
        monkeypatch.setattr(Regions, "revision", Regions.revision + 1)
        for name, revision in REVISIONS.items():
            monkeypatch.setitem(REVISIONS, name, revision + 1)
        monkeypatch.setattr(Model, "shipped", reshipped)

    shipped = Model.shipped
    return upgrade
