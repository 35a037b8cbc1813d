"""Sixteen float32 numbers as one value in a kernel, so that a loop is sure to use SIMD.

LLVM splits such a vector into whatever registers the machine has. No index is checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("sixteen_floats")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_vector = _VectorType()


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, index_kinds = signature.args[:2]
    index = zip(cgutils.unpack_tuple(builder, args[1]), index_kinds, strict=True)
    index_values = [context.cast(builder, value, its, types.intp) for value, its in index]
    array = context.make_array(kind)(context, builder, args[0])
    return cgutils.get_item_pointer(context, builder, kind, array, index_values)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read a vector from `array[index]` on, along the last axis."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = builder.bitcast(_address(context, builder, signature, args), _VECTOR.as_pointer())
        return builder.load(place, align=4)

    return _vector(array, index), code


@intrinsic
def save(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = builder.bitcast(_address(context, builder, signature, args), _VECTOR.as_pointer())
        builder.store(args[2], place, align=4)

    return types.none(array, index, vector), code


@intrinsic
def repeat(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` in every lane."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, lane = builder.load(_address(context, builder, signature, args)), ir.IntType(32)
        first = builder.insert_element(_ZEROS, value, lane(0))
        return builder.shuffle_vector(first, _ZEROS, ir.Constant(ir.VectorType(lane, LANES), None))

    return _vector(array, index), code


@intrinsic
def zeros(_: Any) -> Any:
    return _vector(), lambda *_: _ZEROS


@intrinsic
def where_positive(_: Any, test: Any, values: Any) -> Any:
    """`values` in the lanes where `test` is above 0, and 0 in the others."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], _ZEROS), args[1], _ZEROS)

    return _vector(_vector, _vector), code


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    """Define an operator on vectors.

    A product and the sum that follows it may become one instruction.
    """

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return _vector(_vector, _vector), code

    @overload(python_operator)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures.
        return (lambda left, right: apply(left, right)) if left == right == _vector else None


for _operators, _instruction in (
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub,), "fsub"),
    ((operator.mul,), "fmul"),
):
    for _each in _operators:
        _define(_each, _instruction)
