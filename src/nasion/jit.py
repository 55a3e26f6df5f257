"""The one decorator that turns a loop into a compiled kernel."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # Every fast-math flag that lets loops vectorise, and none that assumes away NaN or infinity.
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "no_cfunc_wrapper": True,
}


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call, without the GIL, and cache it on disk where that is possible."""
    notice = _notice()
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Numba found no folder that it may write to.
        notice.message = "Compiling. Set NUMBA_CACHE_DIR to a folder that you may write to, and this happens only once."
        return cast(_Function, numba.njit(**_OPTIONS)(function))


class _Notice(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    message = "Compiling for this machine. This takes some seconds, once for each kind of work."

    def on_start(self, compilation: event.Event) -> None:
        if self.message and str(compilation.data["dispatcher"].py_func.__module__).startswith("nasion."):
            logging.getLogger(__name__).info(self.message)
            self.message = ""

    def on_end(self, compilation: event.Event) -> None:
        pass


@cache
def _notice() -> _Notice:
    notice = _Notice()
    event.register("numba:compile", notice)
    return notice
