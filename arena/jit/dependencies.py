"""Finds the code and the constants that numba freezes into a kernel."""

import hashlib
import re
import sys
from enum import Enum
from types import CodeType, FunctionType, ModuleType

import numpy as np

_LIBRARIES = {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}
"""numba has its own versions of their functions."""
_READ_IMPLICITLY = {"__init__", "_fields", "_field_defaults", "_member_map_"}
"""What calling a class, a named tuple or an enum reads."""


class Dependencies:
    """Everything that a function can reach, as it is in memory: its file may have been edited."""

    def __init__(self, function: FunctionType) -> None:
        self._function, self._names = function, set[str]()
        names = None
        # One function may be handed a module and another read from it, so a name that is found
        # late may be an attribute of a module that was met early.
        while names != self._names:
            names, self._visited = set(self._names), dict[object, int]()
            description = self._describe(function)
        self.functions = [each for each in self._visited if isinstance(each, FunctionType)]
        self.digest = hashlib.sha256(repr(description).encode()).hexdigest()
        """Changes with any of it, and is the same in every process."""

    def have_changed(self) -> bool:
        """Whether any of it has been replaced in this process since."""
        return Dependencies(self._function).digest != self.digest

    def _describe(self, value: object) -> object:
        """Return what numba takes from a value, as data with a stable repr."""
        if isinstance(value, FunctionType | ModuleType | type) and not _is_from_library(value):
            return self._describe_once(value)
        if isinstance(value, CodeType):
            return _instructions(value), self._describe(value.co_consts)
        if isinstance(value, Enum):
            return value.name, self._describe((value.value, type(value)))
        if isinstance(value, tuple | list):
            return [self._describe(item) for item in (type(value), *value)]
        if isinstance(value, dict):
            return self._describe(list(value.items()))
        if isinstance(value, frozenset | set):
            return self._describe(sorted(value, key=repr))
        if isinstance(value, np.ndarray | np.generic):
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, int | float | str | bytes):
            return value
        if wrapped := getattr(value, "__wrapped__", None):  # As by numba's own decorators.
            return self._describe((wrapped, getattr(value, "targetoptions", None)))
        return getattr(value, "__module__", None), re.sub(r" at 0x\w+", "", repr(value))

    def _describe_once(self, value: FunctionType | ModuleType | type) -> object:
        """Describe a function, module or class in full at first, and by its number after that."""
        if value in self._visited:
            return "visited", self._visited[value]
        self._visited[value] = len(self._visited)
        if isinstance(value, FunctionType):
            return self._describe(self._parts_of(value))
        names = sorted(self._names | _READ_IMPLICITLY)
        return self._describe(
            {name: getattr(value, name) for name in names if hasattr(value, name)}
        )

    def _parts_of(self, function: FunctionType) -> list[object]:
        """Return its code, defaults, closure and the globals that it names."""
        names, scope = _names_in(function.__code__), function.__globals__
        self._names |= names
        return [
            function.__code__,
            function.__defaults__,
            function.__kwdefaults__,
            [cell.cell_contents for cell in function.__closure__ or ()],
            {name: scope[name] for name in sorted(names) if name in scope},
        ]


def _is_from_library(value: FunctionType | ModuleType | type) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
    return module.partition(".")[0] in _LIBRARIES


def _names_in(code: CodeType) -> set[str]:
    """Return the globals and attributes named in it, its comprehensions and its inner functions."""
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _instructions(code: CodeType) -> tuple[object, ...]:
    """Return what the code does, without its place in the file."""
    arguments = code.co_argcount, code.co_kwonlyargcount, code.co_flags
    return code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, arguments
