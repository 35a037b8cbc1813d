"""Teaches numba to treat a record as a bare pointer.

numba's own records build a full array header for every `game.field[i]`, which makes kernels slow
to compile. Here a field is an address, and every number read from one is widened to 64 bits, so a
helper compiles once and not once for each integer type. As in C, indices are not checked,
except in checked mode.
"""

import hashlib
import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.misc import unliteral
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.core.typing.templates import infer_global as infer
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload,
    register_model,
)
from numba.np.numpy_support import as_dtype

from luxkit.arena.jit import CHECKED
from luxkit.bot.game.record import member, store

_BYTE = ir.IntType(8)
_INDEX = ir.IntType(64)


class Pointer(types.Type):
    """The address of a record, or of an array inside one."""

    def __init__(self, layout: np.dtype) -> None:
        self.layout = layout
        super().__init__(f"Pointer{hashlib.sha256(str(layout).encode()).hexdigest()[:12]}")

    def field(self, name: str) -> tuple[np.dtype, int]:
        """The layout and offset of a record's field."""
        assert self.layout.fields
        return self.layout.fields[name][:2]

    @property
    def item(self) -> np.dtype:
        """The layout of an array's entries."""
        return np.dtype((self.layout.base, self.layout.shape[1:]))


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Pointer) -> None:
        super().__init__(manager, kind, _BYTE.as_pointer())


def _value_type(layout: np.dtype) -> types.Type:
    return {"i": types.int64, "f": types.float64}.get(layout.kind) or Pointer(layout)


def _read(context: Any, builder: Any, layout: np.dtype, base: Any, offset: Any) -> Any:
    address = builder.gep(base, [offset], inbounds=True)
    if layout.kind == "V":
        return address
    stored = numba.from_dtype(layout)
    value = builder.load(builder.bitcast(address, context.get_value_type(stored).as_pointer()))
    return context.cast(builder, value, stored, _value_type(layout))


def _write(
    context: Any, builder: Any, layout: np.dtype, base: Any, offset: Any, value: Any
) -> None:
    """Emit the code that stores a number. `value` is a pair of the number and its type."""
    number = context.cast(builder, *value, numba.from_dtype(layout))
    address = builder.gep(base, [offset], inbounds=True)
    builder.store(number, builder.bitcast(address, number.type.as_pointer()))


def _item_offset(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    if CHECKED:
        outside = builder.icmp_unsigned(">=", index, _INDEX(signature.args[0].layout.shape[0]))
        with cgutils.if_unlikely(builder, outside):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return builder.mul(index, _INDEX(signature.args[0].item.itemsize), flags=["nsw"])


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = Pointer

    def generic_resolve(self, record: Pointer, name: str) -> types.Type | None:
        return _value_type(record.field(name)[0]) if name in (record.layout.names or ()) else None


@infer(operator.getitem)
@infer(operator.setitem)
class _ItemTypes(AbstractTemplate):
    def generic(self, args: tuple[types.Type, ...], _: Any) -> Any:
        array, index, *value = args
        if isinstance(array, Pointer) and array.layout.shape and isinstance(index, types.Integer):
            result = types.none if value else _value_type(array.item)
            return result(*map(unliteral, args))
        return None


@lower_getattr_generic(Pointer)
def _get_field(context: Any, builder: Any, record: Pointer, base: Any, name: str) -> Any:
    layout, offset = record.field(name)
    return _read(context, builder, layout, base, _INDEX(offset))


@lower_setattr_generic(Pointer)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    layout, offset = signature.args[0].field(name)
    _write(context, builder, layout, args[0], _INDEX(offset), (args[1], signature.args[1]))


@lower_builtin(operator.getitem, Pointer, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    offset = _item_offset(context, builder, signature, args)
    return _read(context, builder, signature.args[0].item, args[0], offset)


@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    offset = _item_offset(context, builder, signature, args)
    _write(context, builder, signature.args[0].item, args[0], offset, (args[2], signature.args[2]))
    return context.get_dummy_value()


def _row_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The start of entry `args[1]` of the numpy array `args[0]`."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    offset = builder.mul(args[1], builder.extract_value(array.strides, 0))
    return builder.gep(builder.bitcast(array.data, _BYTE.as_pointer()), [offset])


@intrinsic
def _address(_: Any, batch: Any, index: Any) -> Any:
    return Pointer(as_dtype(batch.dtype))(batch, types.int64), _row_address


@intrinsic
def _copy(_: Any, table: Any, index: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = _row_address(context, builder, signature, args)
        cgutils.raw_memcpy(builder, row, args[2], _INDEX(record.layout.itemsize), 1)
        return context.get_dummy_value()

    return types.none(table, types.int64, record), generate


overload(member, strict=False)(lambda batch, index: lambda batch, index: _address(batch, index))
overload(store, strict=False)(
    lambda table, index, record: lambda table, index, record: _copy(table, index, record)
)
