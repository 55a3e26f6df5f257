import json
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import LocalCluster
from gallery import toy

from nasion.cli import main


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
        ("reencode people.db", "no model was chosen"),
    ],
)
def test_a_slip_gets_a_message_and_touches_no_file(nasion, path, command, cause):
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    result = nasion(command)
    assert result.status == 2 and cause in result.err
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
