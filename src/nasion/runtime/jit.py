"""The one decorator that turns a loop into a compiled kernel."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.extending import is_jitted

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
    notice, dispatcher = _notice(), numba.njit(**_OPTIONS)(function)
    try:
        dispatcher._cache = _ContentAddressedCache(function)
    except RuntimeError:  # Numba found no folder that it may write to.
        notice.message = "Compiling. Set NUMBA_CACHE_DIR to a folder that you may write to, and this happens only once."
    return cast(_Function, dispatcher)


class _ContentAddressedCache(caching.FunctionCache):
    """Numba's cache, with each file named after everything that is compiled into it.

    Numba freezes the values of globals and the code of callees into a kernel, but watches only the kernel's own file.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba calls this before it compiles or saves. When the decorator ran, later globals did not exist yet.
        inputs = [numba.__version__, *_describe(_OPTIONS), *_describe_function(self._py_func, set())]
        digest = hashlib.sha256("\n".join(inputs).encode()).hexdigest()
        name = f"{self._impl.filename_base}.{digest[:16]}"
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, name, source_stamp=digest)
        return super().load_overload(sig, target_context)


def _describe_function(function: Any, seen: set[object]) -> Iterator[str]:
    """A function's code and defaults, and all that it reads: globals, their attributes, and other kernels in turn."""
    yield from _describe((function.__code__, function.__defaults__))
    names = sorted(_names_in(function.__code__))
    namespaces = [function.__globals__]
    opened = set()
    while namespaces:
        namespace = namespaces.pop()
        for name, value in ((name, namespace[name]) for name in names if name in namespace):
            yield name
            yield from _describe(value)
            if is_jitted(value) and value not in seen:
                seen.add(value)
                yield from _describe_function(value.py_func, seen)
            elif isinstance(value, ModuleType | type) and value not in opened:
                opened.add(value)
                namespaces.append(vars(value))


def _names_in(code: CodeType) -> set[str]:
    """The globals and attributes that code mentions, in its comprehensions too."""
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _describe(value: Any) -> Iterator[str]:
    """A value as text that is the same in every process, and leaves nothing out as `repr` may."""
    yield type(value).__name__
    if isinstance(value, CodeType):
        yield from _describe((value.co_code, value.co_consts, value.co_names, value.co_varnames))
    elif isinstance(value, np.ndarray | np.generic):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, Mapping):
        yield from _describe(tuple(value.items()))
    elif isinstance(value, set | frozenset):
        yield from sorted(map(repr, value))
    elif isinstance(value, tuple):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item)
    else:
        # The `repr` of a function or a module says where it lies, in memory or on the disk.
        yield getattr(value, "__name__", None) or repr(value)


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
