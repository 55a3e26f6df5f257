import pytest
from datasets import planted


@pytest.fixture
def prepared(monkeypatch):
    """Prepare scans with the stand-in, and list each call as (scan, cropped)."""
    calls = []

    def prepare(scan, *, preparation, cropped):
        calls.append((scan, cropped))
        return planted.prepare(scan, preparation=preparation, cropped=cropped)

    monkeypatch.setattr("nasion.datasets.cache.prepare", prepare)
    return calls
