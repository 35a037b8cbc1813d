"""Compiles kernels with numba, on first use.

A kernel is a plain function in the subset of Python that numba knows. Only entry points are
decorated; the functions they call are found and compiled with them, and stay plain for Python.
"""

import contextlib
import functools
import hashlib
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, cast

import numpy as np

from luxkit.arena.jit import CHECKED
from luxkit.bot.game.record import member, records, store

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "boundscheck": CHECKED}
_COMPILER = [
    Path(__file__).with_name(name).read_bytes()
    for name in ("kernel.py", "record_access.py", "vectors.py")
]
"""These decide the machine code too."""
_thread = threading.local()
_lock = threading.Lock()
_registered: set[object] = {member, store}


class Kernel:
    """An entry point, as machine code that releases the GIL. Arguments are positional.

    `before_compiling` runs whenever the code that it reaches is new, and may refuse that code.
    """

    def __init__(
        self, function: Callable[..., Any], before_compiling: Callable[[], None] = lambda: None
    ) -> None:
        self._function, self._before_compiling = cast(FunctionType, function), before_compiling
        self._built: Any = None

    def __call__(self, *args: Any) -> Any:
        return (self._built or self._dispatcher())(*args)

    def awaits_caching(self) -> bool:
        """Whether compiling it in another process would save this one the work."""
        dispatcher = self._dispatcher()
        return bool(dispatcher.stats.cache_path) and not _is_cached(dispatcher)

    def _dispatcher(self) -> Any:
        with _lock:
            if self._built is None:
                dispatcher = _build(self._function)
                if not _is_cached(dispatcher):
                    self._before_compiling()
                self._built = dispatcher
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
        register_jitable(**_OPTIONS)(function)
        _registered.add(function)
    entry = FunctionType(kernel.__code__, kernel.__globals__)
    # numba renews its cache only when the entry point's own file changes. A name that depends on
    # all the code it reaches keeps an edited feature or rule from running as its old self.
    entry.__qualname__ = f"{kernel.__name__}_{_digest(functions)}"
    _listen_for_compiling()
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(entry)
    # With no folder that it may write in, every process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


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
    """Of the code as it was imported, which a file that is being edited no longer shows."""
    parts = [_COMPILER, CHECKED]
    for function, values in functions.items():
        parts += [_essence(value) for value in (function.__code__, function.__defaults__, *values)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _essence(value: Any) -> Any:
    """What numba takes from a value, in a form whose repr is the same in every process."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, _essence(value.co_consts)
    if isinstance(value, tuple):
        return [_essence(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, int | float | str | np.generic):
        return value
    return getattr(value, "__name__", None), getattr(value, "_fields", None)


def _is_cached(dispatcher: Any) -> bool:
    folder = dispatcher.stats.cache_path
    return bool(folder) and any(Path(folder).glob(f"*{dispatcher.__qualname__}*.nbi"))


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
