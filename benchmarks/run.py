"""Every speed benchmark beside its peer, as one table: `python benchmarks/run.py FACE_MODEL`."""

import platform
import sys
from importlib.metadata import version
from itertools import chain

import lei
import lin
import reading
import recognition
import search
import service
import startup
import streams
from timing import print_rows

from nasion.runtime.parallel import n_cores

if __name__ == "__main__":
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "open3d-cpu", "faiss-cpu", "trimesh"))
    print(f"{platform.machine()}, {n_cores()} cores, Python {platform.python_version()}, {packages}\n")
    others = (module.rows() for module in (search, reading, startup, lei, lin, service))
    print_rows(chain(recognition.rows(sys.argv[1]), streams.rows(sys.argv[1]), chain.from_iterable(others)))
