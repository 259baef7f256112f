"""NumPy's functions on the parts of floats, and its remainders and common divisors."""

from __future__ import annotations

import math
from typing import Any, Unpack

import numpy as np

from aclnn_array._api.numpy.composed import Outs, both_outs, composed
from aclnn_array._api.standard import utility
from aclnn_array._api.standard.elementwise import (
    clip,
    copysign,
    isfinite,
    isinf,
    log1p,
    maximum,
    pow,
    trunc,
)
from aclnn_array._api.ufuncs import Keywords, Out, apply
from aclnn_array._core.array import Array, Operand
from aclnn_array._core.movement import bits, cast, reinterpret
from aclnn_array._core.public import public
from aclnn_array._core.tracing import current
from aclnn_array._ops.arithmetic import FMOD
from aclnn_array._ops.classification import bit_pattern, magnitude_bits
from aclnn_array._ops.exponentials import EXP2
from aclnn_array._ops.logic import WHERE

# Euclid's algorithm asks whether it has finished after this many steps, which is a wait.
_STEPS_FOR_EACH_WAIT = 8


@public
def fmod(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The remainder that has the sign of `x1`, as in C."""
    return apply(FMOD, out, keywords, x1, x2)


def _modf(x: Array) -> tuple[Array, Array]:
    whole = trunc(x)
    return copysign(WHERE(isinf(x), 0, x - whole), x), whole


@public
def modf(
    x: Operand,
    out1: Array | None = None,
    out2: Array | None = None,
    /,
    out: Outs = None,
    **keywords: Unpack[Keywords],
) -> tuple[Array, Array]:
    """The fractional and the whole part of each element, both with its sign."""
    return composed(np.modf, _modf, both_outs(out1, out2, out), keywords, x, is_exact=True)


def _frexp(x: Array) -> tuple[Array, Array]:
    limits = np.finfo(x.dtype)
    unit = 1 << limits.nmant
    is_subnormal = magnitude_bits(x) < unit
    normal = WHERE(is_subnormal, x * float(unit), x)
    # Division, since some devices shift only on a slow unit.
    exponent = magnitude_bits(normal) // unit + limits.minexp
    exponent = WHERE(is_subnormal, exponent - limits.nmant, exponent)
    fraction = bits(normal) & ~bit_pattern(math.inf, x.dtype) | bit_pattern(0.5, x.dtype)
    is_ordinary = isfinite(x) & (normal != 0)
    return WHERE(is_ordinary, reinterpret(fraction, x.dtype), x), WHERE(is_ordinary, exponent, 0)


@public
def frexp(
    x: Operand,
    out1: Array | None = None,
    out2: Array | None = None,
    /,
    out: Outs = None,
    **keywords: Unpack[Keywords],
) -> tuple[Array, Array]:
    """A fraction from 0.5 up to 1 in size, and an int32 exponent: `x == fraction * 2**exponent`."""
    return composed(np.frexp, _frexp, both_outs(out1, out2, out), keywords, x, is_exact=True)


def _ldexp(x: Array, n: Array) -> Array:
    limits = np.finfo(x.dtype)
    fraction, exponent = _frexp(x)
    reach = 4 * limits.maxexp
    total = exponent + cast(clip(n, -reach, reach), exponent.dtype)
    total = clip(total, limits.minexp - limits.nmant - 2, limits.maxexp + 1)

    def two_to(power: Array) -> Array:
        return reinterpret((power + (limits.maxexp - 1)) * (1 << limits.nmant), x.dtype)

    # Each half of the power is a normal float, and only the second product can round.
    half = total // 2
    return fraction * two_to(half) * two_to(total - half)


@public
def ldexp(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`x1 * 2**x2` for integers `x2`, rounded once."""
    power: Any = np.int64(x2) if type(x2) is int else x2
    return composed(np.ldexp, _ldexp, out, keywords, x1, power, is_exact=True)


def _step(x: Array, at_zero: Array) -> Array:
    return WHERE(x == 0, at_zero, WHERE(x == x, cast(x > 0, x.dtype), x))


@public
def heaviside(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""
    return composed(np.heaviside, _step, out, keywords, x1, x2, is_exact=True)


@public
def float_power(
    x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]
) -> Array:
    """`x1 ** x2` in double precision."""
    return composed(np.float_power, pow, out, keywords, x1, x2)


def _logaddexp2(x1: Array, x2: Array) -> Array:
    return WHERE(x1 == x2, x1 + 1, maximum(x1, x2) + log1p(EXP2(-abs(x1 - x2))) * (1 / math.log(2)))


@public
def logaddexp2(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """`log2(2**x1 + 2**x2)`, with no overflow on the way."""
    return composed(np.logaddexp2, _logaddexp2, out, keywords, x1, x2)


def _gcd(a: Array, b: Array) -> Array:
    # Neighbouring Fibonacci numbers take the most steps: 1.45 for each bit.
    for step in range(1, math.ceil(a.itemsize * 8 * 1.45) + 3):
        a, b = WHERE(b == 0, a, b), a % b
        if step % _STEPS_FOR_EACH_WAIT == 0 and current() is None and not utility.any(b):
            break
    return abs(a)


@public
def gcd(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The greatest common divisor. On a card it waits, to stop early, unless it is compiled."""
    return composed(np.gcd, _gcd, out, keywords, x1, x2, is_exact=True)


def _lcm(a: Array, b: Array) -> Array:
    return abs(a // _gcd(a, b)) * abs(b)


@public
def lcm(x1: Operand, x2: Operand, /, out: Out = None, **keywords: Unpack[Keywords]) -> Array:
    """The least common multiple, which wraps. It waits as `gcd` does."""
    return composed(np.lcm, _lcm, out, keywords, x1, x2, is_exact=True)
