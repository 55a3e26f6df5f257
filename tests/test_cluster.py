"""`--scheduler` against a real Dask scheduler and two workers on loopback."""

import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
from distributed import Client, LocalCluster

import nasion
from nasion.demo import SAMPLES
from nasion.runtime import parallel

SCANS = sorted(SAMPLES.glob("*/*.png"))


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address and the workers' processes."""
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    with ExitStack() as stack:
        stack.enter_context(
            dask("scheduler", "--port", 0, "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file)
        )
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")) and time.monotonic() < deadline:
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        options = "--nthreads", 1, "--no-nanny", "--local-directory", folder
        workers = [stack.enter_context(dask("worker", address, *options)) for _ in range(2)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers


def test_simulating_and_training_give_the_same_files_as_locally(cluster, run_nasion, face_model, tmp_path):
    for name, where in {"local": (), "cluster": ("--scheduler", cluster[0])}.items():
        scans, model = tmp_path / name / "scans", tmp_path / name / "lab.model"
        simulating = "--face-model", face_model, "--people", 8, "--out", scans
        assert run_nasion("simulate", *simulating, *where).returncode == 0
        assert run_nasion("train", scans, "--out", model, *where).returncode == 0
    files = [path.relative_to(tmp_path / "local") for path in (tmp_path / "local" / "scans").rglob("*.png")]
    assert len(files) >= 16
    for file in (*files, "lab.model"):
        assert (tmp_path / "local" / file).read_bytes() == (tmp_path / "cluster" / file).read_bytes(), file


def test_commands_give_the_same_results_as_locally_even_if_a_worker_is_killed(cluster, run_nasion, tmp_path):
    address, workers = cluster
    outputs = []
    for name, where in {"local": (), "cluster": ("--scheduler", address)}.items():
        assert run_nasion("evaluate", SAMPLES, "--out", tmp_path / name, *where).returncode == 0
        assert run_nasion("enrol", tmp_path / f"{name}.db", "--from", SAMPLES, *where).returncode == 0
        found = nasion.Gallery(tmp_path / f"{name}.db").identify(SCANS[0])
        outputs.append(((tmp_path / name / "scores.csv").read_text(), found))
    assert outputs[0] == outputs[1]

    encode = nasion.Model.shipped().encode
    remote = []
    with nasion.cluster(address):
        for template in parallel.each(encode, SCANS * 4):
            remote.append(template.tolist())
            if len(remote) == 10:
                workers[0].kill()
    assert remote == [template.tolist() for template in parallel.each(encode, SCANS)] * 4


def test_named_scans_are_found_from_the_users_own_folder(cluster, run_nasion, tmp_path):
    command = "enrol", tmp_path / "people.db", "ada", "neutral.png", "happy.png", "--scheduler", cluster[0]
    assert run_nasion(*command, cwd=SAMPLES / "ada").returncode == 0


def test_waiting_for_a_first_worker_is_announced(caplog):
    options = {"n_workers": 0, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as empty, nasion.cluster(empty.scheduler_address):
        threading.Timer(2, empty.scale, [1]).start()
        assert list(parallel.each(abs, [-1, -2])) == [1, 2]
    assert "The cluster has no worker" in caplog.text


def test_an_address_that_is_no_address_is_refused():
    with pytest.raises(nasion.NasionError, match="no Dask scheduler"), nasion.cluster("nonsense://"):
        pass
