"""The operations behind the arithmetic operators."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array
from aclnn_array._core.backend import Plan
from aclnn_array._core.call import Call
from aclnn_array._core.movement import copy
from aclnn_array._core.op import Cost, Op
from aclnn_array._core.scalars import constants_of, host_scalar
from aclnn_array._ops.classification import ISINF
from aclnn_array._ops.elementwise import of_kind, ufunc_op
from aclnn_array._ops.logic import LOGICAL_AND, LOGICAL_OR, WHERE
from aclnn_array._ops.reductions import ANY
from aclnn_array._ops.rounding import CEIL, FLOOR, TRUNC


def _negative_power() -> Exception:
    return ValueError("integers cannot be raised to negative integer powers: use a float dtype")


def _refuse_negative_exponents(call: Call, run: Plan) -> Plan:
    if call.dtype.kind != "i" or not call.result.size:
        return run

    def checked(base: Any, exponent: Any, *out: Array) -> Any:
        if type(exponent) is not Array:
            if exponent < 0:
                raise _negative_power()
        elif exponent.dtype.kind == "i":
            if not exponent._layout.dense:  # `run` is bound to the layout, which `where` changes.
                exponent = copy(exponent)
                return POW.into(out[0], base, exponent) if out else POW(base, exponent)
            negative = exponent < 0
            deferred.forbid(ANY(negative, None, False), _negative_power)
            exponent = WHERE(negative, 0, exponent)  # For when the check is deferred.
        return run(base, exponent, *out)

    return checked


ADD = ufunc_op("add", np.add, Cost.CHEAP)
SUBTRACT = ufunc_op("subtract", np.subtract, Cost.CHEAP)
MULTIPLY = ufunc_op("multiply", np.multiply, Cost.CHEAP)
DIVIDE = ufunc_op("divide", np.divide, Cost.MODERATE)
FLOOR_DIVIDE = ufunc_op("floor_divide", np.floor_divide, Cost.EXPENSIVE)
REMAINDER = ufunc_op("remainder", np.remainder, Cost.EXPENSIVE)
POW: Op = ufunc_op("pow", np.power, Cost.EXPENSIVE, value_check=_refuse_negative_exponents)
NEGATIVE = ufunc_op("negative", np.negative, Cost.CHEAP)
POSITIVE = ufunc_op("positive", np.positive, Cost.CHEAP)
ABS = ufunc_op("abs", np.absolute, Cost.CHEAP)
# C's exact remainder, with the sign of the dividend. Float `%` and `//` are built on it.
FMOD = ufunc_op("fmod", np.fmod, Cost.EXPENSIVE)


ADD.composition(of_kind("b"))(LOGICAL_OR)
MULTIPLY.composition(of_kind("b"))(LOGICAL_AND)
POSITIVE.composition(rounds_once=True)(copy)
ABS.composition(of_kind("bu"))(copy)


@NEGATIVE.composition(of_kind("iu"))
def _negative_integer(x: Array) -> Array:
    all_ones: np.generic = ~x.dtype.type(0)
    return x * all_ones


@NEGATIVE.composition(of_kind("f"), rounds_once=True)
def _negative_float(x: Array) -> Array:
    return x * -1.0


@REMAINDER.composition(of_kind("iu"), takes_scalars=True)
def _integer_remainder(x1: Any, x2: Any) -> Array:
    rest: Array = x1 - FLOOR_DIVIDE(x1, x2) * x2
    if type(x2) is Array:
        return WHERE(x2 == 0, 0, rest)
    return rest if x2 else rest * 0


def _needs_one_less(rest: Array, divisor: Array) -> Array:
    """Where rounding the quotient toward zero, as fmod does, did not round it down."""
    return (rest != 0) & ((rest < 0) ^ (divisor < 0))


@FMOD.composition(of_kind("iu"))
def _integer_fmod(x1: Array, x2: Array) -> Array:
    rest = REMAINDER(x1, x2)
    if x1.dtype.kind == "u":
        return rest
    return WHERE(_needs_one_less(rest, x1), rest - x2, rest)


def _float_remainder(x1: Array, x2: Array) -> Array:
    rest = FMOD(x1, x2)
    zero = WHERE(x2 < 0, x2.dtype.type(-0.0), x2.dtype.type(0.0))
    return WHERE(rest == 0, zero, WHERE(_needs_one_less(rest, x2), rest + x2, rest))


def _float_floor_divide(x1: Array, x2: Array) -> Array:
    rest, quotient = FMOD(x1, x2), x1 / x2
    nearly_whole = (x1 - rest) / x2
    nearly_whole = WHERE(_needs_one_less(rest, x2), nearly_whole - 1, nearly_whole)
    whole = FLOOR(nearly_whole)
    whole = WHERE(nearly_whole - whole > 0.5, whole + 1, whole)
    whole = WHERE(nearly_whole == 0, quotient * 0, whole)  # Zero, with the quotient's sign.
    return WHERE((x2 == 0) | ISINF(x1) | ISINF(x2), quotient, whole)


def _floor_divide_by_power_of_two(x: Array, divisor: float) -> Array:
    if math.fabs(divisor) > 1:  # Only the whole part counts, and its quotient cannot underflow.
        x = FLOOR(x) if divisor > 0 else CEIL(x)
    return FLOOR(x if divisor == 1 else x * (1 / divisor))


def _remainder_by_power_of_two(x: Array, divisor: float) -> Array:
    if math.fabs(divisor) < 1:  # Only the fraction counts, and its quotient cannot overflow.
        x = x - TRUNC(x)
    multiple = _floor_divide_by_power_of_two(x, divisor)
    if divisor != 1:
        multiple = multiple * divisor
    return x - multiple if divisor > 0 else -(multiple - x)  # A zero has the divisor's sign.


def _by_scalar(
    general: Callable[[Array, Array], Array], by_power_of_two: Callable[[Array, float], Array]
) -> Callable[[Array, Any], Array]:
    """Scaling by a power of two is exact, so such a divisor needs no fmod."""

    def function(x: Array, scalar: Any) -> Array:
        divisor = float(host_scalar(scalar, x.dtype))
        fraction, exponent = math.frexp(divisor)
        # A multiple of a far larger one could overflow.
        if fraction in (0.5, -0.5) and -64 <= exponent <= 64:
            return by_power_of_two(x, divisor)
        return general(x, constants_of(x.device, x.dtype)(scalar))

    return function


def _is_float_by_scalar(call: Call) -> bool:
    return dt.kind(call.dtype) == "f" and call.scalars[1]


REMAINDER.composition(_is_float_by_scalar, takes_scalars=True)(
    _by_scalar(_float_remainder, _remainder_by_power_of_two)
)
REMAINDER.composition(of_kind("f"), rounds_once=True)(_float_remainder)
FLOOR_DIVIDE.composition(_is_float_by_scalar, takes_scalars=True)(
    _by_scalar(_float_floor_divide, _floor_divide_by_power_of_two)
)
FLOOR_DIVIDE.composition(of_kind("f"))(_float_floor_divide)
