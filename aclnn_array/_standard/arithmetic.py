"""The functions behind the arithmetic operators."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from aclnn_array._core import deferred
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.backend import Composition, Plan
from aclnn_array._core.call import Call
from aclnn_array._core.movement import cast, copy
from aclnn_array._core.op import Op
from aclnn_array._core.scalars import constants_of, host_scalar
from aclnn_array._standard.classification import isinf
from aclnn_array._standard.logic import logical_and, logical_or, where
from aclnn_array._standard.rounding import ceil, floor, trunc
from aclnn_array._standard.ufuncs import (
    Keywords,
    Out,
    apply,
    as_array_for,
    in_wide_floats,
    of_kind,
    ufunc_op,
    with_methods,
)
from aclnn_array._standard.utility import any as any_true


def _negative_power() -> Exception:
    return ValueError("integers cannot be raised to negative integer powers: use a float dtype")


def _refuse_negative_exponents(call: Call, run: Plan) -> Plan:
    if call.dtype.kind != "i" or not call.result.size:
        return run

    def guarded(base: Any, exponent: Any, *out: Array) -> Any:
        if type(exponent) is not Array:
            if exponent < 0:
                raise _negative_power()
        elif exponent.dtype.kind == "i":
            if not exponent._layout.dense:  # `run` is bound to the layout, which `where` changes.
                exponent = copy(exponent)
                return POW.into(out[0], base, exponent) if out else POW(base, exponent)
            negative = exponent < 0
            deferred.forbid(any_true(negative), _negative_power)
            exponent = where(negative, 0, exponent)  # For when the check is deferred.
        return run(base, exponent, *out)

    return guarded


ADD = ufunc_op("add", np.add)
SUBTRACT = ufunc_op("subtract", np.subtract)
MULTIPLY = ufunc_op("multiply", np.multiply)
DIVIDE = ufunc_op("divide", np.divide)
FLOOR_DIVIDE = ufunc_op("floor_divide", np.floor_divide)
REMAINDER = ufunc_op("remainder", np.remainder)
POW: Op = ufunc_op("pow", np.power, guard=_refuse_negative_exponents)
NEGATIVE = ufunc_op("negative", np.negative)
POSITIVE = ufunc_op("positive", np.positive)
ABS = ufunc_op("abs", np.absolute)
# C's exact remainder, with the sign of the dividend. Float `%` and `//` are built on it.
FMOD = ufunc_op("fmod", np.fmod)


@with_methods
def add(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 + x2`. Integers wrap."""
    return apply(ADD, out, keywords, x1, x2)


@with_methods
def subtract(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 - x2`. Integers wrap."""
    return apply(SUBTRACT, out, keywords, x1, x2)


@with_methods
def multiply(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 * x2`. Integers wrap."""
    return apply(MULTIPLY, out, keywords, x1, x2)


def divide(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 / x2`. Integers give float64."""
    return apply(DIVIDE, out, keywords, x1, x2)


def floor_divide(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 // x2`: the exact quotient, rounded down. An integer divided by zero gives 0."""
    return apply(FLOOR_DIVIDE, out, keywords, x1, x2)


def remainder(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 % x2`, exact and with the sign of `x2`. An integer modulo zero gives 0."""
    return apply(REMAINDER, out, keywords, x1, x2)


def pow(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 ** x2`. An array of signed integer exponents is checked for negatives, which waits."""
    return apply(POW, out, keywords, x1, x2)


def square(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x * x`. Booleans give int8, as in NumPy."""
    x = as_array_for(out, x)
    if x.dtype == dt.bool_:
        x = cast(x, dt.int8)
    return apply(MULTIPLY, out, keywords, x, x)


def reciprocal(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`1 / x`. Integers give float64."""
    return apply(DIVIDE, out, keywords, 1, as_array_for(out, x))


def negative(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`-x`."""
    return apply(NEGATIVE, out, keywords, x)


def positive(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`+x`, a copy."""
    return apply(POSITIVE, out, keywords, x)


def abs(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The magnitude of each element."""
    return apply(ABS, out, keywords, x)


ADD.compositions.append(Composition(logical_or, of_kind("b")))
MULTIPLY.compositions.append(Composition(logical_and, of_kind("b")))
POSITIVE.compositions.append(Composition(copy))
ABS.compositions.append(Composition(copy, of_kind("bu")))


@NEGATIVE.composition(of_kind("iu"))
def _negative_integer(x: Array) -> Array:
    all_ones: np.generic = ~x.dtype.type(0)
    return x * all_ones


@NEGATIVE.composition(of_kind("f"))
def _negative_float(x: Array) -> Array:
    return x * -1.0


@REMAINDER.composition(of_kind("iu"), takes_scalars=True)
def _integer_remainder(x1: Any, x2: Any) -> Array:
    rest: Array = x1 - floor_divide(x1, x2) * x2
    if type(x2) is Array:
        return where(x2 == 0, 0, rest)
    return rest if x2 else rest * 0


def _needs_one_less(rest: Array, divisor: Array) -> Array:
    """Where rounding the quotient toward zero, as fmod does, did not round it down."""
    return (rest != 0) & ((rest < 0) ^ (divisor < 0))


def _float_remainder(x1: Array, x2: Array) -> Array:
    rest = FMOD(x1, x2)
    zero = where(x2 < 0, x2.dtype.type(-0.0), x2.dtype.type(0.0))
    return where(rest == 0, zero, where(_needs_one_less(rest, x2), rest + x2, rest))


def _float_floor_divide(x1: Array, x2: Array) -> Array:
    rest, quotient = FMOD(x1, x2), x1 / x2
    nearly_whole = (x1 - rest) / x2
    nearly_whole = where(_needs_one_less(rest, x2), nearly_whole - 1, nearly_whole)
    whole = floor(nearly_whole)
    whole = where(nearly_whole - whole > 0.5, whole + 1, whole)
    whole = where(nearly_whole == 0, quotient * 0, whole)  # Zero, with the quotient's sign.
    return where((x2 == 0) | isinf(x1) | isinf(x2), quotient, whole)


def _floor_divide_by_power_of_two(x: Array, divisor: float) -> Array:
    if math.fabs(divisor) > 1:  # Only the whole part counts, and its quotient cannot underflow.
        x = floor(x) if divisor > 0 else ceil(x)
    return floor(x if divisor == 1 else x * (1 / divisor))


def _remainder_by_power_of_two(x: Array, divisor: float) -> Array:
    if math.fabs(divisor) < 1:  # Only the fraction counts, and its quotient cannot overflow.
        x = x - trunc(x)
    multiple = _floor_divide_by_power_of_two(x, divisor)
    if divisor != 1:
        multiple = multiple * divisor
    return x - multiple if divisor > 0 else -(multiple - x)  # A zero has the divisor's sign.


def _by_scalar(
    general: Callable[[Array, Array], Array], by_power_of_two: Callable[[Array, float], Array]
) -> Composition:
    """Scaling by a power of two is exact, so such a divisor needs no fmod."""

    def function(x: Array, scalar: Any) -> Array:
        divisor = float(host_scalar(scalar, x.dtype))
        fraction, exponent = math.frexp(divisor)
        # A multiple of a far larger one could overflow.
        if fraction in (0.5, -0.5) and -64 <= exponent <= 64:
            return by_power_of_two(x, divisor)
        return general(x, constants_of(x.device, x.dtype)(scalar))

    return Composition(
        function, lambda call: in_wide_floats(call) and call.scalars[1], takes_scalars=True
    )


REMAINDER.compositions += [
    _by_scalar(_float_remainder, _remainder_by_power_of_two),
    Composition(_float_remainder, of_kind("f")),
]
FLOOR_DIVIDE.compositions += [
    _by_scalar(_float_floor_divide, _floor_divide_by_power_of_two),
    Composition(_float_floor_divide, in_wide_floats),
]
