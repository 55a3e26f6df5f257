"""An audit finds what was planted, and little else."""

import csv
import json
import shutil

import pytest
from datasets.planted import MODEL, write_people, write_scan

from nasion.audit import audit
from nasion.report.audit import write_audit


def found(result, kind):
    return [[entry.id for entry in finding.entries] for finding in result.findings if finding.kind == kind]


@pytest.mark.parametrize("n_takes", [2, 6])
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
        ("identical", ["p1/0.ply", "p2/copy.ply"]),
        ("unusable", ["p2/cut.ply"]),
    ]
    with (out / "findings.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[0]["subject"]) == (5, f"'{name}")
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    page = (out / "report.html").read_text()
    assert "<script>" not in page
    assert "=1+1&lt;script&gt;" in page
    assert page.count("<img") == 4
