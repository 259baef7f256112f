"""Everyday elementwise functions that the standard lacks."""

from __future__ import annotations

import math
from typing import Any, Unpack

from aclnn_array._api.arguments import beside, require_real, together, unhalved
from aclnn_array._api.conversion import asarray
from aclnn_array._api.operators import isneginf, isposinf
from aclnn_array._api.standard import utility
from aclnn_array._api.standard.elementwise import atan2, isfinite, isnan, sin
from aclnn_array._api.standard.searching import where
from aclnn_array._api.ufuncs import Keywords, Out, apply
from aclnn_array._core import dtypes as dt
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.movement import as_array, cast, complex_parts, from_parts
from aclnn_array._core.public import public
from aclnn_array._core.tracing import plain
from aclnn_array._ops.clipping import FMAX, FMIN
from aclnn_array._ops.elementwise import is_inexact
from aclnn_array._ops.exponentials import CBRT, EXP2
from aclnn_array._ops.matrices import floating, widened


@public
def exp2(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """2 to the power of each element."""
    return apply(EXP2, out, keywords, x)


@public
def cbrt(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The real cube root of each element, which has its sign."""
    return apply(CBRT, out, keywords, x)


@public
def fmax(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The larger of each pair, and NaN only if both are. Of 0.0 and -0.0 it may give either."""
    return apply(FMAX, out, keywords, x1, x2)


@public
def fmin(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The smaller of each pair, and NaN only if both are. Of 0.0 and -0.0 it may give either."""
    return apply(FMIN, out, keywords, x1, x2)


def _weak_or_array(name: str, *operands: Any) -> list[Any]:
    """Python numbers stay as they are, so that they adapt to the arrays."""
    weak = [type(plain(x)) in (int, float, complex) for x in operands]
    arrays = together(name, *(None if w else x for w, x in zip(weak, operands, strict=True)))
    return [x if w else array for w, x, array in zip(weak, operands, arrays, strict=True)]


@public
def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan: bool = False
) -> Array:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    x, y, relative, absolute = _weak_or_array("isclose", a, b, rtol, atol)
    # A Python number is rounded to the array's dtype, as in `x == y`, before both are widened.
    if type(y) is not Array:
        x = as_array(x)
        y = beside(x, y * 1.0)
    elif type(x) is not Array and is_inexact(y):
        x = beside(y, x)
    y = widened(y)
    x = unhalved(x) if type(x) is Array else x
    close: Array = ((abs(x - y) <= absolute + relative * abs(y)) & isfinite(y)) | (x == y)
    return close | ((x != x) & (y != y)) if equal_nan else close


@public
def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-05, atol: Operand = 1e-08, equal_nan: bool = False
) -> Array:
    """Whether `isclose` holds everywhere, as a 0-d array. It does not wait."""
    return utility.all(isclose(a, b, rtol, atol, equal_nan))


def _finite(x: Array, nan: Any, posinf: Any, neginf: Any) -> Array:
    largest = float(dt.float_limits(x.dtype).max)
    result = x
    for found, value in (
        (isnan(x), nan),
        (isposinf(x), largest if posinf is None else posinf),
        (isneginf(x), -largest if neginf is None else neginf),
    ):
        result = where(found, cast(beside(x, value), x.dtype), result)
    return result


@public
def nan_to_num(
    x: Operand,
    copy: bool = True,
    nan: Operand = 0.0,
    posinf: Operand | None = None,
    neginf: Operand | None = None,
) -> Array:
    """`x` with numbers for NaN and infinities, by default 0 and the largest ones of the dtype."""
    if not copy and type(x) is not Array:
        raise TypeError(f"copy=False changes an array of ours in place, not {type(x).__name__}")
    source = as_array(x)
    if not is_inexact(source):
        result = asarray(source, copy=bool(copy))
    elif source.dtype.kind == "c":
        result = from_parts(*(_finite(p, nan, posinf, neginf) for p in complex_parts(source)))
    else:
        result = _finite(source, nan, posinf, neginf)
    if copy:
        return as_scalar(result)
    if result is not source:
        source[...] = result
    return source if source.ndim else source[()]


def _scaled(name: str, given: Operand, factor: float) -> Array:
    x = as_array(given)
    require_real(name, x)
    dtype = dt.promote(x.dtype, dt.float16) if x.dtype.kind in "biu" else x.dtype
    return cast(cast(x, dt.promote(dtype, dt.float32)) * factor, dtype)


@public(also="radians")
def deg2rad(x: Operand, /) -> Array:
    """Degrees in radians."""
    return _scaled("deg2rad", x, math.pi / 180)


@public(also="degrees")
def rad2deg(x: Operand, /) -> Array:
    """Radians in degrees."""
    return _scaled("rad2deg", x, 180 / math.pi)


@public
def angle(z: Operand, deg: bool = False) -> Array:
    """The argument of each complex number, from -pi to pi, or in degrees."""
    x = as_array(z)
    real, imag = complex_parts(x) if x.dtype.kind == "c" else (x, 0)
    result = atan2(imag, real)
    return rad2deg(result) if deg else result


@public
def sinc(x: Operand) -> Array:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""
    source = as_array(x)
    turns = widened(source) * math.pi
    zero = turns == 0
    ratio = where(zero, 1, sin(turns) / where(zero, 1, turns))
    return as_scalar(cast(ratio, floating(source.dtype)))
