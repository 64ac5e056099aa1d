"""Eight floats that a kernel treats as one number, with +, - and *.

numba vectorises only long inner loops. These are LLVM's portable vectors, for short fixed ones.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from kioskd.imaging.kernel import intrinsic

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(result: Any, arguments: Any, emit: Any) -> Any:
    """`emit` takes LLVM's builder and the values. An array comes as a pointer to its data."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def plain(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                assert (kind.dtype, kind.layout) == (types.float32, "C")
                return context.make_array(kind)(context, builder, value).data
            return value

        emitted = emit(builder, *map(plain, signature.args, values))
        return None if result is types.void else emitted

    return result(*arguments), build


def _address(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """From that place in the array taken flat. Nothing checks the bounds."""

    def emit(builder: Any, data: Any, index: Any) -> Any:
        return builder.load(_address(builder, data, index), align=4)

    return _instruction(_lanes, (array, types.intp), emit)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(builder: Any, data: Any, index: Any, value: Any) -> Any:
        return builder.store(value, _address(builder, data, index), align=4)

    return _instruction(types.void, (array, types.intp, _lanes), emit)


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The same in every lane."""

    def emit(builder: Any, number: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _instruction(_lanes, (types.float32,), emit)


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    def emit(builder: Any, value: Any, index: Any) -> Any:
        return builder.extract_element(value, index)

    return _instruction(types.float32, (_lanes, types.intp), emit)


@intrinsic
def positive(_: Any, value: Any) -> Any:
    """With zero in place of whatever is not."""

    def emit(builder: Any, value: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", value, _VECTOR(None)), value, _VECTOR(None))

    return _instruction(_lanes, (_lanes,), emit)


@intrinsic
def root(_: Any, value: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v8f32"), [value]
        )

    return _instruction(_lanes, (_lanes,), emit)


@intrinsic
def sum_of(_: Any, value: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        for step in 4, 2, 1:
            order = ir.VectorType(ir.IntType(32), LANES)([lane ^ step for lane in range(LANES)])
            value = builder.fadd(value, builder.shuffle_vector(value, value, order))
        return builder.extract_element(value, ir.IntType(32)(0))

    return _instruction(types.float32, (_lanes,), emit)


def _define(operation: Any, name: str) -> None:
    @intrinsic
    def apply(_: Any, one: Any, other: Any) -> Any:
        def emit(builder: Any, one: Any, other: Any) -> Any:
            return getattr(builder, name)(one, other, flags=["contract"])

        return _instruction(_lanes, (_lanes, _lanes), emit)

    @overload(operation)
    def _(one, other):  # type: ignore[no-untyped-def]
        return (lambda one, other: apply(one, other)) if one == other == _lanes else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
