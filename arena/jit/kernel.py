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
from types import FunctionType
from typing import Any, cast

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.jit import CHECKED
from luxkit.arena.jit.dependencies import Dependencies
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
_dependencies_by_dispatcher: dict[object, Dependencies] = {}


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

    if numba.config.DISABLE_JIT:
        raise LuxkitError("the game cannot run uncompiled; unset NUMBA_DISABLE_JIT")
    dependencies = Dependencies(kernel)
    _register(dependencies.functions)
    entry = FunctionType(
        kernel.__code__, kernel.__globals__, None, kernel.__defaults__, kernel.__closure__
    )
    # numba renews its cache only when the entry point's own file changes. A name that depends on
    # all the code it reaches keeps an edited feature or rule from running as its old self.
    entry.__qualname__ = f"{kernel.__name__}_{_cache_key(dependencies)}"
    _listen_for_compiling()
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(entry)
    _dependencies_by_dispatcher[dispatcher] = dependencies
    # With no folder that it may write in, every process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


def _register(functions: list[FunctionType]) -> None:
    """Let compiled code call these functions."""
    from numba.extending import register_jitable

    import luxkit.arena.jit.record_access  # noqa: F401

    for function in functions:
        if function not in _registered:
            register_jitable(**_OPTIONS)(function)
            _registered.add(function)


def _cache_key(dependencies: Dependencies) -> str:
    parts = _COMPILER, CHECKED, dependencies.digest
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _is_cached(dispatcher: Any) -> bool:
    folder = dispatcher.stats.cache_path
    return bool(folder) and any(Path(folder).glob(f"*{dispatcher.__qualname__}*.nbi"))


@functools.cache
def _listen_for_compiling() -> None:
    """Explain the pause when a kernel is compiled, and cache it only if its key is still true.

    numba reuses the helpers that it has compiled. So once a notebook has replaced a constant or a
    function, a new kernel may be part old and part new.
    """
    from numba.core import event

    class Listener(event.Listener):
        explained = code_changed = False

        def on_start(self, compiling: event.Event) -> None:
            if (dispatcher := compiling.data["dispatcher"]) not in _dependencies_by_dispatcher:
                return
            if not self.explained:
                self.explained = True
                print("Compiling parts that are new to this machine (once)...", file=sys.stderr)
            kernels = list(_dependencies_by_dispatcher.values())
            if self.code_changed or any(each.have_changed() for each in kernels):
                self.code_changed = True
                dispatcher._cache.disable()

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Listener())
