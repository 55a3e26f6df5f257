import csv
import struct

import numpy as np
import pytest
from evaluation import toys

from nasion.errors import DatasetError
from nasion.evaluation import exporting, measure
from nasion.evaluation.importing import read_scores
from nasion.evaluation.protocols import choose_protocol
from nasion.evaluation.scoring import score_protocol
from nasion.evaluation.table import Pairs

SUBJECTS = ["007", "Zoë", '=HYPERLINK("x")', "-1+1", "@a", "+b", 'O"Neil, Jo;=1', "50% nan"]
SCANS = toys.dataset(SUBJECTS, 3)
HEADER = "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,score"


def scored(name):
    protocol = choose_protocol(SCANS, name, n_repeats=2)
    return protocol, score_protocol(toys.Nearest(), protocol, toys.templates(SCANS, failed={"Zoë/1.ply"}))


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def assert_same_scores(protocol, found, expected):
    counted = protocol.counted_pairs(slice(None))
    np.testing.assert_array_equal(found.scores[counted].astype(np.float32), expected.scores[counted])
    assert np.array_equal(found.failed_probes, expected.failed_probes)


@pytest.mark.parametrize("name", ["first-vs-rest", "all-pairs", "random-splits"])
def test_scores_come_back_exactly_from_csv_and_from_bee(name, tmp_path):
    protocol, table = scored(name)
    exporting.write_scores(tmp_path / "s.csv", protocol, table)
    exporting.write_bee_scores(tmp_path / "s.mtx", table)
    exporting.write_bee_protocol(tmp_path, protocol)
    for file in ("s.csv", "s.mtx"):
        assert_same_scores(protocol, read_scores(tmp_path / file, protocol), table)


def test_the_csv_has_bobs_columns_and_no_name_runs_as_a_formula(tmp_path):
    exporting.write_scores(tmp_path / "s.csv", *scored("first-vs-rest"))
    rows = rows_of(tmp_path / "s.csv")
    assert (",".join(rows[0]), len(rows)) == (HEADER, 16 * 8)
    escaped = ["'" + name if name[0] in "=+-@" else name for name in SUBJECTS]
    assert [row["bio_ref_subject_id"] for row in rows[:8]] == escaped
    assert not any(cell[0] in "=+-@" for row in rows for cell in list(row.values())[:4])
    assert {row["probe_template_id"] for row in rows if row["score"] == "NaN"} == {"Zoë/1.ply"}


def test_the_mask_marks_genuine_impostor_and_ignored_pairs(tmp_path):
    exporting.write_bee_protocol(tmp_path, choose_protocol(toys.dataset("ab", 2), "all-pairs"))
    cells = bytes.fromhex("00000000 ff000000 7f7f0000 7f7fff00")
    assert (tmp_path / "pairs.mask").read_bytes() == b"S2\ntargets.xml\nqueries.xml\nMB 4 4 \x78\x56\x34\x12\n" + cells


def test_a_file_of_all_pairs_serves_any_protocol_of_single_scans(tmp_path):
    exporting.write_scores(tmp_path / "s.csv", *scored("all-pairs"))
    protocol, table = scored("open-set")
    assert_same_scores(protocol, read_scores(tmp_path / "s.csv", protocol), table)


def test_an_exported_pair_list_with_scores_added_in_a_spreadsheet_is_read(tmp_path):
    protocol = choose_protocol(toys.dataset(["007", "Zoë"], 2))
    exporting.write_pairs(tmp_path, protocol)
    assert [(row["path"], row["role"]) for row in rows_of(tmp_path / "pairs-scans.csv")][1:3] == [
        ("Zoë/0.ply", "enrol"),
        ("007/1.ply", "probe"),
    ]
    lines = (tmp_path / "pairs.csv").read_text(encoding="utf-8").replace(",", ";").replace("/", "\\").splitlines()
    text = "\r\n".join(map(";".join, zip(lines, ["Score", "0,9", "1E-1", "", "0,75"], strict=True)))
    (tmp_path / "s.csv").write_text("My scores\r\n\r\n" + text, encoding="utf-8-sig")
    np.testing.assert_array_equal(read_scores(tmp_path / "s.csv", protocol).scores, [[0.9, 0.1], [np.nan, 0.75]])


def test_a_bee_distance_matrix_is_read_in_the_order_of_its_signature_sets(tmp_path):
    for name, files in (("t.xml", ["b/0.ply", "a/0.ply"]), ("q.xml", ["a/1.ply", "b/1.ply"])):
        each = '<biometric-signature name="S"><presentation name="R" file-name="{}"/></biometric-signature>'
        (tmp_path / name).write_text(f"<set>{''.join(map(each.format, files))}</set>")
    (tmp_path / "d.mtx").write_bytes(
        b"D2\n/old/t.xml\n/old/q.xml\nMF 2 2 \x78\x56\x34\x12\n" + struct.pack("<4f", 9, 1, 2, 8)
    )
    protocol = choose_protocol(toys.dataset("ab", 2, root=tmp_path))
    assert read_scores(tmp_path / "d.mtx", protocol).scores.tolist() == [[-1, -9], [-8, -2]]
    (tmp_path / "q.xml").unlink()
    with pytest.raises(DatasetError, match=r"signature set q\.xml was not found"):
        read_scores(tmp_path / "d.mtx", protocol)


@pytest.mark.parametrize(
    ("last_lines", "cause"),
    [
        ([], "no score for 1 pair of first-vs-rest, such as b/1.ply against b"),
        (["b/1.ply,b,t2,b,high"], "line 5: the score 'high' is not a number"),
        (["b/1.ply,b,t2,b,1", "b/1.ply,b,t2,b,2"], "two different scores for b/1.ply against b"),
        (["b/1.ply,b,t3,b,1"], "b is there under two names"),
    ],
)
def test_a_score_file_that_is_incomplete_or_ambiguous_is_refused(last_lines, cause, tmp_path):
    lines = [HEADER, "a/1.ply,a,t1,a,1", "a/1.ply,a,t2,b,0", "b/1.ply,b,t1,a,0", *last_lines]
    (tmp_path / "s.csv").write_text("\n".join(lines))
    with pytest.raises(DatasetError, match=cause):
        read_scores(tmp_path / "s.csv", choose_protocol(toys.dataset("ab", 2)))


def test_an_abridged_file_holds_just_the_chosen_pairs(tmp_path):
    protocol, table = scored("all-pairs")
    metrics = measure(table)
    exporting.write_scores(tmp_path / "all.csv", protocol, table)
    exporting.write_scores(
        tmp_path / "few.csv", protocol, table, Pairs.join([metrics.genuine, metrics.highest_impostors[:5]])
    )
    every = rows_of(tmp_path / "all.csv")
    impostors = [row for row in every if row["probe_subject_id"] != row["bio_ref_subject_id"]]
    left_out = sorted(impostors, key=lambda row: np.nan_to_num(float(row["score"]), nan=-99))[:-5]
    assert rows_of(tmp_path / "few.csv") == [row for row in every if row not in left_out]
