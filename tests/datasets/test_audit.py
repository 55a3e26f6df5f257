"""An audit finds what was planted, and little else."""

import csv
import json
import shutil
from itertools import count

import numpy as np
import pytest
from datasets.planted import MODEL, Cosine, write_people, write_scan

from nasion.audit import audit
from nasion.datasets import open_dataset
from nasion.datasets.cache import prepared_faces
from nasion.model import Model
from nasion.report.audit import write_audit


def found(result, kind):
    return [[entry.id for entry in finding.entries] for finding in result.findings if finding.kind == kind]


def collection(folder, **subjects):
    """Each subject's scans show the people of these numbers. Returns each finding's kind and the scans in doubt."""
    takes = count()
    for subject, people in subjects.items():
        for number, person in enumerate(people):
            write_scan(folder / subject / f"{number}.ply", person, next(takes))
    return doubts(folder)


def doubts(folder):
    return [
        (
            finding.kind,
            *(scan.id for scan, part in zip(finding.entries, finding.parts, strict=True) if part == "doubted"),
        )
        for finding in audit(folder, MODEL).findings
    ]


@pytest.mark.parametrize("n_takes", [3, 6])
def test_planted_duplicates_and_swaps_are_found_among_many(tmp_path, prepared, n_takes):
    write_people(tmp_path, 300, n_takes)
    for take in range(n_takes):
        write_scan(tmp_path / "twin" / f"{take}.ply", 7, 10 + take)
    write_scan(tmp_path / "p10" / "1.ply", 290, 1)
    write_scan(tmp_path / "p290" / "1.ply", 10, 1)
    write_scan(tmp_path / "p30" / "1.ply", 999, 1)
    result = audit(tmp_path, MODEL)
    assert found(result, "duplicate") == [["p7/0.ply", "twin/0.ply"]]
    doubted = {ids[0]: [name.split("/")[0] for name in ids[1:]] for ids in found(result, "mislabelled")}
    assert doubted == {"p10/1.ply": ["p10", "p290"], "p290/1.ply": ["p290", "p10"], "p30/1.ply": ["p30"]}


def test_two_misfiled_scans_of_one_person_are_not_a_duplicate(tmp_path, prepared):
    write_people(tmp_path, 3, 3)
    write_scan(tmp_path / "p0" / "a.ply", 1, 8)
    write_scan(tmp_path / "p0" / "b.ply", 1, 9)
    result = audit(tmp_path, MODEL)
    assert sorted(finding.entries[0].id for finding in result.findings) == ["p0/a.ply", "p0/b.ply"]


@pytest.mark.parametrize("wrong", [0, 1])
def test_of_two_scans_the_one_that_is_somebody_elses_is_doubted_in_either_order(tmp_path, prepared, wrong):
    ben = [3, 3]
    ben[wrong] = 0
    assert collection(tmp_path, ada=[0, 0], ben=ben) == [("mislabelled", f"ben/{wrong}.ply")]
    # One scan alone speaks for Ben, so he may yet be Ada under another name.
    assert audit(tmp_path, MODEL).findings[0].action.endswith(f"check ben/{1 - wrong}.ply too.")


def test_of_two_scans_that_are_somewhat_alike_neither_is_singled_out(tmp_path, prepared):
    # People 0 and 1 happen to score about 2. Ben may be Ada, with one poor scan.
    assert collection(tmp_path, ada=[0, 0], ben=[0, 1]) == [("conflicting", "ben/0.ply", "ben/1.ply")]


def test_a_scan_is_not_doubted_for_matching_one_that_is_misfiled(tmp_path, prepared):
    found = collection(tmp_path, ada=[9, 0], ben=[1, 1, 0], cleo=[2, 2])
    assert sorted(found) == [("conflicting", "ada/0.ply", "ada/1.ply"), ("mislabelled", "ben/2.ply")]


def test_a_chain_of_misfiled_scans_is_followed_to_its_end(tmp_path, prepared):
    found = collection(tmp_path, ada=[1, 0], ben=[2, 1], cleo=[2])
    assert sorted(found) == [("mislabelled", "ada/0.ply"), ("mislabelled", "ben/0.ply")]


@pytest.mark.parametrize(
    ("subjects", "in_conflict"),
    [
        ({"ada": [9, 0], "ben": [1, 1]}, ["ada"]),
        ({"ada": [0, 1], "ben": [1, 0]}, ["ada", "ben"]),
        ({"ada": [1, 0], "ada2": [0, 0], "ben": [1, 1]}, ["ada"]),
    ],
    ids=["a stranger's scan", "a swap", "a duplicate with a wrong label"],
)
def test_no_scan_is_singled_out_where_nothing_says_which_is_wrong(tmp_path, prepared, subjects, in_conflict):
    expected = [("conflicting", f"{name}/0.ply", f"{name}/1.ply") for name in in_conflict]
    assert sorted(collection(tmp_path, **subjects)) == expected


@pytest.mark.parametrize("own", [[0, 2], [0, 1, 3]])
def test_a_duplicate_whose_own_scans_agree_weakly_is_not_also_a_wrong_label(tmp_path, prepared, own):
    class Weak(Cosine):
        """Ada's scans score 2 with each other: below a match, above unlike."""

        def compare(self, references, probes):
            scores = super().compare(references, probes)
            is_own, is_own_probe = (np.isin(each[:, 0], marks) for each in (references, probes))
            return np.where(is_own_probe[:, None] & is_own, np.float32(2), scores)

    for subject, takes in {"ada": own, "ada2": [7, 8]}.items():
        for take in takes:
            write_scan(tmp_path / subject / f"{take}.ply", 0, take)
    scans = open_dataset(tmp_path).entries[: len(own)]
    marks = [Cosine().encode(face)[0] for face in prepared_faces(scans)]
    assert [finding.kind for finding in audit(tmp_path, Model(Weak(), MODEL.calibration)).findings] == ["duplicate"]


def test_a_duplicate_with_one_poor_scan_is_still_a_duplicate(tmp_path, prepared):
    class Poor(Cosine):
        """One scan scores just under a match with every other."""

        def compare(self, references, probes):
            is_poor = (probes[:, :1] == mark) ^ (references[:, 0] == mark)
            return np.where(is_poor, np.float32(2.8), super().compare(references, probes))

    collection(tmp_path, ada=[0, 0], ada2=[0, 0])
    mark = Cosine().encode(next(prepared_faces(open_dataset(tmp_path).entries[:1])))[0]
    assert [finding.kind for finding in audit(tmp_path, Model(Poor(), MODEL.calibration)).findings] == ["duplicate"]


@pytest.mark.parametrize("extra", [False, True], ids=["whole", "with one more scan"])
def test_a_copied_folder_is_a_duplicate_person(tmp_path, prepared, extra):
    write_people(tmp_path, 3, 2)
    shutil.copytree(tmp_path / "p1", tmp_path / "p1 - Copy")
    if extra:
        write_scan(tmp_path / "p1 - Copy" / "2.ply", 1, 2)
    found = doubts(tmp_path)
    assert found[0] == ("duplicate", "p1/0.ply", "p1 - Copy/0.ply")
    assert [kind for kind, *_ in found[1:]] == ["identical"] * 2


@pytest.mark.parametrize("subject", ["p0", "p2"])
def test_a_stray_copy_is_the_one_to_remove_whether_it_comes_first_or_last(tmp_path, prepared, subject):
    write_people(tmp_path, 3, 2)
    shutil.copy(tmp_path / "p1" / "0.ply", tmp_path / subject / "copy.ply")
    assert doubts(tmp_path) == [("identical", f"{subject}/copy.ply")]
    assert audit(tmp_path, MODEL).findings[0].action.startswith("Keep p1/0.ply")


def test_a_flat_folder_is_sorted_into_people(tmp_path, prepared):
    for number, person in enumerate([0, 1, 0, 2, *[3] * 20]):
        write_scan(tmp_path / f"{number}.ply", person, number)
    groups = sorted(found(audit(tmp_path, MODEL), "duplicate"), key=len)
    assert groups == [["0.ply", "2.ply"], [f"{number}.ply" for number in range(4, 24)]]


def test_the_threshold_rises_with_the_number_of_pairs(tmp_path, prepared):
    small, large = (audit(write_people(tmp_path, n_people, 1), MODEL).thresholds for n_people in (10, 150))
    assert small.duplicate == MODEL.calibration.threshold(0.001)
    assert large.duplicate > MODEL.calibration.threshold(0.0001)


def test_a_collection_with_no_usable_scan_is_reported(tmp_path, prepared):
    (tmp_path / "manifest.csv").write_text("path,subject\nwall.ply,a\ngone.ply,a\nlost.ply,b\n")
    write_scan(tmp_path / "wall.ply", None, 0)
    assert [finding.kind for finding in audit(tmp_path, MODEL).findings] == ["unusable"] * 3


def test_the_files_name_every_finding_and_keep_names_as_text(tmp_path, prepared):
    scans, out, name = write_people(tmp_path / "scans", 3, 2), tmp_path / "out", "=1+1<script>"
    write_scan(scans / name / "0.ply", 0, 5)
    shutil.copy(scans / "p1" / "0.ply", scans / "p2" / "copy.ply")
    (scans / "p2" / "cut.ply").write_text("damaged")
    write_audit(audit(scans, MODEL), out)

    findings = json.loads((out / "findings.json").read_text())["findings"]
    assert [(finding["kind"], finding["scans"]) for finding in findings] == [
        ("duplicate", [f"{name}/0.ply", "p0/0.ply"]),
        ("identical", ["p2/copy.ply", "p1/0.ply"]),
        ("unusable", ["p2/cut.ply"]),
    ]
    with (out / "findings.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[0]["subject"]) == (4, f"'{name}")
    assert all(row["action"] for row in rows)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    page = (out / "report.html").read_text()
    assert "<script>" not in page
    assert "=1+1&lt;script&gt;" in page
    assert page.count("<img") == 4
