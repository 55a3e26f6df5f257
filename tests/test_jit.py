"""A cached kernel is used for as long as what it was made of stays the same, and no longer."""

import os
import subprocess
import sys

CONSTANTS = """
import numpy as np
from nasion.runtime.jit import kernel

OFFSET = 1
FACTOR = 2
TABLE = np.zeros(5000)
UNUSED = 3

@kernel
def callee(x, step=10):
    return x + step * 1
"""
KERNELS = """
import constants
from constants import OFFSET, TABLE, callee
from nasion.runtime.jit import kernel

@kernel
def imported(x):
    return x + OFFSET

@kernel
def attribute(x):
    return x * constants.FACTOR

@kernel
def table(x):
    return x + int(TABLE[2500])

@kernel
def caller(x):
    return callee(x, 10) + _later(x)

@kernel
def indirect(x):
    return [imported(x) for _ in range(1)][0]

@kernel
def _later(x):
    return 0

for one in imported, attribute, table, caller, indirect:
    print(one.__name__, one(1), "cached" if one.stats.cache_hits else "compiled")
"""


def test_an_edit_in_another_file_compiles_just_the_kernels_that_it_affects(tmp_path):
    def run(constants):
        (tmp_path / "constants.py").write_text(constants)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "kernels.py"]
        lines = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
        rows = [line.split() for line in lines.splitlines()]
        return [int(result) for _, result, _ in rows], {name for name, _, origin in rows if origin == "compiled"}

    (tmp_path / "kernels.py").write_text(KERNELS)
    assert run(CONSTANTS) == ([2, 2, 1, 11, 2], {"imported", "attribute", "table", "caller", "indirect"})
    assert run(CONSTANTS.replace("UNUSED = 3", "UNUSED = 4")) == ([2, 2, 1, 11, 2], set())
    edited = CONSTANTS.replace("OFFSET = 1", "OFFSET = 5").replace("step * 1", "step * 2")
    assert run(edited) == ([6, 2, 1, 21, 6], {"imported", "indirect", "caller"})
    edited = CONSTANTS.replace("FACTOR = 2", "FACTOR = 3").replace("UNUSED = 3", "TABLE[2500] = 7")
    assert run(edited) == ([2, 3, 8, 11, 2], {"attribute", "table"})
