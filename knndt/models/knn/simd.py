"""Sixteen float32 numbers as one value in a kernel, which LLVM keeps in the processor's vector registers.

Numba vectorises only innermost loops, through memory. A loop shaped like a matrix product is twice as fast
when its sums stay in registers. Arrays are taken as flat, and no index is checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from knndt.kernels import intrinsic

LANES = 16
_FLOATS, _INDEX = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
_FUSABLE = ["contract"]


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("float32x16")


@register_model(VectorType)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, _FLOATS)


VECTOR = VectorType()


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    first = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(first, [index]), _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return VECTOR(array, types.int64), build


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.int64, VECTOR), build


@intrinsic
def broadcast(typing: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(ir.Undefined), arguments[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))

    return VECTOR(types.float32), build


def _binary(result: Any, operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def binary(typing: Any, a: Any, b: Any) -> Any:
        return result(VECTOR, VECTOR), lambda context, builder, signature, both: operation(builder, *both)

    return binary


def _mask(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES)), ir.IntType(64))


add = _binary(VECTOR, lambda builder, a, b: builder.fadd(a, b, flags=_FUSABLE))
subtract = _binary(VECTOR, lambda builder, a, b: builder.fsub(a, b, flags=_FUSABLE))
multiply = _binary(VECTOR, lambda builder, a, b: builder.fmul(a, b, flags=_FUSABLE))
minimum = _binary(VECTOR, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _binary(VECTOR, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
mask_at_most = _binary(types.int64, _mask)  # a bit for each lane where a ≤ b
count_at_most = _binary(types.int64, lambda builder, a, b: builder.ctpop(_mask(builder, a, b)))
