"""NumPy's mathematical functions: elementwise ones, running sums and convolution."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Unpack

import numpy as np

from aclnn_array._api.arguments import beside, require_real, together, unhalved
from aclnn_array._api.conversion import asarray
from aclnn_array._api.core_operators import isneginf, isposinf
from aclnn_array._api.keywords import with_keywords
from aclnn_array._api.numpy.composed import Outs, both_outs, composed
from aclnn_array._api.standard.data_types import astype, result_type
from aclnn_array._api.standard.elementwise import (
    atan2,
    exp,
    isnan,
    multiply,
    sin,
    trunc,
)
from aclnn_array._api.standard.manipulation import concat, moveaxis
from aclnn_array._api.standard.searching import where
from aclnn_array._api.standard.statistics import cumulative_prod, cumulative_sum
from aclnn_array._api.standard.utility import diff
from aclnn_array._api.ufuncs import Keywords, Out, apply, as_array_for
from aclnn_array._core import dtypes as dt
from aclnn_array._core import movement
from aclnn_array._core.array import Array, Operand, as_scalar
from aclnn_array._core.dtypes import DTypeLike
from aclnn_array._core.movement import as_array, cast, complex_parts, dense, from_parts
from aclnn_array._core.public import public
from aclnn_array._ops.arithmetic import ABS
from aclnn_array._ops.clipping import FMAX, FMIN
from aclnn_array._ops.convolution import CONVOLVE
from aclnn_array._ops.elementwise import is_inexact
from aclnn_array._ops.exponentials import CBRT, EXP2
from aclnn_array._ops.matrices import conjugated, floating, widened
from aclnn_array._ops.rounding import ROUND
from aclnn_array._ops.views import broadcast_to, reshape

# With half of this imaginary part, the sine's smaller exponential is far below a double's epsilon.
_SINC_IS_EXPONENTIAL = 16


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


def _finite(x: Array, nan: Any, posinf: Any, neginf: Any) -> Array:
    largest = float(dt.float_limits(x.dtype).max)
    result = x
    for found, value in (
        (isnan(x), nan),
        (isposinf(x), largest if posinf is None else posinf),
        (isneginf(x), -largest if neginf is None else neginf),
    ):
        result = where(found, broadcast_to(cast(beside(x, value), x.dtype), x.shape), result)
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


@public(also="radians")
def deg2rad(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Degrees in radians."""
    return composed(np.deg2rad, partial(multiply, math.pi / 180), out, keywords, x)


@public(also="degrees")
def rad2deg(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """Radians in degrees."""
    return composed(np.rad2deg, partial(multiply, 180 / math.pi), out, keywords, x)


@public
def angle(z: Operand, deg: bool = False) -> Array:
    """The argument of each complex number, from -pi to pi, or in degrees."""
    x = as_array(z)
    real, imag = complex_parts(x) if x.dtype.kind == "c" else (x, 0)
    result = atan2(imag, real)
    return rad2deg(result) if deg else result


@public
def sinc(x: Operand) -> Array:
    """`sin(pi * x) / (pi * x)`, and 1 at 0. At other whole numbers it is 0."""
    source = as_array(x)
    wide = widened(source)
    # Rounding pi * x would cost every digit near a zero, so whole half turns go first, exactly.
    whole = ROUND(complex_parts(wide)[0] if wide.dtype.kind == "c" else wide)
    rest = where(whole == 2 * ROUND(whole * 0.5), wide - whole, whole - wide)
    angle = wide * math.pi
    zero = angle == 0
    divisor = where(zero, 1, angle)
    if wide.dtype.kind == "c":
        # Far from the real axis the sine is an exponential, which overflows before the quotient
        # does. So half of its growth comes after the division.
        real, imag = complex_parts(rest)
        later = where(abs(imag) > _SINC_IS_EXPONENTIAL, imag * 0.5, 0)
        nearer = from_parts(real, imag - later)
        ratio = sin(nearer * math.pi) / divisor * exp(abs(later) * math.pi)
    else:
        ratio = sin(rest * math.pi) / divisor
    return as_scalar(cast(where(zero, 1, ratio), floating(source.dtype)))


def _as_float(like: np.ufunc, x: Array) -> Array:
    return movement.cast(x, dt.ufunc_loop(like.__name__, like, [x.dtype])[0])


@public
def fabs(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`abs` of real numbers, as floats."""
    return apply(ABS, out, keywords, _as_float(np.fabs, as_array_for(out, x)))


@public
def rint(x: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`round` to whole numbers, as floats."""
    return apply(ROUND, out, keywords, _as_float(np.rint, as_array_for(out, x)))


@public
def divmod(
    x1: Operand,
    x2: Operand,
    out1: Array | None = None,
    out2: Array | None = None,
    /,
    out: Outs = None,
    **keywords: Unpack[Keywords],
) -> tuple[Array, Array]:
    """`x1 // x2` and `x1 % x2`."""
    return composed(np.divmod, Array.__divmod__, both_outs(out1, out2, out), keywords, x1, x2)


@public
def fix(x: Operand, out: Out = None) -> Array:
    """Each element rounded toward zero."""
    return trunc(x, out)


@public
def ediff1d(ary: Operand, to_end: Operand | None = None, to_begin: Operand | None = None) -> Array:
    """The differences of the flattened array, with these values before and after them."""
    source, end, begin = together("ediff1d", ary, to_end, to_begin)
    flat = reshape(source, -1)
    parts = [x for x in (begin, flat[1:] - flat[:-1], end) if x is not None]
    return concat(parts, None, dtype=source.dtype) if len(parts) > 1 else parts[0]


@public
def unwrap(
    p: Operand, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Array:
    """`p` plus the multiples of `period` that remove its jumps of more than `discont`."""
    given = as_array(p)
    require_real("unwrap", given)
    dtype = result_type(given, period)
    x = moveaxis(unhalved(given), axis, -1)
    steps = diff(x)
    whole = dt.kind(dtype) != "f"
    half = period // 2 if whole else period / 2
    wrapped = (steps + half) % period - half
    if not whole or period % 2 == 0:  # A step of just half a period keeps its direction.
        wrapped = where((wrapped == -half) & (steps > 0), half, wrapped)
    small = abs(steps) < (period / 2 if discont is None else discont)
    result = astype(x, dtype)
    result[..., 1:] = x[..., 1:] + cumulative_sum(where(small, 0, wrapped - steps), -1)
    return cast(moveaxis(result, -1, axis), dtype)


@public
def cumsum(
    x: Operand, /, axis: int | None = None, dtype: DTypeLike | None = None, *rest: Any, **more: Any
) -> Array:
    """`cumulative_sum`, by default of the flattened array."""
    if rest or more:
        return with_keywords(cumsum, locals())
    return cumulative_sum(reshape(x, -1) if axis is None else x, axis, dtype)


@public
def cumprod(
    x: Operand, /, axis: int | None = None, dtype: DTypeLike | None = None, *rest: Any, **more: Any
) -> Array:
    """`cumulative_prod`, by default of the flattened array."""
    if rest or more:
        return with_keywords(cumprod, locals())
    return cumulative_prod(reshape(x, -1) if axis is None else x, axis, dtype)


def _vectors(name: str, a: Operand, v: Operand) -> list[Array]:
    vectors = [x if x.ndim else x[None] for x in together(name, a, v)]
    for x in vectors:
        if x.ndim != 1 or not x.size:
            raise ValueError(f"{name} needs vectors that are not empty, not shape {x.shape}")
    return vectors


@public
def convolve(a: Operand, v: Operand, mode: str = "full") -> Array:
    """The convolution of two vectors: all of it, the "same" length as the longer, or "valid"."""
    return CONVOLVE(*sorted(_vectors("convolve", a, v), key=len, reverse=True), mode)


@public
def correlate(a: Operand, v: Operand, mode: str = "valid") -> Array:
    """The sum of `a[n + k] * conj(v[n])` for each shift `k`. The modes are those of `convolve`."""
    first, second = _vectors("correlate", a, v)
    if first.size >= second.size:
        return CONVOLVE(first, conjugated(second)[::-1], mode)
    return dense(CONVOLVE(conjugated(second), first[::-1], mode)[::-1])
