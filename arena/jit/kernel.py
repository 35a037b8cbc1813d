"""Compiles kernels with numba, on first use.

A kernel is a plain function in the subset of Python that numba knows. Only entry points are
decorated; the functions they call are found and compiled with them, and stay plain for Python.
"""

import functools
import hashlib
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numpy as np

from luxkit.bot.game.record import member, records, store

_thread = threading.local()
_lock = threading.Lock()
_registered: set[object] = {member, store}


class Kernel:
    """An entry point, as machine code that releases the GIL. Arguments are positional."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = cast(FunctionType, function)
        self._built: Any = None

    def __call__(self, *args: Any) -> Any:
        return (self._built or self._dispatcher())(*args)

    def is_cached(self) -> bool:
        dispatcher = self._dispatcher()
        return any(Path(dispatcher.stats.cache_path).glob(f"*{dispatcher.__qualname__}*.nbi"))

    def _dispatcher(self) -> Any:
        with _lock:
            self._built = self._built or _build(self._function)
        return self._built


def scratch(*kinds: type) -> list[np.ndarray]:
    """This thread's working record of each kind, as batches of one."""
    kept = vars(_thread).setdefault("records", {})
    return [
        kept[kind] if kind in kept else kept.setdefault(kind, records(kind, 1)) for kind in kinds
    ]


def _build(kernel: FunctionType) -> Callable[..., Any]:
    import numba
    from numba.extending import register_jitable

    import luxkit.arena.jit.record_access  # noqa: F401

    functions = _reachable(kernel, {})
    for function in functions.keys() - _registered:
        register_jitable(error_model="numpy")(function)
        _registered.add(function)
    entry = FunctionType(kernel.__code__, kernel.__globals__)
    # numba renews its cache only when the entry point's own file changes. A name that depends on
    # all the code it reaches keeps an edited feature or rule from running as its old self.
    entry.__qualname__ = f"{kernel.__name__}_{_digest(functions)}"
    _listen_for_compiling()
    return numba.njit(cache=True, nogil=True, error_model="numpy")(entry)


def _reachable(
    function: FunctionType, found: dict[FunctionType, list[Any]]
) -> dict[FunctionType, list[Any]]:
    """Each function that `function` can call, itself included, with the globals it names."""
    scope = function.__globals__
    found[function] = [scope[name] for name in function.__code__.co_names if name in scope]
    for value in found[function]:
        if isinstance(value, FunctionType) and value not in found:
            _reachable(value, found)
    return found


def _digest(functions: dict[FunctionType, list[Any]]) -> str:
    digest = hashlib.sha256()
    for source in dict.fromkeys(function.__code__.co_filename for function in functions):
        digest.update(Path(source).read_bytes())
    for values in functions.values():
        for value in values:
            if isinstance(value, np.ndarray):
                digest.update(value.tobytes())
            elif isinstance(value, int | float | tuple):
                digest.update(repr(value).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _listen_for_compiling() -> None:
    """Explain the pause if numba finds a kernel missing from its cache."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                print("Compiling part of the game for this machine (once)...", file=sys.stderr)

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Notice())
