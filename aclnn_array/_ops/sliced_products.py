"""Products of float64, complex128 and integer matrices, from exact products of int8 slices.

This is the Ozaki scheme; `slice_lanes.py` defines its terms. With `s` slices, the products of
digits whose places add up to `s` or more are left out, which leaves `s * (s + 1) / 2`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, new_array
from aclnn_array._core.call import Given, Signature
from aclnn_array._core.deferred import defers
from aclnn_array._core.layout import layout_of
from aclnn_array._core.movement import (
    ASSIGN,
    bits,
    cast,
    complex_parts,
    dense,
    empty_as,
    from_parts,
    part,
    reinterpret,
)
from aclnn_array._core.op import Cost, Kind, Op
from aclnn_array._core.scalars import constants_of
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.joining import CONCAT
from aclnn_array._ops.products import MATMUL, as_one_stack
from aclnn_array._ops.slice_counts import Survey, allowed_depth, depth_of, depth_on_host, survey
from aclnn_array._ops.slices import (
    INT8_MATMUL,
    MAX_LENGTH,
    MERGE,
    REDO_PRODUCT,
    SLICE_COUNTS,
    SPLIT,
)
from aclnn_array._ops.views import reshape

# The slices and levels of one block take at most this much.
_BLOCK_BYTES = 512 << 20
# With no wait, enough for sparse and triangular matrices. Others are redone on the device.
_SLICES_UNSEEN = SLICE_COUNTS[2]


def _infer(x1: Given, x2: Given, slices: int) -> Signature:
    return MATMUL.infer(x1, x2)


# `matmul`, with an error that counts against the largest elements of the row and of the column.
# A line that is not finite gives NaN. Integers are exact, and take a slice for each byte.
SLICED_MATMUL = Op(
    "sliced matmul",
    _infer,
    ["slices"],
    kind=Kind.CONTRACTION,
    dtypes=(*(x for x in dt.STANDARD if x.kind in "iu"), dt.float64, dt.complex128),
    cost=Cost.EXPENSIVE,
    identity=0,
)


class _Factor(NamedTuple):
    """An operand, as (matrix, term, line)."""

    values: Array
    #: The largest key in each line. Integers have none.
    top_keys: Array | None = None

    def block(self, matrices: slice, lines: slice) -> _Factor:
        cut = (matrices, slice(None), lines)
        return _Factor(self.values[cut], None if self.top_keys is None else self.top_keys[cut])

    def terms(self, stretch: slice) -> _Factor:
        return self._replace(values=self.values[:, stretch])


def _levels(left: Array, right: Array) -> list[Array]:
    """With the slices of `right` backwards, each level is one product of longer sums."""
    scale = constants_of(left.device, dt.float32)(1.0)[None]

    def joined(slices: Array) -> Array:
        return dense(reshape(slices, (len(slices), -1, slices.shape[3])))

    counts = range(1, left.shape[1] + 1)
    return [INT8_MATMUL(joined(left[:, :n]), joined(right[:, -n:]), scale) for n in counts]


def _integer_slices(x: Array, count: int, backwards: bool) -> Array:
    """The lowest digit comes first. With 128 added to every digit, they are the bytes."""
    if count == 1:
        return x[:, None]
    x = cast(x, dt.promote(x.dtype, dt.int32))
    bias = int.from_bytes(b"\x80" * x.itemsize, signed=True)
    digits, slices = (x + bias) ^ bias, empty_as(x, (len(x), count, *x.shape[1:]), dt.int8)
    for n in range(count):
        ASSIGN(slices[:, ~n if backwards else n], part(digits, dt.int8, n))
    return slices


def _integer_block(left: _Factor, right: _Factor, count: int) -> Array:
    dtype = dt.promote(left.values.dtype, dt.int32)
    slices = _integer_slices(left.values, count, False), _integer_slices(right.values, count, True)
    *lower, total = _levels(*slices)
    total = cast(total, dtype)
    for level in reversed(lower):
        total *= 256
        total += cast(level, dtype)
    return total


def _float_block(left: _Factor, right: _Factor, count: int) -> Array:
    assert left.top_keys is not None
    assert right.top_keys is not None
    rows, columns = dense(left.top_keys), dense(right.top_keys)
    levels = _levels(
        SPLIT(dense(left.values), rows, count, False),
        SPLIT(dense(right.values), columns, count, True),
    )
    return MERGE(rows.mT, columns, *levels)


def _in_stretches(left: _Factor, right: _Factor, count: int) -> Array:
    """Sums that are too long for int32 are added in pairs."""
    length, longest = left.values.shape[1], MAX_LENGTH // count
    if length <= longest:
        return (_integer_block if left.top_keys is None else _float_block)(left, right, count)
    middle = -(-length // longest) // 2 * longest
    total = _in_stretches(left.terms(slice(middle)), right.terms(slice(middle)), count)
    total += _in_stretches(left.terms(slice(middle, None)), right.terms(slice(middle, None)), count)
    return total


def _block_shape(left: Array, right: Array, count: int) -> list[int]:
    """The matrices, rows and columns of a block of the result."""
    (matrices, length, rows), columns = left.shape, right.shape[2]
    length, shape = min(length, MAX_LENGTH // count), [matrices, rows, columns]

    def is_too_large(matrices: int, rows: int, columns: int) -> bool:
        size = length * (rows + columns) * (count + 8) + rows * columns * (4 * count + 8)
        return matrices * size > _BLOCK_BYTES

    while is_too_large(*shape) or max(shape[1:]) > MAX_LENGTH:
        axis = 0 if shape[0] > 1 and max(shape[1:]) <= MAX_LENGTH else 1 + (shape[2] > shape[1])
        shape[axis] = -(-shape[axis] // 2)
    return shape


def _in_blocks(left: _Factor, right: _Factor, count: int) -> Array:
    whole = (len(left.values), left.values.shape[2], right.values.shape[2])
    steps = _block_shape(left.values, right.values, count)
    if tuple(steps) == whole:
        return _in_stretches(left, right, count)
    result = empty_as(left.values, whole, dt.promote(left.values.dtype, dt.int32))
    cuts = (
        [slice(i, i + step) for i in range(0, n, step)]
        for n, step in zip(whole, steps, strict=True)
    )
    for matrices, rows, columns in product(*cuts):
        block = _in_stretches(left.block(matrices, rows), right.block(matrices, columns), count)
        ASSIGN(result[matrices, rows, columns], block)
    return result


def _of_integers(left: Array, right: Array) -> Array:
    """The low bits of a product do not depend on the signs."""
    wide = _in_blocks(_Factor(bits(left)), _Factor(bits(right)), left.itemsize)
    return reinterpret(cast(wide, dt.signed(left.dtype)), left.dtype)


def _of_parts(multiply: Callable[[Array, Array], Array], left: Array, right: Array) -> Array:
    """A complex product is one real product, with twice the terms and twice the columns."""
    if left.dtype.kind != "c":
        return multiply(left, right)
    left, (real, imag) = CONCAT(*complex_parts(left), 1), complex_parts(right)
    # By its sign bit, since even a negation of float64 may go to a slow unit.
    times_i = from_parts(reinterpret(bits(imag) ^ -(2**63), dt.float64), real)
    right = reshape(reinterpret(CONCAT(right, times_i, 1), dt.float64), (*left.shape[:2], -1))
    pairs = multiply(left, right)
    shape = (*pairs.shape[:2], pairs.shape[2] // 2)
    return new_array(pairs._buffer, layout_of(pairs.device, dt.complex128, shape))


def _of_floats(left: Survey, right: Survey, count: int) -> Array:
    return _in_blocks(
        _Factor(left.values, left.top_keys), _Factor(right.values, right.top_keys), count
    )


def _with_slices(count: int, left: Array, right: Array) -> Array:
    return _of_floats(survey(left, thorough=False), survey(right, thorough=False), count)


@SLICED_MATMUL.composition()
def _sliced_matmul(x1: Array, x2: Array, slices: int) -> Array:
    if x1.dtype.kind in "iu":
        return as_one_stack(_of_integers, x1, x2)
    return as_one_stack(partial(_of_parts, partial(_with_slices, slices)), x1, x2)


class _DoesNotFitError(Exception):
    """No number of slices is enough for these values."""


def _with_enough_slices(left: Array, right: Array) -> Array:
    surveys = survey(left, thorough=True), survey(right, thorough=True)
    if defers():
        too_deep = depth_of(*surveys) > allowed_depth(_SLICES_UNSEEN)
        result = _of_floats(*surveys, _SLICES_UNSEEN)
        return REDO_PRODUCT(result, too_deep, surveys[0].values, surveys[1].values)
    depth = depth_on_host(*surveys)
    for count in SLICE_COUNTS:
        if depth <= allowed_depth(count):
            return _of_floats(*surveys, count)
    raise _DoesNotFitError


def accurate_sliced_matmul(x1: Array, x2: Array) -> Array | None:
    """A float64 or complex128 product, each element within 2 epsilons of `abs(x1) @ abs(x2)`.

    It waits once to choose the number of slices, and gives None if none is enough. Where it must
    not wait it always gives the product, which the device itself redoes by sums if need be.
    """
    try:
        return as_one_stack(partial(_of_parts, _with_enough_slices), x1, x2)
    except _DoesNotFitError:
        return None


def _without_slices(left: Array, right: Array) -> Array:
    result = filled(left, 0, left.dtype, (len(left), left.shape[2], right.shape[2]))
    needed = constants_of(left.device, dt.bool_)(True)
    return REDO_PRODUCT(result, needed, dense(left), dense(right))


def summed_matmul(x1: Array, x2: Array) -> Array:
    """A float64 or complex128 product of any values, by the sums that compiled code turns to."""
    return as_one_stack(partial(_of_parts, _without_slices), x1, x2)
