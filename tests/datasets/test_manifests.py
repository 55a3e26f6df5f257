"""Manifests and folders of subjects give the same dataset however people saved them."""

import unicodedata
from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nasion.datasets import open_dataset
from nasion.datasets.tables import inert, read_table
from nasion.errors import DatasetError
from nasion.readers import ReadOptions
from nasion.readers.source import encoding_of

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


@given(st.text(st.characters(categories=["L"]), min_size=1, max_size=6), st.sampled_from([0, 40_000]))
@example("Иван", 0)
def test_valid_utf_8_is_always_read_as_utf_8(name, n_rows_above):
    content = ("path,subject\n" + "a.png,Ben\n" * n_rows_above + f"a/0.png,{name}\nb/0.png,Ben\n").encode()
    assert content.decode(encoding_of(content)) == content.decode()


def test_each_row_may_say_how_to_read_its_scan(folder):
    (folder / "K.json").touch()
    text = """path;subject;Unit;scale;intrinsics;Depth unit;nose;mirrored;site
    José/a.ply;a;M;;;;"1,5; 2; \N{MINUS SIGN}3";yes;Leeds
    007/1.ply;b;;480,5;k.JSON;0,1;;No;
    007/2.ply;c;;;;;;;
    3.png;d;;;600,600,320,240;;1,2,3;;
    4.png;e;;;ortho:0.5;;;;
    """
    (folder / "list.csv").write_text(text, "utf-8")
    usual = ReadOptions(units="cm", depth_unit=2, mirrored=True)
    entries = open_dataset(folder / "list.csv", usual).entries
    assert [entry.file.options for entry in entries] == [
        replace(usual, units="M", nose=(1.5, 2, -3)),
        ReadOptions(scale=480.5, intrinsics=folder / "K.json", depth_unit=0.1),
        usual,
        replace(usual, intrinsics="600,600,320,240", nose=(1, 2, 3)),
        replace(usual, intrinsics="ortho:0.5"),
    ]
    assert entries[0].tags == {"site": "Leeds"}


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
        ("path,subject,units\na.ply,ada,feet\n", "line 2: the unit 'feet' is unknown"),
        ("path,subject,units,scale\na.ply,ada,m,2\n", "line 2: the row has both a unit and a scale"),
        ("path,subject,scale\na.ply,ada,large\n", "line 2: the scale 'large' is not a number"),
        ("path,subject,nose\na.ply,ada,1 2\n", "line 2: the nose '1 2' is not a point"),
        ("path,subject,mirrored\na.ply,ada,perhaps\n", "line 2: mirrored is 'perhaps'"),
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


def column(tmp_path, *cells):
    (tmp_path / "t.csv").write_text("x;y\n" + "".join(f"{cell};0.5\n" for cell in cells), "utf-8")
    return [row.number("x") for row in read_table(tmp_path / "t.csv", ("x", "y"))]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["-1,5", "2e3", "1.234,5", "1,250"], [-1.5, 2000, 1234.5, 1.25]),
        (["1,234.5", "1.250", "1,234,567"], [1234.5, 1.25, 1234567]),
        (["1 234", "1\N{NARROW NO-BREAK SPACE}234,5", "\N{MINUS SIGN}12'345"], [1234, 1234.5, -12345]),
        (["1,410.5", "1,399"], [1410.5, 1399]),
        (["1.410,5", "1.399"], [1410.5, 1399]),
        (["12,345", "-1,002"], [12.345, -1.002]),
    ],
)
def test_numbers_may_have_a_decimal_comma_and_grouped_thousands(tmp_path, cells, numbers):
    assert column(tmp_path, *cells) == numbers


@pytest.mark.parametrize("cells", [("1.5", "1,002"), ("998", "1,002"), ("1", "1.23,4"), ("1", "12 34"), ("1", "two")])
def test_a_number_that_is_ambiguous_or_none_is_refused_with_its_line(tmp_path, cells):
    with pytest.raises(DatasetError, match=f"line 3: the x '{cells[1]}' is not a number"):
        column(tmp_path, *cells)


def test_only_text_that_a_spreadsheet_would_run_is_escaped():
    assert [inert(text) for text in ("=1+1", "\t@a", "-x", "007", "a=b")] == ["'=1+1", "'\t@a", "'-x", "007", "a=b"]
