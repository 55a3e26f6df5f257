"""The service under load, beside the library making the same calls: `python benchmarks/service.py`.

Clients on the loopback interface send a mix of requests to `nasion serve`. The library then does the same work on
the same scans, on one thread a core. The clients share the machine with the service, which counts against it.
"""

import http.client
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

import httpx
import psutil
from threadpoolctl import threadpool_limits
from timing import Row, print_rows

import nasion
from nasion.demo import SAMPLES
from nasion.gallery import NotEnrolledError
from nasion.report.inspection import inspect
from nasion.runtime import parallel

PEOPLE = ("ada", "ben", "cleo", "dev", "eli", "fay")
MIX = ("identify", "enrol", "verify", "identify", "inspect", "compare", "identify", "list", "verify", "remove")


class Job(NamedTuple):
    """One call, as bytes for the service and as a function of a gallery for the library."""

    verb: str
    path: str
    headers: dict[str, str]
    body: bytes
    call: Callable[[nasion.Gallery], object]


class Load(NamedTuple):
    """`memory_mb` is the service's resident memory after each tenth of the requests."""

    seconds: float
    cpu_seconds: float
    statuses: Counter[int]
    memory_mb: list[int]


def rows(n_requests: int = 2000, n_clients: int = 16) -> list[Row]:
    """Time both, print the service's statuses and memory, and raise if any answer was a failure."""
    jobs = [_job(number) for number in range(len(MIX) * len(PEOPLE))]
    work = [jobs[number % len(jobs)] for number in range(n_requests)]
    with tempfile.TemporaryDirectory() as folder:
        with _service(_gallery(Path(folder) / "served.db")) as (process, link):
            _load(process, link, jobs, n_clients)
            load = _load(process, link, work, n_clients)
        gallery = nasion.Gallery(_gallery(Path(folder) / "called.db"))
        _call(gallery, jobs)
        seconds, cpu_seconds = _call(gallery, work)
    print(f"Statuses {dict(load.statuses)}, memory {load.memory_mb} MB", file=sys.stderr)
    # Removing a guest who has not been enrolled again yet is a 404.
    if set(load.statuses) - {200, 404}:
        raise RuntimeError("the service failed or refused some requests")
    size = f"{n_requests:,} requests, {n_clients} clients"
    return [
        Row("Serve", size, load.seconds, "the library", seconds),
        Row("Serve, CPU time", size, load.cpu_seconds, "the library", cpu_seconds),
    ]


def _job(number: int) -> Job:
    kind, person = MIX[number % len(MIX)], PEOPLE[number // len(MIX)]
    neutral, probe = SAMPLES / person / "neutral.png", SAMPLES / person / ("happy.png", "disgust.png")[number % 2]
    guest = {"subject": f"guest-{person}"}
    route, fields, scans, call = {
        "identify": ("identify", {}, {"scan": probe}, lambda people: people.identify(probe)),
        "verify": ("verify", {"subject": person}, {"scan": probe}, lambda people: people.verify(person, probe)),
        "inspect": ("inspect", {}, {"scan": probe}, lambda _: inspect(probe).findings("")),
        "compare": ("compare", {}, {"reference": neutral, "probe": probe}, lambda _: nasion.compare(neutral, probe)),
        "enrol": (
            "enrol",
            guest | {"force": "true"},
            {"scan": probe},
            lambda people: people.enrol(guest["subject"], probe, force=True),
        ),
        "list": ("subjects", {}, {}, nasion.Gallery.subjects),
        "remove": ("subjects", guest, {}, lambda people: people.remove(guest["subject"])),
    }[kind]
    url = f"http://127.0.0.1/api/{route}"
    if scans:
        paths = scans | {"intrinsics": SAMPLES / "intrinsic.json"}
        files = {field: (path.name, path.read_bytes()) for field, path in paths.items()}
        request = httpx.Request("POST", url, data=fields, files=files)
    else:
        request = httpx.Request("DELETE" if kind == "remove" else "GET", url, params=fields)
    return Job(request.method, request.url.raw_path.decode(), dict(request.headers), request.read(), call)


def _gallery(path: Path) -> Path:
    nasion.Gallery(path).enrol_all((person, SAMPLES / person / "neutral.png") for person in PEOPLE)
    return path


@contextmanager
def _service(gallery: Path) -> Iterator[tuple[psutil.Process, SplitResult]]:
    command = [sys.executable, "-m", "nasion", "serve", str(gallery), "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"NASION_TOKEN": ""}) as process:
        try:
            yield process, urlsplit(process.stdout.readline().strip())
        finally:
            process.terminate()


def _load(process: psutil.Process, link: SplitResult, jobs: list[Job], n_clients: int) -> Load:
    token, statuses, memory_mb = {"Authorization": link.query.replace("token=", "Bearer ")}, [], []
    waiting, lock = enumerate(jobs, start=1), threading.Lock()

    def take() -> tuple[int, Job] | None:
        with lock:
            return next(waiting, None)

    def client(_: int) -> None:
        with closing(http.client.HTTPConnection(link.netloc)) as connection:
            for number, job in iter(take, None):
                connection.request(job.verb, job.path, job.body, job.headers | token)
                with connection.getresponse() as answer:
                    answer.read()
                    statuses.append(answer.status)
                if number % max(len(jobs) // 10, 1) == 0:
                    memory_mb.append(process.memory_info().rss // 1_000_000)

    start, cpu_start = time.perf_counter(), sum(process.cpu_times()[:2])
    with ThreadPoolExecutor(n_clients) as pool:
        list(pool.map(client, range(n_clients)))
    return Load(time.perf_counter() - start, sum(process.cpu_times()[:2]) - cpu_start, Counter(statuses), memory_mb)


def _call(gallery: nasion.Gallery, jobs: list[Job]) -> tuple[float, float]:
    def call(job: Job) -> None:
        with suppress(NotEnrolledError):
            job.call(gallery)

    start, cpu_start = time.perf_counter(), time.process_time()
    with threadpool_limits(limits=1), ThreadPoolExecutor(parallel.n_cores()) as pool:
        list(pool.map(call, jobs))
    return time.perf_counter() - start, time.process_time() - cpu_start


if __name__ == "__main__":
    print_rows(rows())
