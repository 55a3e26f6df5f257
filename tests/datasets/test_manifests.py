"""Manifests and folders of subjects give the same dataset however people saved them."""

import unicodedata

import pytest

from nasion.datasets import open_dataset
from nasion.datasets.tables import inert, read_table
from nasion.errors import DatasetError

CLEAN = """\
path,subject,role,expression
José/a.ply,José,enrol,neutral
007/1.ply,007,enrol,neutral
007/2.ply,007,probe,happy
"""
EXPECTED = [
    ("José/a.ply", "José", "enrol", {"expression": "neutral"}),
    ("007/1.ply", "007", "enrol", {"expression": "neutral"}),
    ("007/2.ply", "007", "probe", {"expression": "happy"}),
]
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN).encode(),
    "letter case": CLEAN.replace("path,subject", "Path,SUBJECT").replace("enrol,n", "Enroll,N").encode(),
    "paths in another case": CLEAN.replace(".ply", ".PLY").encode(),
    "other column names": CLEAN.replace("path,subject", "File name,Subject ID").encode(),
    "Windows paths": CLEAN.replace("/", "\\").encode(),
    "a drive": CLEAN.replace("007/", "D:\\study\\007\\").encode(),
    "title and empty rows": ("Scans, May;2026\n\n" + CLEAN.replace("\n", "\n,,,\n\n")).encode(),
    "Excel's separator line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "spaces and quotes": CLEAN.replace(",007,", ', "007", ').encode(),
    "empty columns": CLEAN.replace("\n", ",,\n").encode(),
}


@pytest.fixture
def folder(tmp_path):
    for name, *_ in EXPECTED:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def opened(folder, text):
    (folder / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_dataset(folder / "list.csv")


@pytest.mark.parametrize("way", SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(folder, way):
    entries = opened(folder, SAVED[way]).entries
    assert [(e.file.path.relative_to(folder).as_posix(), e.subject, e.role, e.tags) for e in entries] == EXPECTED


@pytest.mark.parametrize(
    ("name", "encoding"), [("Søren", "cp1252"), ("Núñez", "cp1252"), ("Numo 👩‍🔬 ✅", "utf-8"), ("张伟", "utf-8")]
)
def test_one_unusual_name_in_a_short_table_is_not_misread(folder, name, encoding):
    assert opened(folder, f"path,subject\n007/1.ply,{name}\n".encode(encoding)).subjects == (name,)


def test_an_id_is_the_path_as_written(folder):
    assert opened(folder, SAVED["Windows paths"]).entries[1].id == "007\\1.ply"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row names the columns path and subject"),
        (b"PK\x03\x04" + bytes(range(256)), "as CSV"),
        ("x" * 200_000, "a line is 100,000 characters long"),
        ("path,subject\n", "lists no scan"),
        ("path,subject,Subject\n", "two columns are called 'subject'"),
        (CLEAN + "./007/1.ply,007,probe,sad\n", "line 5: ./007/1.ply is already listed on line 3"),
        (CLEAN + "b.ply,JOSÉ,probe,sad\n", "line 5: the subjects 'José' and 'JOSÉ' differ only in letter case"),
        (CLEAN + "b.ply,,probe,sad\n", "line 5: the subject is empty"),
        (CLEAN + "b.ply,bo,judge,sad\n", "line 5: the role 'judge' is unknown"),
        (CLEAN + "b.ply,Lovelace, Ada,probe,sad\n", "line 5: the row has more cells than the header"),
        (CLEAN + 'b.ply,bo,probe,"sad\nc.ply,cy,probe,sad\n', "line 5: .* Check its quotation marks"),
        (CLEAN + "b" * 5000 + ".ply,bo,probe,sad\n", "line 5: the path cannot be used"),
        ("path,subject\nelsewhere/a.ply,ada\n", "none of its scans is there"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_an_unclear_manifest_is_refused_with_the_cause(folder, text, message):
    with pytest.raises(DatasetError, match=message):
        opened(folder, text)


def test_a_missing_scan_stays_in_the_dataset_and_is_mentioned(folder):
    dataset = opened(folder, CLEAN + "gone.ply,007,probe,\n")
    assert dataset.entries[-1].tags == {}
    assert "4 scans of 2 subjects" in dataset.describe()
    assert "missing: 1, starting with gone.ply" in dataset.describe()


def test_a_folder_with_a_manifest_means_the_manifest(folder):
    (folder / "Manifest.CSV").write_text("path,subject\n007/1.ply,bond\n")
    assert open_dataset(folder).subjects == ("bond",)


def test_subfolders_name_the_subjects_and_other_files_are_counted(folder):
    for name in ("007/10.ply", "007/notes.pdf", "007/._1.ply", "__MACOSX/1.ply", "José/day2/b.obj", "loose.ply"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    (folder / "007" / "loop").symlink_to(folder)
    dataset = open_dataset(folder)
    assert [e.id for e in dataset.entries] == ["007/1.ply", "007/2.ply", "007/10.ply", "José/a.ply", "José/day2/b.obj"]
    assert (dataset.subjects, dataset.n_skipped) == (("007", "José"), 1)
    assert "loose.ply" in dataset.describe()


def test_a_flat_folder_is_only_opened_where_labels_are_not_needed(folder):
    with pytest.raises(DatasetError, match="nothing says whose scans these are"):
        open_dataset(folder / "007")
    assert open_dataset(folder / "007", unlabelled=True).subjects == ("1.ply", "2.ply")


def test_numbers_may_have_a_decimal_comma(tmp_path):
    (tmp_path / "t.csv").write_text("x;y\n-1,5;2e3\n1.234,5;0\n")
    first, second = read_table(tmp_path / "t.csv", ("x", "y"))
    assert (first.number("x"), first.number("y")) == (-1.5, 2000)
    with pytest.raises(DatasetError, match=r"line 3: the x '1\.234,5' is not a number"):
        second.number("x")


def test_only_text_that_a_spreadsheet_would_run_is_escaped():
    assert [inert(text) for text in ("=1+1", "\t@a", "-x", "007", "a=b")] == ["'=1+1", "'\t@a", "'-x", "007", "a=b"]
