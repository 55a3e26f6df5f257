"""The known databases, on trees of names typed from their published descriptions."""

import pytest

from nasion.datasets import bee, frgc, open_dataset
from nasion.errors import DatasetError

FRGC = """
    nd1/Spring2003range/02463d92.abs.gz nd1/Spring2003range/02463d93.ppm
    nd1/Fall2003range/02463d100.abs nd1/Fall2003range/02463d100.abs.gz nd1/Fall2003range/._02463d100.abs
    nd1/Spring2004range/04202D452.ABS.GZ nd1/Spring2004range/02463d546.abs.gz
"""
BU3DFE = """
    F0001/F0001_AN01WH_F3D.wrl F0001/F0001_AN01WH_RAW.wrl F0001/F0001_AN01WH_F3D.bnd F0001/F0001_AN01WH_F3D.bmp
    F0001/F0001_NE00WH_F3D.wrl F0001/F0001_NE00WH_RAW.wrl m0044/m0044_su03ae_f3d.wrl m0044/m0044_su03ae_raw.wrl
"""
ORIGINALS = """<?xml version="1.0" encoding="UTF-8"?>
<biometric-signature-set xmlns="http://www.bee-biometrics.org/schemas/sigset/0.1">
  <complex-biometric-signature name="nd1S02463">
    <complex-presentation name="nd1R1">
      <presentation-component name="2d"><data file-name="nd1/Fall2003range/02463d101.ppm"/></presentation-component>
      <presentation-component name="3d"><data file-name="nd1/Fall2003range/02463d100.abs"/></presentation-component>
    </complex-presentation>
  </complex-biometric-signature>
</biometric-signature-set>"""
METADATA = """<CoordinateData>
  <Recording recording_id="nd1R1" subject_id="nd1S02463" capturedate="10/07/2003" weather="inside">
    <LeftEyeCenter x="370" y="200"/> <Nose x="320" y="255"/>
  </Recording>
</CoordinateData>"""


def tree(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def summary(dataset, *tags):
    return [(e.id.rpartition("/")[2], e.subject, *map(e.tags.get, tags)) for e in dataset.entries]


def test_frgc_counts_each_scan_once_in_order_of_capture(tmp_path):
    dataset = open_dataset(tree(tmp_path, FRGC))
    assert summary(dataset, "partition") == [
        ("02463d92.abs.gz", "02463", "Spring2003"),
        ("02463d100.abs", "02463", "Fall2003"),
        ("02463d546.abs.gz", "02463", "Spring2004"),
        ("04202D452.ABS.GZ", "04202", "Spring2004"),
    ]
    assert "Found FRGC" in dataset.describe()
    assert "1 Spring2003, 1 Fall2003, 2 Spring2004" in dataset.describe()
    assert "A complete copy of FRGC has 4,950 scans" in dataset.describe()


def test_one_frgc_semester_and_an_nd2006_tree_are_recognised(tmp_path):
    semester = open_dataset(tree(tmp_path / "a", FRGC) / "nd1" / "Fall2003range")
    assert summary(semester, "partition") == [("02463d100.abs", "02463", "Fall2003")]
    by_subject = open_dataset(tree(tmp_path / "b", "data/04202/04202d7.abs data/04202/04202d06.abs"))
    assert summary(by_subject, "partition") == [("04202d06.abs", "04202", None), ("04202d7.abs", "04202", None)]


def test_labels_are_matched_by_stem(tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("File;Expression\n02463d92;BlankStare\nnd1\\04202d452.abs;Large\n09999d1;small\n02463d546;\n")
    dataset = open_dataset(tree(tmp_path / "frgc", FRGC), labels=labels)
    assert [row[2:] for row in summary(dataset, "expression", "intensity")] == [
        ("neutral", None),
        (None, None),
        (None, None),
        ("large", "high"),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("x,sad", "no row names a scan"), ("1,sad", "could be a/1.ply or b/1.ply"), ("a/1.ply,x\na/1.ply,y", "twice")],
)
def test_unclear_labels_are_refused(tmp_path, rows, message):
    (tmp_path / "labels.csv").write_text(f"stem,label\n{rows}\n")
    with pytest.raises(DatasetError, match=message):
        open_dataset(tree(tmp_path / "scans", "a/1.ply b/1.ply"), labels=tmp_path / "labels.csv")


@pytest.fixture
def with_bee(tmp_path):
    """FRGC's scans, with BEE_DIST unpacked beside them."""
    tree(tmp_path / "BEE_DIST", "Experiment1/output/maskIII.mtx Experiment3/output/maskIII.mtx")
    (tmp_path / "BEE_DIST" / "FRGC_Exp_2.0.3_Orig.xml").write_text(ORIGINALS)
    (tmp_path / "BEE_DIST" / "FRGC_2.0_Metadata.xml").write_text(METADATA)
    return tree(tmp_path / "FRGC-2.0-dist", FRGC)


def test_frgc_metadata_becomes_tags(with_bee):
    assert open_dataset(with_bee).entries[1].tags == {
        "partition": "Fall2003",
        "recording": "nd1R1",
        "date": "10/07/2003",
        "weather": "inside",
        "left_eye_x": "370",
        "left_eye_y": "200",
        "nose_x": "320",
        "nose_y": "255",
    }


def test_damaged_metadata_is_mentioned_and_costs_no_scan(with_bee):
    (with_bee.parent / "BEE_DIST" / "FRGC_2.0_Metadata.xml").write_text(METADATA[:80])
    dataset = open_dataset(with_bee)
    assert len(dataset.entries) == 4
    assert "FRGC_2.0_Metadata.xml: the XML file cannot be read" in dataset.describe()


def test_signatures_lead_to_scans_by_recording_then_stem_then_the_number_below(with_bee):
    named = {"nd1R1": "02463d546.sfi", "nd1R2": "02463d546.t.sfi", "nd1R3": "x/04202d453.sfi", "nd1R4": "04202d9.sfi"}
    signatures = [bee.Signature("", recording, (file,)) for recording, file in named.items()]
    dataset = open_dataset(with_bee)
    assert frgc.resolve(signatures, dataset) == [*dataset.entries[1:], None]


def test_the_masks_of_other_experiments_are_passed_over(with_bee):
    assert "Experiment3" in frgc.find_bee_file(with_bee, "maskIII.mtx").parts


def test_bu3dfe_is_cropped_or_raw_but_never_both(tmp_path):
    cropped, raw = open_dataset(tree(tmp_path, BU3DFE)), open_dataset(tmp_path, raw=True)
    assert summary(cropped, "expression", "intensity") == [
        ("F0001_NE00WH_F3D.wrl", "F0001", "neutral", None),
        ("F0001_AN01WH_F3D.wrl", "F0001", "anger", "low"),
        ("m0044_su03ae_f3d.wrl", "M0044", "surprise", "high"),
    ]
    assert [entry.id[-7:].lower() for entry in raw.entries] == ["raw.wrl"] * 3
    assert (cropped.cropped, raw.cropped, cropped.n_skipped) == (True, False, 2)


def test_bosphorus_puts_the_first_neutral_first_and_keeps_unknown_codes(tmp_path):
    names = """DB_1/bs000/bs000_E_HAPPY_0.bnt DB_1/bs000/bs000_N_N_1.bnt DB_1/bs000/bs000_N_N_0.bnt
        DB_1/bs000/bs000_N_N_0.lm3 DB_2/bs104/bs104_YR_R90_0.bnt DB_2/bs104/bs104_IGN_odd.bnt"""
    assert summary(open_dataset(tree(tmp_path, names)), "class", "expression") == [
        ("bs000_N_N_0.bnt", "bs000", "N", "neutral"),
        ("bs000_N_N_1.bnt", "bs000", "N", "neutral"),
        ("bs000_E_HAPPY_0.bnt", "bs000", "E", "happy"),
        ("bs104_IGN_odd.bnt", "bs104", "IGN", None),
        ("bs104_YR_R90_0.bnt", "bs104", "YR", None),
    ]


@pytest.mark.parametrize(
    ("kind", "names", "expected"),
    [
        (
            "texas",
            "Pre/Clean_0007_012_20050913115022_Range.png Pre/Clean_0007_012_20050913115022_Portrait.png "
            "Raw/Raw_0007_012_20050913115022_Range.png",
            [("Clean_0007_012_20050913115022_Range.png", "012", None)],
        ),
        (
            "casia",
            "3D-Face-WRL/123/123-007.wrl 3D-Face-WRL/123/123-001.wrl",
            [("123-001.wrl", "123", "neutral"), ("123-007.wrl", "123", "non-neutral")],
        ),
        (
            "gavab",
            "cara10_risa.wrl cara2_abajo.wrl cara2_frontal1.wrl",
            [
                ("cara2_frontal1.wrl", "2", "neutral"),
                ("cara2_abajo.wrl", "2", None),
                ("cara10_risa.wrl", "10", "laugh"),
            ],
        ),
        ("folders", "ada/001-001.wrl", [("001-001.wrl", "ada", None)]),
    ],
)
def test_other_databases_are_known_by_their_names(tmp_path, kind, names, expected):
    dataset = open_dataset(tree(tmp_path, names))
    assert (dataset.kind, summary(dataset, "expression")) == (kind, expected)


def test_one_borrowed_scan_does_not_make_a_folder_a_database(tmp_path):
    assert open_dataset(tree(tmp_path, "ada/1.ply ada/2.ply ben/02463d92.abs")).subjects == ("ada", "ben")


def test_two_databases_in_one_folder_are_refused(tmp_path):
    with pytest.raises(DatasetError, match="several databases"):
        open_dataset(tree(tmp_path, FRGC + BU3DFE))
