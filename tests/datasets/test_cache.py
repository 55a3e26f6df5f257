"""The cache prepares each scan once, notices every change, and stays private."""

import shutil
import stat
from dataclasses import replace

import numpy as np
import pytest
from datasets.planted import write_people, write_scan

from nasion.datasets import open_dataset
from nasion.datasets.cache import cached_faces, prepared_faces
from nasion.datasets.expressions import with_estimated_expressions
from nasion.errors import ModelError, NoFaceError, ScanError
from nasion.preparation import REVISIONS
from nasion.readers import ReadOptions
from nasion.runtime import parallel


@pytest.fixture
def scans(tmp_path, prepared):
    return write_people(tmp_path / "scans", 2, 2)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "out" / "cache"


def run(scans, cache, preparation="default", options=None, **keywords):
    return list(prepared_faces(open_dataset(scans, options).entries, preparation, cache, **keywords))


def test_a_second_run_prepares_nothing_even_after_the_scans_moved(scans, cache, prepared, tmp_path):
    first = run(scans, cache)
    second = run(scans.rename(tmp_path / "moved"), cache)
    assert len(prepared) == 4
    assert all(np.array_equal(a.depth, b.depth) for a, b in zip(first, second, strict=True))
    assert second[0].source == str(tmp_path / "moved" / "p0" / "0.ply")


def test_an_interrupted_run_resumes_and_a_damaged_face_is_made_again(scans, cache, prepared):
    list(prepared_faces(open_dataset(scans).entries[:3], "default", cache))
    damaged = next(cache.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:1000])
    assert len(run(scans, cache)) == 4
    assert len(prepared) == 3 + 2


def test_whatever_could_change_a_face_prepares_it_again(scans, cache, prepared, monkeypatch, tmp_path):
    def n_prepared(*arguments, **keywords):
        prepared.clear()
        run(scans, cache, *arguments, **keywords)
        return len(prepared)

    assert n_prepared() == 4
    write_scan(scans / "p0" / "0.ply", 5, 5)
    assert n_prepared() == 1
    assert n_prepared(options=ReadOptions(units="m")) == 4
    assert n_prepared("paper") == 4
    assert n_prepared("paper", cropped=True) == 4
    assert all(cropped for _, cropped in prepared)
    assert n_prepared(cropped=True) == 0, "only the paper's preparation treats cropped scans differently"
    monkeypatch.setitem(REVISIONS, "default", 999)
    assert n_prepared() == 4
    side = tmp_path / "intrinsic.json"
    monkeypatch.setattr("nasion.readers.companions", lambda path, options: [side])
    for content in ("one", "another"):
        side.write_text(content)
        assert n_prepared() == 4


def test_failures_keep_their_place_and_only_a_refusal_is_remembered(scans, cache, prepared):
    write_scan(scans / "p0" / "1.ply", None, 0)
    (scans / "p1" / "0.ply").write_text("damaged")
    run(scans, cache)
    _, refused, damaged, _ = run(scans, cache)
    assert (type(refused), type(damaged)) == (NoFaceError, ScanError)
    assert str(refused) == f"{scans / 'p0' / '1.ply'}: no face found. Scan a face."
    assert len(prepared) == 4 + 1


def test_the_cache_is_for_its_owner_alone(scans, cache):
    run(scans, cache)
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in cache.iterdir()} == {0o600}


def test_cached_faces_are_a_sequence_that_needs_only_the_cache(scans, cache):
    write_scan(scans / "p0" / "1.ply", None, 0)
    faces = cached_faces(open_dataset(scans).entries, "default", cache)
    shutil.rmtree(scans)
    assert [entry.id for entry, _ in faces.failures] == ["p0/1.ply"]
    assert [face.source[-8:] for face in faces] == ["p0/0.ply", "p1/0.ply", "p1/1.ply"]
    assert faces[::-1][0].source == faces.take([2])[0].source == faces[-1].source


def test_an_unknown_preparation_is_refused(scans):
    with pytest.raises(ModelError, match="default or paper"):
        run(scans, None, "best")


def test_expressions_are_estimated_against_each_persons_calmest_scan(tmp_path, prepared):
    for person, motions in enumerate([(0.1, 0.15, 3.0), (5.0, 0.9)]):
        for take, motion_mm in enumerate(motions):
            write_scan(tmp_path / f"p{person}" / f"{take}.ply", person, take, motion_mm=motion_mm)
    dataset = with_estimated_expressions(open_dataset(tmp_path))
    assert [entry.tags["expression"] == "neutral" for entry in dataset.entries] == [True, True, False, False, True]
    assert "estimated" in dataset.describe()
    labelled = replace(dataset, notes=())
    assert with_estimated_expressions(labelled) is labelled


def test_a_cluster_fills_the_cache_with_the_faces_that_this_machine_makes(scans, cache):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None) as cluster,
        parallel.cluster(cluster.scheduler_address),
    ):
        remote = cached_faces(open_dataset(scans).entries, "default", cache)
    assert [face.to_bytes() for face in remote] == [face.to_bytes() for face in run(scans, None)]
