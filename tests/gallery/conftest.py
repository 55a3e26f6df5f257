import pytest
from gallery import toy

from nasion.gallery import Gallery


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Where a gallery on the toy method may be made."""
    toy.install(monkeypatch)
    return tmp_path / "people.db"


@pytest.fixture
def people(path):
    """Ten people in three blocks, called p0 to p9."""
    gallery = Gallery(path)
    gallery.enrol_all((f"p{person}", toy.scan(person)) for person in range(10))
    return gallery


@pytest.fixture
def indexed(monkeypatch):
    """The number of templates in each index that has been built."""
    sizes, index = [], toy.Toy.index

    def counting(self, templates, labels):
        sizes.append(len(templates))
        return index(self, templates, labels)

    monkeypatch.setattr(toy.Toy, "index", counting)
    return sizes
