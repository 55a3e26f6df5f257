"""The one decorator that turns a loop into a compiled kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Every fast-math flag that lets loops vectorise, and none that assumes away NaN or infinity.
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "no_cfunc_wrapper": True,
}


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, without the GIL, and cache it on disk where that is possible."""
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Numba found no folder that it may write to.
        return cast(_Function, numba.njit(**_OPTIONS)(function))
