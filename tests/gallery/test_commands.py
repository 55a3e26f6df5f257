import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import LocalCluster
from gallery import toy
from PIL import Image

from nasion.cli import main
from nasion.readers import ReadOptions


@pytest.fixture
def nasion(path, monkeypatch, capsys):
    """Run a command in this process, in a folder with `0-0.npy` and `0-1.npy` of person 0, and so on."""
    monkeypatch.chdir(path.parent)
    for person in range(4):
        for take in range(2):
            np.save(f"{person}-{take}.npy", toy.scan(person, take).points)

    def run(command):
        monkeypatch.setattr("sys.argv", ["nasion", *shlex.split(command)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        records = [json.loads(line) for line in out.splitlines()] if "--json" in command else None
        return SimpleNamespace(status=ended.value.code, out=out, err=err, records=records)

    return run


def test_the_exit_status_tells_a_match_from_no_match_and_from_an_error(nasion):
    assert nasion("enroll people.db ada 0-0.npy").status == 0
    for command in "verify people.db ada", "compare 0-0.npy":
        assert [nasion(f"{command} {scan}").status for scan in ("0-1.npy", "1-1.npy", "missing.npy")] == [0, 1, 2]
        [record] = nasion(f"{command} 0-1.npy --fmr 0.01 --json").records
        assert record == {"score": pytest.approx(0.9, abs=0.05), "threshold": 0.2, "match": True, "advice": []}


def test_identify_goes_on_past_a_bad_scan(nasion):
    nasion("enrol people.db ada 0-0.npy")
    nasion("enrol people.db ben 1-0.npy")
    result = nasion("identify people.db 1-1.npy missing.npy 2-1.npy --top 1 --json")
    known, bad, stranger = result.records
    assert result.status == 2 and known.keys() == bad.keys()
    assert (known["scan"], known["subject"], known["error"], len(known["candidates"])) == ("1-1.npy", "ben", None, 1)
    assert bad["subject"] is None and "missing.npy" in bad["error"]
    assert stranger["subject"] is stranger["error"] is None
    assert [record["verdict"] for record in result.records] == ["named", None, "stranger"]
    plain = nasion("identify people.db 1-1.npy 2-1.npy")
    assert plain.status == 0 and "1-1.npy: ben (score" in plain.out and "2-1.npy: stranger (score" in plain.out


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("stranger", "enrolled as 'stranger'"),
        ("Undecided", "enrolled as 'Undecided'"),
        ("stran\u034fger", "enrolled as 'stran\\u034fger'"),
        ("stranger (score 0.00", "enrolled as 'stranger (score 0.00'"),
        ("Ann Stranger", "Ann Stranger"),
    ],
)
def test_a_name_never_prints_like_a_rejection(nasion, name, printed):
    nasion(f"enrol people.db '{name}' 0-0.npy")
    named, _, rejected, _ = nasion("identify people.db 0-1.npy 1-1.npy").out.splitlines()
    assert named.startswith(f"0-1.npy: {printed} (score") and rejected.startswith("1-1.npy: stranger (score")
    [record] = nasion("identify people.db 0-1.npy --json").records
    assert (record["verdict"], record["subject"]) == ("named", name)


def test_list_spells_out_the_names_that_cannot_be_told_by_eye(nasion, path):
    for person, name in enumerate(["ada", "twin", "blank", "علی\u200cپور"]):
        nasion(f"enrol people.db {name} {person}-0.npy")
    toy.rename(path, {"twin": "ada\ufe0f", "blank": "\u3164"})
    names = [line.split("\t")[0] for line in nasion("list people.db").out.splitlines()]
    assert names == ["ada", "'ada\\ufe0f'", "علی\u200cپور", "'\\u3164'"]
    assert {line.split("\t")[1] for line in nasion("list people.db --scans").out.splitlines()} == set(names)
    assert "2-1.npy: enrolled as '\\u3164' (score" in nasion("identify people.db 2-1.npy").out


def test_remove_says_when_only_the_model_held_the_name(nasion):
    replace(toy.model(), trained_on=("ben",)).save("lab.model")
    nasion("enrol people.db ada 0-0.npy --model lab.model")
    result = nasion("remove people.db ben")
    assert result.status == 0 and "The name is erased" in result.err
    assert nasion("remove people.db ben").status == 2


def lay_out(**folders):
    for folder, files in folders.items():
        for name, original in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, Path(folder, name))


def test_identify_takes_a_folder_in_natural_order_and_skips_what_is_no_scan(nasion):
    nasion("enrol people.db ada 0-0.npy")
    lay_out(today={"f10.npy": "1-1.npy", "f9.npy": "0-1.npy", "late/f1.npy": "0-1.npy", "._f9.npy": "0-1.npy"})
    Path("today/notes.txt").write_text("Ada came twice.")
    Image.new("RGB", (8, 8)).save("today/photo.png")
    result = nasion("identify people.db today 2-1.npy --json")
    found = [(record["scan"], record["subject"]) for record in result.records]
    assert found == [("today/f9.npy", "ada"), ("today/f10.npy", None), ("today/late/f1.npy", "ada"), ("2-1.npy", None)]
    assert result.status == 0 and "today: skipped 2 files" in result.err


@pytest.mark.parametrize("burst", ["", "--burst"])
def test_identify_goes_on_past_a_folder_with_no_scan(nasion, burst):
    nasion("enrol people.db ada 0-0.npy")
    Path("empty").mkdir()
    result = nasion(f"identify people.db empty missing.npy {burst} --json")
    assert result.status == 2 and [record["scan"] for record in result.records] == ["empty", "missing.npy"]
    assert "empty: there is no scan in the folder" in result.records[0]["error"]


def test_each_folder_is_a_burst_and_so_are_the_loose_files(nasion, monkeypatch):
    bursts = []

    def fuse(*files):
        bursts.append([str(file.path) for file in files])
        return files[0]

    monkeypatch.setattr("nasion.streams.bursts.fuse", fuse)
    nasion("enrol people.db ada 0-0.npy")
    lay_out(visits={"a/10.npy": "0-1.npy", "a/2.npy": "0-1.npy", "b/1.npy": "1-1.npy"})
    records = nasion("identify people.db 2-0.npy visits 2-1.npy --burst --json").records
    expected = [["2-0.npy", "2-1.npy"], ["visits/a/2.npy", "visits/a/10.npy"], ["visits/b/1.npy"]]
    assert sorted(bursts) == expected and [record["scan"] for record in records] == [files[0] for files in expected]
    assert [record["subject"] for record in records] == [None, "ada", None]


@pytest.mark.parametrize(
    ("given", "reference", "probe"),
    [
        ("--units cm --units mm", {"units": "mm"}, {"units": "mm"}),
        ("--units mm --probe-scale 2", {"units": "mm"}, {"scale": 2}),
        ("--scale 2 --reference-units mm", {"units": "mm"}, {"scale": 2}),
        ("--depth-unit 1 --probe-depth-unit 0.1", {"depth_unit": 1}, {"depth_unit": 0.1}),
        ("--intrinsics a.json --reference-intrinsics ortho:1", {"intrinsics": "ortho:1"}, {"intrinsics": "a.json"}),
        ("--reference-nose 1,2,3 --probe-nose -4,5,6", {"nose": (1, 2, 3)}, {"nose": (-4, 5, 6)}),
        ("--probe-mirrored", {}, {"mirrored": True}),
        ("--mirrored", {"mirrored": True}, {"mirrored": True}),
    ],
)
def test_compare_reads_each_scan_its_own_way(nasion, monkeypatch, given, reference, probe):
    asked = []

    def prepare(file, preparation):
        asked.append(file.options)
        return toy.prepare(file.path, preparation)

    monkeypatch.setattr("nasion.model.prepare", prepare)
    assert nasion(f"compare 0-0.npy 0-1.npy {given}").status == 0
    assert asked == [ReadOptions(**reference), ReadOptions(**probe)]


def test_a_poor_scan_is_undecided_and_told_why(nasion):
    nasion("enrol people.db ada 0-0.npy")
    Path("1-1.npy").rename("coarse.npy")
    [record] = nasion("identify people.db coarse.npy --json").records
    assert (record["verdict"], record["subject"], record["advice"]) == ("undecided", None, ["too coarse"])
    plain = nasion("identify people.db coarse.npy")
    assert plain.status == 0 and plain.out.startswith("coarse.npy: undecided (score") and "too coarse" in plain.err
    assert "stranger" not in plain.out + plain.err


@pytest.mark.parametrize("command", ["identify people.db", "inspect"])
def test_a_burst_that_fails_still_gets_its_record(nasion, command):
    nasion("enrol people.db ada 0-0.npy")
    result = nasion(f"{command} missing.npy 0-1.npy --burst --json")
    assert result.status == 2 and ["no such file" in record["error"] for record in result.records] == [True]


def test_enrol_goes_on_past_a_bad_scan(nasion):
    result = nasion("enrol people.db ada missing.npy 0-0.npy --json")
    assert result.status == 2 and [record["added"] for record in result.records] == [False, True]
    assert nasion("enrol new.db ada missing.npy").status == 2 and not Path("new.db").exists()


@pytest.mark.parametrize("command", ["enrol people.db --from", "calibrate people.db"])
def test_a_databases_raw_scans_can_be_chosen(nasion, command):
    nasion("enrol people.db ada 0-0.npy")
    Path("bu").mkdir()
    for kind in "F3D", "RAW":
        Path(f"bu/F0001_NE00WH_{kind}.wrl").touch()
    assert "RAW.wrl: the file is empty" in nasion(f"{command} bu --raw").err


def test_a_dataset_is_enrolled_by_role_and_its_conflicts_are_reported(nasion, path):
    rows = ["path,subject,role", "0-0.npy,007,enrol", "0-1.npy,alias,enrol", "1-0.npy,ben,probe", "2-0.npy,cleo,enrol"]
    path.with_name("manifest.csv").write_text("\n".join(rows))
    result = nasion("enrol people.db --from manifest.csv")
    assert result.status == 2 and "matches '007'" in result.err and "2 enrolled, 1 refused" in result.err
    assert nasion("list people.db").out == "007\t1 scan\ncleo\t1 scan\n"
    again = nasion("enrol people.db --from manifest.csv --force --json")
    assert again.status == 0 and [record["added"] for record in again.records] == [False, True, False]


def test_a_dataset_can_be_prepared_on_a_cluster(nasion, path):
    path.with_name("manifest.csv").write_text("path,subject\n" + "".join(f"{n}-0.npy,s{n}\n" for n in range(4)))
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        assert nasion(f"enrol people.db --from manifest.csv --scheduler {cluster.scheduler_address}").status == 0
        assert cluster.workers[0].state.executed_count > 0
    assert nasion("verify people.db s3 3-1.npy").status == 0


def test_a_scan_is_removed_by_the_id_that_list_gives(nasion):
    nasion("enrol people.db ada 0-0.npy 0-1.npy")
    assert nasion("backup people.db copy.db").status == 0
    first, second = nasion("list people.db --scans --json").records
    assert nasion(f"remove people.db ada --scan {first['scan_id']}").status == 0
    assert nasion("list people.db --scans").out.startswith(f"{second['scan_id']}\tada\t")
    assert nasion("remove people.db ada --json").records == [second]
    assert nasion("list people.db").out == ""
    assert nasion("list copy.db --json").records == [{"subject": "ada", "n_scans": 2, "n_unusable": 0}]


def test_calibrating_on_too_few_people_says_so_and_keeps_the_threshold(nasion, path):
    nasion("enrol people.db ada 0-0.npy")
    path.with_name("manifest.csv").write_text("path,subject\n" + "".join(f"{n}-0.npy,s{n}\n" for n in range(4)))
    result = nasion("calibrate people.db manifest.csv")
    assert result.status == 0
    assert all(words in result.out for words in ("Threshold 0.27", "4 people are too few", "--force"))
    [record] = nasion("calibrate people.db manifest.csv --force --json").records
    assert nasion("verify people.db ada 0-1.npy --json").records[0]["threshold"] == record["threshold"] < 0.27


def test_calibrating_for_a_looser_rate_takes_force(nasion, path):
    nasion("enrol people.db ada 0-0.npy")
    path.with_name("manifest.csv").write_text("path,subject\n" + "".join(f"{n}-0.npy,s{n}\n" for n in range(4)))
    assert "more takes --force" in nasion("calibrate people.db manifest.csv --fmr 0.1").err
    assert nasion("verify people.db ada 0-1.npy --json").records[0]["threshold"] == 0.27
    assert nasion("calibrate people.db manifest.csv --fmr 0.1 --force --json").records[0]["fmr"] == 0.1


def test_another_model_is_taken_up_only_by_reencode(nasion):
    toy.model(-1).save("lab.model")
    nasion("enrol people.db ada 0-0.npy")
    assert nasion("enrol people.db ben 1-0.npy --model lab.model").status == 2
    assert nasion("reencode people.db --model lab.model").status == 0
    assert nasion("enrol people.db ben 1-0.npy --model lab.model").status == 0
    assert nasion("verify people.db ada 0-1.npy").status == 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("identify typo.db 0-0.npy 0-1.npy", "typo.db: there is no gallery here"),
        ("list typo.db", "typo.db: there is no gallery here"),
        ("enrol people.db 0-0.npy", "unclear what to enrol"),
        ("enrol people.db ada 0-0.npy --from .", "unclear what to enrol"),
        ("enrol people.db 0-0.npy 0-1.npy", "where the name should be"),
        ("enrol 0-0.npy ada 0-1.npy", "not a nasion gallery"),
        ("verify people.db ada 0-0.npy 0-1.npy", "--burst"),
        ("compare 0-0.npy 0-1.npy --image 0-1.npy", "overwrite a scan"),
        ("compare --image 0-0.npy 0-1.npy 1-0.npy", "overwrite a scan"),
        ("compare 0-0.npy 0-1.npy --image 0-1", "no suffix"),
        ("compare 0-0.npy 0-1.npy --fmr 1", "not an error rate"),
        ("compare 0-0.npy 0-1.npy --probe-nose 1,2", "not a point"),
        ("enrol people.db \u3164 0-0.npy", "is blank"),
        ("reencode people.db", "no model was chosen"),
    ],
)
def test_a_slip_gets_a_message_and_touches_no_file(nasion, path, command, cause):
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    result = nasion(command)
    assert result.status == 2 and cause in result.err
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
