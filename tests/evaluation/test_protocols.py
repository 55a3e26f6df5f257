from dataclasses import replace

import numpy as np
import pytest
from evaluation import toys

from nasion.datasets import open_dataset
from nasion.errors import DatasetError
from nasion.evaluation.protocols import PROTOCOLS, choose_protocol

FRGC_SCANS = {
    "Spring2003range": ["09001d10", "09004d10"],
    "Fall2003range": ["09001d92", "09001d100", "09002d20"],
    "Spring2004range": ["09001d200", "09002d30", "09003d40"],
}


def takes(protocol):
    """Which of subject a's scans are enrolled, and which are probes."""
    split = protocol.splits[0]
    return [s.id[2] for s in split.references[0]], [s.id[2] for s in split.probes if s.subject == "a"]


def pairs(protocol):
    def stem(scan):
        return scan.id.rpartition("/")[2].removesuffix(".abs.gz")

    references = protocol.splits[0].references
    cells = np.argwhere(protocol.counted_pairs(slice(None)))
    return {(stem(protocol.probes[row]), stem(references[column][0])) for row, column in cells}


@pytest.fixture
def frgc(tmp_path):
    for folder, stems in FRGC_SCANS.items():
        (tmp_path / "nd1" / folder).mkdir(parents=True)
        for stem in stems:
            (tmp_path / "nd1" / folder / f"{stem}.abs.gz").touch()
    return tmp_path


def add_bee_files(root, stems, mask):
    folder = root / "BEE_DIST"
    folder.mkdir()
    signatures = "".join(
        f'<biometric-signature name="nd1S{stem[:5]}"><presentation name="R{stem}" file-name="x/{stem}.sfi"/>'
        "</biometric-signature>"
        for stem in stems
    )
    for name in ("Target", "Query"):
        (folder / f"FRGC_Exp_2.0.3_{name}.xml").write_text(f"<set>{signatures}</set>")
    header = f"S2\nt\nq\nMB {len(mask)} {len(mask[0])} xV4\x12\n".encode()
    (folder / "maskI.mtx").write_bytes(header + bytes(np.ravel(mask).tolist()))


@pytest.mark.parametrize(
    ("name", "enrolled", "probes"),
    [
        ("roles", "13", "02"),
        ("first-vs-rest", "0", "123"),
        ("neutral-vs-expression", "0", "12"),
        ("expression-vs-neutral", "12", "0"),
        ("low-vs-high", "1", "2"),
        ("high-vs-low", "2", "1"),
        ("bosphorus", "0", "13"),
    ],
)
def test_each_protocol_enrols_and_probes_what_it_says(name, enrolled, probes):
    tags = {
        "expression": ["neutral", "happy", "sad", ""],
        "intensity": ["", "low", "high", ""],
        "class": ["N", "E", "IGN", "YR"],
    }
    scans = toys.dataset(roles=["probe", "enrol", "probe", "enrol"], **tags)
    protocol = choose_protocol(scans, name)
    assert takes(protocol) == (list(enrolled), list(probes))
    assert any("no place for" in note for note in protocol.notes) == (len(enrolled + probes) < 4)


def test_roles_are_followed_unless_another_protocol_is_named():
    assert choose_protocol(toys.dataset(roles=["probe", "enrol"] * 2)).name == "roles"
    assert choose_protocol(toys.dataset()).name == "first-vs-rest"


def test_all_pairs_has_each_pair_once_and_no_scan_against_itself():
    mask = choose_protocol(toys.dataset(), "all-pairs").counted_pairs(slice(None)).astype(int)
    assert np.array_equal(mask + mask.T, 1 - np.eye(24))


def test_open_set_keeps_half_of_the_people_out_of_the_gallery():
    split = choose_protocol(toys.dataset(), "open-set").splits[0]
    enrolled = {scans[0].subject for scans in split.references}
    assert len(enrolled) == 3
    assert sum(probe.subject not in enrolled for probe in split.probes) == 12


def test_random_splits_differ_from_each_other_and_follow_the_seed():
    def drawn(seed):
        return choose_protocol(toys.dataset(), "random-splits", seed=seed, n_repeats=3, n_enrolled=2)

    protocol = drawn(1)
    assert protocol.splits == drawn(1).splits != drawn(2).splits
    assert protocol.splits[0] != protocol.splits[1]
    assert len(set(protocol.probe_ids)) == 3 * 12
    for split in protocol.splits:
        assert not {scan.id for scans in split.references for scan in scans} & {scan.id for scan in split.probes}


def test_roc3_is_rebuilt_from_the_folders_and_says_that_training_subjects_recur(frgc):
    protocol = choose_protocol(open_dataset(frgc))
    assert pairs(protocol) == {(q, t) for q in FRGC_SCANS["Spring2004range"] for t in FRGC_SCANS["Fall2003range"]}
    assert len(protocol.training) == 2
    assert protocol.notes == ("As FRGC prescribes, the training and test sets share 1 subject.",)


def test_roc1_and_roc2_without_masks_are_labelled_approximate(frgc):
    one, two, three = (choose_protocol(open_dataset(frgc), name) for name in ("roc1", "roc2", "roc3"))
    assert len(pairs(one)) == 6
    assert ("09001d100", "09001d92") in pairs(one)
    assert pairs(two) == pairs(one) | pairs(three)
    assert all("approximate" in protocol.description and "approximate" in protocol.notes[0] for protocol in (one, two))


def test_the_official_mask_is_followed_in_the_order_of_its_signature_sets(frgc):
    mask = [[0, 0, 0, 0], [0x7F, 0, 0xFF, 0], [0, 0, 0, 0], [0x7F, 0, 0, 0]]
    add_bee_files(frgc, ["09002d20", "09001d100", "09001d92", "09009d10"], mask)
    protocol = choose_protocol(open_dataset(frgc), "roc1")
    assert pairs(protocol) == {("09001d100", "09002d20"), ("09001d100", "09001d92")}
    assert "official" in protocol.description
    assert "no scan was found for R09009d10" in protocol.notes[0]


def test_a_complete_official_protocol_is_not_called_a_part(frgc):
    add_bee_files(frgc, ["09002d20", "09001d100", "09001d92"], [[0, 0, 0], [0x7F, 0, 0xFF], [0, 0, 0]])
    protocol = choose_protocol(open_dataset(frgc), "roc1")
    assert len(pairs(protocol)) == 2
    assert not any("only part" in note for note in protocol.notes)


def test_a_mask_of_the_wrong_size_is_refused(frgc):
    add_bee_files(frgc, ["09002d20", "09001d100"], [[0x7F]])
    with pytest.raises(DatasetError, match=r"maskI\.mtx: the mask does not fit"):
        choose_protocol(open_dataset(frgc), "roc1")


@pytest.mark.parametrize(
    ("scans", "name", "cause"),
    [
        (toys.dataset(roles=["train", "enrol", "probe", "probe"]), None, "training set and in the test set: a, b"),
        (toys.dataset(n_each=1), "all-pairs", "no genuine pairs"),
        (toys.dataset("a"), None, "no impostor pairs"),
        (toys.dataset(roles=["enrol"] * 4), None, "no scan has the role probe"),
        (toys.dataset(), "low-vs-high", "needs scans whose intensity is low"),
        (toys.dataset(), "roc3", "needs scans whose partition is Fall2003"),
        (toys.dataset(), "best", "no protocol called 'best'"),
    ],
)
def test_a_protocol_that_leaks_or_tests_nothing_is_refused(scans, name, cause):
    with pytest.raises(DatasetError, match=cause):
        choose_protocol(scans, name)


@pytest.mark.parametrize("name", ["first-vs-rest", "all-pairs"])
def test_a_copy_on_both_sides_is_refused_unless_the_database_is_published_that_way(name):
    scans = toys.dataset()
    digests = {entry.id: entry.id.encode() for entry in scans.entries}
    assert choose_protocol(scans, name).check_copies(digests) == ()
    digests["b/2.ply"] = digests["b/0.ply"]
    with pytest.raises(DatasetError, match=r"both sides of 1 comparison: b/2\.ply and b/0\.ply"):
        choose_protocol(scans, name).check_copies(digests)
    assert "prescribes" in choose_protocol(replace(scans, kind="texas"), name).check_copies(digests)[0]


def test_the_help_names_every_protocol():
    from nasion.cli.evaluate import evaluate

    assert set(PROTOCOLS) <= set(evaluate.__doc__.split())
