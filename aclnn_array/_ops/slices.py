"""The pieces of a matrix product in int8 slices. `sliced_products.py` puts them together.

Both operands of a product are held as (matrix, term, line): the sums run along the middle axis.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.movement import ASSIGN, cast, empty_as, part, reinterpret
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._ops import slice_lanes
from aclnn_array._ops.clipping import MAXIMUM, MINIMUM
from aclnn_array._ops.logic import WHERE
from aclnn_array._ops.products import summed_products

#: The numbers of slices in use. Each needs kernels of its own.
SLICE_COUNTS = (8, 10, 13, 16)
#: The most terms in a sum of int8 products, and the most lines. Such a sum is within 2**30.
MAX_LENGTH = 65535


def _infer_int8_matmul(left: Given, right: Given, scale: Given) -> Signature:
    shape = (left.shape[0], left.shape[2], right.shape[2])
    return Signature((left.dtype, right.dtype, dt.float32), ((shape, dt.int32),))


def _infer_keys(x: Given) -> Signature:
    return Signature((x.dtype,), (((4, *x.shape), dt.float32),))


def _infer_split(x: Given, top_keys: Given, count: int, backwards: bool) -> Signature:
    return Signature((x.dtype, dt.float32), (((x.shape[0], count, *x.shape[1:]), dt.int8),))


def _infer_merge(left_keys: Given, right_keys: Given, *levels: Given) -> Signature:
    dtypes = (dt.float32, dt.float32, *(level.dtype for level in levels))
    return Signature(dtypes, ((levels[0].shape, dt.float64),))


def _infer_redo(product: Given, needed: Given, left: Given, right: Given) -> Signature:
    dtype = product.dtype
    return Signature((dtype, dt.bool_, dtype, dtype), ((product.shape, dtype),))


def _op(name: str, infer: Any, dtype: dt.DType, *params: str, **traits: Any) -> Op:
    kind, cost = Kind.CONTRACTION, Cost.EXPENSIVE
    return Op(name, infer, params, kind=kind, dtypes=(dtype,), cost=cost, widens=False, **traits)


# `left.mT @ right`, exactly. Quantised products need a scale, so the third operand is [1.0].
INT8_MATMUL = _op("int8 matmul", _infer_int8_matmul, dt.int8)
# The four results of `slice_lanes.keys`, along a new first axis.
SLICE_KEYS = _op("keys for slices", _infer_keys, dt.float64)
# Takes the largest key of each line too. The slices lie along a new second axis.
SPLIT = _op("split into slices", _infer_split, dt.float64, "count", "backwards")
# Takes the largest keys of the rows and of the columns, then the levels.
MERGE = _op("merge slices", _infer_merge, dt.int32, main_operand=-1, variadic=True)
# `product[...] = left.mT @ right` if the 0-d `needed` is true. Nothing waits for that.
REDO_PRODUCT = _op("redo product", _infer_redo, dt.float64, mutates=True)


class LaneWork(NamedTuple):
    """An operation as the same work for every element."""

    #: Takes a `Lanes`, a value of each operand, and `settings`. Gives a value for each output.
    function: Callable[..., Sequence[Any]]
    settings: tuple[Any, ...]
    #: The views of the result that it fills. The operands broadcast to their shape.
    outputs: list[Array]


def _split_work(result: Array, count: int, backwards: bool) -> LaneWork:
    outputs = [result[:, n] for n in range(count)]
    return LaneWork(slice_lanes.digits, (count,), outputs[::-1] if backwards else outputs)


#: For a backend that generates kernels. Each takes the result to be filled, and the parameters.
LANE_WORK: dict[Op, Callable[..., LaneWork]] = {
    SLICE_KEYS: lambda result: LaneWork(slice_lanes.keys, (), list(result)),
    SPLIT: _split_work,
    MERGE: lambda result: LaneWork(slice_lanes.rounded, (), [result]),
}


class _Arrays:
    """`Lanes` that are whole arrays."""

    minimum, maximum = MINIMUM, MAXIMUM
    convert, bitcast = staticmethod(cast), staticmethod(reinterpret)

    def words(self, x: Array) -> list[Array]:
        return [part(x, dt.int32, 0), part(x, dt.int32, 1)]

    def joined(self, low: Array, high: Array) -> Array:
        x = empty_as(low, dtype=dt.float64)
        for target, word in zip(self.words(x), (low, high), strict=True):
            ASSIGN(target, word)
        return x


def _by_arrays(op: Op) -> None:
    @op.composition()
    def function(*args: Any) -> Array:
        count = len(args) - len(op.params)
        operands, params = args[:count], args[count:]
        (result,) = op.infer(*(Given(x.shape, x.dtype) for x in operands), *params).results
        filled = empty_as(operands[0], *result)
        work = LANE_WORK[op](filled, *params)
        values = work.function(_Arrays(), *operands, *work.settings)
        for output, value in zip(work.outputs, values, strict=True):
            ASSIGN(output, value)
        return filled


for _lane_op in LANE_WORK:
    _by_arrays(_lane_op)


@REDO_PRODUCT.composition()
def _compute_and_select(product: Array, needed: Array, left: Array, right: Array) -> Array:
    sums = summed_products(left.mT[:, :, None], right.mT[:, None])
    return ASSIGN(product, WHERE(needed, sums, product))
