"""Sums of products of small integers, in LLVM's portable vectors.

numba will not keep a tile of sums in registers by itself, nor use the widest ones.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from kioskd.imaging.kernel import intrinsic

LANES = 16 if "+avx512bw" in get_host_cpu_features() else 8
RUN = 2 * LANES  # The factors in one vector.
PLACES, OUTPUTS = 6, 2 * LANES  # A tile of sums, which just fills a processor's registers.
ROWS = 4
AHEAD_BYTES = 4096  # Weights outgrow the cache, and the processor's own guess stops at each page.

_WORD = ir.IntType(32)
_SUMS = ir.VectorType(_WORD, LANES)
_OUTPUTS = ir.ArrayType(_WORD, OUTPUTS)
_SHORTS, _BYTES = (ir.VectorType(ir.IntType(bits), RUN) for bits in (16, 8))


class _Code:
    """LLVM's builder, with the steps that both sums take."""

    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder

    def unpack(self, signature: Any, arguments: Sequence[Any]) -> Iterator[Any]:
        for kind, value in zip(signature.args, arguments, strict=True):
            if isinstance(kind, types.Array):
                assert kind.layout == "C"
                value = self._context.make_array(kind)(self._context, self._builder, value)
            yield value

    def item(self, array: Any, index: Any) -> Any:
        return self._builder.load(self._builder.gep(array.data, [index]))

    def row(self, array: Any, index: Any) -> Any:
        stride = self._builder.extract_value(array.strides, 0)
        return self.at(array.data, ir.IntType(8), self._builder.mul(index, stride))

    def at(self, pointer: Any, kind: Any, index: Any = 0) -> Any:
        index = _WORD(index) if isinstance(index, int) else index
        return self._builder.gep(self._builder.bitcast(pointer, kind.as_pointer()), [index])

    def load(self, pointer: Any, kind: Any, index: Any = 0) -> Any:
        return self._builder.load(self.at(pointer, kind, index), align=1)

    def pick(self, vector: Any, lanes: Iterable[int]) -> Any:
        return self._builder.shuffle_vector(vector, vector, _SUMS(list(lanes)))

    def zeros(self, count: int) -> list[Any]:
        return [cgutils.alloca_once_value(self._builder, _SUMS(None)) for _ in range(count)]

    def add_products(self, total: Any, *factors: Any) -> None:
        """Each lane gains the products of two neighbours, which x86 does in one instruction."""
        builder = self._builder
        products = builder.mul(*(builder.sext(each, ir.VectorType(_WORD, RUN)) for each in factors))
        both = builder.add(*(self.pick(products, range(first, RUN, 2)) for first in (0, 1)))
        builder.store(builder.add(builder.load(total), both), total)

    def fetch_ahead(self, pointer: Any, distance: Any) -> None:
        """Only a hint, so it may point past the array."""
        address = self.at(pointer, ir.IntType(8), distance)
        self.call("llvm.prefetch.p0", ir.VoidType(), [address, *map(_WORD, (0, 3, 1))])

    def call(self, name: str, result: Any, arguments: Sequence[Any]) -> Any:
        kind = ir.FunctionType(result, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(self._builder.module, kind, name)
        return self._builder.call(function, arguments)


@intrinsic
def sum_tile(
    _: Any, sums: Any, first: Any, group: Any, pairs: Any, starts: Any, offsets: Any, weights: Any
) -> Any:
    """sums[place, output] = Σ pairs[starts[place] + offsets[n]] · weights[group, n, output].

    It fills PLACES places from `first`, and that group of OUTPUTS outputs.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code, vectors = _Code(context, builder), OUTPUTS // LANES
        sums, first, group, pairs, starts, offsets, weights = code.unpack(signature, arguments)
        tile = code.zeros(PLACES * vectors)
        places = [builder.add(first, first.type(step)) for step in range(PLACES)]
        inputs = [builder.gep(pairs.data, [code.item(starts, place)]) for place in places]
        rows = code.row(weights, group)
        with cgutils.for_range(builder, offsets.nitems) as loop:
            offset = code.item(offsets, loop.index)
            row = code.at(rows, ir.ArrayType(_BYTES, vectors), loop.index)
            code.fetch_ahead(row, AHEAD_BYTES)
            factors = [code.load(row, _BYTES, each) for each in range(vectors)]
            for index, total in enumerate(tile):
                pair = builder.load(builder.gep(inputs[index // vectors], [offset]))
                spread = code.pick(builder.insert_element(_SUMS(None), pair, _WORD(0)), [0] * LANES)
                code.add_products(total, builder.bitcast(spread, _SHORTS), factors[index % vectors])
        for index, total in enumerate(tile):
            outputs = code.at(code.row(sums, places[index // vectors]), _OUTPUTS, group)
            builder.store(builder.load(total), code.at(outputs, _SUMS, index % vectors), align=4)

    return types.void(sums, types.int64, types.int64, pairs, starts, offsets, weights), build


@intrinsic
def sum_rows(_: Any, weights: Any, values: Any, first: Any) -> Any:
    """Σ weights[row, n] · values[n] over whole RUNs, for ROWS rows. The last row repeats."""
    result = types.UniTuple(types.int32, ROWS)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code, index = _Code(context, builder), ir.IntType(64)
        weights, values, first = code.unpack(signature, arguments)
        count, length = cgutils.unpack_tuple(builder, weights.shape)
        totals, rows = code.zeros(ROWS), []
        for step in range(ROWS):
            row = builder.add(first, index(step))
            row = code.call("llvm.smin.i64", index, [row, builder.sub(count, index(1))])
            rows.append(code.row(weights, row))
        with cgutils.for_range(builder, builder.udiv(length, index(RUN))) as loop:
            run = code.load(values.data, _SHORTS, loop.index)
            for total, row in zip(totals, rows, strict=True):
                place = code.at(row, _BYTES, loop.index)
                code.fetch_ahead(place, builder.mul(length, index(ROWS)))
                code.add_products(total, run, code.load(place, _BYTES))
        reduce = f"llvm.vector.reduce.add.v{LANES}i32"
        sums = [code.call(reduce, _WORD, [builder.load(total)]) for total in totals]
        return context.make_tuple(builder, result, sums)

    return result(weights, values, types.int64), build
