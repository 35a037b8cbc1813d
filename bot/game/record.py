"""Dataclasses that double as numpy records.

A kernel is a plain function over such a class. Compiled, it gets a numpy record; in a submission
it gets the dataclass, whose lists are quicker than numpy scalars and whose integers never wrap.
"""

from __future__ import annotations

import dataclasses
import functools
import struct
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def _zeros(dtype: str, shape: tuple[int, ...]) -> Any:
    return dataclasses.field(
        default_factory=lambda: np.zeros(shape, dtype).tolist(),
        metadata={"layout": (dtype, shape)},
        repr=False,
    )


def ints(*shape: int) -> Any:
    """A field of 32-bit integers; one integer when no shape is given."""
    return _zeros("i4", shape)


def floats(*shape: int) -> Any:
    """A field of 32-bit floats; one float when no shape is given."""
    return _zeros("f4", shape)


@functools.lru_cache(maxsize=None)
def layout(kind: type) -> np.dtype:
    """The record type that holds the fields of the dataclass `kind`."""
    members = [(field.name, *field.metadata["layout"]) for field in dataclasses.fields(kind)]
    return np.dtype((np.record, members))


def records(kind: type, count: int) -> np.ndarray:
    """`count` zeroed records. `batch[i].name` is one record's field, `batch["name"]` everyone's."""
    return np.zeros(count, layout(kind))


def member(batch: np.ndarray, index: int) -> Any:
    """`batch[index]`, for kernels. Compiled, it is a bare pointer (arena/jit/record_access.py)."""
    return batch[index]


def store(table: np.ndarray, index: int, record: Any) -> None:
    """Copy a record made of 32-bit floats into row `index` of a float32 table."""
    values = vars(record).values()
    struct.pack_into(f"{len(values)}f", table.data, index * table.strides[0], *values)


def copied(plain: T) -> T:
    """A deep copy of a dataclass instance, far quicker than `copy.deepcopy`."""
    return type(plain)(**{name: _copied(value) for name, value in vars(plain).items()})


def _copied(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return [row[:] for row in value] if isinstance(value[0], list) else value[:]


def to_batch(plain: Any) -> np.ndarray:
    """A copy of a dataclass instance, as a batch of one record."""
    batch = records(type(plain), 1)
    for name, value in vars(plain).items():
        batch[name][0] = value
    return batch


def to_plain(kind: type[T], record: Any) -> T:
    """A copy of a record made of Python lists and numbers."""
    return kind(**{name: record[name].tolist() for name in record.dtype.names})
