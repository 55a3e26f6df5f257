import numpy as np
import pytest
from evaluation import toys

from nasion.errors import ModelError
from nasion.evaluation import measure, scoring, table
from nasion.evaluation.protocols import choose_protocol
from nasion.evaluation.scoring import check_size, score_protocol

SCANS = toys.dataset("abcdefghijk", roles=["enrol", "enrol", "probe", "probe"])


def by_hand(protocol, templates):
    scores = np.full(protocol.shape, np.nan)
    for row, probe in enumerate(protocol.probes):
        for column, scans in enumerate(protocol.splits[protocol.split_of(row)].references):
            usable = [templates[scan.id] for scan in scans if scan.id in templates]
            if usable and probe.id in templates:
                scores[row, column] = -np.mean((np.array(usable) - templates[probe.id]) ** 2)
    return scores


@pytest.mark.parametrize("held", [True, False])
@pytest.mark.parametrize("name", ["roles", "all-pairs", "random-splits"])
def test_every_pair_gets_its_own_score_and_a_failed_scan_keeps_its_place(name, held, monkeypatch):
    if not held:
        monkeypatch.setattr(scoring, "MAX_HELD_CELLS", 0)
        monkeypatch.setattr(table, "BLOCK_CELLS", 200)
    protocol = choose_protocol(SCANS, name, n_repeats=3, n_enrolled=2)
    templates = toys.templates(SCANS, failed={"a/0.ply", "b/0.ply", "b/1.ply", "c/3.ply"})
    scored = score_protocol(toys.Nearest(), protocol, templates)
    counted = protocol.counted_pairs(slice(None))
    scores = np.concatenate([block.scores for block in scored.blocks()])
    assert callable(scored.scores) != held
    np.testing.assert_allclose(scores[counted], by_hand(protocol, templates)[counted], rtol=1e-5)


def test_a_subject_fails_to_enrol_only_if_all_their_scans_fail():
    templates = toys.templates(SCANS, failed={"a/0.ply", "b/0.ply", "b/1.ply", "c/3.ply"})
    metrics = measure(score_protocol(toys.Nearest(), choose_protocol(SCANS), templates))
    assert (metrics.fte.value, metrics.fta.value) == (1 / 11, 1 / 22)


@pytest.mark.parametrize(("block_size", "sizes"), [(4, [4, 4, 3]), (None, [11])])
def test_indexes_hold_as_many_subjects_as_in_a_gallery_and_never_a_probe(block_size, sizes):
    templates, built = toys.templates(SCANS), []

    class Watched(toys.Nearest):
        def index(self, enrolled, labels):
            built.append((enrolled, labels))
            return super().index(enrolled, labels)

    Watched.block_size = block_size
    score_protocol(Watched(), choose_protocol(SCANS), templates)
    assert [labels.tolist() for _, labels in built] == [np.repeat(range(size), 2).tolist() for size in sizes]
    enrolled = [templates[scan.id] for scan in SCANS.entries if scan.role == "enrol"]
    assert np.array_equal(np.concatenate([stack for stack, _ in built]), enrolled)


def test_a_gallery_larger_than_the_method_holds_is_refused():
    method = toys.Nearest()
    method.max_scans = 21
    check_size(method, choose_protocol(SCANS, "all-pairs"))
    with pytest.raises(ModelError, match="enrols 22 scans, and Nearest holds at most 21"):
        check_size(method, choose_protocol(SCANS))


def test_a_method_that_breaks_the_interface_is_told_how():
    class Transposed(toys.Nearest):
        def compare(self, references, probes):
            return super().compare(probes, references)

    protocol, templates = choose_protocol(SCANS, "all-pairs"), toys.templates(SCANS)
    with pytest.raises(ModelError, match="a row for each probe"):
        score_protocol(Transposed(), protocol, templates)
    with pytest.raises(ModelError, match="differ in shape"):
        score_protocol(toys.Nearest(), protocol, templates | {"a/0.ply": np.zeros(3)})
