"""Bit shifts. A count that is negative, or at least the width, shifts every bit out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._core.array import Array
from aclnn_array._core.call import Call
from aclnn_array._core.movement import bits, copy, reinterpret
from aclnn_array._core.op import Cost, Op
from aclnn_array._core.scalars import host_scalar
from aclnn_array._ops.elementwise import filled, ufunc_op
from aclnn_array._ops.logic import WHERE

BITWISE_LEFT_SHIFT = ufunc_op("bitwise_left_shift", np.left_shift, Cost.CHEAP)
BITWISE_RIGHT_SHIFT = ufunc_op("bitwise_right_shift", np.right_shift, Cost.CHEAP)


def has_scalar_count(call: Call) -> bool:
    return call.scalars[1]


def width(x: Array) -> int:
    return 8 * x.dtype.itemsize


def unless_shifted_out(op: Op, x: Array, count: Array, shifted: Array) -> Array:
    """`shifted`, which need be right only for counts below the width, made right for all."""
    keeps_sign = op is BITWISE_RIGHT_SHIFT and x.dtype.kind == "i"
    in_range = (bits(count) & -width(x)) == 0
    return WHERE(in_range, shifted, _signs(x) if keeps_sign else 0)


def _signs(x: Array) -> Array:
    return WHERE(x < 0, x.dtype.type(-1), 0)


def _left_by_product(x: Array, count: Any) -> Array:
    count = int(host_scalar(count, x.dtype))
    if not 0 <= count < width(x):
        return filled(x, 0, x.dtype)
    factor: np.generic = x.dtype.type(1) << count
    return x * factor


def _right_by_quotient(x: Array, count: Any) -> Array:
    count = int(host_scalar(count, x.dtype))
    if not count:
        return copy(x)
    if x.dtype.kind == "i":
        return x // (1 << count) if 0 < count < width(x) - 1 else _signs(x)
    if count >= width(x):
        return filled(x, 0, x.dtype)
    return reinterpret((bits(x) >> count) & ((1 << width(x) - count) - 1), x.dtype)


def _bit_by_bit(op: Op) -> Callable[[Array, Array], Array]:
    """One shift by a power of two for each bit of the count."""

    def shift(x: Array, count: Array) -> Array:
        shifted, step = x, 1
        while step < width(x):
            shifted = WHERE((count & step) == 0, shifted, op(shifted, step))
            step *= 2
        return unless_shifted_out(op, x, count, shifted)

    return shift


for _op, _by_scalar in (
    (BITWISE_LEFT_SHIFT, _left_by_product),
    (BITWISE_RIGHT_SHIFT, _right_by_quotient),
):
    _op.composition(has_scalar_count, takes_scalars=True)(_by_scalar)
    _op.composition(lambda call: not has_scalar_count(call))(_bit_by_bit(_op))
