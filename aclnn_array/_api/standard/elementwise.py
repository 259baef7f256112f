"""The standard's elementwise functions. Floating functions take integers as floats."""

from __future__ import annotations

import builtins
import operator
from typing import Any, Unpack

import numpy as np

from aclnn_array._api.arguments import unhalved
from aclnn_array._api.ufuncs import Keywords, Out, apply, as_array_for, stored, with_methods
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import SCALAR_TYPES, Array, Operand, as_scalar, marked_like
from aclnn_array._core.call import common_device, promotable
from aclnn_array._core.device import opened
from aclnn_array._core.dtypes import DType
from aclnn_array._core.movement import as_array, cast, complex_parts, copy
from aclnn_array._core.public import public
from aclnn_array._core.tracing import plain
from aclnn_array._core.transfer import as_operand
from aclnn_array._ops.arithmetic import (
    ABS,
    ADD,
    DIVIDE,
    FLOOR_DIVIDE,
    MULTIPLY,
    NEGATIVE,
    POSITIVE,
    POW,
    REMAINDER,
    SUBTRACT,
)
from aclnn_array._ops.classification import ISFINITE, ISINF, ISNAN
from aclnn_array._ops.clipping import CLIP, MAXIMUM, MINIMUM
from aclnn_array._ops.comparison import EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, NOT_EQUAL
from aclnn_array._ops.complex_numbers import CONJ, on_both_parts
from aclnn_array._ops.elementwise import filled
from aclnn_array._ops.exponentials import (
    EXP,
    EXPM1,
    HYPOT,
    LOG,
    LOG1P,
    LOG2,
    LOG10,
    LOGADDEXP,
    SQRT,
)
from aclnn_array._ops.logic import (
    BITWISE_AND,
    BITWISE_INVERT,
    BITWISE_OR,
    BITWISE_XOR,
    LOGICAL_AND,
    LOGICAL_NOT,
    LOGICAL_OR,
    LOGICAL_XOR,
)
from aclnn_array._ops.rounding import CEIL, FLOOR, ROUND, TRUNC
from aclnn_array._ops.shifts import BITWISE_LEFT_SHIFT, BITWISE_RIGHT_SHIFT
from aclnn_array._ops.signs import COPYSIGN, NEXTAFTER, SIGN, SIGNBIT
from aclnn_array._ops.trigonometry import (
    ACOS,
    ACOSH,
    ASIN,
    ASINH,
    ATAN,
    ATAN2,
    ATANH,
    COS,
    COSH,
    SIN,
    SINH,
    TAN,
    TANH,
)

_KIND_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


@public
@with_methods
def add(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 + x2`. Integers wrap."""
    return apply(ADD, out, keywords, x1, x2)


@public
@with_methods
def subtract(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 - x2`. Integers wrap."""
    return apply(SUBTRACT, out, keywords, x1, x2)


@public
@with_methods
def multiply(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 * x2`. Integers wrap."""
    return apply(MULTIPLY, out, keywords, x1, x2)


@public(also="true_divide")
def divide(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 / x2`. Integers give float64."""
    return apply(DIVIDE, out, keywords, x1, x2)


@public
def floor_divide(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 // x2`: the exact quotient, rounded down. An integer divided by zero gives 0."""
    return apply(FLOOR_DIVIDE, out, keywords, x1, x2)


@public(also="mod")
def remainder(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 % x2`, exact and with the sign of `x2`. An integer modulo zero gives 0."""
    return apply(REMAINDER, out, keywords, x1, x2)


@public(also="power")
def pow(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 ** x2`. An array of signed integer exponents is checked for negatives, which waits."""
    return apply(POW, out, keywords, x1, x2)


@public
def square(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x * x`. Booleans give int8, as in NumPy."""
    x = as_array_for(out, x)
    if x.dtype == dt.bool_:
        x = cast(x, dt.int8)
    return apply(MULTIPLY, out, keywords, x, x)


@public
def reciprocal(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`1 / x`. Integers give float64."""
    return apply(DIVIDE, out, keywords, 1, as_array_for(out, x))


@public
def negative(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`-x`."""
    return apply(NEGATIVE, out, keywords, x)


@public
def positive(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`+x`, a copy."""
    return apply(POSITIVE, out, keywords, x)


@public(also="absolute")
def abs(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The magnitude of each element."""
    return apply(ABS, out, keywords, x)


@public
def sign(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """-1, 0 or 1 for each element, and NaN for NaN. For complex numbers, `x / abs(x)` or 0."""
    return apply(SIGN, out, keywords, x)


@public
def signbit(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element's sign bit is set, as it is in -0.0."""
    return apply(SIGNBIT, out, keywords, x)


@public
def copysign(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The magnitude of `x1` with the sign of `x2`."""
    return apply(COPYSIGN, out, keywords, x1, x2)


@public
def nextafter(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The float next to `x1` in the direction of `x2`."""
    return apply(NEXTAFTER, out, keywords, x1, x2)


@public
def real(x: Operand, /) -> Array:
    """A view of the real parts. For a real array, itself."""
    x = as_array(x)
    return marked_like(x, complex_parts(x)[0]) if x.dtype.kind == "c" else x


@public
def imag(x: Operand, /) -> Array:
    """A view of the imaginary parts. For a real array, new zeros."""
    x = as_array(x)
    dtype = x._layout.dtype
    return marked_like(x, complex_parts(x)[1] if dtype.kind == "c" else filled(x, 0, dtype))


@public(also="conjugate")
def conj(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The complex conjugate of each element. For a real array, a copy."""
    return apply(CONJ, out, keywords, x)


@public
def ceil(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Each element rounded up."""
    return apply(CEIL, out, keywords, x)


@public
def floor(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Each element rounded down."""
    return apply(FLOOR, out, keywords, x)


@public
def trunc(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Each element rounded toward zero."""
    return apply(TRUNC, out, keywords, x)


@public(also="around")
def round(x: Operand, /, decimals: int = 0, out: Out = None) -> Array:
    """Each element, or each part of a complex one, rounded to the nearest. Ties go to even."""
    if not operator.index(decimals):
        return apply(ROUND, out, {}, x)
    rounded = _to_decimals(as_array_for(out, x), operator.index(decimals))
    return stored(as_scalar(rounded), out)


def _to_decimals(x: Array, decimals: int) -> Array:
    """NumPy's arithmetic: scale, round, and scale back."""
    if x.dtype.kind == "c":
        return on_both_parts(lambda parts: _to_decimals(parts, decimals), x)
    if x.dtype.kind in "biu" and decimals > 0:
        return copy(x)
    wide, scale = unhalved(x), 10.0 ** builtins.abs(decimals)
    return cast(
        ROUND(wide * scale) / scale if decimals > 0 else ROUND(wide / scale) * scale, x.dtype
    )


@public
def sqrt(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The principal square root of each element."""
    return apply(SQRT, out, keywords, x)


@public
def hypot(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`sqrt(x1**2 + x2**2)`, with no overflow or underflow on the way."""
    return apply(HYPOT, out, keywords, x1, x2)


@public
def exp(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """e to the power of each element."""
    return apply(EXP, out, keywords, x)


@public
def expm1(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`exp(x) - 1`, accurate near zero."""
    return apply(EXPM1, out, keywords, x)


@public
def log(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The natural logarithm of each element."""
    return apply(LOG, out, keywords, x)


@public
def log1p(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`log(1 + x)`, accurate near zero."""
    return apply(LOG1P, out, keywords, x)


@public
def log2(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The base 2 logarithm of each element."""
    return apply(LOG2, out, keywords, x)


@public
def log10(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The base 10 logarithm of each element."""
    return apply(LOG10, out, keywords, x)


@public
def logaddexp(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`log(exp(x1) + exp(x2))`, with no overflow on the way."""
    return apply(LOGADDEXP, out, keywords, x1, x2)


@public
def sin(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The sine of each element."""
    return apply(SIN, out, keywords, x)


@public
def cos(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The cosine of each element."""
    return apply(COS, out, keywords, x)


@public
def tan(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The tangent of each element."""
    return apply(TAN, out, keywords, x)


@public(also="arcsin")
def asin(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse sine of each element, from -pi/2 to pi/2."""
    return apply(ASIN, out, keywords, x)


@public(also="arccos")
def acos(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse cosine of each element, from 0 to pi."""
    return apply(ACOS, out, keywords, x)


@public(also="arctan")
def atan(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse tangent of each element, from -pi/2 to pi/2."""
    return apply(ATAN, out, keywords, x)


@public(also="arctan2")
def atan2(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The angle of the point with ordinate `x1` and abscissa `x2`, from -pi to pi."""
    return apply(ATAN2, out, keywords, x1, x2)


@public
def sinh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The hyperbolic sine of each element."""
    return apply(SINH, out, keywords, x)


@public
def cosh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The hyperbolic cosine of each element."""
    return apply(COSH, out, keywords, x)


@public
def tanh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The hyperbolic tangent of each element."""
    return apply(TANH, out, keywords, x)


@public(also="arcsinh")
def asinh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse hyperbolic sine of each element."""
    return apply(ASINH, out, keywords, x)


@public(also="arccosh")
def acosh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse hyperbolic cosine of each element."""
    return apply(ACOSH, out, keywords, x)


@public(also="arctanh")
def atanh(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The inverse hyperbolic tangent of each element."""
    return apply(ATANH, out, keywords, x)


@public
@with_methods
def maximum(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The larger of each pair, or NaN if either is. Of 0.0 and -0.0 it may give either."""
    return apply(MAXIMUM, out, keywords, x1, x2)


@public
@with_methods
def minimum(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The smaller of each pair, or NaN if either is. Of 0.0 and -0.0 it may give either."""
    return apply(MINIMUM, out, keywords, x1, x2)


@public
def clip(
    x: Operand,
    /,
    min: Operand | None = None,
    max: Operand | None = None,
    out: Out = None,
    **keywords: Unpack[Keywords],
) -> Array:
    """Each element limited to the range from `min` to `max`. Where they cross, `max` wins.

    The result has the dtype of `x`, unless a bound is of a higher kind (a float for integers, say).
    """
    if type(x) is not Array:
        x = as_operand(x, opened(common_device("clip", (min, max, out))))
    if min is None:
        if max is None:
            return (
                apply(MAXIMUM, out, keywords, x, x) if keywords else stored(as_scalar(copy(x)), out)
            )
        return apply(MINIMUM, out, keywords, x, _as_bound(max, x))
    if max is None:
        return apply(MAXIMUM, out, keywords, x, _as_bound(min, x))
    return apply(CLIP, out, keywords, x, _as_bound(min, x), _as_bound(max, x))


def _as_bound(bound: Any, x: Array) -> Any:
    """`bound` as the nearest values that do not promote `x`, unless it is of a higher kind."""
    if type(plain(bound)) is float:
        return bound
    if isinstance(bound, int | np.integer) and x.dtype.kind in "iu":
        return _nearest_integer(int(bound), x.dtype)
    if type(bound) is not Array and not isinstance(bound, SCALAR_TYPES):
        bound = as_operand(bound, x.device)
    dtype = promotable(bound)
    if isinstance(dtype, type) or _KIND_RANKS[dt.kind(dtype)] > _KIND_RANKS[dt.kind(x.dtype)]:
        return bound
    if type(bound) is not Array:
        return bound.item() if isinstance(bound, np.generic) else bound
    if x.dtype.kind in "iu" and not dt.can_cast(dtype, x.dtype, "safe"):
        limits = np.iinfo(x.dtype)
        bound = clip(bound, limits.min, limits.max)
    return cast(bound, x.dtype)


def _nearest_integer(value: int, dtype: DType) -> int:
    limits = np.iinfo(dtype)
    return min(max(value, limits.min), limits.max)


@public
def equal(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 == x2`, element by element. See `array_equal` for whole arrays."""
    return apply(EQUAL, out, keywords, x1, x2)


@public
def not_equal(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 != x2`, element by element."""
    return apply(NOT_EQUAL, out, keywords, x1, x2)


@public
def less(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 < x2`, element by element."""
    return apply(LESS, out, keywords, x1, x2)


@public
def less_equal(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 <= x2`, element by element."""
    return apply(LESS_EQUAL, out, keywords, x1, x2)


@public
def greater(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 > x2`, element by element."""
    return apply(GREATER, out, keywords, x1, x2)


@public
def greater_equal(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 >= x2`, element by element."""
    return apply(GREATER_EQUAL, out, keywords, x1, x2)


@public
def isnan(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element, or either part of a complex one, is NaN."""
    return apply(ISNAN, out, keywords, x)


@public
def isinf(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element, or either part of a complex one, is infinite."""
    return apply(ISINF, out, keywords, x)


@public
def isfinite(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element is neither infinite nor NaN."""
    return apply(ISFINITE, out, keywords, x)


@public
@with_methods
def logical_and(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """Whether both elements are true."""
    return apply(LOGICAL_AND, out, keywords, x1, x2)


@public
@with_methods
def logical_or(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether either element is true."""
    return apply(LOGICAL_OR, out, keywords, x1, x2)


@public
def logical_xor(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """Whether exactly one of the two elements is true."""
    return apply(LOGICAL_XOR, out, keywords, x1, x2)


@public
def logical_not(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Whether each element is false."""
    return apply(LOGICAL_NOT, out, keywords, x)


@public
def bitwise_and(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 & x2`, for integers and booleans."""
    return apply(BITWISE_AND, out, keywords, x1, x2)


@public
def bitwise_or(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 | x2`, for integers and booleans."""
    return apply(BITWISE_OR, out, keywords, x1, x2)


@public
def bitwise_xor(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 ^ x2`, for integers and booleans."""
    return apply(BITWISE_XOR, out, keywords, x1, x2)


@public(also="bitwise_not invert")
def bitwise_invert(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`~x`, for integers and booleans."""
    return apply(BITWISE_INVERT, out, keywords, x)


@public(also="left_shift")
def bitwise_left_shift(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 << x2`, for integers. Bits that leave the dtype are lost."""
    return apply(BITWISE_LEFT_SHIFT, out, keywords, x1, x2)


@public(also="right_shift")
def bitwise_right_shift(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 >> x2`, for integers. Signed integers keep their sign."""
    return apply(BITWISE_RIGHT_SHIFT, out, keywords, x1, x2)
